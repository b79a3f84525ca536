//! The common launch, with no allocation and no reference counting: numbers and ordinary buffers,
//! on an uneventful default queue. Whatever it declines, or the driver refuses, takes the full
//! path, which also words the errors.

use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Kernel;
use super::launch::optional;
use super::range::Range;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::runtime::handle::Raw;
use crate::runtime::{driver, lull};

pub const MOST_ARGUMENTS: usize = 32;

/// An argument that has passed its parameter.
#[derive(Clone, Copy)]
pub enum Word<'a> {
    Buffer(&'a Memory),
    Bits { bits: u64, size: usize },
}

impl Word<'_> {
    /// No buffer has the id 0.
    pub const NULL: Self = Self::Bits { bits: 0, size: size_of::<Raw>() };
}

impl Kernel {
    /// Whether it launched. If not, nothing has happened.
    #[inline(always)]
    pub fn run_quickly(&self, queue: &Arc<Queue>, arguments: &[Word], range: &mut Range) -> bool {
        let is_plain = |(argument, parameter): (&Word, &super::signature::Parameter)| match argument {
            Word::Buffer(memory) => !memory.is_svm() && memory.usage.is_plain(parameter.writes),
            Word::Bits { .. } => true,
        };
        let limits = &self.limits[queue.device_index];
        let is_ready = self.has_run.load(Relaxed)
            && !self.is_exported.load(Relaxed)
            && queue.is_uneventful()
            && arguments.iter().zip(&self.parameters).all(is_plain);
        if !is_ready
            || range.fit(limits).is_err()
            || range.is_empty()
            || limits.static_local_memory > queue.device().local_memory
        {
            return false;
        }
        if self.enqueue_quickly(queue.raw(), arguments, range).is_none() {
            return false;
        }
        let serial = queue.count_command();
        queue.add_load(1);
        for argument in arguments {
            if let Word::Buffer(memory) = argument {
                memory.usage.note(queue, serial);
            }
        }
        true
    }

    #[inline(always)]
    fn enqueue_quickly(&self, queue: Raw, arguments: &[Word], range: &Range) -> Option<()> {
        let (api, kernel, mut bound) = (driver::without_turns()?, self.handle.ptr(), self.bound.lock());
        let succeeded = |status| (status == Some(0)).then_some(());
        for ((index, argument), held) in (0..).zip(arguments).zip(bound.iter_mut()) {
            let (identity, value, size) = match *argument {
                Word::Buffer(memory) => (memory.id, memory.raw.address() as u64, size_of::<Raw>()),
                Word::Bits { bits, size } => (bits, bits, size),
            };
            if *held != Some(identity) {
                *held = None;
                succeeded(api.clSetKernelArg(kernel, index, size, value.to_le_bytes().as_ptr().cast()))?;
                *held = Some(identity);
            }
        }
        let (dimensions, global) = (range.global.len() as u32, range.global.as_ptr());
        let _launching = lull::launching();
        succeeded(api.clEnqueueNDRangeKernel(
            queue.0,
            kernel,
            dimensions,
            null(),
            global,
            optional(&range.local),
            0,
            null(),
            null_mut(),
        ))
    }
}
