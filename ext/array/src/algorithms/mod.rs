//! What is written by hand and runs at once, each with its OpenCL C.

pub mod convolve;
pub mod copy;
pub mod counting;
pub mod fft;
pub mod linalg;
pub mod random;
pub mod search;
pub mod sort;
pub mod topk;

pub(crate) mod surroundings;
pub(crate) mod written;

mod keys;
mod radix_sort;
