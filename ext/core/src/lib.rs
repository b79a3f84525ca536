//! OpenCL without Ruby: owned handles, checks, signatures and transfers.
//!
//! Two rules hold throughout. No lock is held across a [`runtime::host::Host`] call, since the
//! host may collect garbage or run other threads there. No `Drop` waits or panics.

#[macro_use]
pub mod runtime;

pub mod blas;
pub mod context;
pub mod device;
pub mod element;
pub mod error;
pub mod event;
pub mod info;
pub mod kernel;
pub mod memory;
pub mod program;
pub mod queue;
pub mod sampler;

pub use error::{Error, Result};
