//! Reads and writes that return before they end.
//!
//! NVIDIA's "non-blocking" calls block on large ordinary memory, so on a GPU those go by way of a
//! device copy and the side queue.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Memory;
use super::commands::Copy;
use super::host_bytes::{Lent, zeroed};
use super::usage::Use;
use crate::Result;
use crate::event::Event;
use crate::queue::command::Order;
use crate::runtime::host::{Host, Unhosted};
use crate::runtime::job::Job;

const LARGEST_DIRECT: usize = 32 << 10;

pub struct PendingRead {
    /// Ends once the buffer may change without changing the result.
    pub event: Arc<Event>,
    source: Source,
}

enum Source {
    Direct(Mutex<Lent>),
    Relayed(Job<Vec<u8>>),
}

impl PendingRead {
    /// Waits for the bytes, which can be taken once.
    pub fn take(&self, host: &dyn Host) -> Result<Vec<u8>> {
        self.event.wait(host, None)?;
        match &self.source {
            Source::Direct(lent) => lent.lock().take(),
            Source::Relayed(job) => job.outcome(host, None),
        }
    }
}

fn is_direct(order: &Order, length: usize) -> bool {
    order.queue.device().is_cpu || length <= LARGEST_DIRECT
}

impl Memory {
    pub fn read_async(self: &Arc<Self>, order: &Order, offset: usize, length: usize) -> Result<PendingRead> {
        self.span(offset, length)?;
        if is_direct(order, length) {
            // SAFETY: `Lent` keeps the bytes until the command ends.
            let lent = Lent::start(order, Use::reading(self), zeroed(length)?, |place, bytes| unsafe {
                self.enqueue_read(place, offset, length, bytes)
            })?;
            return Ok(PendingRead { event: lent.event.clone(), source: Source::Direct(lent.into()) });
        }
        let snapshot = self.scratch(length)?;
        let event = Copy::new(self.clone(), offset, snapshot.clone(), 0, length)?.start(order)?;
        let (copied, side) = (event.clone(), order.queue.side()?.clone());
        let job = Job::start(move || {
            copied.wait(&Unhosted, None)?;
            let mut bytes = vec![0; length];
            snapshot.read(&Order::on(&side, &Unhosted), 0, &mut bytes)?;
            Ok(bytes)
        })?;
        Ok(PendingRead { event, source: Source::Relayed(job) })
    }

    pub fn write_async(self: &Arc<Self>, order: &Order, offset: usize, source: &[u8]) -> Result<Arc<Event>> {
        let length = source.len();
        self.span(offset, length)?;
        if is_direct(order, length) {
            // SAFETY: `Lent` keeps the bytes until the command ends.
            let lent = Lent::start(order, Use::writing(self), source.to_vec(), |place, bytes| unsafe {
                self.enqueue_write(place, offset, length, bytes)
            })?;
            return Ok(lent.event);
        }
        let relay = self.scratch(length)?;
        relay.write(&Order::on(order.queue.side()?, order.host), 0, source)?;
        Copy::new(relay, 0, self.clone(), offset, length)?.start(order)
    }
}
