//! A record of what every queue does while a profile runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use opencl3::event::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START};
use parking_lot::Mutex;

use super::Queue;
use crate::event::Event;
use crate::info::Subject;
use crate::runtime::host::Host;
use crate::{Result, refuse};

static IS_ON: AtomicBool = AtomicBool::new(false);
static TRACE: Mutex<Option<Trace>> = Mutex::new(None);

pub struct Trace {
    began: Instant,
    entries: Vec<(Span, Option<Arc<Event>>)>,
}

/// Times are seconds since the trace began.
pub struct Span {
    pub label: String,
    pub bytes: usize,
    pub queue: usize,
    pub start: f64,
    pub duration: f64,
}

#[inline]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn start() -> Result<()> {
    if IS_ON.swap(true, Relaxed) {
        refuse!(Argument, "a profile is already running");
    }
    *TRACE.lock() = Some(Trace { began: Instant::now(), entries: Vec::new() });
    Ok(())
}

pub fn stop() -> Option<Trace> {
    IS_ON.store(false, Relaxed);
    TRACE.lock().take()
}

pub(crate) fn add_command(label: &str, bytes: usize, queue: &Arc<Queue>, event: Arc<Event>) {
    add(label, bytes, queue, Instant::now(), Some(event));
}

/// For a transfer that the host takes part in, from `start` until now.
pub(crate) fn add_transfer(label: &str, bytes: usize, queue: &Arc<Queue>, start: Instant) {
    add(label, bytes, queue, start, None);
}

fn add(label: &str, bytes: usize, queue: &Arc<Queue>, start: Instant, event: Option<Arc<Event>>) {
    if let Some(trace) = &mut *TRACE.lock() {
        let (duration, start) =
            (start.elapsed().as_secs_f64(), start.saturating_duration_since(trace.began).as_secs_f64());
        trace
            .entries
            .push((Span { label: label.into(), bytes, queue: Arc::as_ptr(queue) as usize, start, duration }, event));
    }
}

impl Trace {
    /// Waits for the traced commands and reads their times from the device.
    pub fn spans(self, host: &dyn Host) -> Result<Vec<Span>> {
        let timed = |(mut span, event): (Span, Option<Arc<Event>>)| {
            if let Some(event) = event {
                event.wait(host, None)?;
                let seconds = |from, to| -> Result<f64> {
                    let clock = |query| Subject::Profile(event.handle.raw()).value::<u64>(query);
                    Ok(clock(to)?.saturating_sub(clock(from)?) as f64 / 1e9)
                };
                span.start += seconds(CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START)?;
                span.duration = seconds(CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END)?;
            }
            Ok(span)
        };
        self.entries.into_iter().map(timed).collect()
    }
}
