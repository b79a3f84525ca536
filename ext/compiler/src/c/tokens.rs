//! A preprocessed source. Everything later refers to it by token numbers.

use std::ops::{Index, Range};

pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

/// Why something cannot be followed.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub location: Option<Location>,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    Word,
    Number,
    Text,
    /// A whole line.
    Pragma,
    Other,
}

pub(super) struct Token {
    pub text: String,
    pub kind: TokenKind,
    pub file: usize,
    pub line: u32,
}

pub(super) struct Tokens {
    pub list: Vec<Token>,
    pub files: Vec<String>,
}

impl Index<usize> for Tokens {
    type Output = str;

    /// Empty past the end.
    fn index(&self, index: usize) -> &str {
        self.list.get(index).map_or("", |token| &token.text)
    }
}

impl Tokens {
    pub fn location(&self, index: usize) -> Option<Location> {
        self.list.get(index).map(|token| Location { file: self.files[token.file].clone(), line: token.line })
    }

    pub fn obstacle(&self, index: usize, reason: impl Into<String>) -> Obstacle {
        Obstacle { location: self.location(index), reason: reason.into() }
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.list.get(index).is_some_and(|token| token.kind == TokenKind::Word)
    }

    pub fn has(&self, span: Span, words: &[&str]) -> bool {
        span.into_iter().any(|index| words.contains(&&self[index]))
    }

    /// The token after the bracket that closes the one at `open`.
    pub fn after_group(&self, open: usize) -> usize {
        let mut depth = 0;
        for index in open..self.list.len() {
            match &self[index] {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return index + 1;
            }
        }
        self.list.len()
    }

    /// The token after the attribute that starts at `index`, if one does.
    pub fn after_attribute(&self, index: usize) -> Option<usize> {
        matches!(&self[index], "__attribute__" | "__attribute").then(|| self.after_group(index + 1))
    }

    /// Text that a compiler reads as these tokens, and that keeps their lines apart.
    pub fn render(&self, span: Span, keeps: impl Fn(&Token) -> bool) -> String {
        let mut text = String::new();
        for index in span.filter(|&index| keeps(&self.list[index])) {
            let token = &self.list[index];
            match token.kind {
                TokenKind::Pragma => text.extend(["\n", &token.text, "\n"]),
                _ if index > 0 && self.list[index - 1].line != token.line => text.extend(["\n", &token.text, " "]),
                _ => text.extend([&token.text, " "]),
            }
        }
        text
    }
}
