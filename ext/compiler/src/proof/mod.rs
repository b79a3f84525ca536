//! Proving claims about a launch's integers, so that its kernel need not check them.
//!
//! A kernel is walked once, into a short list of steps on intervals. Each launch evaluates those with its own
//! range, sizes and integers. The walks of C and of translated Ruby are beside their languages.

pub(crate) mod evaluation;
pub(crate) mod integer;
pub(crate) mod interval;
pub(crate) mod operators;
pub(crate) mod steps;
pub(crate) mod values;
pub(crate) mod walk;

mod conditions;

pub use evaluation::{Proof, SIDE_BITS, Shape};
