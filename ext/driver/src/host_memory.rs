//! Memory that the host can address and commands use. It outlives those commands, whatever happens.

use std::sync::Arc;

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE};
use parking_lot::Mutex;

use crate::api::Raw;
use crate::event::Event;
use crate::memory::Memory;
use crate::queue::{Enqueued, Place, Queue, enqueue};
use crate::release::custodian::{self, Pending};
use crate::{Error, Result, parallel_copy, refuse};

/// Zeroed bytes. A plain `vec!` would abort where there is no room.
pub fn zeroed(length: usize) -> Result<Vec<u8>> {
    let mut bytes = reserved(length)?;
    bytes.resize(length, 0);
    Ok(bytes)
}

/// Likewise for `to_vec`.
pub fn copied(source: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = reserved(source.len())?;
    bytes.extend_from_slice(source);
    Ok(bytes)
}

fn reserved(length: usize) -> Result<Vec<u8>> {
    let (mut bytes, shortage) =
        (Vec::new(), |_| Error::Shortage(format!("cannot allocate {length} bytes of host memory")));
    bytes.try_reserve_exact(length).map_err(shortage).map(|()| bytes)
}

pub struct HostMemory {
    pointer: Raw,
    length: usize,
    is_writable: bool,
    /// Commands that may still be reading or writing the bytes. Its lock also guards the host's access.
    pending: Mutex<Vec<Arc<Event>>>,
    /// What keeps the bytes valid. Empty memory has none.
    owner: Option<Owner>,
}

enum Owner {
    Heap { _bytes: Vec<u8> },
    Map(Map),
}

struct Map {
    pointer: Raw,
    memory: Arc<Memory>,
    queue: Arc<Queue>,
}

impl Map {
    fn undo(self, after: &[Arc<Event>]) -> Result<()> {
        let Self { pointer, memory, queue } = self;
        let place = Place { after, ..Place::on(&queue) };
        // SAFETY: the pointer came from a map of this memory, and taking `self` undoes that only once.
        let outcome = place.keeping(Some(memory.clone()), |place| unsafe {
            match memory.is_svm() {
                true => enqueue!(place, clEnqueueSVMUnmap(pointer.ptr())),
                false => enqueue!(place, clEnqueueUnmapMemObject(memory.raw.ptr(), pointer.ptr())),
            }
        });
        outcome.map(drop)
    }
}

impl HostMemory {
    /// Ordinary memory, which some drivers must not be given: see `Quirks::unpinned_transfers_deadlock`.
    pub fn on_heap(mut bytes: Vec<u8>) -> Self {
        let (pointer, length) = (Raw::new(bytes.as_mut_ptr().cast()), bytes.len());
        Self {
            pointer,
            length,
            is_writable: true,
            pending: Mutex::default(),
            owner: Some(Owner::Heap { _bytes: bytes }),
        }
    }

    /// Starts to map bytes of `memory`. They can be used once the event has completed.
    pub fn map(
        place: Place,
        memory: &Arc<Memory>,
        (offset, length): (usize, usize),
        is_writable: bool,
    ) -> Result<(Self, Arc<Event>)> {
        let queue = place.queue;
        queue.context.admit(&memory.context, "memory")?;
        memory.span(offset, length)?;
        let flags = CL_MAP_READ | if is_writable { CL_MAP_WRITE } else { 0 };
        let mut pointer = Raw::new(std::ptr::dangling_mut());
        // SAFETY: the bytes lie within the memory, which the result holds until it is unmapped.
        let event = place.signalled(|place| unsafe {
            if length == 0 {
                return place.marker();
            }
            if memory.is_svm() {
                pointer = Raw::new(memory.svm_pointer(offset));
                return enqueue!(place, clEnqueueSVMMap(0, flags, pointer.ptr(), length));
            }
            place.enqueue(|common| {
                let (queue, buffer, count, waits) = (common.queue, memory.raw.ptr(), common.count, common.waits);
                pointer =
                    create!(clEnqueueMapBuffer(queue, buffer, 0, flags, offset, length, count, waits, common.event))?;
                Ok(())
            })
        })?;
        let owner = (length > 0).then(|| Owner::Map(Map { pointer, memory: memory.clone(), queue: queue.clone() }));
        Ok((Self { pointer, length, is_writable, pending: Mutex::new(vec![event.clone()]), owner }, event))
    }

    /// Enqueues the unmap now, where a drop leaves it to the custodian.
    pub fn unmap(mut self) -> Result<()> {
        let Some(Owner::Map(map)) = self.owner.take_if(|owner| matches!(owner, Owner::Map(_))) else { return Ok(()) };
        let pending = self.pending.get_mut();
        pending.retain(|event| !event.has_ended());
        map.undo(pending)
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Valid while this lives, and safe to use while no command is pending.
    pub fn pointer(&self) -> *mut u8 {
        self.pointer.ptr().cast()
    }

    /// Forgets the commands that have completed or failed, and says whether that was all of them.
    pub fn forget_ended(&self) -> bool {
        let mut pending = self.pending.lock();
        pending.retain(|event| !event.has_ended());
        pending.is_empty()
    }

    fn check_span(&self, offset: usize, length: usize, writes: bool) -> Result<*mut u8> {
        if offset.checked_add(length).is_none_or(|end| end > self.length) {
            refuse!(Index, "{length} bytes at offset {offset} pass the end of a view of {} bytes", self.length);
        }
        if writes && !self.is_writable {
            refuse!(Argument, "this view was mapped for :read; map it for :write");
        }
        Ok(self.pointer().wrapping_add(offset))
    }

    /// Lends bytes to `reader`. Gives `None` while a command is pending.
    pub fn read<T>(&self, offset: usize, length: usize, reader: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let (start, pending) = (self.check_span(offset, length, false)?, self.pending.lock());
        // SAFETY: the bytes are in bounds, no command uses them, and the lock keeps all others out.
        Ok(pending.is_empty().then(|| reader(unsafe { std::slice::from_raw_parts(start, length) })))
    }

    /// Lends bytes to `writer`. Gives `None` while a command is pending.
    pub fn write<T>(&self, offset: usize, length: usize, writer: impl FnOnce(&mut [u8]) -> T) -> Result<Option<T>> {
        let (start, pending) = (self.check_span(offset, length, true)?, self.pending.lock());
        // SAFETY: as in `read`.
        Ok(pending.is_empty().then(|| writer(unsafe { std::slice::from_raw_parts_mut(start, length) })))
    }

    pub fn copy_out(&self, offset: usize, target: &mut [u8]) -> Result<Option<()>> {
        self.read(offset, target.len(), |bytes| parallel_copy::copy(target, bytes))
    }

    pub fn copy_in(&self, offset: usize, source: &[u8]) -> Result<Option<()>> {
        self.write(offset, source.len(), |bytes| parallel_copy::copy(bytes, source))
    }

    /// Gives `command` the first `length` bytes, and counts it as pending.
    pub(crate) fn lend(
        &self,
        place: Place,
        length: usize,
        is_written: bool,
        command: impl FnOnce(Place, *mut u8) -> Enqueued,
    ) -> Result<Arc<Event>> {
        match &self.owner {
            Some(Owner::Map(map)) => place.queue.context.admit(&map.memory.context, "pinned memory")?,
            Some(Owner::Heap { .. }) if place.queue.context.quirks.unpinned_transfers_deadlock => {
                refuse!(Internal, "this driver must be given pinned memory")
            }
            _ => {}
        }
        let (start, mut pending) = (self.check_span(0, length, is_written)?, self.pending.lock());
        let completed = pending.iter().take_while(|event| event.is_complete()).count();
        pending.drain(..completed);
        let event = place.signalled(|place| command(place, start))?;
        pending.push(event.clone());
        Ok(event)
    }
}

/// The owner of bytes that only commands still use. Each of those holds it.
struct Orphan(Option<Owner>);

impl Drop for Orphan {
    fn drop(&mut self) {
        if let Some(Owner::Map(map)) = self.0.take() {
            custodian::defer(move || _ = map.undo(&[]));
        }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        let orphan = Arc::new(Orphan(self.owner.take()));
        self.pending.get_mut().drain(..).for_each(|event| custodian::keep_until(event, orphan.clone()));
    }
}
