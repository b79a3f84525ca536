//! macOS. Its OpenCL is one framework, which is loader and drivers at once.

pub mod libraries;
pub mod remedies;

pub use super::unix::{descriptors, fork, shell, signals, threads};

pub mod exit {
    pub use crate::system::unix::exit::{at_once, flush_c_output};

    /// No exit handler is told the status here, so none can end the process with it.
    pub fn skip_exit_handlers() {}
}

pub mod memory {
    pub(crate) use crate::system::unix::memory::can_reserve;

    /// The system takes no such advice.
    pub fn prefer_huge_pages(_: &mut [u8]) {}

    pub(crate) fn container_limit() -> Option<usize> {
        None
    }
}

pub mod paths {
    use std::path::PathBuf;

    use crate::system::environment::Environment;
    pub use crate::system::unix::paths::*;

    pub fn caches(environment: &Environment) -> Option<PathBuf> {
        Some(environment.home.as_ref()?.join("Library/Caches"))
    }
}

pub mod process {
    use std::ffi::OsString;
    use std::io;

    use crate::system::environment::Environment;
    use crate::system::terms::Pipes;
    pub use crate::system::unix::process::{Child, DESCRIPTORS, enter};
    use crate::system::unix::spawn::Plan;

    pub fn start(
        program: &[OsString],
        arguments: &[OsString],
        environment: &Environment,
    ) -> io::Result<(Child, Pipes)> {
        Child::start_by(Plan::spawn_and_reap, (program, arguments), environment)
    }
}

/// The framework needs none. A loader from Homebrew or conda-forge reads the same files as on Linux.
pub mod registry {
    use crate::system::environment::Environment;
    use crate::system::terms::Registry;
    pub use crate::system::unix::vendors::{register, restricted_to, unregister};

    pub fn read(environment: &Environment) -> Registry {
        crate::system::unix::vendors::read(environment, None)
    }
}
