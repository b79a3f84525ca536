//! A sequence of commands, checked once and replayed many times.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::commands::buffer::{Copy, Fill};
use crate::commands::order::{Command, Order, Use};
use crate::driver::command_buffer::CommandBuffer;
use crate::driver::kernel::BoundLaunch;
use crate::driver::queue::{Enqueued, Place};
use crate::event::Event;
use crate::kernel::checked_launch::CheckedLaunch;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::runtime::wait::Host;
use crate::{Result, trace};

/// Steps between two chances to wait for the device.
const BATCH: usize = 50;

pub enum Step {
    Launch(Box<CheckedLaunch>, Arc<BoundLaunch>),
    Fill(Fill),
    Copy(Copy),
}

impl Step {
    pub fn launch(launch: CheckedLaunch, queue: &Queue) -> Result<Self> {
        launch.plain.bind(queue).map(|bound| Self::Launch(launch.into(), bound.into()))
    }

    fn as_launch(&self) -> Option<&CheckedLaunch> {
        if let Self::Launch(launch, _) = self { Some(launch) } else { None }
    }

    fn label(&self) -> &str {
        match self {
            Self::Launch(launch, _) => launch.plain.name(),
            Self::Fill(_) => "fill",
            Self::Copy(_) => "copy",
        }
    }

    fn uses(&self) -> Result<Vec<Use<'_>>> {
        Ok(match self {
            Self::Launch(launch, _) => launch.plain.uses().into_vec(),
            Self::Fill(fill) => fill.uses()?.into(),
            Self::Copy(copy) => copy.uses()?.into(),
        })
    }

    #[inline(always)]
    fn enqueue(&self, place: Place) -> Enqueued {
        match self {
            Self::Launch(_, bound) => bound.enqueue(place),
            Self::Fill(fill) => fill.enqueue(place),
            Self::Copy(copy) => copy.enqueue(place),
        }
    }
}

/// The distinct uses of some steps.
struct Claims(Vec<(Arc<Memory>, bool, Range<usize>)>);

impl Claims {
    fn of(steps: &[Step]) -> Result<Self> {
        let mut uses = steps.iter().map(Step::uses).collect::<Result<Vec<_>>>()?.concat();
        uses.sort_by_key(|used| (Arc::as_ptr(used.memory), used.bytes.start, used.bytes.end, !used.writes));
        uses.dedup_by_key(|used| (Arc::as_ptr(used.memory), used.bytes.clone()));
        Ok(Self(uses.into_iter().map(|used| (used.memory.clone(), used.writes, used.bytes)).collect()))
    }

    fn uses(&self) -> Vec<Use<'_>> {
        self.0.iter().map(|(memory, writes, bytes)| Use { memory, writes: *writes, bytes: bytes.clone() }).collect()
    }
}

pub struct Recording {
    command_buffer: Option<CommandBuffer>,
    steps: Vec<Step>,
    claims: Claims,
    /// Each batch has its own, so that a replay's cost grows only with its steps.
    batch_claims: Vec<Claims>,
    /// Until no step needs its twin any more.
    may_need_twins: AtomicBool,
    /// A step that prints.
    printer: Option<usize>,
    pub queue: Arc<Queue>,
}

impl Recording {
    pub fn new(queue: Arc<Queue>, steps: Vec<Step>) -> Result<Arc<Self>> {
        let (claims, batch_claims) = (Claims::of(&steps)?, steps.chunks(BATCH).map(Claims::of).collect::<Result<_>>()?);
        claims.0.iter().try_for_each(|(memory, ..)| queue.context.admit(&memory.context, "memory"))?;
        let launches =
            steps.iter().map(|step| if let Step::Launch(_, bound) = step { Some(bound.clone()) } else { None });
        let command_buffer =
            launches.collect::<Option<_>>().and_then(|launches| CommandBuffer::of(&queue.plain, launches));
        let printer = steps.iter().position(|step| step.as_launch().is_some_and(|launch| launch.plain.prints()));
        Ok(Arc::new(Self { command_buffer, steps, claims, batch_claims, may_need_twins: true.into(), printer, queue }))
    }

    pub fn has_command_buffer(&self) -> bool {
        self.command_buffer.is_some()
    }

    pub fn replay(
        self: &Arc<Self>,
        host: &dyn Host,
        after: &[Arc<Event>],
        wants_event: bool,
    ) -> Result<Option<Arc<Event>>> {
        let (order, uses) = (Order::on(&self.queue, host), self.claims.uses());
        // A refusal must come before the first step.
        order.prepare(&uses)?;
        if !after.is_empty() {
            Order { after, ..order }.barrier()?;
        }
        if let Some(launch) = self.printer.and_then(|step| self.steps[step].as_launch()) {
            launch.plain.prepare_output(host)?;
        }
        match &self.command_buffer {
            _ if self.needs_twins() => self.replay_with_twins(&Order { after, ..order })?,
            // A trace wants each step's time, and a traced queue is not the one recorded on.
            Some(buffer) if !trace::is_on() && !(Order { after, ..order }).must_withhold() => {
                let command = Command { uses: &uses, extra_load: self.steps.len(), ..Command::default() };
                order.submit(command, |place| match buffer.runs_on(place.queue) {
                    true => buffer.enqueue(place),
                    false => enqueue_all(&self.steps, place),
                })?;
            }
            // The barrier holds the steps back, but its failure need not cancel them.
            _ => self.replay_steps(&Order { after, ..order })?,
        }
        wants_event.then(|| order.marker()).transpose()
    }

    fn needs_twins(&self) -> bool {
        self.may_need_twins.load(Relaxed) && {
            let needs_twins = self.steps.iter().filter_map(Step::as_launch).any(CheckedLaunch::may_need_twin);
            self.may_need_twins.store(needs_twins, Relaxed);
            needs_twins
        }
    }

    fn replay_with_twins(self: &Arc<Self>, order: &Order) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            match step.as_launch() {
                Some(launch) if launch.needs_twin(order)? => launch.run_twin(order, false)?,
                _ => {
                    let (uses, recording) = (step.uses()?, self.clone());
                    let command = Command { label: step.label(), uses: &uses, ..Command::default() };
                    order.submit_cancellable(command, move |place| recording.steps[index].enqueue(place))?
                }
            };
        }
        Ok(())
    }

    fn replay_steps(self: &Arc<Self>, order: &Order) -> Result<()> {
        let stride = if trace::is_on() { 1 } else { BATCH };
        for (batch, claims) in self.batch_claims.iter().enumerate() {
            let (uses, end) = (claims.uses(), self.steps.len().min((batch + 1) * BATCH));
            for first in (batch * BATCH..end).step_by(stride) {
                let (steps, recording) = (first..end.min(first + stride), self.clone());
                let (label, extra_load) = (self.steps[first].label(), steps.len() - 1);
                let command = Command { label, uses: &uses, extra_load, ..Command::default() };
                order.submit_cancellable(command, move |place| enqueue_all(&recording.steps[steps], place))?;
            }
        }
        Ok(())
    }
}

/// For a queue that is in order. The last step gives the event.
fn enqueue_all(steps: &[Step], place: Place) -> Enqueued {
    let Some((last, others)) = steps.split_last() else { return place.marker() };
    others.iter().try_for_each(|step| step.enqueue(Place { wants_event: false, ..place }).map(drop))?;
    last.enqueue(place)
}
