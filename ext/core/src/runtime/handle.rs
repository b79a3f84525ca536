//! One owned reference to an OpenCL object, released exactly once.
//!
//! opencl3's wrappers panic when a release fails, which would abort inside the GC.

use std::ffi::c_void;

use super::{custodian, driver};
use crate::Result;

/// A driver's pointer that is not owned.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw(pub(crate) *mut c_void);

// SAFETY: OpenCL objects may be used from any thread. Kernel arguments, the one exception,
// are set under a lock.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

impl Raw {
    pub const NULL: Self = Self(std::ptr::null_mut());

    /// # Safety
    /// The address must be a live object of the kind that it is then used as.
    pub unsafe fn from_address(address: usize) -> Self {
        Self(address as *mut c_void)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    // A method, so that closures capture the whole `Raw` and stay `Send`.
    pub(crate) fn ptr(self) -> *mut c_void {
        self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

#[derive(Debug)]
pub struct Handle {
    raw: Raw,
    kind: Kind,
}

impl Handle {
    /// Takes over the reference that a creating call returned.
    pub(crate) fn own(kind: Kind, raw: Raw) -> Self {
        Self { raw, kind }
    }

    /// Adds a reference of our own to somebody else's object.
    pub(crate) fn retain(kind: Kind, raw: Raw) -> Result<Self> {
        match kind {
            Kind::Device => cl!(clRetainDevice(raw.0)),
            Kind::Context => cl!(clRetainContext(raw.0)),
            Kind::Queue => cl!(clRetainCommandQueue(raw.0)),
            Kind::Memory => cl!(clRetainMemObject(raw.0)),
            Kind::Sampler => cl!(clRetainSampler(raw.0)),
            Kind::Program => cl!(clRetainProgram(raw.0)),
            Kind::Kernel => cl!(clRetainKernel(raw.0)),
            Kind::Event => cl!(clRetainEvent(raw.0)),
        }?;
        Ok(Self::own(kind, raw))
    }

    /// An event that ends with all that is in the driver's queue.
    pub(crate) fn marker_in(queue: Raw) -> Result<Self> {
        let mut raw = Raw::NULL;
        cl!(clEnqueueMarkerWithWaitList(queue.0, 0, std::ptr::null(), &mut raw.0))?;
        Ok(Self::own(Kind::Event, raw))
    }

    #[inline]
    pub fn raw(&self) -> Raw {
        self.raw
    }

    #[inline]
    pub(crate) fn ptr(&self) -> *mut c_void {
        self.raw.0
    }
}

fn release(kind: Kind, raw: Raw) {
    // Nobody is left to tell of a failure.
    let _ = match kind {
        Kind::Device => cl!(clReleaseDevice(raw.0)),
        Kind::Context => cl!(clReleaseContext(raw.0)),
        Kind::Queue => cl!(clReleaseCommandQueue(raw.0)),
        Kind::Memory => cl!(clReleaseMemObject(raw.0)),
        Kind::Sampler => cl!(clReleaseSampler(raw.0)),
        Kind::Program => cl!(clReleaseProgram(raw.0)),
        Kind::Kernel => cl!(clReleaseKernel(raw.0)),
        Kind::Event => cl!(clReleaseEvent(raw.0)),
    };
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Self { raw, kind } = *self;
        if kind == Kind::Event && !driver::takes_turns() {
            release(kind, raw);
        } else {
            custodian::release(raw, move || release(kind, raw));
        }
    }
}
