//! Host memory that a command reads or writes, and that outlives the command whatever happens.

use std::cell::UnsafeCell;
use std::sync::Arc;

use super::usage::Use;
use crate::event::Event;
use crate::queue::command::{Command, Order, Place};
use crate::runtime::custodian;
use crate::{Error, Result};

pub(super) struct HostBytes(UnsafeCell<Vec<u8>>);

// SAFETY: only the driver touches the bytes until its command ends, and only `take` after.
unsafe impl Sync for HostBytes {}

pub fn zeroed(length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(length)
        .map_err(|_| Error::allocation(format!("cannot allocate {length} bytes of host memory")))?;
    bytes.resize(length, 0);
    Ok(bytes)
}

pub(super) struct Lent {
    pub event: Arc<Event>,
    bytes: Arc<HostBytes>,
}

impl Lent {
    pub fn start(
        order: &Order,
        used: Use,
        mut bytes: Vec<u8>,
        enqueue: impl FnOnce(Place, *mut u8) -> Result<()> + Send,
    ) -> Result<Self> {
        let label = if used.writes { "write" } else { "read" };
        let command = Command { label, bytes: bytes.len(), uses: &[used], is_slow: true, ..Command::default() };
        let event = order.submit_for_event(command, |place| enqueue(place, bytes.as_mut_ptr()))?;
        let bytes = Arc::new(HostBytes(UnsafeCell::new(bytes)));
        custodian::keep_until(event.clone(), bytes.clone());
        Ok(Self { event, bytes })
    }

    /// Runs the command to its end. NVIDIA's call would block behind earlier ones, so they go first.
    pub fn run(
        order: &Order,
        used: Use,
        bytes: Vec<u8>,
        enqueue: impl FnOnce(Place, *mut u8) -> Result<()> + Send,
    ) -> Result<Vec<u8>> {
        order.clear_the_way(&[used])?;
        let mut lent = Self::start(&Order { after: &[], ..*order }, used, bytes, enqueue)?;
        order.conclude(lent.event.wait(order.host, None))?;
        lent.take()
    }

    pub fn take(&mut self) -> Result<Vec<u8>> {
        assert!(self.event.is_complete()?, "the bytes are still the driver's");
        // SAFETY: the command has ended, and the custodian's reference is only ever dropped.
        Ok(std::mem::take(unsafe { &mut *self.bytes.0.get() }))
    }
}
