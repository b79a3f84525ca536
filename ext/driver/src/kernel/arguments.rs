//! Setting a kernel's arguments.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::CL_KERNEL_EXEC_INFO_SVM_PTRS;

use super::function::{Held, Kernel, Slot};
use crate::api::Raw;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::{Result, refuse};

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Memory(&'a Arc<Memory>),
    Sampler(&'a Arc<Sampler>),
    Null,
    /// The on-device queue of whichever device runs the launch.
    DeviceQueue,
    Bytes(&'a [u8]),
    Local(usize),
}

impl Kernel {
    #[inline]
    pub(super) fn set_all(&self, slots: &mut [Slot], queue: &Queue, arguments: &[Argument]) -> Result<()> {
        self.program.context.admit(&queue.context, "a queue")?;
        if arguments.len() != slots.len() {
            refuse!(Argument, "got {} arguments for {} parameters", arguments.len(), slots.len());
        }
        let is_exported = self.is_exported.load(Relaxed);
        for (index, (argument, slot)) in arguments.iter().zip(slots).enumerate() {
            let wanted = match *argument {
                Argument::Memory(memory) => Held::memory(memory.id),
                Argument::Null => Held::NULL,
                Argument::Bytes(bytes) if (1..=8).contains(&bytes.len()) => Held::number(
                    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
                    bytes.len() as u8,
                ),
                _ => Held::UNKNOWN,
            };
            if wanted != slot.held || wanted == Held::UNKNOWN || is_exported {
                slot.held = Held::UNKNOWN;
                self.set(index, slot.takes_object, argument, queue)
                    .map_err(|error| error.about(format_args!("argument {}:", index + 1)))?;
                slot.held = wanted;
            }
        }
        Ok(())
    }

    #[inline]
    fn set(&self, index: usize, takes_object: bool, argument: &Argument, queue: &Queue) -> Result<()> {
        let (context, kernel, slot) = (&*self.program.context, self.handle.ptr(), index as u32);
        // SAFETY: the size is that of the value, which is a live object wherever the driver says that it takes one.
        let set = |value: *const c_void, size| unsafe { cl!(clSetKernelArg(kernel, slot, size, value)) };
        let set_object = |raw: Raw| set((&raw const raw).cast(), size_of::<Raw>());
        match *argument {
            Argument::Memory(memory) => {
                context.admit(&memory.context, "memory")?;
                if memory.is_svm() {
                    // SAFETY: the pointer is this context's shared memory.
                    return unsafe { cl!(clSetKernelArgSVMPointer(kernel, slot, memory.raw.ptr())) };
                }
                set_object(memory.raw)
            }
            Argument::Sampler(sampler) => {
                context.admit(&sampler.context, "a sampler")?;
                set_object(sampler.handle.raw())
            }
            Argument::DeviceQueue => set_object(context.device_queue(queue.device_index())?),
            Argument::Null => set_object(Raw::NULL),
            Argument::Bytes(_) if takes_object => {
                refuse!(Type, "got a value for a parameter that takes memory")
            }
            Argument::Bytes(bytes) => set(bytes.as_ptr().cast(), bytes.len()),
            Argument::Local(size) => set(null(), size.max(1)),
        }
    }

    pub(super) fn set_indirect(&self, indirect: &[&Arc<Memory>]) -> Result<()> {
        for memory in indirect {
            self.program.context.admit(&memory.context, "memory")?;
            if !memory.is_svm() {
                refuse!(Type, "svm: takes shared virtual memory only");
            }
        }
        let pointers: Vec<_> = indirect.iter().map(|memory| memory.raw).collect();
        if pointers.is_empty() {
            return Ok(());
        }
        let (size, list) = (size_of_val(&*pointers), pointers.as_ptr().cast());
        // SAFETY: the size is the list's, and each pointer is this context's shared memory.
        unsafe { cl!(clSetKernelExecInfo(self.handle.ptr(), CL_KERNEL_EXEC_INFO_SVM_PTRS, size, list)) }
    }
}
