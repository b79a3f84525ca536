//! A context, and its on-device queues.

use std::ptr::null_mut;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use opencl_sys::*;

use crate::api::Raw;
use crate::device::{Device, Version};
use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::platform::FIRST_CALLS;
use crate::quirks::Quirks;
use crate::release::between_builds::{BUILDS, Building};
use crate::release::idle_moment::{self, Launching};
use crate::{Result, refuse, turns};

pub struct Context {
    /// For each device, where its kernels enqueue kernels. They last as long as any kernel could.
    device_queues: Vec<OnceCell<Handle>>,
    /// Dropped with the context, for a library that keeps something of it.
    pub(crate) library_cleanup: OnceCell<Box<dyn Send + Sync>>,
    pub(crate) handle: Handle,
    devices: Vec<Arc<Device>>,
    /// Those of any of its devices.
    pub quirks: Quirks,
}

/// Checks that the devices can share a context, and gives their quirks.
fn admit_devices(devices: &[Arc<Device>]) -> Result<Quirks> {
    let Some(first) = devices.first() else { refuse!(Argument, "a context needs at least one device") };
    if let Some(other) = devices.iter().find(|device| device.platform != first.platform) {
        let names = (&first.name, &other.name);
        refuse!(Argument, "{} and {} belong to different platforms; give each a context of its own", names.0, names.1);
    }
    devices.iter().try_for_each(|device| device.require((1, 2), "opencl_rb"))?;
    let quirks = devices.iter().fold(Quirks::default(), |all, device| all.union(device.quirks));
    if quirks.has_no_locks {
        turns::begin_taking();
    }
    Ok(quirks)
}

impl Context {
    pub fn new(devices: Vec<Arc<Device>>) -> Result<Arc<Self>> {
        let (quirks, _alone) = (admit_devices(&devices)?, FIRST_CALLS.lock());
        let properties = [CL_CONTEXT_PLATFORM, devices[0].platform.address() as isize, 0];
        let raws: Vec<_> = devices.iter().map(|device| device.raw.ptr()).collect();
        // SAFETY: the properties end in zero, and the devices are live and of that platform.
        let handle = unsafe {
            let raw =
                create!(clCreateContext(properties.as_ptr(), raws.len() as u32, raws.as_ptr(), None, null_mut()))?;
            Handle::own(Kind::Context, raw, &quirks)
        };
        Ok(Self::around(handle, devices, quirks))
    }

    /// # Safety
    /// The address must be a live `cl_context`.
    pub unsafe fn import(address: usize) -> Result<Arc<Self>> {
        let raw = Raw::at(address);
        // SAFETY: the caller's promise; a context keeps its devices alive.
        unsafe {
            let devices = Info::of(Subject::Context(raw)).sizes(CL_CONTEXT_DEVICES)?;
            let devices = devices.into_iter().map(|address| Device::import(address)).collect::<Result<Vec<_>>>()?;
            let quirks = admit_devices(&devices)?;
            Ok(Self::around(Handle::retain(Kind::Context, raw, &quirks)?, devices, quirks))
        }
    }

    fn around(handle: Handle, devices: Vec<Arc<Device>>, quirks: Quirks) -> Arc<Self> {
        let device_queues = devices.iter().map(|_| OnceCell::new()).collect();
        Arc::new(Self { device_queues, library_cleanup: OnceCell::new(), handle, devices, quirks })
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    /// At least one.
    #[inline]
    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    pub fn device(&self, index: usize) -> Result<&Arc<Device>> {
        self.devices.get(index).map_or_else(|| refuse!(Argument, "that device is not in this context"), Ok)
    }

    pub(crate) fn raw_devices(&self) -> Vec<Raw> {
        self.devices.iter().map(|device| device.raw).collect()
    }

    pub(crate) fn require(&self, version: Version, user: &str) -> Result<()> {
        self.devices.iter().try_for_each(|device| device.require(version, user))
    }

    #[inline(always)]
    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// Refuses an object that another context made.
    #[inline(always)]
    pub fn admit(&self, owner: &Self, noun: &str) -> Result<()> {
        if !self.is(owner) {
            refuse!(Argument, "got {noun} of another context; make it in the context that uses it");
        }
        Ok(())
    }

    /// # Safety
    /// `raw` must be a reference to an object of this kind, which the caller gives up.
    #[inline]
    pub(crate) unsafe fn own(&self, kind: Kind, raw: Raw) -> Handle {
        // SAFETY: the caller's promise.
        unsafe { Handle::own(kind, raw, &self.quirks) }
    }

    /// Retains another library's object, unless the driver places it in another context.
    ///
    /// # Safety
    /// The address must be a live object of this kind.
    pub(crate) unsafe fn retain(&self, kind: Kind, address: usize) -> Result<Handle> {
        let raw = Raw::at(address);
        let (subject, query) = match kind {
            Kind::Queue => (Subject::Queue(raw), CL_QUEUE_CONTEXT),
            Kind::Memory => (Subject::Memory(raw), CL_MEM_CONTEXT),
            Kind::Program => (Subject::Program(raw), CL_PROGRAM_CONTEXT),
            Kind::Event => (Subject::Event(raw), CL_EVENT_CONTEXT),
            _ => refuse!(Internal, "a {kind:?} is not imported into a context"),
        };
        // SAFETY: the caller's promise.
        unsafe {
            if Info::of(subject).handle(query)? != self.handle.raw() {
                refuse!(Argument, "that handle belongs to another context");
            }
            Handle::retain(kind, raw, &self.quirks)
        }
    }

    /// To be held while a kernel is enqueued.
    #[inline(always)]
    pub(crate) fn launching(&self) -> Option<Launching> {
        self.quirks.releases_stall.then(Launching::begin)
    }

    /// To be held while the driver compiles or links.
    pub(crate) fn building(&self) -> Option<Building<'static>> {
        self.quirks.builds_race_releases.then(|| BUILDS.begin())
    }

    /// Waits outside the driver's lock for what a build would wait for inside it. It blocks this thread.
    pub fn make_way_for_build(&self, gives_up: impl Fn() -> bool) {
        if self.quirks.builds_stall {
            idle_moment::await_commands(self.handle.raw(), gives_up);
        }
    }

    /// Makes the device's default on-device queue.
    pub fn open_device_queue(&self, device_index: usize, size: u32) -> Result<()> {
        let kind = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let properties = [CL_QUEUE_PROPERTIES.into(), kind, CL_QUEUE_SIZE.into(), size.into(), 0];
        let device = self.device(device_index)?;
        device.require((2, 0), "an on-device queue")?;
        // SAFETY: the device is the context's, and the properties end in zero.
        self.device_queues[device_index].get_or_try_init(|| unsafe {
            create!(clCreateCommandQueueWithProperties(self.handle.ptr(), device.raw.ptr(), properties.as_ptr()))
                .map(|raw| self.own(Kind::Queue, raw))
        })?;
        Ok(())
    }

    pub(crate) fn device_queue(&self, device_index: usize) -> Result<Raw> {
        match self.device_queues.get(device_index).and_then(OnceCell::get) {
            Some(queue) => Ok(queue.raw()),
            None => refuse!(
                Unsupported,
                "OpenCL::DEVICE_QUEUE needs a device that supports device_enqueue, and a program built with -cl-std=CL2.0"
            ),
        }
    }

    pub fn require_device_queue(&self, device_index: usize) -> Result<()> {
        self.device_queue(device_index).map(drop)
    }
}
