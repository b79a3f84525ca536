//! What drivers do not tell of a program, asked of the device's own compiler when it is first needed.

pub mod named_structs;

pub(crate) mod probe;
pub(crate) mod signatures;

mod layout_check;
mod macros;
mod private_arrays;

mod stack_probe;
mod structs;

pub(crate) use macros::read as preprocess;
