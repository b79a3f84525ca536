//! Kernels: their signatures, and checked launches.

pub mod bounds;
pub mod checked_launch;
pub mod checks;
pub mod function;
pub mod launch;
pub mod quick;
pub mod range;
pub mod signature;
mod stack;
pub mod twin;
mod verdict;
