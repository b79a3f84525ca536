//! Turns the IR into OpenCL C.

mod atomics;
mod expressions;
mod functions;
mod halves;
mod helpers;
mod memory;
mod procedures;
mod statements;

pub(crate) use procedures::{Definitions, definitions};
pub use statements::render;
