//! One source, as one driver would preprocess it.

use super::outline::Outline;
use super::predefined::Predefined;
use super::preprocess::{Texts, expand};
use super::tokens::{Obstacle, TokenKind, Tokens};

pub struct Unit {
    pub(super) tokens: Tokens,
    pub(super) outline: Outline,
    pub(super) address_bits: u8,
    /// Directives that stop a build if the driver would have preprocessed it otherwise.
    pub(super) assertions: String,
}

impl Unit {
    pub fn read(texts: &Texts, predefined: &Predefined, address_bits: u8) -> Result<Self, Obstacle> {
        let tokens = expand(texts, predefined)?;
        Ok(Self { outline: Outline::of(&tokens), tokens, address_bits, assertions: predefined.assertions() })
    }

    /// Text that needs no header, for a driver that builds on another machine.
    pub fn expanded(&self) -> String {
        let (mut text, mut place) = (self.assertions.clone(), None);
        for token in &self.tokens.list {
            if place.replace((token.file, token.line)) != Some((token.file, token.line))
                || token.kind == TokenKind::Pragma
            {
                text += &format!("\n#line {} {:?}\n", token.line, self.tokens.files[token.file]);
            }
            text.extend([token.text.as_str(), if token.kind == TokenKind::Pragma { "\n" } else { " " }]);
        }
        text
    }
}
