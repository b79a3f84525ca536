//! Finds a loader that works, explains why none does, and reads a simulator's reports.
//!
//! A broken driver takes down whoever loads it, so each is opened in a helper process.

#![forbid(unsafe_code)]

pub mod examination;
pub mod report;
pub mod search;
pub mod simulator;

mod devices;
mod drivers;
mod libraries;
mod loaders;
mod sights;
