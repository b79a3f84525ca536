//! Giving things back to the driver, on a thread of our own and at a moment that suits it.

pub(crate) mod between_builds;
pub mod custodian;
pub(crate) mod idle_moment;
pub mod postponed;
pub(crate) mod watched_queues;
