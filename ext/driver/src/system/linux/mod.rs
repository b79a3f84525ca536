//! Linux.

pub mod exit;
pub mod libraries;
pub mod memory;
pub mod process;
pub mod remedies;

pub use super::unix::{descriptors, fork, shell, signals, threads};

pub mod paths {
    use std::path::PathBuf;

    use crate::system::environment::Environment;
    pub use crate::system::unix::paths::*;

    pub fn caches(environment: &Environment) -> Option<PathBuf> {
        Some(environment.home.as_ref()?.join(".cache"))
    }
}

pub mod registry {
    use crate::system::environment::Environment;
    use crate::system::linux::remedies::install_driver;
    use crate::system::terms::Registry;
    pub use crate::system::unix::vendors::{register, restricted_to, unregister};

    pub fn read(environment: &Environment) -> Registry {
        crate::system::unix::vendors::read(environment, Some(install_driver()))
    }
}
