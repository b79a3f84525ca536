//! A program as bytes that outlive the process and the driver. See docs/dump-format.md.

mod contents;
mod envelope;
mod program;

pub use program::{create, load};
