//! Memory that the user addresses on the host: a mapped range of a buffer, or pinned memory.

use std::ops::Range;
use std::sync::Arc;

use super::order::{Command, Order, Use, preserve_snapshots};
use super::transfer::Leg;
use crate::Result;
use crate::context_state::ContextState;
use crate::driver::commands::transfer::Direction;
use crate::driver::geometry::Window;
use crate::driver::host_memory::HostMemory;
use crate::driver::queue::Queue as DriverQueue;
use crate::driver::release::custodian;
use crate::driver::system::fork;
use crate::event::Event;
use crate::host_bytes::HostBytes;
use crate::memory::Memory;
use crate::memory::usage::Unmap;
use crate::queue::Queue;
use crate::runtime::wait::{Host, await_turn, unlocked};

pub struct Mapping {
    pub bytes: HostBytes,
    pub context: Arc<ContextState>,
    /// Pinned memory has none.
    loan: Option<Loan>,
}

/// Bytes of a buffer that commands must leave alone.
struct Loan {
    memory: Arc<Memory>,
    bytes: Range<usize>,
    queue: Arc<Queue>,
    mapped_on: Option<Arc<DriverQueue>>,
}

fn nothing() -> HostBytes {
    HostBytes::new(HostMemory::on_heap(Vec::new()))
}

impl Mapping {
    pub fn new(
        order: &Order,
        memory: &Arc<Memory>,
        offset: usize,
        length: usize,
        is_writable: bool,
    ) -> Result<Arc<Self>> {
        let used = Use::part(memory, is_writable, offset, length)?;
        order.clear_the_way(std::slice::from_ref(&used))?;
        order.queue.end_wait(order.host, Some(memory.location().0))?;
        memory.shared.usage.begin_mapping(used.bytes.clone())?;
        // From here on, however this ends, a drop ends the loan.
        let loan =
            Loan { memory: memory.clone(), bytes: used.bytes.clone(), queue: order.queue.clone(), mapped_on: None };
        let mut mapping = Self { bytes: nothing(), context: memory.context.state.clone(), loan: Some(loan) };
        if is_writable {
            // Other threads may have taken more during the wait.
            preserve_snapshots(memory, &used.bytes, order.host)?;
        }
        let uses = [Use { bytes: 0..0, ..used }];
        let command = Command { label: "map", bytes: length, uses: &uses, is_slow: true, ..Command::default() };
        let event = Order { after: &[], ..*order }.submit_for_event(command, |place| {
            let (mapped, event) = HostMemory::map(place, &memory.driver, (offset, length), is_writable)?;
            mapping.bytes = HostBytes::new(mapped);
            mapping.loan.iter_mut().for_each(|loan| loan.mapped_on = Some(place.queue.clone()));
            Ok(Some(event))
        })?;
        mapping.bytes.add_pending(event);
        mapping.bytes.settle(order.host).map(|()| Arc::new(mapping))
    }

    /// Zeroed host memory that the device reaches directly.
    pub fn pinned(queue: &Queue, host: &dyn Host, length: usize) -> Result<Arc<Self>> {
        let bytes = HostBytes::pinned(queue, host, length)?;
        unlocked(host, || bytes.memory.write(0, length, |bytes| bytes.fill(0)))?;
        Ok(Arc::new(Self { bytes, context: queue.context.clone(), loan: None }))
    }

    /// Starts a transfer between its first `length` bytes and `memory`.
    pub fn transfer(
        &self,
        order: &Order,
        memory: &Arc<Memory>,
        window: Window,
        direction: Direction,
    ) -> Result<Arc<Event>> {
        order.queue.context.admit(&self.context, "pinned memory")?;
        Leg { memory, window, bytes: &self.bytes, direction }.start(order, false)
    }

    /// Drops this reference. If it was the last, the unmap is in its queue before any later command.
    pub fn close(self: Arc<Self>, host: &dyn Host) -> Result<()> {
        let Some(memory) = self.loan.as_ref().map(|loan| loan.memory.clone()) else { return Ok(()) };
        drop(self);
        await_turn(host, None)?;
        memory.shared.usage.enqueue_unmaps()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Some(Loan { memory, bytes, queue, mapped_on }) = self.loan.take().filter(|_| !fork::is_forked()) else {
            return;
        };
        let mapped = std::mem::replace(&mut self.bytes, nothing()).memory;
        memory.shared.usage.end_mapping(&bytes, mapped_on.map(|mapped_on| Unmap { memory: mapped, queue, mapped_on }));
        custodian::defer(move || _ = memory.shared.usage.enqueue_unmaps());
    }
}
