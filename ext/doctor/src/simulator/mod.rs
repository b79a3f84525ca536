//! Running a script on Oclgrind, to find its bad accesses and races.

pub mod log;
pub mod races;

mod set_up;

pub use set_up::variables;
