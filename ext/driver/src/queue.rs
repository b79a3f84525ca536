//! Command queues, and the place in one where a command goes.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use opencl_sys::{CL_QUEUE_DEVICE, CL_QUEUE_PROPERTIES};
use smallvec::SmallVec;

use crate::api::Raw;
use crate::context::Context;
use crate::device::Device;
use crate::event::{self, Event};
use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::release::custodian;
use crate::release::watched_queues::{self, WatchedQueue};
use crate::{Result, refuse};

pub struct Queue {
    pub(crate) handle: Arc<Handle>,
    pub(crate) context: Arc<Context>,
    device_index: usize,
    pub properties: u64,
    is_flush_due: Arc<AtomicBool>,
}

impl Queue {
    pub fn new(context: &Arc<Context>, device_index: usize, properties: u64) -> Result<Arc<Self>> {
        let device = context.device(device_index)?;
        // SAFETY: the device is the context's, and the new queue is ours.
        let handle = unsafe {
            context.own(Kind::Queue, create!(clCreateCommandQueue(context.handle.ptr(), device.raw.ptr(), properties))?)
        };
        Ok(Self::around(handle, context, device_index, properties))
    }

    /// # Safety
    /// The address must be a live `cl_command_queue`.
    pub unsafe fn import(context: &Arc<Context>, address: usize) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let (handle, info) =
            unsafe { (context.retain(Kind::Queue, address)?, Info::of(Subject::Queue(Raw::at(address)))) };
        let device = info.handle(CL_QUEUE_DEVICE)?;
        let Some(device_index) = context.raw_devices().into_iter().position(|member| member == device) else {
            refuse!(Argument, "that device is not in this context");
        };
        Ok(Self::around(handle, context, device_index, info.u64(CL_QUEUE_PROPERTIES)?))
    }

    fn around(handle: Handle, context: &Arc<Context>, device_index: usize, properties: u64) -> Arc<Self> {
        let handle = Arc::new(handle);
        if context.quirks.releases_stall || context.quirks.builds_stall || context.quirks.builds_race_releases {
            watched_queues::watch(Arc::<Handle>::downgrade(&handle), context.handle.raw());
        }
        Arc::new(Self { handle, context: context.clone(), device_index, properties, is_flush_due: Arc::default() })
    }

    /// Another library's event. A wait for it flushes `queue`, if that is given.
    ///
    /// # Safety
    /// The address must be a live `cl_event`.
    pub unsafe fn import_event(context: &Arc<Context>, queue: Option<&Self>, address: usize) -> Result<Arc<Event>> {
        queue.map_or(Ok(()), |queue| context.admit(&queue.context, "a queue"))?;
        // SAFETY: the caller's promise.
        let handle = unsafe { context.retain(Kind::Event, address) }?;
        Ok(Event::new(handle, context, queue.map(|queue| (Arc::downgrade(&queue.handle), queue.device_index))))
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    #[inline(always)]
    pub fn device_index(&self) -> usize {
        self.device_index
    }

    #[inline(always)]
    pub fn device(&self) -> &Device {
        &self.context.devices()[self.device_index]
    }

    /// Sends the commands on their way without waiting for them.
    pub fn flush(&self) -> Result<()> {
        event::flush_without_waiting(&self.handle, &self.context)
    }

    /// For the command that has just been enqueued. This cannot fail, since memory's life hangs on it.
    fn event_of(&self, handle: Handle) -> Arc<Event> {
        let marker = || event::mark(&*self.handle, &self.context).ok();
        let stand_in = self.context.quirks.locks_running_events.then(marker).flatten();
        Event::with_stand_in(handle, stand_in, &self.context, Some((Arc::downgrade(&self.handle), self.device_index)))
    }

    /// For the command that has just been enqueued.
    #[inline(always)]
    pub(crate) fn see_to_start(&self) {
        if self.context.quirks.waits_for_flush {
            self.flush_soon();
        }
    }

    /// One flush serves all the commands that arrive before it.
    #[cold]
    fn flush_soon(&self) {
        if !self.is_flush_due.swap(true, SeqCst) {
            let (handle, is_due) = (self.handle.clone(), self.is_flush_due.clone());
            custodian::defer(move || {
                is_due.store(false, SeqCst);
                let _ = handle.flush();
            });
        }
    }

    /// An event that ends with everything enqueued so far.
    pub fn marker(self: &Arc<Self>) -> Result<Arc<Event>> {
        Place::on(self).signalled(Place::marker)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // It stays among the watched queues while a launch of its own may hold a program.
        if self.context.quirks.builds_race_releases {
            event::keep_past_commands(self.handle.clone(), &self.context, &self.handle);
        }
    }
}

/// Where a command goes, what it waits for, and whether it gives an event.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub queue: &'a Arc<Queue>,
    pub after: &'a [Arc<Event>],
    pub wants_event: bool,
}

/// A command's event, which is there at least if it was asked for.
pub type Enqueued = Result<Option<Arc<Event>>>;

/// The arguments that every `clEnqueue…` call shares. They are valid for that call.
#[derive(Clone, Copy)]
pub(crate) struct Common {
    pub queue: *mut c_void,
    pub count: u32,
    pub waits: *const *mut c_void,
    pub event: *mut *mut c_void,
}

/// Calls `clEnqueue…(queue, arguments…, count, waits, event)` at a `Place`. It needs `unsafe`.
macro_rules! enqueue {
    ($place:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $place.enqueue(|common| cl!($function(common.queue, $($argument,)* common.count, common.waits, common.event)))
    };
}
pub(crate) use enqueue;

impl<'a> Place<'a> {
    #[inline(always)]
    pub fn on(queue: &'a Arc<Queue>) -> Self {
        Self { queue, after: &[], wants_event: false }
    }

    /// # Safety
    /// If `call` succeeds, it must have stored a new event where `Common::event` points, unless that is null.
    #[inline(always)]
    pub(crate) unsafe fn enqueue(self, call: impl FnOnce(Common) -> Result<()>) -> Enqueued {
        let (queue, mut waits, mut raw) = (self.queue, SmallVec::<[_; 4]>::new(), null_mut());
        for event in self.after {
            queue.context.admit(&event.context, "an event")?;
            waits.push(event.watched().ptr());
        }
        call(Common {
            queue: queue.handle.ptr(),
            count: waits.len() as u32,
            waits: if waits.is_empty() { null() } else { waits.as_ptr() },
            event: if self.wants_event { &raw mut raw } else { null_mut() },
        })?;
        // SAFETY: the caller's promise.
        let event = self.wants_event.then(|| queue.event_of(unsafe { queue.context.own(Kind::Event, Raw::new(raw)) }));
        queue.see_to_start();
        Ok(event)
    }

    /// Enqueues a command for the sake of its event.
    pub fn signalled(self, command: impl FnOnce(Self) -> Enqueued) -> Result<Arc<Event>> {
        command(Self { wants_event: true, ..self })?.map_or_else(|| refuse!(Internal, "a command gave no event"), Ok)
    }

    /// Enqueues a command, and keeps `payload`, if any, until that ends.
    #[inline(always)]
    pub(crate) fn keeping(
        self,
        payload: Option<impl Send + 'static>,
        command: impl FnOnce(Self) -> Enqueued,
    ) -> Enqueued {
        let Some(payload) = payload else { return command(self) };
        let event = self.signalled(command)?;
        custodian::keep_until(event.clone(), payload);
        Ok(Some(event))
    }

    /// Enqueues commands that run one after another, whatever the queue's order. The last gives the event.
    pub(crate) fn in_steps(self, count: usize, step: impl Fn(Place, usize) -> Enqueued) -> Enqueued {
        let mut previous = None;
        for index in 0..count {
            let after = if index == 0 { self.after } else { previous.as_slice() };
            previous = step(Place { after, wants_event: self.wants_event || index + 1 < count, ..self }, index)?;
        }
        Ok(previous)
    }

    /// Ends with the wait list, or without one, with all earlier commands.
    pub fn marker(self) -> Enqueued {
        // SAFETY: it has no arguments of its own.
        unsafe { enqueue!(self, clEnqueueMarkerWithWaitList()) }
    }

    /// A marker that also holds back all later commands.
    pub fn barrier(self) -> Enqueued {
        // SAFETY: it has no arguments of its own.
        unsafe { enqueue!(self, clEnqueueBarrierWithWaitList()) }
    }
}
