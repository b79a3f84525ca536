//! Info queries, as the driver's own bytes. The host decodes them from its tables.

use std::ffi::c_void;
use std::ptr::null_mut;

use crate::Result;
use crate::runtime::handle::Raw;

#[derive(Clone, Copy)]
pub enum Subject {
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

impl Subject {
    fn ask(self, query: u32, size: usize, value: *mut c_void, needed: *mut usize) -> Result<()> {
        match self {
            Self::Platform(raw) => cl!(clGetPlatformInfo(raw.0, query, size, value, needed)),
            Self::Device(raw) => cl!(clGetDeviceInfo(raw.0, query, size, value, needed)),
            Self::Context(raw) => cl!(clGetContextInfo(raw.0, query, size, value, needed)),
            Self::Queue(raw) => cl!(clGetCommandQueueInfo(raw.0, query, size, value, needed)),
            Self::Memory(raw) => cl!(clGetMemObjectInfo(raw.0, query, size, value, needed)),
            Self::Image(raw) => cl!(clGetImageInfo(raw.0, query, size, value, needed)),
            Self::Program(raw) => cl!(clGetProgramInfo(raw.0, query, size, value, needed)),
            Self::Build { program, device } => {
                cl!(clGetProgramBuildInfo(program.0, device.0, query, size, value, needed))
            }
            Self::Kernel(raw) => cl!(clGetKernelInfo(raw.0, query, size, value, needed)),
            Self::Parameter { kernel, index } => cl!(clGetKernelArgInfo(kernel.0, index, query, size, value, needed)),
            Self::WorkGroup { kernel, device } => {
                cl!(clGetKernelWorkGroupInfo(kernel.0, device.0, query, size, value, needed))
            }
            Self::Event(raw) => cl!(clGetEventInfo(raw.0, query, size, value, needed)),
            Self::Profile(raw) => cl!(clGetEventProfilingInfo(raw.0, query, size, value, needed)),
        }
    }

    pub fn bytes(self, query: u32) -> Result<Vec<u8>> {
        let mut size = 0;
        self.ask(query, 0, null_mut(), &mut size)?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            self.ask(query, size, bytes.as_mut_ptr().cast(), null_mut())?;
        }
        Ok(bytes)
    }

    pub(crate) fn text(self, query: u32) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(query)?).trim_end_matches('\0').trim().to_owned())
    }

    /// For integers and arrays of them, which any bits fit.
    pub(crate) fn value<T: Copy + Default>(self, query: u32) -> Result<T> {
        let mut value = T::default();
        self.ask(query, size_of::<T>(), (&raw mut value).cast(), null_mut())?;
        Ok(value)
    }

    pub(crate) fn sizes(self, query: u32) -> Result<Vec<usize>> {
        Ok(self.bytes(query)?.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)).collect())
    }

    pub(crate) fn handle(self, query: u32) -> Result<Raw> {
        Ok(Raw(self.value::<usize>(query)? as *mut c_void))
    }

    pub(crate) fn handles(self, query: u32) -> Result<Vec<Raw>> {
        Ok(self.sizes(query)?.into_iter().map(|address| Raw(address as *mut c_void)).collect())
    }
}
