//! Where a block stands, and the refusal of a part of it.

use std::ops::Range;

/// Bytes of a `Text`'s lines.
pub type Span = Range<usize>;

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub file: String,
    pub first_line: i64,
    /// Whole lines.
    pub lines: String,
    pub block: Span,
    /// What must come before the block and after it, to make it an expression.
    pub wrapping: [String; 2],
}

/// Code that cannot be compiled, and what to write in its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub message: String,
    pub file: String,
    pub line: i64,
    pub source_line: String,
    /// In characters, from 0.
    pub columns: Range<usize>,
    /// A name that is unknown, and those that are known.
    pub misspelling: Option<(String, Vec<String>)>,
    /// The file and line of each call that led here, the innermost first.
    pub callers: Vec<(String, i64)>,
}

impl Text {
    pub fn line_of(&self, span: &Span) -> i64 {
        self.first_line + self.lines.bytes().take(span.start).filter(|&byte| byte == b'\n').count() as i64
    }

    pub fn refusal(&self, span: &Span, message: impl Into<String>) -> Refusal {
        let (before, after) = self.lines.split_at_checked(span.start).unwrap_or((&self.lines, ""));
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let (first, width) = (before.chars().count(), after.char_indices().take_while(|it| it.0 < span.len()).count());
        Refusal {
            message: message.into(),
            file: self.file.clone(),
            line: self.line_of(span),
            source_line: format!("{before}{after}"),
            columns: first..first + width.max(1),
            misspelling: None,
            callers: Vec::new(),
        }
    }
}
