//! A source as the user wrote it, and where.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::{BString, ByteSlice};

use super::heredoc::Heredoc;
use crate::text::utf8;

/// What logs call a source that is in no file.
pub const STRING: &str = "<string>";

pub struct Source {
    pub(super) name: String,
    pub text: String,
    /// Each file's own text, by the name that the log calls it.
    pub(super) texts: HashMap<String, BString>,
    callers: Vec<(PathBuf, usize)>,
    heredoc: OnceLock<Heredoc>,
}

impl Source {
    /// `callers` are the Ruby files and lines that passed it.
    pub(crate) fn new(name: String, text: String, callers: Vec<(PathBuf, usize)>) -> Self {
        Self { name, text, texts: HashMap::new(), callers, heredoc: OnceLock::new() }
    }

    #[cfg(test)]
    pub(crate) fn of_string(text: &str) -> Self {
        Self { texts: [(STRING.into(), text.into())].into(), ..Self::new(STRING.into(), text.into(), Vec::new()) }
    }

    pub fn title(&self) -> &str {
        let file_name = || Path::new(&self.name).file_name()?.to_str();
        if self.name == STRING { "the source" } else { file_name().unwrap_or(&self.name) }
    }

    pub(crate) fn line(&self, file: &str, number: usize) -> Option<String> {
        self.texts.get(file)?.lines().nth(number.checked_sub(1)?).map(utf8)
    }

    pub(super) fn heredoc(&self) -> &Heredoc {
        self.heredoc.get_or_init(|| Heredoc::find(&self.text, &self.callers))
    }

    /// The Ruby file, line and text of a String's line.
    pub(crate) fn in_ruby_file(&self, number: usize) -> Option<(&str, usize, Option<&str>)> {
        self.heredoc().locate(number)
    }
}
