//! A record of what every queue does while a profile runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;

use crate::driver::constants::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START};
use crate::driver::system::fork;
use crate::event::Event;
use crate::runtime::wait::Host;
use crate::{Result, refuse};

static IS_ON: AtomicBool = AtomicBool::new(false);
static RECORD: Mutex<Option<Record>> = Mutex::new(None);

struct Record {
    began: Instant,
    entries: Vec<(Span, Option<Events>)>,
}

pub(crate) struct Events {
    pub own: Arc<Event>,
    /// Where the command's time begins, if not at its own start.
    pub since: Option<Arc<Event>>,
}

/// Times are seconds since the trace began.
pub struct Span {
    pub label: String,
    pub bytes: usize,
    /// Tells one queue from another.
    pub queue: usize,
    pub start: f64,
    pub duration: f64,
}

#[inline(always)]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// A command with an event gets its times from that; any other lasted from `start` until now.
pub(crate) fn add(label: &str, bytes: usize, queue: usize, start: Instant, events: Option<Events>) {
    if let Some(record) = &mut *RECORD.lock() {
        let (duration, start) =
            (start.elapsed().as_secs_f64(), start.saturating_duration_since(record.began).as_secs_f64());
        record.entries.push((Span { label: label.into(), bytes, queue, start, duration }, events));
    }
}

/// The one trace that runs, until this is dropped.
pub struct Trace(());

impl Trace {
    pub fn start() -> Result<Self> {
        fork::refuse_if_forked()?;
        if IS_ON.swap(true, Relaxed) {
            refuse!(Argument, "a profile is already running");
        }
        *RECORD.lock() = Some(Record { began: Instant::now(), entries: Vec::new() });
        Ok(Self(()))
    }

    /// Waits for the commands so far, and reads their times from the device. Later ones are left out.
    pub fn spans(&self, host: &dyn Host) -> Result<Vec<Span>> {
        let entries = RECORD.lock().take().map(|record| record.entries).unwrap_or_default();
        let timed = |(mut span, events): (Span, Option<Events>)| {
            if let Some(Events { own, since }) = events {
                own.wait(host, None)?;
                let began = since
                    .map_or_else(|| own.clock(CL_PROFILING_COMMAND_START), |it| it.clock(CL_PROFILING_COMMAND_END))?;
                span.start += began.saturating_sub(own.clock(CL_PROFILING_COMMAND_QUEUED)?) as f64 / 1e9;
                span.duration = own.clock(CL_PROFILING_COMMAND_END)?.saturating_sub(began) as f64 / 1e9;
            }
            Ok(span)
        };
        entries.into_iter().map(timed).collect()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if !fork::is_forked() {
            *RECORD.lock() = None;
            IS_ON.store(false, Relaxed);
        }
    }
}
