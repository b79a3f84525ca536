//! Every call into OpenCL and the operating system, behind safe functions.
//!
//! Each object owns its handle, and each function checks what the driver would trust: sizes, contexts,
//! versions, and that memory outlives its commands. What a kernel does with its arguments is beyond
//! that promise. No `Drop` calls the driver, waits or panics: it leaves the work to the custodian.

#[macro_use]
mod api;

pub mod binary;
pub mod clblast;
pub mod command_buffer;
pub mod commands;
pub mod context;
pub mod device;
pub mod error;
pub mod event;
pub mod features;
pub mod geometry;
pub mod host_memory;
pub mod info;
pub mod kernel;
pub mod known_drivers;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod quirks;
pub mod release;
pub mod sampler;
pub mod system;
pub mod turns;

mod handle;
mod parallel_copy;

pub use error::{Error, Result};
pub use opencl_sys as constants;
