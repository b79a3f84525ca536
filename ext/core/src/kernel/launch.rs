//! A launch: checked once, then given to the driver.

use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl3::kernel::CL_KERNEL_EXEC_INFO_SVM_PTRS;
use smallvec::SmallVec;

use super::Kernel;
use super::range::{Range, Sizes};
use super::signature::{Argument, Bytes};
use crate::event::Event;
use crate::memory::Memory;
use crate::memory::usage::Use;
use crate::queue::Queue;
use crate::queue::command::{Command, Order, Place, enqueue};
use crate::runtime::handle::Raw;
use crate::runtime::lull;
use crate::sampler::Sampler;
use crate::{Result, refuse};

/// Drivers start each local array on a boundary that suits the widest vector.
const LOCAL_ALIGNMENT: usize = 128;

#[derive(Clone, Default)]
pub struct Launch {
    pub arguments: SmallVec<[Argument; 8]>,
    pub range: Range,
    /// Shared virtual memory that the kernel reaches through stored pointers.
    pub indirect: Vec<Arc<Memory>>,
}

pub(super) fn optional(sizes: &Sizes) -> *const usize {
    if sizes.is_empty() { null() } else { sizes.as_ptr() }
}

impl Launch {
    #[inline]
    fn bind(&self, kernel: Raw, index: usize) -> Result<()> {
        let slot = index as u32;
        let object = |raw: Raw| cl!(clSetKernelArg(kernel.0, slot, size_of::<Raw>(), (&raw const raw).cast()));
        match &self.arguments[index] {
            Argument::Memory(memory) if memory.is_svm() => cl!(clSetKernelArgSVMPointer(kernel.0, slot, memory.raw.0)),
            Argument::Memory(memory) => object(memory.raw),
            Argument::Sampler(sampler) => object(sampler.handle.raw()),
            Argument::Null => object(Raw::NULL),
            Argument::DeviceQueue => refuse!(Internal, "a launch was not checked"),
            Argument::Value(bytes) => cl!(clSetKernelArg(kernel.0, slot, bytes.len(), bytes.as_ptr().cast())),
            Argument::Local(size) => cl!(clSetKernelArg(kernel.0, slot, (*size).max(1), null())),
        }
    }

    #[inline]
    pub(super) fn bind_all(&self, kernel: Raw) -> Result<()> {
        for index in 0..self.arguments.len() {
            self.bind(kernel, index).map_err(|error| error.about(format_args!("argument {}:", index + 1)))?;
        }
        if self.indirect.is_empty() {
            return Ok(());
        }
        let pointers: Vec<_> = self.indirect.iter().map(|memory| memory.raw).collect();
        cl!(clSetKernelExecInfo(
            kernel.0,
            CL_KERNEL_EXEC_INFO_SVM_PTRS,
            size_of_val(&*pointers),
            pointers.as_ptr().cast()
        ))
    }

    #[inline]
    pub(super) fn enqueue(&self, kernel: Raw, place: Place) -> Result<()> {
        let Range { global, local, offset } = &self.range;
        if self.range.is_empty() {
            return enqueue!(place, clEnqueueMarkerWithWaitList());
        }
        let _launching = lull::launching();
        enqueue!(
            place,
            clEnqueueNDRangeKernel(kernel.0, global.len() as u32, optional(offset), global.as_ptr(), optional(local))
        )
    }

    #[inline]
    pub(super) fn uses<'a>(&'a self, kernel: &Kernel) -> SmallVec<[Use<'a>; 8]> {
        let mut uses = SmallVec::new();
        for (argument, parameter) in self.arguments.iter().zip(&kernel.parameters) {
            if let Argument::Memory(memory) = argument {
                uses.push(Use { memory, writes: parameter.writes });
            }
        }
        uses.extend(self.indirect.iter().map(Use::writing));
        uses
    }

    #[inline]
    pub(super) fn samplers(&self) -> impl Iterator<Item = &Arc<Sampler>> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Sampler(sampler) => Some(sampler),
            _ => None,
        })
    }

    fn has_only_an_image_over_a_buffer(&self) -> bool {
        let mut objects = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Memory(memory) if !memory.is_svm() => Some(memory),
            _ => None,
        });
        objects.next().is_some_and(|first| first.is_image_over_buffer()) && objects.next().is_none()
    }
}

impl Kernel {
    #[cold]
    pub fn blame(&self, index: usize, error: crate::Error) -> crate::Error {
        match self.parameters[index].declaration.as_str() {
            "" => error.about(format_args!("{}: argument {}", self.name, index + 1)),
            declaration => error.about(format_args!("{}: argument {} ({declaration})", self.name, index + 1)),
        }
    }

    #[cold]
    pub fn blame_launch(&self, error: crate::Error) -> crate::Error {
        error.about(format_args!("{}:", self.name))
    }

    #[inline]
    pub fn check_count(&self, given: usize) -> Result<()> {
        if given != self.parameters.len() {
            let declarations: Vec<_> = self
                .parameters
                .iter()
                .map(|parameter| parameter.declaration.as_str())
                .filter(|text| !text.is_empty())
                .collect();
            refuse!(
                Argument,
                "{}: wrong number of arguments (given {given}, expected {}: {})",
                self.name,
                self.parameters.len(),
                declarations.join(", ")
            );
        }
        Ok(())
    }

    /// Checks all that depends on the device. The arguments have passed their parameters.
    #[inline]
    pub fn check(&self, launch: &mut Launch, queue: &Queue) -> Result<()> {
        self.program.context.admit(&queue.context, "a queue")?;
        let (limits, device) = (&self.limits[queue.device_index], queue.device());
        launch.range.fit(limits)?;
        let local_memory = launch.arguments.iter().fold(limits.static_local_memory, |total, argument| match argument {
            Argument::Local(size) => {
                total.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(total).saturating_add(*size)
            }
            _ => total,
        });
        // PoCL would accept it, and abort.
        if local_memory > device.local_memory {
            refuse!(
                Argument,
                "needs {local_memory} bytes of local memory, but {} has {}",
                device.name,
                device.local_memory
            );
        }
        // It looks for an image's buffer only while it sorts several memory objects.
        if device.is_pocl_before_7 && launch.has_only_an_image_over_a_buffer() {
            refuse!(
                Unsupported,
                "PoCL before 7 crashes when a kernel's only memory argument is an image over a buffer; \
                 give the kernel a buffer argument too, which it need not use"
            );
        }
        for argument in launch.arguments.iter_mut().filter(|argument| matches!(argument, Argument::DeviceQueue)) {
            let address = queue.context.device_queue(queue.device_index)?.address();
            *argument = Argument::Value(Bytes::from_slice(&address.to_ne_bytes()));
        }
        if launch.indirect.iter().any(|memory| !memory.is_svm()) {
            refuse!(Type, "svm: takes shared virtual memory only");
        }
        Ok(())
    }

    /// Runs a launch that has passed `check`.
    #[inline]
    pub fn run(&self, launch: &Launch, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        // A first launch may load or compile code.
        let is_slow = !self.has_run.load(Relaxed);
        let uses = launch.uses(self);
        let has_svm = uses.iter().any(|used| used.memory.is_svm());
        let samplers: Vec<_> = launch.samplers().cloned().collect();
        let command =
            Command { label: &self.name, uses: &uses, samplers: &samplers, wants_event, is_slow, ..Command::default() };
        order.submit(command, |place| {
            // NVIDIA goes on checking a kernel's shared memory after the argument is replaced.
            let own = has_svm.then(|| self.program.create_kernel(&self.name)).transpose()?;
            let kernel = own.as_ref().unwrap_or(&self.handle).raw();
            let mut bound = self.bound.lock();
            bound.fill(None);
            launch.bind_all(kernel)?;
            launch.enqueue(kernel, place)?;
            self.has_run.store(true, Relaxed);
            Ok(())
        })
    }
}
