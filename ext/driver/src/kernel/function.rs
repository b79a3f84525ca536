//! A kernel, and what the driver says of it.

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opencl_sys::*;
use parking_lot::Mutex;

use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::program::Program;
use crate::{Error, Result, refuse};

/// A file's name has 255 bytes, and the driver adds `.so`.
const LONGEST_NAME_OF_A_FILE: usize = 252;

/// What the driver holds for an argument, where it can be told again.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Held {
    bits: u64,
    /// A number's size in bytes, or one of the marks below.
    kind: u8,
}

impl Held {
    pub const UNKNOWN: Self = Self { bits: 0, kind: 0 };
    pub const NULL: Self = Self::memory(0);

    /// No memory has the id 0.
    pub const fn memory(id: u64) -> Self {
        Self { bits: id, kind: u8::MAX }
    }

    pub fn number(bits: u64, size: u8) -> Self {
        Self { bits, kind: size.clamp(1, 8) }
    }
}

/// A parameter, as far as setting it goes.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub held: Held,
    /// Whether the driver says that it takes an object, and so would follow bytes as a pointer.
    pub takes_object: bool,
}

pub struct Kernel {
    pub(crate) handle: Handle,
    name: CString,
    /// Its lock makes a launch atomic.
    pub(super) slots: Mutex<Box<[Slot]>>,
    pub(super) is_exported: AtomicBool,
    pub(super) program: Arc<Program>,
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
        let slots = (0..count).map(|index| Slot { held: Held::UNKNOWN, takes_object: takes_object(index) }).collect();
        kernel.slots = Mutex::new(slots);
        Ok(kernel)
    }

    fn bare(program: &Arc<Program>, name: CString) -> Result<Self> {
        // SAFETY: the name is a C string, and the new kernel is ours.
        let handle =
            unsafe { program.context.own(Kind::Kernel, create!(clCreateKernel(program.handle.ptr(), name.as_ptr()))?) };
        Ok(Self { handle, name, slots: Mutex::default(), is_exported: false.into(), program: program.clone() })
    }

    /// The same function, with arguments of its own.
    pub(super) fn twin(&self) -> Result<Self> {
        let slots = self.slots.lock().iter().map(|&slot| Slot { held: Held::UNKNOWN, ..slot }).collect();
        Ok(Self { slots: Mutex::new(slots), ..Self::bare(&self.program, self.name.clone())? })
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

    pub fn parameter_count(&self) -> usize {
        self.slots.lock().len()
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
}
