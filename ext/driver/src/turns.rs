//! For drivers that cannot take calls as they come. What one of them needs holds for the whole process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use crate::system::fork;

const PAUSE: Duration = Duration::from_micros(100);

static ARE_TAKEN: AtomicBool = AtomicBool::new(false);
static END_WITH_PAUSE: AtomicBool = AtomicBool::new(false);
static TURN: ReentrantMutex<()> = ReentrantMutex::new(());

/// Lasts for one call into the driver.
pub(crate) struct Turn {
    _exclusive: Option<ReentrantMutexGuard<'static, ()>>,
}

impl Turn {
    #[inline(always)]
    pub fn take() -> Self {
        Self { _exclusive: are_taken().then(|| TURN.lock()) }
    }
}

impl Drop for Turn {
    #[inline(always)]
    fn drop(&mut self) {
        if END_WITH_PAUSE.load(Relaxed) {
            std::thread::sleep(PAUSE);
        }
    }
}

/// From now on one thread at a time calls the driver.
pub(crate) fn begin_taking() {
    ARE_TAKEN.store(true, Relaxed);
}

/// From now on each call ends with a pause.
pub(crate) fn begin_pausing() {
    END_WITH_PAUSE.store(true, Relaxed);
}

#[inline(always)]
pub fn are_taken() -> bool {
    ARE_TAKEN.load(Relaxed)
}

/// Whether a call needs no `Turn`.
#[inline(always)]
pub(crate) fn are_needless() -> bool {
    !are_taken() && !END_WITH_PAUSE.load(Relaxed)
}

/// Makes the calls, unless they would have to wait for their turn.
#[inline]
pub fn unless_occupied<T>(calls: impl FnOnce() -> T) -> Option<T> {
    let _turn = if are_taken() && !fork::is_forked() { Some(TURN.try_lock()?) } else { None };
    Some(calls())
}
