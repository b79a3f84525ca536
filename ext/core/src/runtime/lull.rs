//! Finds the moments when no kernel runs on a GPU, which are the only safe ones for a release.
//!
//! NVIDIA's builds, and its release of a buffer or a program, wait for every running kernel. They
//! hold a lock meanwhile that stops all other calls, beyond the reach of interrupts.

use std::sync::Weak;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::time::Duration;

use opencl3::command_queue::CL_QUEUE_CONTEXT;
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::handle::{Handle, Raw};
use crate::Result;
use crate::info::Subject;

const NAP: Duration = Duration::from_micros(200);

pub(crate) trait Watched: Send + Sync {
    fn queue(&self) -> Raw;
}

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static QUEUES: Mutex<Vec<Weak<dyn Watched>>> = Mutex::new(Vec::new());
/// The dispatch tables of the watched queues' drivers.
static DRIVERS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static LAUNCHING: RwLock<()> = RwLock::new(());
static LAUNCHES: AtomicU64 = AtomicU64::new(0);

fn driver_of(object: Raw) -> usize {
    // SAFETY: the caller holds a reference, and every driver's objects start with its dispatch table.
    unsafe { *object.0.cast::<usize>() }
}

pub(crate) fn watch(queue: Raw, owner: Weak<dyn Watched>) {
    let (mut queues, mut drivers) = (QUEUES.lock(), DRIVERS.lock());
    queues.retain(|queue| queue.strong_count() > 0);
    queues.push(owner);
    if !drivers.contains(&driver_of(queue)) {
        drivers.push(driver_of(queue));
    }
    IS_WATCHING.store(true, SeqCst);
}

/// Whether the release of this live object must wait for a lull.
pub(crate) fn is_needed_by(object: Raw) -> bool {
    IS_WATCHING.load(SeqCst) && DRIVERS.lock().contains(&driver_of(object))
}

/// Lasts while a kernel is being enqueued, so that none starts between a lull and its releases.
pub(crate) struct Launching {
    _shared: RwLockReadGuard<'static, ()>,
}

#[inline(always)]
pub(crate) fn launching() -> Option<Launching> {
    IS_WATCHING.load(Relaxed).then(|| Launching { _shared: LAUNCHING.read() })
}

impl Drop for Launching {
    #[inline(always)]
    fn drop(&mut self) {
        LAUNCHES.fetch_add(1, SeqCst);
    }
}

#[derive(Default)]
pub(crate) struct Lookout {
    /// The count of launches when the markers were enqueued.
    launches: u64,
    markers: Vec<Handle>,
}

impl Lookout {
    /// Never waits. While the guard lives, no kernel runs and none can start.
    pub fn lull(&mut self) -> Option<RwLockWriteGuard<'static, ()>> {
        if self.markers.is_empty() {
            self.launches = LAUNCHES.load(SeqCst);
            self.markers = mark_queues(|_| true);
        }
        self.markers.retain(is_pending);
        if !self.markers.is_empty() {
            return None;
        }
        LAUNCHING.try_write().filter(|_| LAUNCHES.load(SeqCst) == self.launches)
    }
}

/// Sleeps until the context's commands so far have ended, or `gives_up`. For a job's thread.
pub(crate) fn outwait(context: Raw, gives_up: impl Fn() -> bool) {
    let mut markers = mark_queues(|queue| Subject::Queue(queue).handle(CL_QUEUE_CONTEXT) == Ok(context));
    while !markers.is_empty() && !gives_up() {
        std::thread::sleep(NAP);
        markers.retain(is_pending);
    }
}

fn mark_queues(is_wanted: impl Fn(Raw) -> bool) -> Vec<Handle> {
    let owners: Vec<_> = QUEUES.lock().iter().filter_map(Weak::upgrade).collect();
    owners.iter().map(|owner| owner.queue()).filter(|&queue| is_wanted(queue)).flat_map(marker).collect()
}

fn marker(queue: Raw) -> Result<Handle> {
    let marker = Handle::marker_in(queue)?;
    cl!(clFlush(queue.0)).map(|()| marker)
}

fn is_pending(marker: &Handle) -> bool {
    Subject::Event(marker.raw()).value(CL_EVENT_COMMAND_EXECUTION_STATUS).is_ok_and(|status: i32| status > CL_COMPLETE)
}
