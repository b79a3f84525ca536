//! The gem's files: the cache, and what a driver or a debugger must find by name.

pub mod cache;
pub mod folders;

pub(crate) mod header_folder;

mod files;
