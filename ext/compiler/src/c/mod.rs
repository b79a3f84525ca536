//! Users' own OpenCL C: which headers it names, whether a launch stays in bounds, and a twin that sees to it.
//!
//! A `Unit` is a preprocessed source. For one kernel, `outline` finds the items that it needs, `parse` and `lower` turn
//! them into a `tree`, `origins` traces its pointers, and `proof` and `twin` each read that tree.

pub mod directives;
pub mod images;
pub mod predefined;
pub mod preprocess;
pub mod structs;

mod built_ins;
mod lower;
mod origins;
mod outline;
mod parse;
mod proof;
mod runaway;
mod study;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;
mod twin;
mod types;
mod unit;

pub use study::Study;
pub use tokens::{Location, Obstacle};
pub use twin::{Form, Object, ObjectKind, TWIN, Twin};
pub use unit::Unit;
