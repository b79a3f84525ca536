//! Finds the moments when no kernel runs, for drivers whose releases and builds stall under one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::time::Duration;

use opencl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::watched_queues::{self, WatchedQueue};
use crate::Result;
use crate::api::Raw;
use crate::info::{Info, Subject};

const NAP: Duration = Duration::from_micros(200);

static LAUNCHING: RwLock<()> = RwLock::new(());
/// Since the lookout last marked the queues.
static HAS_LAUNCHED: AtomicBool = AtomicBool::new(false);

/// Lasts while a kernel is being enqueued, so that none starts between an idle moment and its releases.
pub(crate) struct Launching {
    _shared: RwLockReadGuard<'static, ()>,
}

impl Launching {
    #[inline(always)]
    pub fn begin() -> Self {
        Self { _shared: LAUNCHING.read() }
    }
}

impl Drop for Launching {
    #[inline(always)]
    fn drop(&mut self) {
        HAS_LAUNCHED.store(true, Release);
    }
}

#[derive(Default)]
pub(super) struct Lookout {
    markers: Vec<Marker>,
}

impl Lookout {
    /// Never waits. While the guard lives, no kernel runs and none can start.
    pub fn idle_moment(&mut self) -> Option<RwLockWriteGuard<'static, ()>> {
        if self.markers.is_empty() {
            HAS_LAUNCHED.swap(false, SeqCst);
            self.markers = mark_queues(|_| true);
        }
        self.markers.retain(Marker::is_pending);
        if !self.markers.is_empty() {
            return None;
        }
        LAUNCHING.try_write().filter(|_| !HAS_LAUNCHED.load(SeqCst))
    }
}

/// Sleeps until the context's commands so far have ended, or `gives_up`.
pub(crate) fn await_commands(context: Raw, gives_up: impl Fn() -> bool) {
    let mut markers = mark_queues(|owner| owner == context);
    while !markers.is_empty() && !gives_up() {
        std::thread::sleep(NAP);
        markers.retain(Marker::is_pending);
    }
}

fn mark_queues(is_wanted_context: impl Fn(Raw) -> bool) -> Vec<Marker> {
    watched_queues::of(is_wanted_context).iter().flat_map(|queue| Marker::new(&**queue)).collect()
}

/// It never leaves the background thread that made it, so it alone is released where it is dropped.
struct Marker(*mut std::ffi::c_void);

impl Marker {
    fn new(queue: &dyn WatchedQueue) -> Result<Self> {
        let marker = Self(queue.mark()?.ptr());
        queue.flush().map(|()| marker)
    }

    fn is_pending(&self) -> bool {
        // SAFETY: we own the event.
        let info = unsafe { Info::of(Subject::Event(Raw::new(self.0))) };
        info.u32(CL_EVENT_COMMAND_EXECUTION_STATUS).is_ok_and(|status| status as i32 > CL_COMPLETE)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: gives up our one reference.
        let _ = unsafe { cl!(clReleaseEvent(self.0)) };
    }
}
