//! A context, and the state that its queues and buffers share.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use cl3::context::{CL_CONTEXT_DEVICES, CL_CONTEXT_PLATFORM};
use once_cell::sync::OnceCell;

use crate::device::Device;
use crate::info::Subject;
use crate::memory::pool::Pool;
use crate::queue::Queue;
use crate::runtime::driver;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::slot::Members;
use crate::{Result, refuse};

pub struct Context {
    pub pool: Pool,
    pub handle: Handle,
    pub devices: Vec<Arc<Device>>,
    pub members: Members,
    /// The default queue.
    pub(crate) home: OnceCell<Weak<Queue>>,
    pub(crate) allocated: Arc<AtomicUsize>,
    /// Bytes allocated since the last command, which will hold them until it ends.
    pub(crate) fresh_bytes: AtomicUsize,
    /// Unfinished user events, behind which a queue may stand still for good.
    pub(crate) open_gates: AtomicUsize,
}

impl Context {
    pub fn new(devices: Vec<Arc<Device>>) -> Result<Arc<Self>> {
        let Some(first) = devices.first() else { refuse!(Argument, "a context needs at least one device") };
        if let Some(other) = devices.iter().find(|device| device.platform != first.platform) {
            refuse!(
                Argument,
                "{} and {} belong to different platforms; give each a context of its own",
                first.name,
                other.name
            );
        }
        if first.is_simulator {
            driver::take_turns();
        }
        let properties = [CL_CONTEXT_PLATFORM, first.platform.address() as isize, 0];
        let raws: Vec<_> = devices.iter().map(|device| device.raw.0).collect();
        let raw = create!(clCreateContext(properties.as_ptr(), raws.len() as u32, raws.as_ptr(), None, null_mut()))?;
        Ok(Self::around(Handle::own(Kind::Context, raw), devices))
    }

    pub fn import(raw: Raw) -> Result<Arc<Self>> {
        let handle = Handle::retain(Kind::Context, raw)?;
        let devices = Subject::Context(raw)
            .handles(CL_CONTEXT_DEVICES)?
            .into_iter()
            .map(Device::import)
            .collect::<Result<Vec<_>>>()?;
        if devices.iter().any(|device| device.is_simulator) {
            driver::take_turns();
        }
        Ok(Self::around(handle, devices))
    }

    fn around(handle: Handle, devices: Vec<Arc<Device>>) -> Arc<Self> {
        Arc::new(Self {
            pool: Pool::for_devices(&devices),
            handle,
            devices,
            members: Members::default(),
            home: OnceCell::new(),
            allocated: Arc::default(),
            fresh_bytes: AtomicUsize::new(0),
            open_gates: AtomicUsize::new(0),
        })
    }

    pub fn index_of(&self, device: Raw) -> Result<usize> {
        match self.devices.iter().position(|member| member.raw == device) {
            Some(index) => Ok(index),
            None => refuse!(Argument, "that device is not in this context"),
        }
    }

    pub fn allocated_bytes(&self) -> usize {
        self.allocated.load(Relaxed)
    }

    pub(crate) fn raw_devices(&self) -> Vec<Raw> {
        self.devices.iter().map(|device| device.raw).collect()
    }

    /// Refuses an object that another context made.
    #[inline]
    pub(crate) fn admit(&self, owner: &Self, noun: &str) -> Result<()> {
        if !std::ptr::eq(self, owner) {
            refuse!(Argument, "got {noun} of another context; make it in the context that uses it");
        }
        Ok(())
    }

    /// Refuses an imported handle that the driver places in another context.
    pub(crate) fn admit_import(&self, subject: Subject, context_query: u32) -> Result<()> {
        if subject.handle(context_query)? != self.handle.raw() {
            refuse!(Argument, "that handle belongs to another context");
        }
        Ok(())
    }
}
