//! A sequence of commands, checked once and replayed many times.

use std::sync::Arc;

use super::Kernel;
use super::command_buffer::CommandBuffer;
use super::launch::Launch;
use crate::Result;
use crate::event::Event;
use crate::memory::commands::{Copy, Fill};
use crate::memory::usage::Use;
use crate::queue::command::{Command, Order, Place};
use crate::queue::{Queue, trace};
use crate::runtime::handle::Handle;
use crate::runtime::host::Host;
use crate::sampler::Sampler;

/// Steps between two chances to wait for the device.
const BATCH: usize = 50;

pub enum Step {
    /// Each has a driver's kernel of its own, whose arguments are set for good.
    Launch {
        kernel: Arc<Kernel>,
        bound: Handle,
        launch: Box<Launch>,
    },
    Fill(Fill),
    Copy(Copy),
}

impl Step {
    /// For a launch that has passed `Kernel::check`.
    pub fn launch(kernel: Arc<Kernel>, launch: Launch) -> Result<Self> {
        let bound = kernel.program.create_kernel(&kernel.name)?;
        launch.bind_all(bound.raw()).map_err(|error| kernel.blame_launch(error))?;
        Ok(Self::Launch { kernel, bound, launch: launch.into() })
    }

    fn label(&self) -> &str {
        match self {
            Self::Launch { kernel, .. } => &kernel.name,
            Self::Fill(_) => "fill",
            Self::Copy(_) => "copy",
        }
    }

    fn uses(&self) -> Vec<Use<'_>> {
        match self {
            Self::Launch { kernel, launch, .. } => launch.uses(kernel).into_vec(),
            Self::Fill(fill) => vec![Use::writing(&fill.memory)],
            Self::Copy(copy) => vec![Use::reading(&copy.source), Use::writing(&copy.target)],
        }
    }

    fn samplers(&self) -> Vec<Arc<Sampler>> {
        match self {
            Self::Launch { launch, .. } => launch.samplers().cloned().collect(),
            Self::Fill(_) | Self::Copy(_) => Vec::new(),
        }
    }

    fn enqueue(&self, place: Place) -> Result<()> {
        match self {
            Self::Launch { bound, launch, .. } => launch.enqueue(bound.raw(), place),
            Self::Fill(fill) => fill.enqueue(place),
            Self::Copy(copy) => copy.enqueue(place),
        }
    }
}

pub struct Recording {
    command_buffer: Option<CommandBuffer>,
    steps: Vec<Arc<Step>>,
    memories: Vec<(Arc<crate::memory::Memory>, bool)>,
    samplers: Vec<Arc<Sampler>>,
    pub queue: Arc<Queue>,
}

impl Recording {
    pub fn new(queue: Arc<Queue>, steps: Vec<Arc<Step>>) -> Result<Arc<Self>> {
        let mut memories: Vec<_> =
            steps.iter().flat_map(|step| step.uses()).map(|used| (used.memory.clone(), used.writes)).collect();
        memories.sort_by_key(|(memory, writes)| (memory.id, !writes));
        memories.dedup_by_key(|(memory, _)| memory.id);
        memories.iter().try_for_each(|(memory, _)| queue.context.admit(&memory.context, "memory"))?;
        let mut samplers: Vec<_> = steps.iter().flat_map(|step| step.samplers()).collect();
        samplers.sort_by_key(Arc::as_ptr);
        samplers.dedup_by_key(|sampler| Arc::as_ptr(sampler));
        // PoCL's command buffers retain a sampler through the wrong pointer, and hang.
        let is_plain = samplers.is_empty() && !memories.iter().any(|(memory, _)| memory.is_svm());
        let command_buffer = is_plain.then(|| CommandBuffer::of(&queue, &steps)).flatten();
        Ok(Arc::new(Self { command_buffer, steps, memories, samplers, queue }))
    }

    pub fn has_command_buffer(&self) -> bool {
        self.command_buffer.is_some()
    }

    pub fn replay(&self, host: &dyn Host, after: &[Arc<Event>], wants_event: bool) -> Result<Option<Arc<Event>>> {
        let order = Order::on(&self.queue, host);
        if !after.is_empty() {
            Order { after, ..order }.barrier()?;
        }
        let uses: Vec<_> = self.memories.iter().map(|(memory, writes)| Use { memory, writes: *writes }).collect();
        match &self.command_buffer {
            // A trace wants each step's time, and a traced queue is not the one recorded on.
            Some(buffer) if !trace::is_on() => {
                let command = Command { uses: &uses, extra_load: self.steps.len(), ..Command::default() };
                order.submit(command, |place| buffer.enqueue(place))?;
            }
            _ => self.replay_steps(&order, &uses)?,
        }
        wants_event.then(|| order.marker()).transpose()
    }

    fn replay_steps(&self, order: &Order, uses: &[Use]) -> Result<()> {
        for batch in self.steps.chunks(if trace::is_on() { 1 } else { BATCH }) {
            let Some((last, others)) = batch.split_last() else { continue };
            order.submit(
                Command {
                    label: last.label(),
                    uses,
                    samplers: &self.samplers,
                    extra_load: others.len(),
                    ..Command::default()
                },
                |place| {
                    others.iter().try_for_each(|step| step.enqueue(Place { event: std::ptr::null_mut(), ..place }))?;
                    last.enqueue(place)
                },
            )?;
        }
        Ok(())
    }
}
