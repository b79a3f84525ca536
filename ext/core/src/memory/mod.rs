//! Device memory of every kind: buffers, sub-buffers, shared virtual memory, images and pipes.

pub mod snapshot;
pub(crate) mod usage;

mod parts;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::parts::{Found, Parts};
use self::snapshot::{Snapshot, Snapshots};
use self::usage::Usage;
use crate::account::Charge;
use crate::context::Context;
use crate::driver::constants::CL_MEM_READ_WRITE;
use crate::driver::geometry::{self, Layout};
use crate::driver::memory::Memory as DriverMemory;
use crate::driver::system::fork;
use crate::runtime::wait::{Host, await_releases};
use crate::{Result, refuse, user_event};

/// How long a new sub-buffer waits for the release of one in its way, which a kernel may be holding up.
const PATIENCE_FOR_RELEASE: Duration = Duration::from_secs(30);
const ONE_LOOK: Duration = Duration::from_millis(20);

static LAST_ID: AtomicU64 = AtomicU64::new(0);

/// What a buffer shares with its sub-buffers and the images over it.
pub(crate) struct Shared {
    /// Never repeats.
    id: u64,
    pub usage: Usage,
    pub snapshots: Snapshots<Memory>,
}

pub struct Memory {
    /// Ahead of `driver`, so that they are released first.
    parts: Mutex<Parts<DriverMemory>>,
    pub driver: Arc<DriverMemory>,
    /// The driver's may be larger, if it is from the pool.
    pub size: usize,
    pub flags: u64,
    /// Where it starts in its allocation.
    origin: usize,
    pub(crate) shared: Arc<Shared>,
    charge: Option<Charge>,
    pool_bin: Option<usize>,
    parent: Option<Arc<Memory>>,
    pub context: Arc<Context>,
}

impl Memory {
    fn new(context: &Arc<Context>, driver: Arc<DriverMemory>, flags: u64, charge: Option<Charge>) -> Self {
        let shared = Shared { id: LAST_ID.fetch_add(1, Relaxed), usage: Usage::default(), snapshots: Snapshots::new() };
        let (parts, size, shared, context) =
            (Mutex::new(Parts::new()), driver.size(), Arc::new(shared), context.clone());
        Self { parts, driver, size, flags, origin: 0, shared, charge, pool_bin: None, parent: None, context }
    }

    fn allocate(
        context: &Arc<Context>,
        size: usize,
        flags: u64,
        make: impl FnOnce() -> Result<Arc<DriverMemory>>,
    ) -> Result<Self> {
        let charge = context.account.charge(size)?;
        Ok(Self::new(context, make()?, flags, Some(charge)))
    }

    fn within(parent: &Arc<Self>, offset: usize, driver: Arc<DriverMemory>, flags: u64) -> Arc<Self> {
        let mut part = Self::new(&parent.context, driver, flags, None);
        (part.origin, part.shared, part.parent) = (parent.origin + offset, parent.shared.clone(), Some(parent.clone()));
        Arc::new(part)
    }

    pub fn buffer(context: &Arc<Context>, size: usize, flags: u64) -> Result<Arc<Self>> {
        Self::allocate(context, size, flags, || DriverMemory::buffer(&context.driver, size, flags)).map(Arc::new)
    }

    pub fn svm(context: &Arc<Context>, size: usize, flags: u64) -> Result<Arc<Self>> {
        Self::allocate(context, size, flags, || DriverMemory::svm(&context.driver, size, flags)).map(Arc::new)
    }

    pub fn pipe(context: &Arc<Context>, packet_size: u32, capacity: u32) -> Result<Arc<Self>> {
        let make = || DriverMemory::pipe(&context.driver, packet_size, capacity);
        Self::allocate(context, packet_size as usize * capacity as usize, CL_MEM_READ_WRITE, make).map(Arc::new)
    }

    pub fn image(context: &Arc<Context>, layout: Layout, flags: u64, buffer: Option<&Arc<Self>>) -> Result<Arc<Self>> {
        let make = || DriverMemory::image(&context.driver, layout, flags, buffer.map(|buffer| &buffer.driver));
        match buffer {
            Some(buffer) => buffer.span(0, layout.bytes()?).and_then(|_| Ok(Self::within(buffer, 0, make()?, flags))),
            None => Self::allocate(context, layout.bytes()?, flags, make).map(Arc::new),
        }
    }

    /// Another library's buffer.
    pub fn imported(context: &Arc<Context>, driver: Arc<DriverMemory>, flags: u64) -> Arc<Self> {
        Arc::new(Self::new(context, driver, flags, None))
    }

    /// An idle buffer that fits, if the pool has one.
    pub fn recycled(context: &Arc<Context>, size: usize) -> Option<Arc<Self>> {
        let bin = context.pool.bin(size);
        let (driver, charge) = context.pool.lend_idle(bin)?;
        let memory = Self::new(context, driver, CL_MEM_READ_WRITE, Some(charge)).on_loan(size, bin);
        // Its last owner's commands may still be in the home queue.
        if let Some(home) = context.home() {
            memory.shared.usage.note_home_command(home.last_command());
        }
        Some(memory)
    }

    /// The same, after a collection if one is due.
    pub fn recycled_or_collected(context: &Arc<Context>, host: &dyn Host, size: usize) -> Result<Option<Arc<Self>>> {
        let collect = || context.collector.collect_if_due(host, &context.pool, size, context.home().as_deref());
        match Self::recycled(context, size) {
            None if collect()? => Ok(Self::recycled(context, size)),
            found => Ok(found),
        }
    }

    /// A new buffer that goes to the pool when dropped.
    pub fn pooled(context: &Arc<Context>, size: usize) -> Result<Arc<Self>> {
        let (bin, flags) = (context.pool.bin(size), CL_MEM_READ_WRITE);
        let memory = Self::allocate(context, bin, flags, || DriverMemory::buffer(&context.driver, bin, flags))?;
        context.pool.lend_new(bin);
        Ok(memory.on_loan(size, bin))
    }

    fn on_loan(mut self, size: usize, bin: usize) -> Arc<Self> {
        (self.size, self.pool_bin) = (size, Some(bin));
        Arc::new(self)
    }

    /// New memory that a device copy can join with this.
    pub(crate) fn scratch(&self, host: &dyn Host, size: usize) -> Result<Arc<Self>> {
        let make = if self.driver.is_svm() { Self::svm } else { Self::buffer };
        self.context.retrying(host, || make(&self.context, size, CL_MEM_READ_WRITE))
    }

    pub fn sub_buffer(self: &Arc<Self>, host: &dyn Host, offset: usize, size: usize) -> Result<Arc<Self>> {
        let (bytes, whole) = (self.span(offset, size)?, self.whole());
        if size == 0 {
            return Self::buffer(&self.context, 0, self.flags);
        }
        let start = bytes.start;
        if let Some(device) = self.context.devices().iter().find(|device| !start.is_multiple_of(device.base_alignment))
        {
            let (name, alignment) = (&device.name, device.base_alignment);
            refuse!(Argument, "a sub-buffer cannot start at byte {start}: {name} needs a multiple of {alignment}");
        }
        let part = if self.driver.is_svm() { whole.driver.part(bytes, ()) } else { whole.driver_part(host, bytes) }?;
        Ok(Self::within(whole, start, part, self.flags))
    }

    fn driver_part(&self, host: &dyn Host, bytes: Range<usize>) -> Result<Arc<DriverMemory>> {
        let (may_overlap, began) = (!self.context.driver.quirks.overlapping_sub_buffers_crash, Instant::now());
        loop {
            let make = |claim| self.driver.part(bytes.clone(), claim);
            let may_be_withheld = user_event::is_any_undecided();
            let found = match self.parts.lock().find_or_make(bytes.clone(), may_overlap, make)? {
                Found::Overlap(other) if may_be_withheld => Found::Departing(other),
                found => found,
            };
            match found {
                Found::Part(part) => return Ok(part),
                // Behind a user event, the release may be waiting for this very caller.
                Found::Departing(other) if !user_event::is_any_open() => {
                    if began.elapsed() > PATIENCE_FOR_RELEASE {
                        refuse!(Timeout, "the sub-buffer of bytes {other:?} cannot be released while a kernel runs");
                    }
                    await_releases(host, ONE_LOOK)?;
                    // It may have been dropped on a thread that has yet to ask for the release.
                    host.pause(Duration::ZERO, &mut std::thread::yield_now)?;
                }
                Found::Overlap(other) | Found::Departing(other) => refuse!(
                    Unsupported,
                    "{} does not support overlapping_sub_buffers: bytes {bytes:?} meet one of bytes {other:?}; \
                     release that first, or pass the whole buffer and an offset",
                    self.context.devices()[0].name
                ),
            }
        }
    }

    /// The buffer that owns the allocation.
    pub(crate) fn whole(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, Self::whole)
    }

    /// A number that only memory of the same allocation has, and where this starts in it.
    pub fn location(&self) -> (u64, usize) {
        (self.shared.id, self.origin)
    }

    /// Whether it is from the pool, and only the home queue has known it.
    pub fn is_recyclable(&self) -> bool {
        self.pool_bin.is_some() && self.shared.usage.has_stayed_home()
    }

    /// The device memory that dropping this would free.
    pub fn owned_bytes(&self) -> usize {
        if self.parent.is_some() { 0 } else { self.size }
    }

    /// The same bytes within the whole allocation, once they are known to be in bounds.
    pub(crate) fn span(&self, offset: usize, length: usize) -> Result<Range<usize>> {
        geometry::span(offset, length, self.size).map(|bytes| self.origin + bytes.start..self.origin + bytes.end)
    }

    #[inline]
    pub(crate) fn extent(&self) -> Range<usize> {
        self.origin..self.origin + self.size
    }

    pub fn snapshot(&self, offset: usize, length: usize) -> Result<Arc<Snapshot<Self>>> {
        let bytes = self.span(offset, length)?;
        self.shared.usage.refuse_if_mapped(&bytes)?;
        Ok(self.shared.snapshots.take(bytes))
    }

    /// Whether a command on the home queue needs no preparation.
    #[inline(always)]
    pub(crate) fn is_plain(&self, writes: bool) -> bool {
        self.shared.usage.has_stayed_home() && !(writes && self.shared.snapshots.may_have_any())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(bin) = self.pool_bin.filter(|_| !fork::is_forked()) {
            // Only the home queue's order makes it safe to hand out again at once.
            let is_reusable = self.shared.usage.has_stayed_home() && self.parts.get_mut().is_empty();
            let allocation = self.charge.take().filter(|_| is_reusable).map(|charge| (self.driver.clone(), charge));
            self.context.pool.take_back(bin, allocation);
        }
    }
}
