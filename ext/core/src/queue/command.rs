//! The one path by which a command reaches a queue.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;

use super::{Queue, Role, trace};
use crate::event::Event;
use crate::memory::Memory;
use crate::memory::usage::Use;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::host::{Bell, Host, Wait, unlocked};
use crate::runtime::{custodian, driver, postponed};
use crate::sampler::Sampler;
use crate::{Error, Result};

/// The host waits when three times this load is in flight. PoCL would queue without limit, and
/// NVIDIA's 1,024th pending launch blocks beyond the reach of interrupts.
const LOAD_PER_CHECKPOINT: usize = 288;
/// New memory counts as load, since its commands keep it from being freed.
const BYTES_PER_LOAD: usize = 128 << 10;
/// How long a drained queue stays idle for releases that are overdue.
const LULL: Duration = Duration::from_millis(2);

/// Where a command goes, what it waits for, and who is calling.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub queue: &'a Arc<Queue>,
    pub after: &'a [Arc<Event>],
    pub host: &'a dyn Host,
}

#[derive(Default)]
pub(crate) struct Command<'a> {
    /// Its name in a trace, which leaves nameless commands out.
    pub label: &'a str,
    pub bytes: usize,
    pub uses: &'a [Use<'a>],
    pub samplers: &'a [Arc<Sampler>],
    pub wants_event: bool,
    /// The enqueuing call itself may take long.
    pub is_slow: bool,
    /// Driver commands that it enqueues beyond the first.
    pub extra_load: usize,
}

/// What a command uses and its driver does not keep alive: shared virtual memory anywhere, and on
/// PoCL also samplers and images over buffers.
struct Unretained {
    memories: Vec<Arc<Memory>>,
    samplers: Vec<Arc<Sampler>>,
}

impl Unretained {
    #[inline]
    fn of(command: &Command, is_pocl: bool) -> Option<Self> {
        let is_unretained = |used: &&Use| used.memory.is_svm() || is_pocl && used.memory.is_image_over_buffer();
        let unretained = Self {
            memories: command.uses.iter().filter(is_unretained).map(|used| used.memory.clone()).collect(),
            samplers: if is_pocl { command.samplers.to_vec() } else { Vec::new() },
        };
        (!unretained.memories.is_empty() || !unretained.samplers.is_empty()).then_some(unretained)
    }
}

/// The arguments that every `clEnqueue…` call shares.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub queue: *mut c_void,
    pub count: u32,
    pub waits: *const *mut c_void,
    pub event: *mut *mut c_void,
}

/// Calls `clEnqueue…(queue, arguments…, count, waits, event)`.
macro_rules! enqueue {
    ($place:expr, $function:ident($($argument:expr),* $(,)?)) => {
        cl!($function($place.queue, $($argument,)* $place.count, $place.waits, $place.event))
    };
}
pub(crate) use enqueue;

impl Queue {
    /// Whether a command may go straight to the driver: no trace, and no checkpoint due.
    #[inline]
    pub(crate) fn is_uneventful(&self) -> bool {
        !self.is_checkpoint_due()
            && self.context.fresh_bytes.load(Relaxed) < BYTES_PER_LOAD
            && !trace::is_on()
            && !self.lanes.is_timed.load(Relaxed)
    }

    #[inline]
    fn is_checkpoint_due(&self) -> bool {
        self.load.load(Relaxed) >= LOAD_PER_CHECKPOINT
    }

    fn add_checkpoint(&self, event: Arc<Event>) {
        self.load.store(0, Relaxed);
        self.dependents.lock().retain(|event| event.status() != Ok(0));
        let mut checkpoints = self.checkpoints.lock();
        checkpoints.push_back(event);
        if checkpoints.len() > 2 {
            checkpoints.pop_front();
        }
    }

    /// Not atomic as a whole: a count that a race loses only delays a checkpoint.
    #[inline]
    pub(crate) fn add_load(&self, commands: usize) {
        self.load.store(self.load.load(Relaxed) + commands, Relaxed);
    }
}

impl<'a> Order<'a> {
    pub fn on(queue: &'a Arc<Queue>, host: &'a dyn Host) -> Self {
        Self { queue, after: &[], host }
    }

    #[inline]
    pub(crate) fn submit(
        &self,
        command: Command,
        enqueue: impl FnOnce(Place) -> Result<()> + Send,
    ) -> Result<Option<Arc<Event>>> {
        let queue = self.queue;
        self.prepare(command.uses)?;
        let is_traced = trace::is_on() && queue.role != Role::Side;
        if is_traced != queue.lanes.is_timed.load(Relaxed) {
            queue.set_timed(is_traced)?;
        }
        let waits = self.wait_list()?;
        let unretained = Unretained::of(&command, queue.device().is_pocl);
        let is_checkpoint = queue.is_checkpoint_due();
        let needs_event =
            command.wants_event || is_checkpoint || is_traced || !waits.is_empty() || unretained.is_some();

        let lane = queue.raw();
        let call = || {
            let mut raw = Raw::NULL;
            enqueue(Place {
                queue: lane.ptr(),
                count: waits.len() as u32,
                waits: if waits.is_empty() { null() } else { waits.as_ptr().cast() },
                event: if needs_event { &raw mut raw.0 } else { null_mut() },
            })?;
            Ok(raw)
        };
        let raw = if command.is_slow { unlocked(self.host, call) } else { call() }?;
        if command.is_slow && queue.raw() != lane {
            // Another thread has begun or ended a trace meanwhile.
            queue.follow_lane(lane)?;
        }

        let serial = queue.count_command();
        queue.add_load(1 + command.extra_load);
        command.uses.iter().for_each(|used| used.memory.usage.note(queue, serial));
        if !needs_event {
            return Ok(None);
        }
        let event = Event::new(Handle::own(Kind::Event, raw), &queue.context, Arc::downgrade(queue));
        if is_checkpoint {
            queue.add_checkpoint(event.clone());
        }
        if let Some(unretained) = unretained {
            custodian::keep_until(event.clone(), unretained);
        }
        if !waits.is_empty() {
            event.inherit_gates(self.after);
            queue.dependents.lock().push(event.clone());
        }
        if is_traced && !command.label.is_empty() {
            trace::add_command(command.label, command.bytes, queue, event.clone());
        }
        Ok(Some(event))
    }

    pub(crate) fn submit_for_event(
        &self,
        command: Command,
        enqueue: impl FnOnce(Place) -> Result<()> + Send,
    ) -> Result<Arc<Event>> {
        let event = self.submit(Command { wants_event: true, ..command }, enqueue)?;
        Ok(event.expect("an event was asked for"))
    }

    /// Everything that may wait or call the host, done before the command is the driver's.
    #[inline]
    pub(crate) fn prepare(&self, uses: &[Use]) -> Result<()> {
        for used in uses {
            self.queue.context.admit(&used.memory.context, "memory")?;
        }
        await_turn(self.host, None)?;
        self.throttle()?;
        uses.iter().filter(|used| used.writes).try_for_each(|used| used.memory.preserve_snapshots(self.host))?;
        uses.iter().try_for_each(|used| used.clear_for(self.queue))
    }

    #[inline]
    fn wait_list(&self) -> Result<SmallVec<[Raw; 4]>> {
        let mut waits = SmallVec::new();
        for event in self.after {
            self.queue.context.admit(&event.context, "an event").map_err(|error| error.about("after:"))?;
            // This also raises for a failed event, on which drivers hang or crash.
            if !event.is_complete()? {
                event.flush()?;
                waits.push(event.handle.raw());
            }
        }
        Ok(waits)
    }

    #[inline]
    fn throttle(&self) -> Result<()> {
        let queue = self.queue;
        if queue.role == Role::Side {
            return Ok(());
        }
        let fresh = &queue.context.fresh_bytes;
        if fresh.load(Relaxed) >= BYTES_PER_LOAD {
            queue.load.fetch_add(fresh.swap(0, Relaxed) / BYTES_PER_LOAD, Relaxed);
        }
        if queue.is_checkpoint_due() { self.await_checkpoint() } else { Ok(()) }
    }

    #[cold]
    fn await_checkpoint(&self) -> Result<()> {
        let queue = self.queue;
        // Behind a user event, waiting could keep its owner from ever completing it.
        if queue.context.has_open_gates() {
            return Ok(());
        }
        let outcome = if postponed::is_overdue() && !queue.device().is_cpu {
            let drained = queue.marker().and_then(|marker| marker.wait(self.host, None));
            drained.and_then(|()| custodian::catch_up(self.host, LULL))
        } else {
            let oldest = queue.checkpoints.lock().iter().rev().nth(1).cloned();
            oldest.map_or(Ok(()), |oldest| oldest.wait(self.host, None))
        };
        // A failure is for the next real wait to report.
        if outcome == Err(Error::Interrupted) { outcome } else { Ok(()) }
    }

    /// Adds the failures of earlier commands to the outcome of a wait.
    pub(crate) fn conclude(&self, outcome: Result<()>) -> Result<()> {
        self.queue.conclude(outcome)
    }

    /// Waits until a command on `uses` would start at once.
    pub(crate) fn clear_the_way(&self, uses: &[Use]) -> Result<()> {
        self.prepare(uses)?;
        self.after.iter().try_for_each(|event| event.wait(self.host, None))?;
        self.queue.finish(self.host, None)
    }

    pub fn marker(&self) -> Result<Arc<Event>> {
        self.submit_for_event(Command::default(), |place| enqueue!(place, clEnqueueMarkerWithWaitList()))
    }

    pub fn barrier(&self) -> Result<Arc<Event>> {
        self.submit_for_event(Command::default(), |place| enqueue!(place, clEnqueueBarrierWithWaitList()))
    }
}

/// Waits, within reach of interrupts, for a driver that takes one call at a time.
#[inline]
pub fn await_turn(host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
    let is_free = || driver::unless_occupied(|| ()).is_some();
    if is_free() {
        return Ok(());
    }
    Wait { host, bell: &Bell::default(), timeout, polling: Duration::from_millis(5) }.until(|| (), || Ok(is_free()))
}
