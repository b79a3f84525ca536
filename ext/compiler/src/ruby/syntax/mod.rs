//! A block's text as a tree, with its variables resolved. Nothing here knows a type.

mod flow;
mod nodes;
mod parse;
mod reader;
mod text;
mod tree;

pub use text::{Refusal, Span, Text};
pub use tree::*;

impl Code {
    /// `around` names the variables that the block can see.
    pub fn of_block(text: Text, around: &[String]) -> Result<Self, Box<Refusal>> {
        parse::block(text, around).map(flow::traced)
    }

    /// Modules of methods, each of which becomes a block named `Module#method`.
    pub(crate) fn of_modules(text: Text) -> Result<Self, Box<Refusal>> {
        parse::modules(text).map(flow::traced)
    }
}
