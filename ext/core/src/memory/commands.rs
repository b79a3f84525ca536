//! Commands that stay on the device: fill, copy and migrate.

use std::sync::Arc;

use cl3::memory::CL_MIGRATE_MEM_OBJECT_HOST;

use super::Memory;
use super::usage::{Use, overlap};
use crate::event::Event;
use crate::queue::command::{Command, Order, Place, enqueue};
use crate::{Result, refuse};

const PIECE: usize = 128 << 20;

pub struct Fill {
    pub memory: Arc<Memory>,
    pattern: Vec<u8>,
    offset: usize,
    length: usize,
}

impl Fill {
    pub fn new(memory: Arc<Memory>, pattern: Vec<u8>, offset: usize, length: usize) -> Result<Self> {
        memory.span(offset, length)?;
        let unit = pattern.len();
        if unit == 0 || !offset.is_multiple_of(unit) || !length.is_multiple_of(unit) {
            refuse!(Argument, "a fill must cover whole elements of {unit} bytes");
        }
        Ok(Self { memory, pattern, offset, length })
    }

    pub fn run(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        let command = Command {
            label: "fill",
            bytes: self.length,
            uses: &[Use::writing(&self.memory)],
            wants_event,
            ..Command::default()
        };
        order.submit(command, |place| self.enqueue(place))
    }

    pub(crate) fn enqueue(&self, place: Place) -> Result<()> {
        let Self { memory, offset, length, .. } = self;
        let pattern = self.simplest_pattern();
        if !pattern.len().is_power_of_two() || pattern.len() > 128 {
            refuse!(Argument, "OpenCL cannot fill with a pattern of {} bytes", pattern.len());
        }
        let is_nvidia = memory.context.devices[0].is_nvidia;
        match memory.is_svm() {
            _ if *length == 0 => enqueue!(place, clEnqueueMarkerWithWaitList()),
            true => in_pieces(place, *length, |place, at, length| {
                enqueue!(
                    place,
                    clEnqueueSVMMemFill(
                        memory.svm_pointer(offset + at),
                        pattern.as_ptr().cast(),
                        pattern.len(),
                        length
                    )
                )
            }),
            false if is_nvidia && memory.origin + offset + length > i32::MAX as usize => self.enqueue_as_copies(place),
            false => enqueue!(
                place,
                clEnqueueFillBuffer(memory.raw.0, pattern.as_ptr().cast(), pattern.len(), *offset, *length)
            ),
        }
    }

    /// NVIDIA's fill counts in 32 bits: it drops the rest of a size, and faults at such an offset.
    fn enqueue_as_copies(&self, place: Place) -> Result<()> {
        let sample = self.memory.scratch(self.length.min(PIECE))?;
        let unsignalled = Place { event: std::ptr::null_mut(), ..place };
        Self::new(sample.clone(), self.pattern.clone(), 0, sample.size)?.enqueue(unsignalled)?;
        let place = Place { count: 0, waits: std::ptr::null(), ..place };
        enqueue!(Place { event: std::ptr::null_mut(), ..place }, clEnqueueBarrierWithWaitList())?;
        in_pieces(place, self.length, |place, at, length| {
            enqueue!(place, clEnqueueCopyBuffer(sample.raw.0, self.memory.raw.0, 0, self.offset + at, length))
        })
    }

    /// A pattern of one repeated byte becomes a `memset` in most drivers.
    fn simplest_pattern(&self) -> &[u8] {
        if self.pattern.iter().all(|&byte| byte == self.pattern[0]) { &self.pattern[..1] } else { &self.pattern }
    }
}

pub struct Copy {
    pub source: Arc<Memory>,
    pub target: Arc<Memory>,
    from: usize,
    to: usize,
    length: usize,
}

impl Copy {
    pub fn new(source: Arc<Memory>, from: usize, target: Arc<Memory>, to: usize, length: usize) -> Result<Self> {
        let spans = (source.span(from, length)?, target.span(to, length)?);
        if source.usage.id == target.usage.id && overlap(&spans.0, &spans.1) {
            refuse!(Argument, "the source and target of a copy overlap; copy through `dup`");
        }
        // A driver would take the shared memory for the host's, and miss what the device holds of it.
        if source.is_svm() != target.is_svm() {
            refuse!(
                Argument,
                "a copy between shared virtual memory and a buffer goes through the host, and cannot be recorded"
            );
        }
        Ok(Self { source, target, from, to, length })
    }

    pub fn run(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        let uses = [Use::reading(&self.source), Use::writing(&self.target)];
        order.submit(
            Command { label: "copy", bytes: self.length, uses: &uses, wants_event, ..Command::default() },
            |place| self.enqueue(place),
        )
    }

    pub(super) fn start(&self, order: &Order) -> Result<Arc<Event>> {
        let event = self.run(order, true)?.expect("an event was asked for");
        event.flush()?;
        Ok(event)
    }

    pub(crate) fn enqueue(&self, place: Place) -> Result<()> {
        let Self { source, target, from, to, length } = self;
        match source.is_svm() {
            _ if *length == 0 => enqueue!(place, clEnqueueMarkerWithWaitList()),
            true => enqueue!(place, clEnqueueSVMMemcpy(0, target.svm_pointer(*to), source.svm_pointer(*from), *length)),
            false => enqueue!(place, clEnqueueCopyBuffer(source.raw.0, target.raw.0, *from, *to, *length)),
        }
    }
}

fn in_pieces(place: Place, length: usize, enqueue: impl Fn(Place, usize, usize) -> Result<()>) -> Result<()> {
    let unsignalled = Place { event: std::ptr::null_mut(), ..place };
    (0..length).step_by(PIECE).try_for_each(|at| enqueue(unsignalled, at, PIECE.min(length - at)))?;
    // Without a wait list, a marker waits for all before it.
    enqueue!(Place { count: 0, waits: std::ptr::null(), ..place }, clEnqueueMarkerWithWaitList())
}

impl Memory {
    /// # Safety
    /// `target` must have room for `length` bytes until the command has ended.
    pub(super) unsafe fn enqueue_read(
        &self,
        place: Place,
        offset: usize,
        length: usize,
        target: *mut u8,
    ) -> Result<()> {
        match self.is_svm() {
            _ if length == 0 => enqueue!(place, clEnqueueMarkerWithWaitList()),
            true => enqueue!(place, clEnqueueSVMMemcpy(0, target.cast(), self.svm_pointer(offset), length)),
            false => enqueue!(place, clEnqueueReadBuffer(self.raw.0, 0, offset, length, target.cast())),
        }
    }

    /// # Safety
    /// `source` must hold `length` bytes until the command has ended.
    pub(super) unsafe fn enqueue_write(
        &self,
        place: Place,
        offset: usize,
        length: usize,
        source: *const u8,
    ) -> Result<()> {
        match self.is_svm() {
            _ if length == 0 => enqueue!(place, clEnqueueMarkerWithWaitList()),
            true => enqueue!(place, clEnqueueSVMMemcpy(0, self.svm_pointer(offset), source.cast(), length)),
            false => enqueue!(place, clEnqueueWriteBuffer(self.raw.0, 0, offset, length, source.cast())),
        }
    }

    /// GPU drivers allocate at first use. Touching new memory makes a failure show now.
    pub fn commit(self: &Arc<Self>, order: &Order) -> Result<()> {
        if !order.queue.device().is_cpu {
            Fill::new(self.clone(), vec![0], 0, self.size.min(1))?.run(order, false)?;
        }
        Ok(())
    }

    pub fn migrate(self: &Arc<Self>, order: &Order, to_host: bool) -> Result<Arc<Event>> {
        let flags = if to_host { CL_MIGRATE_MEM_OBJECT_HOST } else { 0 };
        let command = Command {
            label: "migrate",
            bytes: self.size,
            uses: &[Use::reading(self)],
            is_slow: true,
            ..Command::default()
        };
        let device = order.queue.device();
        order.submit_for_event(command, |place| match self.is_svm() {
            // PoCL 3 now and then frees a migration's event twice. Any command moves what it needs.
            _ if device.is_pocl && !device.is_remote => enqueue!(place, clEnqueueMarkerWithWaitList()),
            true => enqueue!(place, clEnqueueSVMMigrateMem(1, &self.raw.0.cast_const(), &self.size, flags)),
            false => enqueue!(place, clEnqueueMigrateMemObjects(1, &self.raw.0, flags)),
        })
    }
}
