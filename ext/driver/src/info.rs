//! Info queries, as the driver's own bytes. The host decodes them from its tables.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use opencl_sys::CL_PROGRAM_BINARIES;

use crate::api::Raw;
use crate::{Result, refuse};

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Platform(Raw),
    Device(Raw),
    Context(Raw),
    Queue(Raw),
    Memory(Raw),
    Image(Raw),
    Program(Raw),
    Build { program: Raw, device: Raw },
    Kernel(Raw),
    Parameter { kernel: Raw, index: u32 },
    WorkGroup { kernel: Raw, device: Raw },
    Event(Raw),
    Profile(Raw),
}

/// The questions that one live object answers.
#[derive(Clone, Copy)]
pub struct Info<'a>(Subject, PhantomData<&'a ()>);

impl Info<'_> {
    /// # Safety
    /// The subject's objects must be live, and of their kinds, for as long as this lasts.
    pub(crate) unsafe fn of(subject: Subject) -> Self {
        Self(subject, PhantomData)
    }

    /// Gives the size of the whole answer.
    fn ask(self, query: u32, answer: &mut [u8]) -> Result<usize> {
        let (size, mut needed) = (answer.len(), 0);
        let value: *mut c_void = if size == 0 { null_mut() } else { answer.as_mut_ptr().cast() };
        // SAFETY: the objects are live, and the size is the answer's own. No query left reads pointers from it.
        unsafe {
            match self.0 {
                Subject::Program(_) if query == CL_PROGRAM_BINARIES => refuse!(Argument, "binaries are not a query"),
                Subject::Platform(raw) => cl!(clGetPlatformInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Device(raw) => cl!(clGetDeviceInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Context(raw) => cl!(clGetContextInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Queue(raw) => cl!(clGetCommandQueueInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Memory(raw) => cl!(clGetMemObjectInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Image(raw) => cl!(clGetImageInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Program(raw) => cl!(clGetProgramInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Build { program, device } => {
                    cl!(clGetProgramBuildInfo(program.ptr(), device.ptr(), query, size, value, &mut needed))
                }
                Subject::Kernel(raw) => cl!(clGetKernelInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Parameter { kernel, index } => {
                    cl!(clGetKernelArgInfo(kernel.ptr(), index, query, size, value, &mut needed))
                }
                Subject::WorkGroup { kernel, device } => {
                    cl!(clGetKernelWorkGroupInfo(kernel.ptr(), device.ptr(), query, size, value, &mut needed))
                }
                Subject::Event(raw) => cl!(clGetEventInfo(raw.ptr(), query, size, value, &mut needed)),
                Subject::Profile(raw) => cl!(clGetEventProfilingInfo(raw.ptr(), query, size, value, &mut needed)),
            }?;
        }
        Ok(needed)
    }

    pub fn bytes(self, query: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.ask(query, &mut [])?];
        if !bytes.is_empty() {
            self.ask(query, &mut bytes)?;
        }
        Ok(bytes)
    }

    pub fn text(self, query: u32) -> Result<String> {
        self.bytes(query).map(|bytes| text_of(&bytes))
    }

    pub fn u32(self, query: u32) -> Result<u32> {
        let mut bytes = Aligned([0; 4]);
        self.ask(query, &mut bytes.0).map(|_| u32::from_ne_bytes(bytes.0))
    }

    /// Also for sizes, bit fields and addresses.
    pub fn u64(self, query: u32) -> Result<u64> {
        let mut bytes = Aligned([0; 8]);
        self.ask(query, &mut bytes.0).map(|_| u64::from_ne_bytes(bytes.0))
    }

    pub fn size(self, query: u32) -> Result<usize> {
        self.u64(query).map(|size| size as usize)
    }

    pub fn sizes(self, query: u32) -> Result<Vec<usize>> {
        Ok(self.bytes(query)?.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)).collect())
    }

    pub(crate) fn handle(self, query: u32) -> Result<Raw> {
        self.size(query).map(Raw::at)
    }

    pub(crate) fn handles(self, query: u32) -> Result<Vec<Raw>> {
        Ok(self.sizes(query)?.into_iter().map(Raw::at).collect())
    }
}

/// Some drivers leave bytes after the end.
pub fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}

/// Drivers store an answer as the number that it is.
#[repr(align(8))]
struct Aligned<const N: usize>([u8; N]);
