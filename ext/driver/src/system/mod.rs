//! The operating system. Each has a module with the same submodules, and no other code asks which it is on.

#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
pub use self::linux::{descriptors, exit, fork, libraries, memory, signals, spawn, threads};
