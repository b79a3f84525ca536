//! Linux.

pub mod descriptors;
pub mod exit;
pub mod fork;
pub mod libraries;
pub mod memory;
pub mod signals;
pub mod spawn;
pub mod threads;
