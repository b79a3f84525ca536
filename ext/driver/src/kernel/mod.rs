//! Kernels and their launches.

mod arguments;
mod function;
mod launch;
mod quick;
mod range;

pub use arguments::Argument;
pub use function::Kernel;
pub use launch::BoundLaunch;
pub use quick::QuickLaunch;
pub use range::{NdRange, Sizes};
