//! What Linux and macOS share.

pub mod descriptors;
pub mod exit;
pub mod fork;
pub mod libraries;
pub mod memory;
pub mod paths;
pub mod process;
pub mod shell;
pub mod signals;
pub mod spawn;
pub mod threads;
pub mod vendors;
