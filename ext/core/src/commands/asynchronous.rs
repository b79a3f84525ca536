//! Reads and writes that return before they end.
//!
//! A GPU's "non-blocking" calls block on large ordinary memory, so those go by way of a device copy
//! and the side queue. So do small ones, where the driver needs pinned memory and none is at hand.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::buffer::Copy;
use super::order::Order;
use super::transfer::{self, Leg};
use crate::context::Context;
use crate::driver::commands::transfer::Direction;
use crate::driver::geometry::Window;
use crate::driver::host_memory::{HostMemory, copied, zeroed};
use crate::driver::system::fork;
use crate::event::Event;
use crate::host_bytes::HostBytes;
use crate::memory::Memory;
use crate::runtime::job::Job;
use crate::runtime::wait::{Host, Unhosted};
use crate::{Result, refuse, stages};

const LARGEST_DIRECT_ON_GPU: usize = 32 << 10;

/// Host memory that one command reads or writes.
struct Direct {
    bytes: Option<HostBytes>,
    /// For a stage, whose it is.
    lender: Option<Arc<Context>>,
}

impl Direct {
    /// `None` where the transfer must be relayed. `on_heap` gives the first contents of ordinary memory.
    fn new(
        order: &Order,
        memory: &Memory,
        length: usize,
        on_heap: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Option<Self>> {
        let (device, context) = (order.queue.device(), &memory.context);
        Ok(if !device.is_cpu && length > LARGEST_DIRECT_ON_GPU {
            None
        } else if context.driver.quirks.unpinned_transfers_deadlock {
            let stage = context.stages.take_spare(length..=stages::SMALLEST);
            stage.map(|stage| Self { bytes: Some(stage), lender: Some(context.clone()) })
        } else {
            Some(Self { bytes: Some(HostBytes::new(HostMemory::on_heap(on_heap()?))), lender: None })
        })
    }

    fn bytes(&self) -> Result<&HostBytes> {
        self.bytes.as_ref().map_or_else(|| refuse!(Internal, "a transfer has lost its bytes"), Ok)
    }

    fn start(&self, order: &Order, memory: &Arc<Memory>, window: Window, direction: Direction) -> Result<Arc<Event>> {
        Leg { memory, window, bytes: self.bytes()?, direction }.start(order, self.lender.is_none())
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        if let (Some(context), Some(stage), false) = (&self.lender, self.bytes.take(), fork::is_forked()) {
            context.stages.give_back(stage);
        }
    }
}

pub struct PendingRead {
    /// Ends once the buffer may change without changing the result.
    pub event: Arc<Event>,
    length: usize,
    allocation: u64,
    source: Source,
}

enum Source {
    Direct(Direct),
    Relayed(Job<()>, Arc<OnceCell<Result<Vec<u8>>>>),
}

impl PendingRead {
    pub fn start(order: &Order, memory: &Arc<Memory>, offset: usize, length: usize) -> Result<Self> {
        memory.span(offset, length)?;
        if let Some(direct) = Direct::new(order, memory, length, || zeroed(length))? {
            let event = direct.start(order, memory, Window::Bytes { offset, length }, Direction::ToHost)?;
            return Ok(Self { event, length, allocation: memory.location().0, source: Source::Direct(direct) });
        }
        let (relay, side, result) =
            (memory.scratch(order.host, length)?, order.queue.side()?.clone(), Arc::new(OnceCell::new()));
        let event = Copy::new(memory.clone(), offset, relay.clone(), 0, length)?.start(order)?;
        let (copied, delivery) = (event.clone(), result.clone());
        let fetch = move || {
            // Its failure is for the user's wait to report.
            copied.await_end(&Unhosted)?;
            let mut bytes = zeroed(length)?;
            transfer::read(&Order::on(&side, &Unhosted), &relay, Window::Bytes { offset: 0, length }, &mut bytes)?;
            Ok(bytes)
        };
        let job = Job::start(move || {
            delivery.get_or_init(fetch);
            Ok(())
        })?;
        Ok(Self { event, length, allocation: memory.location().0, source: Source::Relayed(job, result) })
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Waits until `copy_to` will not.
    pub fn wait(&self, host: &dyn Host) -> Result<()> {
        self.event.wait(host, None)?;
        self.event.context.end_wait(host, |waiters| waiters.memory.contains(&self.allocation))?;
        match &self.source {
            Source::Direct(_) => Ok(()),
            Source::Relayed(job, _) => job.wait(host, None),
        }
    }

    /// `target` has the read's length. The bytes stay, for another call.
    pub fn copy_to(&self, host: &dyn Host, target: &mut [u8]) -> Result<()> {
        self.wait(host)?;
        match &self.source {
            Source::Direct(direct) => direct.bytes()?.access(host, |memory| memory.copy_out(0, target)),
            Source::Relayed(_, result) => match result.get() {
                Some(outcome) => outcome.as_ref().map(|bytes| target.copy_from_slice(bytes)).map_err(Clone::clone),
                None => refuse!(Internal, "a read's thread gave no result"),
            },
        }
    }
}

pub fn start_write(order: &Order, memory: &Arc<Memory>, offset: usize, source: &[u8]) -> Result<Arc<Event>> {
    let length = source.len();
    memory.span(offset, length)?;
    if let Some(direct) = Direct::new(order, memory, length, || copied(source))? {
        if direct.lender.is_some() {
            direct.bytes()?.access(order.host, |stage| stage.copy_in(0, source))?;
        }
        return direct.start(order, memory, Window::Bytes { offset, length }, Direction::ToDevice);
    }
    let relay = memory.scratch(order.host, length)?;
    transfer::write(&Order::on(order.queue.side()?, order.host), &relay, Window::Bytes { offset: 0, length }, source)?;
    Copy::new(relay, 0, memory.clone(), offset, length)?.start(order)
}
