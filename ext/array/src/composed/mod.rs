//! Operations that are composed of others, and so fuse as those do.

pub mod norms;
pub mod padding;
pub mod picking;

mod joining;
mod least_squares;
mod order;
mod rounding;
mod steps;
