//! Kernels and their launches.

mod arguments;
mod function;
mod launch;
mod range;

pub use arguments::Argument;
pub use function::Kernel;
pub use launch::BoundLaunch;
pub use range::{NdRange, Sizes};
