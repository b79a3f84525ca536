//! What queues do with memory.

pub mod asynchronous;
pub mod blas;
pub mod buffer;
pub mod image;
pub mod mapping;
pub mod order;
pub mod transfer;

mod pieces;
mod withheld;
