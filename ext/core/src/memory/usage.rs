//! Who has used an allocation, so that queues and mappings stay in step with it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::driver::geometry::overlap;
use crate::driver::host_memory::HostMemory;
use crate::driver::queue::Queue as DriverQueue;
use crate::queue::{Queue, Role};
use crate::{Result, refuse};

#[derive(Default)]
pub(crate) struct Usage {
    /// Set for good once it is mapped, exported or used on an extra queue.
    has_left_home: AtomicBool,
    last_home_command: AtomicU64,
    elsewhere: Mutex<Elsewhere>,
}

#[derive(Default)]
struct Elsewhere {
    /// Extra queues that have used it since the home queue last waited for them.
    queues: Vec<Arc<Queue>>,
    mapped: Vec<Range<usize>>,
    /// Mappings that have ended, and that the driver has yet to hear of.
    unmaps: Vec<Unmap>,
}

pub(crate) struct Unmap {
    pub memory: HostMemory,
    pub queue: Arc<Queue>,
    /// A trace may have begun or ended since.
    pub mapped_on: Arc<DriverQueue>,
}

impl Elsewhere {
    fn add_queue(&mut self, queue: &Arc<Queue>) {
        if !self.queues.iter().any(|known| Arc::ptr_eq(known, queue)) {
            self.queues.retain(|known| !known.is_drained());
            self.queues.push(queue.clone());
        }
    }

    fn refuse_if_mapped(&self, bytes: &Range<usize>) -> Result<()> {
        if self.mapped.iter().any(|mapped| overlap(mapped, bytes)) {
            refuse!(
                Argument,
                "a buffer cannot be used while it is mapped; leave its `mapped` block, and release any MemoryView of it"
            );
        }
        Ok(())
    }
}

impl Usage {
    /// Whether only the home queue's order has ever mattered to it.
    #[inline(always)]
    pub fn has_stayed_home(&self) -> bool {
        !self.has_left_home.load(Relaxed)
    }

    pub fn leave_home(&self) {
        self.has_left_home.store(true, Relaxed);
    }

    #[inline(always)]
    pub fn note_home_command(&self, command: u64) {
        self.last_home_command.store(command, Relaxed);
    }

    /// Notes that `queue`'s command of this number uses it.
    #[inline]
    pub fn note(&self, queue: &Arc<Queue>, command: u64) {
        match queue.role {
            Role::Home => _ = self.last_home_command.fetch_max(command, Relaxed),
            Role::Side => {}
            Role::Extra { .. } => {
                self.leave_home();
                self.elsewhere.lock().add_queue(queue);
            }
        }
    }

    /// Refuses mapped bytes, and orders `queue` after the other side of the divide between home and extra queues.
    #[inline]
    pub fn clear_for(&self, queue: &Queue, bytes: &Range<usize>) -> Result<()> {
        if !self.has_stayed_home() {
            self.refuse_if_mapped(bytes)?;
            self.enqueue_unmaps()?;
            if matches!(queue.role, Role::Home) {
                let others = &mut self.elsewhere.lock().queues;
                others
                    .iter()
                    .filter(|other| !other.is_drained())
                    .try_for_each(|other| queue.follow(other.current()))?;
                others.clear();
            }
        }
        queue.follow_home(self.last_home_command.load(Relaxed))
    }

    pub fn refuse_if_mapped(&self, bytes: &Range<usize>) -> Result<()> {
        self.elsewhere.lock().refuse_if_mapped(bytes)
    }

    pub fn begin_mapping(&self, bytes: Range<usize>) -> Result<()> {
        self.leave_home();
        let mut elsewhere = self.elsewhere.lock();
        elsewhere.refuse_if_mapped(&bytes).map(|()| elsewhere.mapped.push(bytes))
    }

    /// The unmap waits for `enqueue_unmaps`, which comes before the next command at the latest.
    pub fn end_mapping(&self, bytes: &Range<usize>, unmap: Option<Unmap>) {
        let mut elsewhere = self.elsewhere.lock();
        elsewhere.mapped.retain(|mapped| mapped != bytes);
        elsewhere.unmaps.extend(unmap);
    }

    pub fn enqueue_unmaps(&self) -> Result<()> {
        let mut elsewhere = self.elsewhere.lock();
        while let Some(Unmap { memory, queue, mapped_on }) = elsewhere.unmaps.pop() {
            memory.unmap()?;
            queue.follow(&mapped_on)?;
            let command = queue.count_command();
            match queue.role {
                Role::Extra { .. } => elsewhere.add_queue(&queue),
                _ => self.note(&queue, command),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mapped_bytes_are_refused_and_only_until_the_end() {
        let usage = Usage::default();
        usage.begin_mapping(8..16).unwrap();
        assert_eq!(
            [0..8, 15..17, 16..20, 9..9].map(|it| usage.refuse_if_mapped(&it).is_ok()),
            [true, false, true, true]
        );
        assert!(usage.begin_mapping(0..9).is_err() && usage.begin_mapping(0..8).is_ok());
        usage.end_mapping(&(8..16), None);
        assert_eq!([0..8, 8..16].map(|it| usage.refuse_if_mapped(&it).is_ok()), [false, true]);
        assert!(!usage.has_stayed_home());
    }
}
