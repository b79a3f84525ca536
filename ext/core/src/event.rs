//! Events, and waiting for them.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;
use opencl3::error_codes::{CL_DEVICE_NOT_AVAILABLE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST};
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_CONTEXT, CL_RUNNING};

use crate::context::Context;
use crate::error::status_name;
use crate::info::Subject;
use crate::queue::Queue;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::host::{Bell, Host, Wait};
use crate::runtime::{custodian, driver};
use crate::{Error, Result, refuse};

/// A CPU driver needs the core that polling would take.
const CPU_POLLING: Duration = Duration::from_micros(40);
/// NVIDIA's callback may come milliseconds late.
const GPU_POLLING: Duration = Duration::from_millis(100);

pub struct Event {
    pub handle: Handle,
    pub context: Arc<Context>,
    queue: Weak<Queue>,
    /// How the user events that it depends on have ended. Intel's runtime skips a command whose
    /// user event fails, and calls it complete.
    gates: OnceCell<Vec<Arc<AtomicI32>>>,
    bell: OnceCell<Arc<Bell>>,
    is_armed: AtomicBool,
    /// Remembered, since a driver that takes turns cannot always be asked.
    has_completed: AtomicBool,
    pub(crate) is_reported: AtomicBool,
}

impl Event {
    pub(crate) fn new(handle: Handle, context: &Arc<Context>, queue: Weak<Queue>) -> Arc<Self> {
        Arc::new(Self {
            handle,
            context: context.clone(),
            queue,
            gates: OnceCell::new(),
            bell: OnceCell::new(),
            is_armed: false.into(),
            has_completed: false.into(),
            is_reported: false.into(),
        })
    }

    pub fn import(context: &Arc<Context>, raw: Raw) -> Result<Arc<Self>> {
        context.admit_import(Subject::Event(raw), CL_EVENT_CONTEXT)?;
        let queue = context.home.get().cloned().unwrap_or_default();
        Ok(Self::new(Handle::retain(Kind::Event, raw)?, context, queue))
    }

    /// Negative when the command failed. Never waits.
    pub fn status(&self) -> Result<i32> {
        if self.has_completed.load(SeqCst) {
            return Ok(CL_COMPLETE);
        }
        let query = || Subject::Event(self.handle.raw()).value(CL_EVENT_COMMAND_EXECUTION_STATUS);
        let status = driver::unless_occupied(query).unwrap_or(Ok(CL_RUNNING))?;
        let failure = self.gates().map(|gate| gate.load(SeqCst)).find(|&outcome| outcome < 0);
        let status = failure.filter(|_| status <= CL_COMPLETE).unwrap_or(status);
        if status == CL_COMPLETE && self.has_lost_its_device() {
            return Ok(CL_DEVICE_NOT_AVAILABLE);
        }
        self.has_completed.fetch_or(status == CL_COMPLETE, SeqCst);
        Ok(status)
    }

    fn has_lost_its_device(&self) -> bool {
        self.context.devices.iter().any(|device| device.is_lost())
            && self.queue.upgrade().is_none_or(|queue| queue.device().is_lost())
    }

    fn gates(&self) -> impl Iterator<Item = &Arc<AtomicI32>> {
        self.gates.get().into_iter().flatten()
    }

    pub(crate) fn inherit_gates(&self, earlier: &[Arc<Self>]) {
        let mut gates: Vec<_> = earlier
            .iter()
            .flat_map(|event| event.gates())
            .filter(|gate| gate.load(SeqCst) != CL_COMPLETE)
            .cloned()
            .collect();
        gates.sort_by_key(Arc::as_ptr);
        gates.dedup_by_key(|gate| Arc::as_ptr(gate));
        let _ = self.gates.set(gates);
    }

    pub(crate) fn has_ended(&self) -> bool {
        !matches!(self.status(), Ok(status) if status > CL_COMPLETE)
    }

    pub(crate) fn is_complete(&self) -> Result<bool> {
        match self.status()? {
            code if code < 0 => {
                self.is_reported.store(true, SeqCst);
                let message =
                    format!("a command failed, or an event that it waited for did: {} ({code})", status_name(code));
                Err(Error::Driver { code, function: "clWaitForEvents", message })
            }
            status => Ok(status == CL_COMPLETE),
        }
    }

    /// Sends the command on its way without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.queue.upgrade().map_or(Ok(()), |queue| queue.flush())
    }

    pub(crate) fn flush_now(&self) -> Result<()> {
        self.queue.upgrade().map_or(Ok(()), |queue| queue.flush_now())
    }

    /// `clWaitForEvents` cannot be interrupted, so this polls and then sleeps until a callback.
    pub fn wait(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        self.flush()?;
        let polling = if self.context.devices[0].is_cpu { CPU_POLLING } else { GPU_POLLING };
        let bell = self.bell.get_or_init(Arc::default);
        Wait { host, bell, timeout, polling }.until(|| self.arm(bell), || self.is_complete())
    }

    fn arm(&self, bell: &Arc<Bell>) {
        extern "C" fn ring(_: *mut c_void, _: i32, bell: *mut c_void) {
            // SAFETY: takes back the reference that `arm` gave the driver, which calls once.
            unsafe { Arc::from_raw(bell.cast::<Bell>()) }.ring();
        }
        if self.context.devices[0].is_simulator {
            // Asking Oclgrind for a callback would wait for the running kernel.
            let bell = bell.clone();
            let queue = self.queue.upgrade();
            return custodian::defer(move || {
                let _ = queue.map(|queue| queue.flush_now());
                bell.ring();
            });
        }
        if !self.is_armed.swap(true, SeqCst) {
            // Should this fail, the wait still polls.
            let _ = self.call_back(ring, Arc::into_raw(bell.clone()).cast_mut().cast());
        }
    }

    pub(crate) fn call_back(
        &self,
        callback: extern "C" fn(*mut c_void, i32, *mut c_void),
        data: *mut c_void,
    ) -> Result<()> {
        cl!(clSetEventCallback(self.handle.ptr(), CL_COMPLETE, Some(callback), data))
    }
}

/// The right to end a user event. Dropped unused, it fails the event so that no wait is endless.
pub struct Gate {
    pub event: Arc<Event>,
    is_open: AtomicBool,
}

impl Gate {
    pub fn new(context: &Arc<Context>) -> Result<Arc<Self>> {
        let raw = create!(clCreateUserEvent(context.handle.ptr()))?;
        context.open_gates.fetch_add(1, SeqCst);
        let event = Event::new(Handle::own(Kind::Event, raw), context, Weak::new());
        let _ = event.gates.set(vec![Arc::new(CL_RUNNING.into())]);
        Ok(Arc::new(Self { event, is_open: true.into() }))
    }

    pub fn end(&self, status: i32) -> Result<()> {
        if !self.is_open.swap(false, SeqCst) {
            refuse!(Argument, "this user event has already ended");
        }
        end(&self.event, status)
    }
}

fn end(event: &Event, status: i32) -> Result<()> {
    event.context.open_gates.fetch_sub(1, SeqCst);
    event.gates().for_each(|gate| gate.store(status, SeqCst));
    // PoCL corrupts its events in failing a command that has neighbours. The gates report the failure.
    let status = if event.context.devices[0].is_pocl { CL_COMPLETE } else { status };
    cl!(clSetUserEventStatus(event.handle.ptr(), status))
}

impl Drop for Gate {
    fn drop(&mut self) {
        if *self.is_open.get_mut() {
            let event = self.event.clone();
            custodian::defer(move || _ = end(&event, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
        }
    }
}
