//! Contexts, queues, memory, programs and launches: their order, their checks and the waits for them.
//!
//! Two rules hold throughout. No lock is held across a [`runtime::wait::Host`] call, since the host may
//! collect garbage or run other threads there. No `Drop` waits, panics or calls the driver.

#![forbid(unsafe_code)]

pub mod account;
pub mod collector;
pub mod commands;
pub mod completions;
pub mod context;
pub mod context_state;
pub mod element;
pub mod event;
pub mod held;
pub mod host_bytes;
pub mod kernel;
pub mod memory;
pub mod pool;
pub mod program;
pub mod queue;
pub mod record;
pub mod recording;
pub mod reports;
pub mod runtime;
pub mod stages;
pub mod trace;
pub mod units;
pub mod user_event;

mod backlog;

pub use opencl_rb_driver::{self as driver, Error, Result, refuse};
