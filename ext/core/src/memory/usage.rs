//! Who has used an allocation, so that queues, mappings and snapshots stay in step with it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Memory;
use super::snapshot::Snapshot;
use crate::queue::{Queue, Role};
use crate::runtime::slot::push_pruning;
use crate::{Result, refuse};

static LAST_ID: AtomicU64 = AtomicU64::new(0);

/// Shared by a buffer, its sub-buffers and the images over it.
pub struct Usage {
    pub id: u64,
    has_snapshots: AtomicBool,
    snapshots: Mutex<Vec<Weak<Snapshot>>>,
    /// Set for good once it is mapped, exported or used on an extra queue.
    is_entangled: AtomicBool,
    last_home_command: AtomicU64,
    entanglements: Mutex<Entanglements>,
}

#[derive(Default)]
struct Entanglements {
    /// Extra queues that have used it since the home queue last waited for them.
    queues: Vec<Arc<Queue>>,
    mapped: Vec<Range<usize>>,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            id: LAST_ID.fetch_add(1, Relaxed) + 1,
            has_snapshots: false.into(),
            snapshots: Mutex::default(),
            is_entangled: false.into(),
            last_home_command: 0.into(),
            entanglements: Mutex::default(),
        }
    }
}

impl Usage {
    pub(super) fn add_snapshot(&self, snapshot: &Arc<Snapshot>) {
        push_pruning(&mut self.snapshots.lock(), Arc::downgrade(snapshot));
        self.has_snapshots.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn has_snapshots(&self) -> bool {
        self.has_snapshots.load(Relaxed)
    }

    /// Those that still depend on this memory. The rest are forgotten.
    pub(super) fn live_snapshots(&self) -> Vec<Arc<Snapshot>> {
        let mut snapshots = self.snapshots.lock();
        let live: Vec<_> = snapshots.iter().filter_map(Weak::upgrade).filter(|it| it.copy.get().is_none()).collect();
        *snapshots = live.iter().map(Arc::downgrade).collect();
        self.has_snapshots.store(!live.is_empty(), Relaxed);
        live
    }

    pub(super) fn refuse_if_mapped(&self, span: &Range<usize>) -> Result<()> {
        if self.entanglements.lock().mapped.iter().any(|mapped| overlap(mapped, span)) {
            refuse!(
                Argument,
                "a buffer cannot be used while it is mapped; leave its `mapped` block, and release any MemoryView of it"
            );
        }
        Ok(())
    }

    /// Whether a command on the home queue needs no preparation.
    #[inline]
    pub(crate) fn is_plain(&self, writes: bool) -> bool {
        !(self.is_entangled.load(Relaxed) || writes && self.has_snapshots())
    }

    pub fn entangle(&self) {
        self.is_entangled.store(true, Relaxed);
    }

    /// Only the home queue's order makes it safe to hand out again at once.
    pub(crate) fn is_recyclable(&self) -> bool {
        !self.is_entangled.load(Relaxed)
    }

    #[inline]
    pub(crate) fn note(&self, queue: &Arc<Queue>, serial: u64) {
        match queue.role {
            Role::Home => self.last_home_command.store(serial, Relaxed),
            Role::Side => {}
            Role::Extra => {
                self.entangle();
                let queues = &mut self.entanglements.lock().queues;
                if !queues.iter().any(|known| Arc::ptr_eq(known, queue)) {
                    queues.retain(|known| !known.is_drained());
                    queues.push(queue.clone());
                }
            }
        }
    }

    pub(crate) fn add_mapping(&self, span: Range<usize>) {
        self.entangle();
        self.entanglements.lock().mapped.push(span);
    }

    pub(crate) fn remove_mapping(&self, span: &Range<usize>) {
        self.entanglements.lock().mapped.retain(|mapped| mapped != span);
    }
}

/// A command's claim on memory.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub memory: &'a Arc<Memory>,
    pub writes: bool,
}

impl<'a> Use<'a> {
    pub fn reading(memory: &'a Arc<Memory>) -> Self {
        Self { memory, writes: false }
    }

    pub fn writing(memory: &'a Arc<Memory>) -> Self {
        Self { memory, writes: true }
    }

    /// Refuses mapped memory, and orders `queue` after the other side of the home/extra divide.
    #[inline]
    pub(crate) fn clear_for(&self, queue: &Arc<Queue>) -> Result<()> {
        let usage = &self.memory.usage;
        if usage.is_entangled.load(Relaxed) {
            self.disentangle(queue)?;
        }
        let last = usage.last_home_command.load(Relaxed);
        if queue.role == Role::Extra
            && last > queue.followed.load(Relaxed)
            && let Some(home) = queue.context.home.get().and_then(Weak::upgrade)
            && last > home.drained.load(Relaxed)
        {
            queue.followed.store(home.serial.load(Relaxed), Relaxed);
            queue.follow(&home)?;
        }
        Ok(())
    }

    #[cold]
    fn disentangle(&self, queue: &Arc<Queue>) -> Result<()> {
        self.memory.usage.refuse_if_mapped(&self.memory.span(0, self.memory.size)?)?;
        if queue.role == Role::Home {
            let others = std::mem::take(&mut self.memory.usage.entanglements.lock().queues);
            for other in others.iter().filter(|other| !other.is_drained()) {
                queue.follow(other)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}
