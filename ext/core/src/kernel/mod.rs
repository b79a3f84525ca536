//! Kernels: their signatures, and checked launches.

pub mod function;
pub mod launch;
pub mod quick;
pub mod range;
pub mod signature;
mod stack;
