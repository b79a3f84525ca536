//! Runs what may crash in helper processes.

pub mod errands;
pub mod messages;
pub mod pool;
pub mod worker;

pub(crate) mod own_kernels;

mod performance;
mod process;
