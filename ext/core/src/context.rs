//! A context, and the state that its queues and buffers share.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use cl3::context::{CL_CONTEXT_DEVICES, CL_CONTEXT_PLATFORM};
use once_cell::sync::OnceCell;
use opencl3::command_queue::{
    CL_QUEUE_ON_DEVICE, CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
    CL_QUEUE_SIZE,
};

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
    /// For each device, where its kernels enqueue kernels. They last as long as any kernel could.
    device_queues: Vec<OnceCell<Handle>>,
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
            device_queues: devices.iter().map(|_| OnceCell::new()).collect(),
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

    /// Makes the device's default on-device queue. The caller has checked that it supports one.
    pub fn open_device_queue(&self, device_index: usize, size: u32) -> Result<()> {
        let kind = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let properties = [CL_QUEUE_PROPERTIES.into(), kind, CL_QUEUE_SIZE.into(), size.into(), 0];
        let device = self.devices[device_index].raw;
        self.device_queues[device_index].get_or_try_init(|| {
            create!(clCreateCommandQueueWithProperties(self.handle.ptr(), device.0, properties.as_ptr()))
                .map(|raw| Handle::own(Kind::Queue, raw))
        })?;
        Ok(())
    }

    pub(crate) fn device_queue(&self, device_index: usize) -> Result<Raw> {
        match self.device_queues[device_index].get() {
            Some(queue) => Ok(queue.raw()),
            None => refuse!(
                Unsupported,
                "OpenCL::DEVICE_QUEUE needs a device that supports device_enqueue, and a program built with -cl-std=CL2.0"
            ),
        }
    }

    pub(crate) fn has_open_gates(&self) -> bool {
        self.open_gates.load(SeqCst) > 0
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
