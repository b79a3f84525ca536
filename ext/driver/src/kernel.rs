//! Kernels and their launches. A driver does not keep an argument alive, so setting and launching are one step.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opencl_sys::*;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::api::Raw;
use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::memory::Memory;
use crate::program::Program;
use crate::queue::{Enqueued, Place, Queue, enqueue};
use crate::sampler::Sampler;
use crate::{Error, Result, refuse};

/// A file's name has 255 bytes, and the driver adds `.so`.
const LONGEST_NAME_OF_A_FILE: usize = 252;

pub type Sizes = SmallVec<[usize; 3]>;

/// A launch's work-items. `local` and `offset` are empty when not given.
#[derive(Clone, Default)]
pub struct NdRange {
    pub global: Sizes,
    pub local: Sizes,
    pub offset: Sizes,
}

impl NdRange {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// The count of dimensions, and the offset, global and local sizes as the driver takes them.
    #[inline(always)]
    pub(crate) fn as_pointers(&self) -> Result<(u32, [*const usize; 3])> {
        let dimensions = self.global.len();
        if dimensions == 0 || [&self.local, &self.offset].iter().any(|sizes| ![0, dimensions].contains(&sizes.len())) {
            refuse!(Argument, "a range's sizes differ in their dimensions");
        }
        let optional = |sizes: &Sizes| if sizes.is_empty() { null() } else { sizes.as_ptr() };
        Ok((dimensions as u32, [optional(&self.offset), self.global.as_ptr(), optional(&self.local)]))
    }
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Memory(&'a Arc<Memory>),
    Sampler(&'a Arc<Sampler>),
    Null,
    /// The on-device queue of whichever device runs the launch.
    DeviceQueue,
    /// A scalar, in the first `size` bytes.
    Number {
        bits: u64,
        size: u8,
    },
    Bytes(&'a [u8]),
    Local(usize),
}

/// What the driver holds for an argument, where it can be told again.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Unknown,
    Memory(u64),
    Null,
    Number(u64, u8),
}

/// Objects that a launch's arguments name.
#[derive(Clone, Default)]
pub(crate) struct Objects {
    memories: Vec<Arc<Memory>>,
    samplers: Vec<Arc<Sampler>>,
}

pub struct Kernel {
    pub(crate) handle: Handle,
    name: CString,
    /// Whether the driver says that a parameter takes an object, and so would follow bytes as a pointer.
    takes_object: Vec<bool>,
    /// Its lock makes a launch atomic.
    held: Mutex<Vec<Held>>,
    is_exported: AtomicBool,
    program: Arc<Program>,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Self> {
        let name = CString::new(name).map_err(|_| Error::Argument("a kernel's name cannot hold a NUL".into()))?;
        let mut kernel = Self::bare(program, name)?;
        let count = kernel.info().u32(CL_KERNEL_NUM_ARGS)?;
        let takes_object = |index| {
            let info = kernel.parameter_info(index);
            info.u32(CL_KERNEL_ARG_ADDRESS_QUALIFIER).is_ok_and(|space| space != CL_KERNEL_ARG_ADDRESS_PRIVATE)
                && info.text(CL_KERNEL_ARG_TYPE_NAME).is_ok_and(|name| !name.is_empty())
        };
        kernel.takes_object = (0..count).map(takes_object).collect();
        kernel.held = Mutex::new(vec![Held::Unknown; count as usize]);
        Ok(kernel)
    }

    fn bare(program: &Arc<Program>, name: CString) -> Result<Self> {
        // SAFETY: the name is a C string, and the new kernel is ours.
        let handle =
            unsafe { program.context.own(Kind::Kernel, create!(clCreateKernel(program.handle.ptr(), name.as_ptr()))?) };
        let (takes_object, held, program) = (Vec::new(), Mutex::default(), program.clone());
        Ok(Self { handle, name, takes_object, held, is_exported: false.into(), program })
    }

    /// The same function, with arguments of its own.
    fn twin(&self) -> Result<Self> {
        let held = Mutex::new(vec![Held::Unknown; self.parameter_count()]);
        Ok(Self { takes_object: self.takes_object.clone(), held, ..Self::bare(&self.program, self.name.clone())? })
    }

    /// Refuses a kernel whose first launch would kill the process.
    pub fn require_launchable(&self) -> Result<()> {
        let length = self.name.count_bytes();
        if self.program.context.quirks.names_files_after_kernels && length > LONGEST_NAME_OF_A_FILE {
            refuse!(
                Unsupported,
                "a kernel's name has at most {LONGEST_NAME_OF_A_FILE} bytes on this driver, not {length}"
            );
        }
        Ok(())
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    /// The handle for another library, which may then set arguments behind our back.
    pub fn export(&self) -> usize {
        self.is_exported.store(true, Relaxed);
        self.address()
    }

    #[inline(always)]
    pub fn parameter_count(&self) -> usize {
        self.takes_object.len()
    }

    pub fn info(&self) -> Info<'_> {
        // SAFETY: we own the kernel.
        unsafe { Info::of(Subject::Kernel(self.handle.raw())) }
    }

    pub fn parameter_info(&self, index: u32) -> Info<'_> {
        // SAFETY: we own the kernel, and the driver checks the index.
        unsafe { Info::of(Subject::Parameter { kernel: self.handle.raw(), index }) }
    }

    pub fn work_group_info(&self, device_index: usize) -> Result<Info<'_>> {
        let device = self.program.context.device(device_index)?.raw;
        // SAFETY: we own the kernel, and its context the device.
        Ok(unsafe { Info::of(Subject::WorkGroup { kernel: self.handle.raw(), device }) })
    }

    pub fn sub_group_info(&self, device_index: usize, query: u32, input: &[usize]) -> Result<usize> {
        let (device, mut answer) = (self.program.context.device(device_index)?, 0usize);
        device.require((2, 1), "asking about sub-groups")?;
        let given = if input.is_empty() { null() } else { input.as_ptr().cast() };
        // SAFETY: each size is that of its bytes.
        unsafe {
            let (kernel, output) = (self.handle.ptr(), (&raw mut answer).cast());
            cl!(clGetKernelSubGroupInfo(
                kernel,
                device.raw.ptr(),
                query,
                size_of_val(input),
                given,
                size_of::<usize>(),
                output,
                null_mut()
            ))
        }?;
        Ok(answer)
    }

    /// `indirect` is shared virtual memory that the kernel reaches through stored pointers.
    #[inline(always)]
    pub fn launch(&self, place: Place, arguments: &[Argument], indirect: &[&Arc<Memory>], range: &NdRange) -> Enqueued {
        let is_plain = |argument: &Argument| match argument {
            Argument::Memory(memory) => !memory.is_unretained(),
            Argument::Sampler(_) => false,
            _ => true,
        };
        if !indirect.is_empty() || !arguments.iter().all(is_plain) {
            return self.launch_keeping(place, arguments, indirect, range);
        }
        let mut held = self.held.lock();
        self.set_all(&mut held, place.queue, arguments)?;
        // SAFETY: every argument has just been set, and is borrowed.
        unsafe { self.enqueue(place, range) }
    }

    fn launch_keeping(
        &self,
        place: Place,
        arguments: &[Argument],
        indirect: &[&Arc<Memory>],
        range: &NdRange,
    ) -> Enqueued {
        let unretained = self.unretained(arguments, indirect);
        if unretained.as_ref().is_some_and(|kept| kept.memories.iter().any(|memory| memory.is_svm())) {
            // NVIDIA goes on checking a kernel's shared memory after the argument is replaced.
            return self.bind(place.queue, arguments, indirect, range.clone())?.enqueue(place);
        }
        let mut held = self.held.lock();
        self.set_all(&mut held, place.queue, arguments)?;
        // SAFETY: every argument has just been set, and is borrowed or kept.
        place.keeping(unretained, |place| unsafe { self.enqueue(place, range) })
    }

    fn unretained(&self, arguments: &[Argument], indirect: &[&Arc<Memory>]) -> Option<Objects> {
        let mut kept = Objects { memories: indirect.iter().copied().cloned().collect(), samplers: Vec::new() };
        for argument in arguments {
            match *argument {
                Argument::Memory(memory) if memory.is_unretained() => kept.memories.push(memory.clone()),
                Argument::Sampler(it) if self.program.context.quirks.forgets_to_retain => {
                    kept.samplers.push(it.clone())
                }
                _ => {}
            }
        }
        (!kept.memories.is_empty() || !kept.samplers.is_empty()).then_some(kept)
    }

    /// A launch for `queue`'s device, whose arguments are set for good.
    pub fn bind(
        &self,
        queue: &Queue,
        arguments: &[Argument],
        indirect: &[&Arc<Memory>],
        range: NdRange,
    ) -> Result<BoundLaunch> {
        let (kernel, mut objects) = (self.twin()?, Objects::default());
        kernel.set_all(&mut kernel.held.lock(), queue, arguments)?;
        kernel.set_indirect(indirect)?;
        for argument in arguments {
            match *argument {
                Argument::Memory(memory) => objects.memories.push(memory.clone()),
                Argument::Sampler(sampler) => objects.samplers.push(sampler.clone()),
                _ => {}
            }
        }
        Ok(BoundLaunch { kernel, range, unretained: self.unretained(arguments, indirect), objects })
    }

    #[inline(always)]
    fn set_all(&self, held: &mut [Held], queue: &Queue, arguments: &[Argument]) -> Result<()> {
        self.program.context.admit(&queue.context, "a queue")?;
        if arguments.len() != held.len() {
            refuse!(Argument, "got {} arguments for {} parameters", arguments.len(), held.len());
        }
        if self.is_exported.load(Relaxed) {
            held.fill(Held::Unknown);
        }
        for (index, (argument, held)) in arguments.iter().zip(held).enumerate() {
            let wanted = match *argument {
                Argument::Memory(memory) => Held::Memory(memory.id),
                Argument::Number { bits, size } => Held::Number(bits, size),
                Argument::Null => Held::Null,
                _ => Held::Unknown,
            };
            if wanted != *held || wanted == Held::Unknown {
                *held = Held::Unknown;
                self.set(index, argument, queue)
                    .map_err(|error| error.about(format_args!("argument {}:", index + 1)))?;
                *held = wanted;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn set(&self, index: usize, argument: &Argument, queue: &Queue) -> Result<()> {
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
            Argument::Number { .. } | Argument::Bytes(_) if self.takes_object[index] => {
                refuse!(Type, "got a value for a parameter that takes memory")
            }
            Argument::Number { bits, size } => set(std::ptr::from_ref(&bits.to_le()).cast(), size.min(8).into()),
            Argument::Bytes(bytes) => set(bytes.as_ptr().cast(), bytes.len()),
            Argument::Local(size) => set(null(), size.max(1)),
        }
    }

    fn set_indirect(&self, indirect: &[&Arc<Memory>]) -> Result<()> {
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

    /// # Safety
    /// Every argument must be set and live, and those that the driver does not retain must outlive the command.
    #[inline(always)]
    unsafe fn enqueue(&self, place: Place, range: &NdRange) -> Enqueued {
        let (dimensions, [offset, global, local]) = range.as_pointers()?;
        if range.is_empty() {
            return place.marker();
        }
        let _launching = self.program.context.launching();
        // SAFETY: the caller's promise; each list of sizes is absent, or has that many dimensions.
        unsafe { enqueue!(place, clEnqueueNDRangeKernel(self.handle.ptr(), dimensions, offset, global, local)) }
    }
}

/// A kernel of its own, with the objects that its arguments name.
pub struct BoundLaunch {
    pub(crate) kernel: Kernel,
    pub(crate) range: NdRange,
    unretained: Option<Objects>,
    objects: Objects,
}

impl BoundLaunch {
    pub fn enqueue(&self, place: Place) -> Enqueued {
        self.check_queue(place.queue)?;
        // SAFETY: `bind` set every argument, and we hold their objects.
        place.keeping(self.unretained.clone(), |place| unsafe { self.kernel.enqueue(place, &self.range) })
    }

    pub(crate) fn check_queue(&self, queue: &Queue) -> Result<()> {
        self.kernel.program.context.admit(&queue.context, "a queue")
    }

    /// Whether a command buffer can hold it. PoCL's retain a sampler through the wrong pointer, and hang.
    pub(crate) fn is_plain(&self) -> bool {
        self.unretained.is_none() && self.objects.samplers.is_empty() && !self.range.is_empty()
    }
}
