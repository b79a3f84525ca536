//! OpenCL C from a String or a file, with all that its build needs from other files.

pub mod decoding;
pub mod options;

pub(crate) mod debugging;

mod headers;
mod heredoc;
mod origin;
mod prepared;

pub(crate) use headers::is_confined;
pub use origin::{STRING, Source};
pub use prepared::{Given, Prepared, Settings};
