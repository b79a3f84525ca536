//! The queues of drivers where a release or a build must know what is running.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Result;
use crate::api::Raw;

/// # Safety
/// `queue` must stay a live command queue for as long as the implementer lives.
pub(crate) unsafe trait WatchedQueue: Send + Sync {
    fn queue(&self) -> Raw;

    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { cl!(clFlush(self.queue().ptr())) }
    }

    /// A marker behind all that the queue has by now. The caller owns its event.
    fn mark(&self) -> Result<Raw> {
        let mut event = std::ptr::null_mut();
        // SAFETY: the queue is live, and there is no wait list.
        unsafe { cl!(clEnqueueMarkerWithWaitList(self.queue().ptr(), 0, std::ptr::null(), &mut event)) }?;
        Ok(Raw::new(event))
    }
}

/// Each queue, with its context.
static QUEUES: Mutex<Vec<(Weak<dyn WatchedQueue>, Raw)>> = Mutex::new(Vec::new());

pub(crate) fn watch(queue: Weak<dyn WatchedQueue>, context: Raw) {
    let mut queues = QUEUES.lock();
    queues.retain(|(queue, _)| queue.strong_count() > 0);
    queues.push((queue, context));
}

pub(crate) fn of(is_wanted_context: impl Fn(Raw) -> bool) -> Vec<Arc<dyn WatchedQueue>> {
    let wanted = |(queue, context): &(Weak<_>, Raw)| queue.upgrade().filter(|_| is_wanted_context(*context));
    QUEUES.lock().iter().filter_map(wanted).collect()
}
