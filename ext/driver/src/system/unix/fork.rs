//! Telling a child that inherited a driver, whose threads it lacks.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Result};

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Children forked from now on count as forked.
pub(crate) fn watch() {
    extern "C" fn mark_forked() {
        IS_FORKED.store(true, Relaxed);
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the handler only stores a flag.
    REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(mark_forked)) });
}

#[inline]
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

#[inline]
pub fn refuse_if_forked() -> Result<()> {
    if is_forked() { Err(Error::Forked) } else { Ok(()) }
}
