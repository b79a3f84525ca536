//! Host memory that commands use, and the waits that keep the host from looking too early.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::account::Charge;
use crate::driver::constants::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use crate::driver::host_memory::HostMemory;
use crate::driver::memory::Memory;
use crate::driver::queue::Place;
use crate::event::Event;
use crate::queue::Queue;
use crate::runtime::wait::{Host, await_turn, unlocked};
use crate::{Result, refuse};

pub struct HostBytes {
    pub memory: HostMemory,
    pending: Mutex<VecDeque<Arc<Event>>>,
    _charge: Option<Charge>,
}

impl HostBytes {
    pub(crate) fn new(memory: HostMemory) -> Self {
        Self { memory, pending: Mutex::default(), _charge: None }
    }

    /// Memory that the device reaches directly, with undefined contents. It stays mapped for life.
    pub(crate) fn pinned(queue: &Queue, host: &dyn Host, length: usize) -> Result<Self> {
        await_turn(host, None)?;
        let (side, charge) = (queue.side()?, queue.context.account.charge(length)?);
        let (memory, mapped) = unlocked(host, || {
            let buffer = Memory::buffer(&side.context.driver, length, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)?;
            HostMemory::map(Place::on(side.current()), &buffer, (0, length), true)
        })?;
        let bytes = Self { _charge: Some(charge), ..Self::new(memory) };
        bytes.add_pending(Event::new(mapped, &side.context));
        bytes.settle(host).map(|()| bytes)
    }

    pub(crate) fn add_pending(&self, event: Arc<Event>) {
        self.first_pending();
        self.pending.lock().push_back(event);
    }

    fn first_pending(&self) -> Option<Arc<Event>> {
        let mut pending = self.pending.lock();
        while pending.front().is_some_and(|event| event.has_succeeded()) {
            pending.pop_front();
        }
        pending.front().cloned()
    }

    /// Whether every command on these bytes has succeeded. Never waits.
    pub(crate) fn is_settled(&self) -> bool {
        self.first_pending().is_none() && self.memory.forget_ended()
    }

    /// Waits until no command uses these bytes. A command's failure is raised once.
    pub(crate) fn settle(&self, host: &dyn Host) -> Result<()> {
        while let Some(event) = self.first_pending() {
            event.await_end(host)?;
            if let Err(failure) = event.is_complete() {
                self.pending.lock().retain(|other| !Arc::ptr_eq(other, &event));
                return Err(failure);
            }
        }
        self.memory.forget_ended();
        Ok(())
    }

    /// Runs one of `HostMemory`'s accessors, once no command uses the bytes.
    pub fn access<T>(&self, host: &dyn Host, accessor: impl FnOnce(&HostMemory) -> Result<Option<T>>) -> Result<T> {
        self.settle(host)?;
        accessor(&self.memory)?
            .map_or_else(|| refuse!(Argument, "another thread has just begun a transfer with this memory"), Ok)
    }
}
