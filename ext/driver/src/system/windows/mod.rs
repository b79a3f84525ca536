//! Windows.

pub mod exit;
pub mod libraries;
pub mod memory;
pub mod paths;
pub mod process;
pub mod registry;
pub mod remedies;
pub mod shell;

/// Drivers use handles, of which a process may have millions.
pub mod descriptors {
    pub fn require_spare(_count: usize) -> crate::Result<()> {
        Ok(())
    }

    /// The driver that needs it does not run here.
    pub fn silence_standard_input() {}
}

/// There is no fork.
pub mod fork {
    pub(crate) fn watch() {}

    #[inline]
    pub fn is_forked() -> bool {
        false
    }

    #[inline]
    pub fn refuse_if_forked() -> crate::Result<()> {
        Ok(())
    }
}

/// Ctrl-C goes down a list of handlers, to which a driver can only add.
pub mod signals {
    pub fn trust_library_of(_function: usize) {}

    pub fn preserving_handlers<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}

pub mod threads {
    /// The stack, in bytes, of a thread that asks for no size: the program's header gives it, and this is the least
    /// that linkers write there.
    pub fn default_stack_size() -> usize {
        1 << 20
    }
}
