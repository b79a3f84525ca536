//! One owned reference to an OpenCL object, released exactly once.

use crate::api::Raw;
use crate::quirks::Quirks;
use crate::release::custodian::{self, Timing};
use crate::release::watched_queues::WatchedQueue;
use crate::{Result, refuse};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

pub(crate) struct Handle {
    raw: Raw,
    kind: Kind,
    timing: Timing,
    /// Dropped after the release.
    afterwards: Option<Box<dyn Send + Sync>>,
}

pub(crate) fn release_timing(kind: Kind, quirks: &Quirks) -> Timing {
    match kind {
        Kind::Event => Timing::Unhurried,
        Kind::Program | Kind::Context if quirks.builds_race_releases => Timing::BetweenBuilds,
        _ if quirks.releases_stall => Timing::InIdleMoment,
        _ => Timing::Soon,
    }
}

impl Handle {
    /// # Safety
    /// `raw` must be a reference to an object of this kind, which the caller gives up.
    pub unsafe fn own(kind: Kind, raw: Raw, quirks: &Quirks) -> Self {
        Self { raw, kind, timing: release_timing(kind, quirks), afterwards: None }
    }

    /// Adds a reference of our own to somebody else's object.
    ///
    /// # Safety
    /// `raw` must be a live object of this kind.
    pub unsafe fn retain(kind: Kind, raw: Raw, quirks: &Quirks) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            match kind {
                Kind::Device => cl!(clRetainDevice(raw.ptr())),
                Kind::Context => cl!(clRetainContext(raw.ptr())),
                Kind::Queue => cl!(clRetainCommandQueue(raw.ptr())),
                Kind::Memory => cl!(clRetainMemObject(raw.ptr())),
                Kind::Program => cl!(clRetainProgram(raw.ptr())),
                Kind::Event => cl!(clRetainEvent(raw.ptr())),
                Kind::Sampler | Kind::Kernel => refuse!(Internal, "a {kind:?} is never imported"),
            }?;
            Ok(Self::own(kind, raw, quirks))
        }
    }

    /// Keeps `payload` until the driver has had the release.
    pub fn outlived_by(mut self, payload: impl Send + Sync + 'static) -> Self {
        self.afterwards = Some(Box::new(payload));
        self
    }

    pub fn released(mut self, timing: Timing) -> Self {
        self.timing = timing;
        self
    }

    #[inline(always)]
    pub fn raw(&self) -> Raw {
        self.raw
    }

    #[inline(always)]
    pub fn ptr(&self) -> *mut std::ffi::c_void {
        self.raw.ptr()
    }
}

// SAFETY: the handle owns its object, and gives no other kind.
unsafe impl WatchedQueue for Handle {
    fn queue(&self) -> Raw {
        assert_eq!(self.kind, Kind::Queue);
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let (raw, kind, afterwards) = (self.raw, self.kind, self.afterwards.take());
        custodian::release(self.timing, move || {
            // SAFETY: gives up the handle's one reference. Nobody is left to tell of a failure.
            let _ = unsafe {
                match kind {
                    Kind::Device => cl!(clReleaseDevice(raw.ptr())),
                    Kind::Context => cl!(clReleaseContext(raw.ptr())),
                    Kind::Queue => cl!(clReleaseCommandQueue(raw.ptr())),
                    Kind::Memory => cl!(clReleaseMemObject(raw.ptr())),
                    Kind::Sampler => cl!(clReleaseSampler(raw.ptr())),
                    Kind::Program => cl!(clReleaseProgram(raw.ptr())),
                    Kind::Kernel => cl!(clReleaseKernel(raw.ptr())),
                    Kind::Event => cl!(clReleaseEvent(raw.ptr())),
                }
            };
            drop(afterwards);
        });
    }
}
