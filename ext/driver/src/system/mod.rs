//! The operating system. Each has a module with the same submodules, and no other code asks which it is on.

pub mod environment;
pub mod terms;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use self::linux as current;
#[cfg(target_os = "macos")]
use self::macos as current;
#[cfg(windows)]
use self::windows as current;

pub use self::current::{
    descriptors, exit, fork, libraries, memory, paths, process, registry, remedies, shell, signals, threads,
};
