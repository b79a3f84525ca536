//! Command queues.

pub mod command;
pub mod completions;
pub mod trace;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;
use opencl3::command_queue::{CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES};
use parking_lot::Mutex;

use crate::context::Context;
use crate::device::Device;
use crate::event::Event;
use crate::info::Subject;
use crate::memory::mapping::Mapping;
use crate::runtime::exit::Unfinished;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::host::Host;
use crate::runtime::{custodian, driver, lull};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The context's default queue.
    Home,
    /// One that the user made and orders.
    Extra,
    /// Ours, for work that must not stand behind the user's.
    Side,
}

pub struct Queue {
    pub(crate) stages: Mutex<Vec<Arc<Mapping>>>,
    side: OnceCell<Arc<Queue>>,
    /// The last two commands that bound how far the host runs ahead.
    checkpoints: Mutex<VecDeque<Arc<Event>>>,
    /// Commands with a wait list, whose failure the next wait reports.
    dependents: Mutex<Vec<Arc<Event>>>,
    lanes: Arc<Lanes>,
    pub context: Arc<Context>,
    pub device_index: usize,
    pub properties: u64,
    pub(crate) role: Role,
    /// Commands submitted, and how many of them are known to have ended.
    pub(crate) serial: AtomicU64,
    pub(crate) drained: AtomicU64,
    /// How far into the home queue's commands this queue has waited.
    pub(crate) followed: AtomicU64,
    load: AtomicUsize,
    unfinished: Option<Unfinished>,
}

/// The driver's queue, and a twin with timing that stands in for it during a trace.
struct Lanes {
    plain: Handle,
    timed: OnceCell<Handle>,
    is_timed: AtomicBool,
}

impl Lanes {
    #[inline]
    fn raw(&self) -> Raw {
        self.timed.get().filter(|_| self.is_timed.load(Relaxed)).unwrap_or(&self.plain).raw()
    }
}

fn marker_in(lane: Raw, context: &Arc<Context>, queue: Weak<Queue>) -> Result<Arc<Event>> {
    Ok(Event::new(Handle::marker_in(lane)?, context, queue))
}

impl lull::Watched for Lanes {
    fn queue(&self) -> Raw {
        self.raw()
    }
}

fn create(context: &Context, device_index: usize, properties: u64) -> Result<Handle> {
    let raw = create!(clCreateCommandQueue(context.handle.ptr(), context.devices[device_index].raw.0, properties))?;
    Ok(Handle::own(Kind::Queue, raw))
}

impl Queue {
    pub fn new(context: &Arc<Context>, device_index: usize, properties: u64, role: Role) -> Result<Arc<Self>> {
        Ok(Self::around(create(context, device_index, properties)?, context, device_index, properties, role))
    }

    pub fn import(context: &Arc<Context>, raw: Raw) -> Result<Arc<Self>> {
        let info = Subject::Queue(raw);
        context.admit_import(info, CL_QUEUE_CONTEXT)?;
        let (device_index, properties) =
            (context.index_of(info.handle(CL_QUEUE_DEVICE)?)?, info.value(CL_QUEUE_PROPERTIES)?);
        Ok(Self::around(Handle::retain(Kind::Queue, raw)?, context, device_index, properties, Role::Extra))
    }

    fn around(plain: Handle, context: &Arc<Context>, device_index: usize, properties: u64, role: Role) -> Arc<Self> {
        let queue = Arc::new(Self {
            stages: Mutex::default(),
            side: OnceCell::new(),
            checkpoints: Mutex::default(),
            dependents: Mutex::default(),
            lanes: Arc::new(Lanes { plain, timed: OnceCell::new(), is_timed: false.into() }),
            context: context.clone(),
            device_index,
            properties,
            role,
            serial: 0.into(),
            drained: 0.into(),
            followed: 0.into(),
            load: 0.into(),
            unfinished: Some(Unfinished::begin()),
        });
        if !queue.device().is_cpu && !queue.device().is_simulator {
            lull::watch(queue.raw(), Arc::<Lanes>::downgrade(&queue.lanes));
        }
        if role == Role::Home {
            let _ = context.home.set(Arc::downgrade(&queue));
        }
        queue
    }

    #[inline]
    pub fn raw(&self) -> Raw {
        self.lanes.raw()
    }

    /// The handle for another library, whose commands we will not see.
    pub fn export(&self) -> Raw {
        self.count_command();
        self.raw()
    }

    #[inline]
    pub fn device(&self) -> &Device {
        &self.context.devices[self.device_index]
    }

    pub fn side(&self) -> Result<&Arc<Self>> {
        self.side.get_or_try_init(|| Self::new(&self.context, self.device_index, 0, Role::Side))
    }

    #[inline]
    pub(crate) fn count_command(&self) -> u64 {
        self.serial.fetch_add(1, Relaxed) + 1
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.drained.load(Relaxed) >= self.serial.load(Relaxed)
    }

    /// An event that ends with everything enqueued so far.
    pub(crate) fn marker(self: &Arc<Self>) -> Result<Arc<Event>> {
        marker_in(self.raw(), &self.context, Arc::downgrade(self))
    }

    /// Holds later commands back until `other`'s commands so far have ended.
    pub(crate) fn follow(&self, other: &Arc<Self>) -> Result<()> {
        let marker = other.marker()?;
        other.flush()?;
        self.bar(&marker)
    }

    fn bar(&self, event: &Event) -> Result<()> {
        cl!(clEnqueueBarrierWithWaitList(self.raw().0, 1, &event.handle.ptr(), std::ptr::null_mut()))
    }

    pub fn flush(self: &Arc<Self>) -> Result<()> {
        if !self.device().is_simulator {
            return self.flush_now();
        }
        let queue = self.clone();
        custodian::defer(move || _ = queue.flush_now());
        Ok(())
    }

    pub(crate) fn flush_now(&self) -> Result<()> {
        cl!(clFlush(self.raw().0))
    }

    pub fn finish(self: &Arc<Self>, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        command::await_turn(host, timeout)?;
        let serial = self.serial.load(Relaxed);
        let outcome = self.marker()?.wait(host, timeout);
        if outcome.is_ok() {
            self.drained.fetch_max(serial, Relaxed);
        }
        self.conclude(outcome)
    }

    /// Adds to the outcome of a wait, once, the commands that have failed since the last.
    fn conclude(&self, mut outcome: Result<()>) -> Result<()> {
        if outcome == Err(Error::Interrupted) {
            return outcome;
        }
        self.dependents.lock().retain(|event| {
            !event.is_reported.load(Relaxed)
                && !event.is_complete().unwrap_or_else(|failure| {
                    outcome = Err(failure);
                    true
                })
        });
        outcome
    }

    fn set_timed(self: &Arc<Self>, is_timed: bool) -> Result<()> {
        if self.properties & CL_QUEUE_PROFILING_ENABLE != 0 {
            return Ok(());
        }
        self.lanes.timed.get_or_try_init(|| {
            create(&self.context, self.device_index, self.properties | CL_QUEUE_PROFILING_ENABLE)
        })?;
        let lane = self.raw();
        self.lanes.is_timed.store(is_timed, Relaxed);
        self.follow_lane(lane)
    }

    /// Holds later commands back until those in the queue's other lane have ended.
    fn follow_lane(&self, lane: Raw) -> Result<()> {
        let marker = marker_in(lane, &self.context, Weak::new())?;
        cl!(clFlush(lane.0))?;
        self.bar(&marker)
    }
}

impl Drop for Queue {
    /// A queue with work left is kept, and counted as unfinished, until that work ends.
    fn drop(&mut self) {
        if self.is_drained() || driver::is_forked() {
            return;
        }
        let (lanes, context, unfinished) = (self.lanes.clone(), self.context.clone(), self.unfinished.take());
        custodian::defer(move || {
            if let Ok(marker) = marker_in(lanes.raw(), &context, Weak::new()) {
                let _ = cl!(clFlush(lanes.raw().0));
                custodian::keep_until(marker, (lanes, context, unfinished));
            }
        });
    }
}
