//! Turns the IR into OpenCL C.

mod functions;
mod helpers;
mod memory;
mod statements;

pub use statements::render;
