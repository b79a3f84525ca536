//! Events.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use once_cell::sync::OnceCell;
use opencl_sys::{CL_COMPLETE, CL_DEVICE_NOT_AVAILABLE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_RUNNING};

use crate::context::Context;
use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::release::custodian::{self, Pending};
use crate::release::watched_queues::WatchedQueue;
use crate::{Result, turns};

type Notify = Box<dyn FnOnce() + Send>;

pub struct Event {
    handle: Handle,
    /// A marker just behind the command, to watch and wait for in its place.
    stand_in: Option<Handle>,
    /// Dropped after the handles.
    outliving: OnceCell<Arc<dyn Send + Sync>>,
    pub(crate) context: Arc<Context>,
    /// The queue to flush, and its device's index.
    queue: Option<(Weak<Handle>, usize)>,
    /// Remembered, since a driver that takes turns cannot always be asked.
    has_completed: AtomicBool,
}

impl Event {
    pub(crate) fn new(handle: Handle, context: &Arc<Context>, queue: Option<(Weak<Handle>, usize)>) -> Arc<Self> {
        Self::with_stand_in(handle, None, context, queue)
    }

    pub(crate) fn with_stand_in(
        handle: Handle,
        stand_in: Option<Handle>,
        context: &Arc<Context>,
        queue: Option<(Weak<Handle>, usize)>,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle,
            stand_in,
            outliving: OnceCell::new(),
            context: context.clone(),
            queue,
            has_completed: false.into(),
        })
    }

    /// Keeps `payload` until the driver has had the release.
    pub(crate) fn be_outlived_by(&self, payload: Arc<dyn Send + Sync>) {
        self.outliving.get_or_init(|| payload);
    }

    /// The event that tells when the command has ended.
    pub(crate) fn watched(&self) -> &Handle {
        self.stand_in.as_ref().unwrap_or(&self.handle)
    }

    pub fn user(context: &Arc<Context>) -> Result<Arc<Self>> {
        // SAFETY: the context is live, and the new event is ours.
        let handle = unsafe { context.own(Kind::Event, create!(clCreateUserEvent(context.handle.ptr()))?) };
        Ok(Self::new(handle, context, None))
    }

    /// Where a failure would do harm, the event completes instead, and the caller must report it.
    pub fn end_user_event(&self, status: i32) -> Result<()> {
        let quirks = &self.context.quirks;
        let status = if quirks.failed_user_events_crash || quirks.cancels_wrongly { CL_COMPLETE } else { status };
        // SAFETY: the event is live, and the driver refuses one of another kind.
        unsafe { cl!(clSetUserEventStatus(self.handle.ptr(), status)) }
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    pub fn info(&self) -> Info<'_> {
        // SAFETY: we own the event.
        unsafe { Info::of(Subject::Event(self.handle.raw())) }
    }

    pub fn profile(&self) -> Info<'_> {
        // SAFETY: we own the event.
        unsafe { Info::of(Subject::Profile(self.handle.raw())) }
    }

    /// Negative when the command failed. Never waits. Once it says complete, the host sees what the command wrote.
    pub fn status(&self) -> Result<i32> {
        if self.has_completed.load(SeqCst) {
            return Ok(CL_COMPLETE);
        }
        turns::unless_occupied(|| self.ask_for_status()).unwrap_or(Ok(CL_RUNNING))
    }

    fn ask_for_status(&self) -> Result<i32> {
        // SAFETY: we own the event.
        let status =
            unsafe { Info::of(Subject::Event(self.watched().raw())) }.u32(CL_EVENT_COMMAND_EXECUTION_STATUS)? as i32;
        if status != CL_COMPLETE {
            return Ok(status);
        }
        if self.has_lost_its_device() {
            return Ok(CL_DEVICE_NOT_AVAILABLE);
        }
        // A status is no synchronization point; this is one, and returns at once. The status has the last word.
        // SAFETY: the list is one live event.
        let _ = unsafe { cl!(clWaitForEvents(1, &self.watched().ptr())) };
        self.has_completed.store(true, SeqCst);
        Ok(status)
    }

    fn has_lost_its_device(&self) -> bool {
        let devices = self.context.devices();
        let own = self.queue.as_ref().map_or(devices, |&(_, index)| &devices[index..=index]);
        own.iter().any(|device| device.quirks.completes_lost_commands && !device.is_available())
    }

    pub fn is_complete(&self) -> bool {
        self.status() == Ok(CL_COMPLETE)
    }

    /// Sends the command on its way without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.live_queue().map_or(Ok(()), |queue| flush_without_waiting(&queue, &self.context))
    }

    pub fn is_of_queue(&self, address: usize) -> bool {
        self.live_queue().is_some_and(|queue| queue.raw().address() == address)
    }

    fn live_queue(&self) -> Option<Arc<Handle>> {
        self.queue.as_ref()?.0.upgrade()
    }

    /// Asks for a call, from any thread, once the command may have ended. The call may never come.
    pub fn wake_at_end(&self, notify: impl FnOnce() + Send + 'static) {
        if !self.context.quirks.runs_inside_flush {
            return self.on_end(Box::new(notify));
        }
        // Asking for a callback would wait for the running kernel.
        let queue = self.live_queue();
        custodian::defer(move || {
            let _ = queue.as_deref().map(Handle::flush);
            notify();
        });
    }
}

impl Pending for Event {
    fn start(&self) {
        let _ = self.live_queue().as_deref().map(Handle::flush);
    }

    fn has_ended(&self) -> bool {
        !matches!(self.status(), Ok(status) if status > CL_COMPLETE)
    }

    fn on_end(&self, notify: Notify) {
        unsafe extern "C" fn ended(_: *mut c_void, _: i32, notify: *mut c_void) {
            // SAFETY: takes back the box that was given to the driver, which calls once.
            let notify = unsafe { Box::from_raw(notify.cast::<Notify>()) };
            notify();
        }
        let notify = Box::into_raw(Box::new(notify));
        // SAFETY: the event is live. Only a driver that refuses leaves the box to us.
        unsafe {
            if cl!(clSetEventCallback(self.watched().ptr(), CL_COMPLETE, Some(ended), notify.cast())).is_err() {
                drop(Box::from_raw(notify));
            }
        }
    }
}

/// A marker behind all that the queue has by now.
pub(crate) fn mark(queue: &dyn WatchedQueue, context: &Context) -> Result<Handle> {
    // SAFETY: the new event is ours.
    Ok(unsafe { context.own(Kind::Event, queue.mark()?) })
}

/// Keeps `handle` until the commands that the queue has by now have ended. It may be called from a `Drop`.
pub(crate) fn keep_past_commands(queue: Arc<dyn WatchedQueue>, context: &Arc<Context>, handle: &Arc<Handle>) {
    let (context, handle) = (context.clone(), handle.clone());
    custodian::defer(move || {
        if let Ok(marker) = mark(&*queue, &context) {
            let _ = queue.flush();
            custodian::keep_until(Event::new(marker, &context, None), handle);
        }
    });
}

pub(crate) fn flush_without_waiting(queue: &Arc<Handle>, context: &Context) -> Result<()> {
    if !context.quirks.runs_inside_flush {
        return queue.flush();
    }
    let queue = queue.clone();
    custodian::defer(move || _ = queue.flush());
    Ok(())
}
