//! Turns a graph of array operations into OpenCL C, and a plan for launching it.
//!
//! A `Graph` goes through `passes`, which give a `Nest` of loops for each kernel. `emit` writes each in the typed
//! `ir`, and `render` turns that into text. `c` reads users' own kernels, and `ruby` writes their blocks in the `ir`.
//! Nothing here needs a driver or an interpreter.

#![forbid(unsafe_code)]

pub mod c;
pub mod faults;
pub mod function;
pub mod graph;
pub mod ir;
pub mod operations;
pub mod plan;
pub mod proof;
pub mod render;
pub mod report;
pub mod ruby;
pub mod shape;
pub mod source;
pub mod target;
pub mod types;

mod assemble;
mod emit;
mod loops;
mod nest;
mod passes;
#[cfg(test)]
mod testing;

pub use assemble::compile;
