//! Lazy N-dimensional arrays.
//!
//! An `Array` is a `Layout` over a `Storage`, which holds memory or a `Node` that is yet to run. Nodes are values:
//! no write changes one. As in the core, no lock is held across a call of the host.

#![forbid(unsafe_code)]

pub mod algorithms;
pub mod array;
pub mod assign;
pub mod blocks;
pub mod casts;
pub mod composed;
pub mod create;
pub mod einsum;
pub mod elementwise;
pub mod failure;
pub mod files;
pub mod folds;
pub mod layout;
pub mod number;
pub mod product;
pub mod runtime;
pub mod scatter;
pub mod slicing;
pub mod take;

mod bins;
mod capture;
mod chains;
mod evaluate;
mod hoard;
mod host_data;
mod launch;
mod node;
mod storage;

pub use opencl_rb_compiler as compiler;
