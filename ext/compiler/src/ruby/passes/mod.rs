//! What is done to a block once it is in the IR.

pub mod formula;
pub mod parts;
pub mod proof;
pub mod shields;
pub mod tidy;
pub mod uniformity;
pub mod versions;
