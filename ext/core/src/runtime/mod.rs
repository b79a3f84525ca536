//! Living in one process with a driver: loading, owning, waiting, forking and leaving.

#[macro_use]
pub mod driver;

pub mod custodian;
pub mod exit;
pub mod handle;
pub mod host;
pub mod job;
pub mod library;
pub(crate) mod lull;
pub(crate) mod postponed;
pub mod signals;
pub mod slot;
pub mod spawn;
