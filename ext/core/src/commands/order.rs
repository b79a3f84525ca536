//! The one path by which a command reaches a queue.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use smallvec::SmallVec;

use super::withheld::withhold;
use crate::backlog::BYTES_PER_LOAD;
use crate::driver::commands::buffer;
use crate::driver::constants::CL_RUNNING;
use crate::driver::queue::{Enqueued, Place};
use crate::driver::release::postponed;
use crate::event::{Event, Withheld};
use crate::memory::Memory;
use crate::queue::{Queue, Role};
use crate::runtime::wait::{Host, await_releases, await_turn, unlocked};
use crate::{Error, Result, driver, refuse, trace};

/// How long a drained queue stays idle for releases that are overdue.
const IDLE_FOR_RELEASES: Duration = Duration::from_millis(2);

/// Where a command goes, what it waits for, and who is calling.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub queue: &'a Arc<Queue>,
    pub after: &'a [Arc<Event>],
    pub host: &'a dyn Host,
}

/// A command's claim on memory.
#[derive(Clone)]
pub(crate) struct Use<'a> {
    pub memory: &'a Arc<Memory>,
    pub writes: bool,
    /// Those of the allocation that must not be mapped, and that it may change.
    pub bytes: Range<usize>,
}

impl<'a> Use<'a> {
    #[inline]
    pub fn whole(memory: &'a Arc<Memory>, writes: bool) -> Self {
        Self { memory, writes, bytes: memory.extent() }
    }

    pub fn part(memory: &'a Arc<Memory>, writes: bool, offset: usize, length: usize) -> Result<Self> {
        Ok(Self { memory, writes, bytes: memory.span(offset, length)? })
    }

    #[inline]
    fn changes_a_snapshot(&self) -> bool {
        let snapshots = &self.memory.shared.snapshots;
        self.writes && snapshots.may_have_any() && snapshots.uncopied(&self.bytes).is_some()
    }

    /// Whether the two share a byte.
    pub fn meets(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory.shared, &other.memory.shared) && driver::geometry::overlap(&self.bytes, &other.bytes)
    }
}

#[derive(Default)]
pub(crate) struct Command<'a> {
    /// Its name in a trace, which leaves nameless commands out.
    pub label: &'a str,
    pub bytes: usize,
    pub uses: &'a [Use<'a>],
    pub wants_event: bool,
    /// The enqueuing call itself may take long.
    pub is_slow: bool,
    /// Its caller waits for it before sending many more.
    pub paces_itself: bool,
    /// An empty wait list would mean every earlier command, so completed events stay in it.
    pub is_marker: bool,
    /// Driver commands that it enqueues beyond the first.
    pub extra_load: usize,
    /// What its event calls it, if it is withheld.
    pub command_type: u32,
    /// In a trace it lasts from this event's end, having stood for others' commands.
    pub since: Option<Arc<Event>>,
    pub withheld: Option<Arc<Withheld>>,
}

/// Whether a command may go straight to the driver: no trace, and no checkpoint due.
#[inline(always)]
pub(crate) fn is_uneventful(queue: &Queue) -> bool {
    !queue.backlog.is_checkpoint_due()
        && queue.context.account.fresh.load(Relaxed) < BYTES_PER_LOAD
        && !trace::is_on()
        && !queue.is_timed()
        && !queue.context.stragglers.has_any()
}

impl<'a> Order<'a> {
    pub fn on(queue: &'a Arc<Queue>, host: &'a dyn Host) -> Self {
        Self { queue, after: &[], host }
    }

    #[inline]
    pub(crate) fn submit(
        &self,
        command: Command,
        enqueue: impl FnOnce(Place) -> Enqueued + Send,
    ) -> Result<Option<Arc<Event>>> {
        let (queue, is_ours) = (self.queue, matches!(self.queue.role, Role::Side));
        self.make_ready(command.uses, !command.paces_itself && !is_ours)?;
        let is_traced = trace::is_on() && !is_ours;
        // A transfer's pieces come without the host's lock, and another thread could overtake their switch.
        if is_traced != queue.is_timed() && !command.paces_itself {
            queue.set_timed(is_traced)?;
        }
        let waits = self.wait_list(command.is_marker)?;
        let is_checkpoint = queue.backlog.is_checkpoint_due() && !command.paces_itself;
        let is_dependent = !waits.is_empty() || command.withheld.is_some();
        let wants_event = command.wants_event || is_checkpoint || is_traced || is_dependent;
        if wants_event {
            queue.context.reports.close_pages()?;
        }

        let place = Place { queue: queue.current(), after: &waits, wants_event };
        let event = if command.is_slow { unlocked(self.host, || enqueue(place)) } else { enqueue(place) }?;
        // Another thread may have begun or ended a trace meanwhile.
        let followed = queue.follow(place.queue);
        let number = queue.count_command();
        queue.backlog.add_load(1 + command.extra_load);
        command.uses.iter().for_each(|used| used.memory.shared.usage.note(queue, number));
        followed?;

        let Some(event) = event.filter(|_| wants_event) else { return Ok(None) };
        let event = Event::depending(event, &queue.context, Event::user_statuses_of(self.after), command.withheld);
        if is_checkpoint {
            queue.backlog.add_checkpoint(event.clone());
        }
        if is_dependent {
            queue.add_dependent(event.clone());
        }
        if is_traced && !command.label.is_empty() {
            let events = trace::Events { own: event.clone(), since: command.since };
            trace::add(command.label, command.bytes, Arc::as_ptr(queue).addr(), Instant::now(), Some(events));
        }
        Ok(Some(event))
    }

    /// Whether a user event may yet cancel a command, which this driver must then not have been given.
    #[inline]
    pub(crate) fn must_withhold(&self) -> bool {
        !self.after.is_empty()
            && self.queue.device().quirks.cancels_wrongly
            && !Event::user_statuses_of(self.after).is_empty()
    }

    /// For a command that changes the user's memory, and so must not run behind a failed event.
    pub(crate) fn submit_cancellable(
        &self,
        command: Command,
        enqueue: impl FnOnce(Place) -> Enqueued + Send + 'static,
    ) -> Result<Option<Arc<Event>>> {
        if !self.must_withhold() {
            return self.submit(command, enqueue);
        }
        let (queue, awaited, status) = (self.queue, Event::user_statuses_of(self.after), Arc::new(CL_RUNNING.into()));
        let withheld = Arc::new(Withheld { command_type: command.command_type, status, event: OnceCell::new() });
        self.submit(Command { withheld: Some(withheld.clone()), ..command }, |place| {
            withhold(place, queue.twin_of(place.queue)?, awaited, withheld, enqueue)
        })
    }

    pub(crate) fn submit_for_event(
        &self,
        command: Command,
        enqueue: impl FnOnce(Place) -> Enqueued + Send,
    ) -> Result<Arc<Event>> {
        let event = self.submit(Command { wants_event: true, ..command }, enqueue)?;
        event.map_or_else(|| refuse!(Internal, "a command gave no event"), Ok)
    }

    /// Does now what a command that may write all of the memory would do first.
    pub fn prepare_to_write(&self, memory: &Arc<Memory>) -> Result<()> {
        self.prepare(&[Use::whole(memory, true)])
    }

    /// Everything that may wait or call the host, done before the command is the driver's.
    pub(crate) fn prepare(&self, uses: &[Use]) -> Result<()> {
        self.make_ready(uses, false)
    }

    #[inline]
    fn make_ready(&self, uses: &[Use], is_throttled: bool) -> Result<()> {
        for used in uses {
            self.queue.context.admit(&used.memory.context, "memory")?;
        }
        self.queue.context.stragglers.wait(self.host, None)?;
        await_turn(self.host, None)?;
        if is_throttled {
            self.throttle()?;
        }
        // A copy may let other threads take more snapshots, of any of these.
        while let Some(used) = uses.iter().find(|used| used.changes_a_snapshot()) {
            preserve_snapshots(used.memory, &used.bytes, self.host)?;
        }
        uses.iter().try_for_each(|used| used.memory.shared.usage.clear_for(self.queue, &used.bytes))
    }

    #[inline]
    fn wait_list(&self, keeps_completed: bool) -> Result<SmallVec<[Arc<driver::event::Event>; 4]>> {
        let mut waits = SmallVec::new();
        for event in self.after {
            self.queue.context.admit(&event.context, "an event").map_err(|error| error.about("after:"))?;
            // This also raises for a failed event, on which drivers hang or crash.
            if !event.is_complete()? || keeps_completed {
                event.driver.flush()?;
                waits.push(event.driver.clone());
            }
        }
        Ok(waits)
    }

    #[inline]
    fn throttle(&self) -> Result<()> {
        let (backlog, fresh) = (&self.queue.backlog, &self.queue.context.account.fresh);
        if fresh.load(Relaxed) >= BYTES_PER_LOAD {
            backlog.add_load(fresh.swap(0, Relaxed) / BYTES_PER_LOAD);
        }
        if backlog.is_checkpoint_due() { self.await_checkpoint() } else { Ok(()) }
    }

    #[cold]
    fn await_checkpoint(&self) -> Result<()> {
        let (queue, host) = (self.queue, self.host);
        // Behind a user event, waiting could keep its owner from ever completing it.
        if queue.context.has_open_user_events() {
            return Ok(());
        }
        let outcome = if postponed::is_overdue() && queue.device().quirks.releases_stall {
            queue
                .marker()
                .and_then(|marker| marker.await_end(host))
                .and_then(|()| await_releases(host, IDLE_FOR_RELEASES))
        } else {
            queue.backlog.to_await().map_or(Ok(()), |checkpoint| checkpoint.await_end(host))
        };
        // A failure is for the next real wait to report.
        if outcome == Err(Error::Interrupted) { outcome } else { Ok(()) }
    }

    /// Waits until a command on `uses` would start at once.
    pub(crate) fn clear_the_way(&self, uses: &[Use]) -> Result<()> {
        self.prepare(uses)?;
        self.after.iter().try_for_each(|event| event.await_success(self.host, None))?;
        self.queue.drain(self.host, None)
    }

    pub fn marker(&self) -> Result<Arc<Event>> {
        let mark = |order: &Order| {
            order.submit_for_event(Command { is_marker: true, ..Command::default() }, |place| place.marker())
        };
        let marker = mark(self)?;
        if self.after.is_empty() || !self.queue.is_out_of_order() || !self.queue.device().quirks.markers_wait_for_all {
            return Ok(marker);
        }
        // The first is there for a wait on the queue; this one has nothing ahead of it.
        mark(&Order { queue: &self.queue.empty_twin()?, ..*self })
    }

    pub fn barrier(&self) -> Result<Arc<Event>> {
        self.submit_for_event(Command { is_marker: true, ..Command::default() }, |place| place.barrier())
    }
}

/// Copies out the live snapshots that meet these bytes, in one piece, ahead of a write.
#[cold]
pub(super) fn preserve_snapshots(memory: &Arc<Memory>, written: &Range<usize>, host: &dyn Host) -> Result<()> {
    let (context, whole) = (&memory.context, memory.whole());
    let threatened = memory.shared.snapshots.uncopied(written).map_or(0, |uncopied| uncopied.span.len());
    if context.collector.is_cheaper_than_copying(host, threatened) {
        context.collector.collect(host, &context.pool, false)?;
    }
    while let Some(uncopied) = memory.shared.snapshots.uncopied(written) {
        let Some(home) = context.home() else { refuse!(Released, "the context's default queue has been released") };
        let (start, bytes) = (uncopied.span.start, uncopied.span.len());
        let copy = match whole.driver.is_svm() {
            true => whole.scratch(host, bytes)?,
            false => Memory::recycled(context, bytes)
                .map_or_else(|| context.retrying(host, || Memory::pooled(context, bytes)), Ok)?,
        };
        // Bytes that a snapshot covers are at most mapped for reading, so they may be read.
        let uses = [Use { memory: whole, writes: false, bytes: 0..0 }, Use::whole(&copy, true)];
        Order::on(&home, host)
            .submit(Command { label: "copy", bytes, uses: &uses, ..Command::default() }, |place| {
                buffer::copy(place, (&whole.driver, start), (&copy.driver, 0), bytes)
            })?;
        uncopied.move_to(&copy);
    }
    Ok(())
}

/// The handle for another library, which may write through it on any queue.
pub fn export(memory: &Arc<Memory>, host: &dyn Host) -> Result<usize> {
    memory.shared.usage.leave_home();
    memory.shared.usage.enqueue_unmaps()?;
    preserve_snapshots(memory, &memory.extent(), host).map(|()| memory.driver.address())
}
