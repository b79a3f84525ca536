//! Commands on memory. Each checks its sizes and contexts, and returns without waiting.

pub mod buffer;
pub mod colour;
pub mod image;
pub mod transfer;
