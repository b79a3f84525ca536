//! The common launch: numbers and ordinary buffers, with no events. It words no errors, and gives `None` for
//! whatever it cannot do.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::MutexGuard;

use super::function::{Held, Kernel, Slot};
use crate::api::{EntryPoints, Raw, entry_points};
use crate::context::Context;
use crate::memory::{Form, Memory};
use crate::queue::Queue;
use crate::turns;

/// Takes each argument in its order, and borrows it until the launch.
pub struct QuickLaunch<'a> {
    slots: MutexGuard<'a, Box<[Slot]>>,
    given: usize,
    kernel: Raw,
    queue: &'a Queue,
    context: &'a Context,
    table: &'static EntryPoints,
}

impl<'a> QuickLaunch<'a> {
    #[inline(always)]
    pub fn begin(kernel: &'a Kernel, queue: &'a Queue) -> Option<Self> {
        let (context, table) = (&*kernel.program.context, free_entry_points()?);
        let is_plain = !kernel.is_exported.load(Relaxed) && context.is(&queue.context);
        is_plain.then(|| Self {
            slots: kernel.slots.lock(),
            given: 0,
            kernel: kernel.handle.raw(),
            queue,
            context,
            table,
        })
    }

    /// A scalar, in the first `size` bytes.
    #[inline(always)]
    pub fn number(&mut self, bits: u64, size: u8) -> Option<()> {
        if self.slots.get(self.given)?.takes_object {
            return None;
        }
        // SAFETY: it takes a value, and those bytes are within the number.
        unsafe { self.set(Held::number(bits, size), size.clamp(1, 8).into(), from_ref(&bits.to_le()).cast()) }
    }

    #[inline(always)]
    pub fn buffer(&mut self, memory: &'a Memory) -> Option<()> {
        if !matches!(memory.form(), Form::Buffer) || !self.context.is(&memory.context) {
            return None;
        }
        // SAFETY: the value is a buffer of this context, which is borrowed.
        unsafe { self.set(Held::memory(memory.id), size_of::<Raw>(), from_ref(&memory.raw).cast()) }
    }

    #[inline(always)]
    pub fn null(&mut self) -> Option<()> {
        // SAFETY: the value is a null handle.
        unsafe { self.set(Held::NULL, size_of::<Raw>(), from_ref(&Raw::NULL).cast()) }
    }

    /// # Safety
    /// `value` must have `size` bytes, and be a live object or null if the parameter takes an object.
    #[inline(always)]
    unsafe fn set(&mut self, wanted: Held, size: usize, value: *const c_void) -> Option<()> {
        let slot = self.slots.get_mut(self.given)?;
        if slot.held != wanted {
            // SAFETY: the caller's promise.
            if unsafe { self.table.clSetKernelArg?(self.kernel.ptr(), self.given as u32, size, value) } != 0 {
                slot.held = Held::UNKNOWN;
                return None;
            }
            slot.held = wanted;
        }
        self.given += 1;
        Some(())
    }

    /// `local` is empty when not given.
    #[inline(always)]
    pub fn enqueue(self, global: &[usize], local: &[usize]) -> Option<()> {
        let is_shaped = !global.is_empty() && (local.is_empty() || local.len() == global.len());
        if self.given != self.slots.len() || !is_shaped || global.contains(&0) {
            return None;
        }
        // SAFETY: every argument has just been set, and is borrowed. The sizes have been checked.
        unsafe { enqueue(self.table, self.kernel, self.queue, global, local) }
    }
}

/// The entry points, where a call needs no turn.
#[inline(always)]
pub(super) fn free_entry_points() -> Option<&'static EntryPoints> {
    entry_points().ok().filter(|_| turns::are_needless())
}

/// # Safety
/// The kernel must be of the queue's context, with every argument set and live. `global` must have sizes, none
/// of them zero, and `local` none or as many.
#[inline(always)]
pub(super) unsafe fn enqueue(
    table: &EntryPoints,
    kernel: Raw,
    queue: &Queue,
    global: &[usize],
    local: &[usize],
) -> Option<()> {
    let (enqueue, _launching) = (table.clEnqueueNDRangeKernel?, queue.context.launching());
    let (dimensions, local) = (global.len() as u32, if local.is_empty() { null() } else { local.as_ptr() });
    // SAFETY: the caller's promise.
    let status = unsafe {
        enqueue(queue.handle.ptr(), kernel.ptr(), dimensions, null(), global.as_ptr(), local, 0, null(), null_mut())
    };
    (status == 0).then(|| queue.see_to_start())
}
