//! Parses items as GNU C, which OpenCL C is once its own words are replaced.

use lang_c::ast::{ExternalDeclaration, TranslationUnit};
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::Node;

use super::tokens::{Obstacle, Span, TokenKind, Tokens};
use super::types::{self, LANE_COUNTS, LANE_TYPES, OPAQUE_TYPES, SCALAR_TYPES, Space};

const MOST_TOKENS: usize = 1 << 20;

/// Which token each part of the parser's text stands for.
pub(super) struct Positions {
    starts: Vec<usize>,
    tokens: Vec<usize>,
}

impl Positions {
    pub fn span<T>(&self, node: &Node<T>) -> Span {
        let [first, end] = [node.span.start, node.span.end].map(|at| self.starts.partition_point(|&start| start < at));
        if first < end { self.tokens[first]..self.tokens[end - 1] + 1 } else { 0..0 }
    }
}

pub(super) fn parse(
    tokens: &Tokens,
    spans: impl Iterator<Item = Span>,
) -> Result<(Vec<Node<ExternalDeclaration>>, Positions), Obstacle> {
    let (mut text, mut positions) = (type_names(), Positions { starts: Vec::new(), tokens: Vec::new() });
    for Span { start: mut at, end } in spans {
        while at < end {
            if let Some(next) = tokens.after_attribute(at) {
                at = next;
                continue;
            }
            if let Some(spelling) = as_plain_c(tokens, at) {
                positions.starts.push(text.len());
                positions.tokens.push(at);
                text.extend([spelling, " "]);
            }
            if positions.tokens.len() > MOST_TOKENS {
                return Err(tokens.obstacle(at, format!("it is longer than {MOST_TOKENS} tokens")));
            }
            at += 1;
        }
    }
    match parse_preprocessed(&Config::with_clang(), text) {
        Ok(parsed) => {
            let TranslationUnit(declarations) = parsed.unit;
            Ok((declarations.into_iter().skip(1).collect(), positions))
        }
        Err(error) => {
            let nearest = positions.starts.partition_point(|&start| start <= error.offset).saturating_sub(1);
            let at = positions.tokens.get(nearest).copied().unwrap_or_default();
            Err(tokens.obstacle(at, format!("it cannot be parsed at `{}`", &tokens[at])))
        }
    }
}

/// One declaration that tells the parser which words are types.
fn type_names() -> String {
    let vectors = LANE_TYPES.split(' ').flat_map(|lane| LANE_COUNTS.map(|count| format!("{lane}{count}")));
    let names: Vec<_> =
        OPAQUE_TYPES.split(' ').chain(SCALAR_TYPES.split(' ')).map(String::from).chain(vectors).collect();
    format!("typedef int {}; ", names.join(", "))
}

/// What is replaced here is read again from the tokens, where it matters.
fn as_plain_c(tokens: &Tokens, at: usize) -> Option<&str> {
    let text = &tokens[at];
    Some(match (tokens.list[at].kind, text) {
        (TokenKind::Pragma, _) => return None,
        (TokenKind::Number, _) => "0",
        (TokenKind::Text, _) => "\"\"",
        (TokenKind::Word, "vec_step") => "sizeof",
        (TokenKind::Word, "pipe") if tokens.is_word(at + 1) => "const",
        (TokenKind::Word, _) if Space::named(text).is_some() || types::is_access_or_kernel(text) => "const",
        _ => text,
    })
}
