//! Blocks of Ruby as kernels, and as functions of an array's elements.
//!
//! `syntax` reads a block once. For each signature, `translate` writes it in the IR, with `library` for Ruby's own
//! methods; `passes` prove and tidy that; and a `Specialization` gives the C for a launch.

mod passes;
mod signature;
mod specialization;
mod syntax;
#[cfg(test)]
mod tests;
mod translate;

pub use passes::formula::{Formula, Step};
pub use signature::{Element, Form, Image, Item, LONGEST_ARRAY, LONGEST_TABLE, Record, Shared};
pub use specialization::{Calculation, KernelText, Specialization};
pub use syntax::{Code, Outside, Refusal, Text};
pub use translate::{Doubts, Purpose, Request};
