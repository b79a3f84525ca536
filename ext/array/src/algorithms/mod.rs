//! What is written by hand and runs at once, each with its OpenCL C.

pub mod copy;
pub mod counting;
pub mod random;
pub mod sort;
pub mod topk;

pub(crate) mod surroundings;

mod keys;
mod radix_sort;
mod written;
