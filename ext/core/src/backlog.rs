//! Bounds how far the host runs ahead of a queue. PoCL would queue without limit, and NVIDIA's 1,024th
//! pending launch blocks beyond the reach of interrupts.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

/// The host waits when twice this load is in flight.
const LOAD_PER_CHECKPOINT: usize = 480;
/// New memory counts as load, since its commands keep it from being freed.
pub(crate) const BYTES_PER_LOAD: usize = 128 << 10;

/// A checkpoint is the event of a command that came after so much load.
pub(crate) struct Backlog<Checkpoint> {
    load: AtomicUsize,
    latest: Mutex<Option<Checkpoint>>,
}

impl<Checkpoint: Clone> Backlog<Checkpoint> {
    pub fn new() -> Self {
        Self { load: 0.into(), latest: Mutex::default() }
    }

    /// Not atomic as a whole: a count that a race loses only delays a checkpoint.
    #[inline(always)]
    pub fn add_load(&self, load: usize) {
        self.load.store(self.load.load(Relaxed) + load, Relaxed);
    }

    #[inline(always)]
    pub fn is_checkpoint_due(&self) -> bool {
        self.load.load(Relaxed) >= LOAD_PER_CHECKPOINT
    }

    /// The one that must have been passed before the next is added.
    pub fn to_await(&self) -> Option<Checkpoint> {
        self.latest.lock().clone()
    }

    pub fn add_checkpoint(&self, checkpoint: Checkpoint) {
        self.load.store(0, Relaxed);
        *self.latest.lock() = Some(checkpoint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fewer_than_1024_commands_are_in_flight_and_the_queue_never_runs_dry() {
        let (backlog, mut known_to_have_ended) = (Backlog::<usize>::new(), 0);
        for command in 0..10_000 {
            let is_due = backlog.is_checkpoint_due();
            if is_due && let Some(checkpoint) = backlog.to_await() {
                assert!(command - checkpoint >= LOAD_PER_CHECKPOINT);
                known_to_have_ended = checkpoint;
            }
            backlog.add_load(1);
            if is_due {
                backlog.add_checkpoint(command);
            }
            assert!(command - known_to_have_ended < 1024);
        }
    }
}
