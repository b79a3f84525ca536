//! From a graph to stages: `simplify` and `deviations`, then `group`, which tries its choices out by `lower` and `schedule`.

pub mod cost;
pub mod deviations;
pub mod group;
pub mod order;
pub mod simplify;
pub mod spread;

mod block_products;
mod lower;
mod merge_axes;
mod schedule;
mod split;
