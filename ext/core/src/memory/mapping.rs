//! Memory that the host can address: a mapped range of a buffer, or pinned memory.

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use parking_lot::Mutex;

use super::Memory;
use super::usage::Use;
use crate::event::Event;
use crate::queue::Queue;
use crate::queue::command::{Command, Order, Place, await_turn, enqueue};
use crate::runtime::handle::Raw;
use crate::runtime::host::Host;
use crate::runtime::{custodian, driver};
use crate::{Result, refuse};

pub struct Mapping {
    pointer: Raw,
    pub length: usize,
    pub is_writable: bool,
    span: Range<usize>,
    /// Commands that may still be reading or writing these bytes.
    pending: Mutex<Vec<Arc<Event>>>,
    pub memory: Arc<Memory>,
    queue: Arc<Queue>,
}

impl Mapping {
    pub fn new(
        memory: &Arc<Memory>,
        order: &Order,
        offset: usize,
        length: usize,
        is_writable: bool,
    ) -> Result<Arc<Self>> {
        let span = memory.span(offset, length)?;
        let flags = CL_MAP_READ | if is_writable { CL_MAP_WRITE } else { 0 };
        let uses = [Use { memory, writes: is_writable }];
        // With the way clear, an interrupt leaves no map half made.
        order.clear_the_way(&uses)?;
        let mut pointer = Raw(std::ptr::dangling_mut());
        let command = Command { label: "map", bytes: length, uses: &uses, is_slow: true, ..Command::default() };
        let event = Order { after: &[], ..*order }.submit_for_event(command, |place| {
            if length == 0 {
                return enqueue!(place, clEnqueueMarkerWithWaitList());
            }
            if memory.is_svm() {
                pointer = Raw(memory.svm_pointer(offset));
                return enqueue!(place, clEnqueueSVMMap(0, flags, pointer.0, length));
            }
            pointer = create!(clEnqueueMapBuffer(
                place.queue,
                memory.raw.0,
                0,
                flags,
                offset,
                length,
                0,
                null(),
                place.event
            ))?;
            Ok(())
        })?;
        memory.usage.add_mapping(span.clone());
        let pending = Mutex::new(vec![event]);
        let mapping = Arc::new(Self {
            pointer,
            length,
            is_writable,
            span,
            pending,
            memory: memory.clone(),
            queue: order.queue.clone(),
        });
        mapping.settle(order.host)?;
        Ok(mapping)
    }

    /// Host memory that the device reaches directly. It stays mapped for life.
    pub fn pinned(queue: &Arc<Queue>, host: &dyn Host, length: usize) -> Result<Arc<Self>> {
        await_turn(host, None)?;
        let memory = Memory::buffer(&queue.context, length, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)?;
        Self::new(&memory, &Order::on(queue.side()?, host), 0, length, true)
    }

    /// Waits until no command uses these bytes.
    pub fn settle(&self, host: &dyn Host) -> Result<()> {
        while let Some(event) = self.first_pending() {
            let outcome = event.wait(host, None);
            if event.has_ended() {
                self.pending.lock().retain(|other| !Arc::ptr_eq(other, &event));
            }
            outcome?;
        }
        Ok(())
    }

    fn first_pending(&self) -> Option<Arc<Event>> {
        self.pending.lock().first().cloned()
    }

    /// Forgets the commands that have completed, and says whether that was all of them.
    pub(super) fn is_settled(&self) -> bool {
        let mut pending = self.pending.lock();
        pending.retain(|event| event.status() != Ok(0));
        pending.is_empty()
    }

    /// Valid while this mapping lives.
    pub fn pointer(&self, offset: usize, length: usize) -> Result<*mut u8> {
        match offset.checked_add(length) {
            Some(end) if end <= self.length => Ok(self.pointer.0.cast::<u8>().wrapping_add(offset)),
            _ => refuse!(Index, "{length} bytes at offset {offset} pass the end of a view of {} bytes", self.length),
        }
    }

    /// Enqueues a transfer between this mapping's first `length` bytes and `memory`.
    fn enqueue_transfer(&self, place: Place, used: Use, offset: usize, length: usize) -> Result<()> {
        let pointer = self.pointer(0, length)?;
        // SAFETY: the bytes are in bounds, and stay mapped until the `pending` commands have ended.
        unsafe {
            if used.writes {
                used.memory.enqueue_write(place, offset, length, pointer)
            } else {
                used.memory.enqueue_read(place, offset, length, pointer)
            }
        }
    }

    /// Starts a transfer to or from `used.memory`, as `used.writes` says.
    pub fn transfer(&self, order: &Order, used: Use, offset: usize, length: usize, label: &str) -> Result<Arc<Event>> {
        used.memory.span(offset, length)?;
        order.queue.context.admit(&self.memory.context, "pinned memory")?;
        let command = Command { label, bytes: length, uses: &[used], ..Command::default() };
        let event = order.submit_for_event(command, |place| self.enqueue_transfer(place, used, offset, length))?;
        self.is_settled();
        self.pending.lock().push(event.clone());
        event.flush()?;
        Ok(event)
    }
}

/// Undoes a map when dropped.
struct Unmap {
    pointer: Raw,
    memory: Arc<Memory>,
    queue: Arc<Queue>,
}

impl Drop for Unmap {
    fn drop(&mut self) {
        let Self { pointer, memory, queue } = self;
        let place = Place { queue: queue.raw().0, count: 0, waits: null(), event: null_mut() };
        let _ = match memory.is_svm() {
            true => enqueue!(place, clEnqueueSVMUnmap(pointer.0)),
            false => enqueue!(place, clEnqueueUnmapMemObject(memory.raw.0, pointer.0)),
        };
        memory.usage.note(queue, queue.count_command());
        if let Ok(marker) = queue.marker() {
            custodian::keep_until(marker, memory.clone());
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if driver::is_forked() {
            return;
        }
        self.memory.usage.remove_mapping(&self.span);
        if self.length == 0 {
            return;
        }
        let unmap = Arc::new(Unmap { pointer: self.pointer, memory: self.memory.clone(), queue: self.queue.clone() });
        for event in self.pending.get_mut().drain(..) {
            custodian::keep_until(event, unmap.clone());
        }
        // A user's unmap must precede their next command; nothing waits for pinned memory's.
        if self.queue.role == crate::queue::Role::Side {
            custodian::defer(move || drop(unmap));
        }
    }
}
