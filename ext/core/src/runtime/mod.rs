//! Living in one process with a driver: waiting, working in the background, and leaving.

pub mod exit;
pub mod job;
mod kept_thread;
pub mod members;
mod thread;
pub mod wait;
