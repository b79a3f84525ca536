//! Launches. A driver does not keep an argument alive, so setting and launching are one step.

use std::sync::Arc;

use super::arguments::Argument;
use super::function::Kernel;
use super::quick;
use super::range::NdRange;
use crate::Result;
use crate::memory::Memory;
use crate::queue::{Enqueued, Place, Queue, enqueue};
use crate::sampler::Sampler;

/// Objects that a launch's arguments name.
#[derive(Clone, Default)]
pub(crate) struct Objects {
    memories: Vec<Arc<Memory>>,
    samplers: Vec<Arc<Sampler>>,
}

impl Kernel {
    /// `indirect` is shared virtual memory that the kernel reaches through stored pointers.
    #[inline]
    pub fn launch(&self, place: Place, arguments: &[Argument], indirect: &[&Arc<Memory>], range: &NdRange) -> Enqueued {
        let is_plain = |argument: &Argument| match argument {
            Argument::Memory(memory) => !memory.is_unretained(),
            Argument::Sampler(_) => false,
            _ => true,
        };
        if !indirect.is_empty() || !arguments.iter().all(is_plain) {
            return self.launch_keeping(place, arguments, indirect, range);
        }
        let mut slots = self.slots.lock();
        self.set_all(&mut slots, place.queue, arguments)?;
        // SAFETY: every argument has just been set, and is borrowed.
        unsafe { self.enqueue(place, range) }
    }

    fn launch_keeping(
        &self,
        place: Place,
        arguments: &[Argument],
        indirect: &[&Arc<Memory>],
        range: &NdRange,
    ) -> Enqueued {
        let unretained = self.unretained(arguments, indirect);
        if unretained.as_ref().is_some_and(|kept| kept.memories.iter().any(|memory| memory.is_svm())) {
            // NVIDIA goes on checking a kernel's shared memory after the argument is replaced.
            return self.bind(place.queue, arguments, indirect, range.clone())?.enqueue(place);
        }
        let mut slots = self.slots.lock();
        self.set_all(&mut slots, place.queue, arguments)?;
        // SAFETY: every argument has just been set, and is borrowed or kept.
        place.keeping(unretained, |place| unsafe { self.enqueue(place, range) })
    }

    fn unretained(&self, arguments: &[Argument], indirect: &[&Arc<Memory>]) -> Option<Objects> {
        let mut kept = Objects { memories: indirect.iter().copied().cloned().collect(), samplers: Vec::new() };
        for argument in arguments {
            match *argument {
                Argument::Memory(memory) if memory.is_unretained() => kept.memories.push(memory.clone()),
                Argument::Sampler(it) if self.program.context.quirks.forgets_to_retain => {
                    kept.samplers.push(it.clone())
                }
                _ => {}
            }
        }
        (!kept.memories.is_empty() || !kept.samplers.is_empty()).then_some(kept)
    }

    /// A launch for `queue`'s device, whose arguments are set for good.
    pub fn bind(
        &self,
        queue: &Queue,
        arguments: &[Argument],
        indirect: &[&Arc<Memory>],
        range: NdRange,
    ) -> Result<BoundLaunch> {
        let (kernel, mut objects) = (self.twin()?, Objects::default());
        kernel.set_all(&mut kernel.slots.lock(), queue, arguments)?;
        kernel.set_indirect(indirect)?;
        for argument in arguments {
            match *argument {
                Argument::Memory(memory) => objects.memories.push(memory.clone()),
                Argument::Sampler(sampler) => objects.samplers.push(sampler.clone()),
                _ => {}
            }
        }
        let unretained = self.unretained(arguments, indirect);
        let is_quick =
            unretained.is_none() && range.offset.is_empty() && !range.is_empty() && range.as_pointers().is_ok();
        Ok(BoundLaunch { kernel, range, is_quick, unretained, objects })
    }

    /// # Safety
    /// Every argument must be set and live, and those that the driver does not retain must outlive the command.
    #[inline(always)]
    unsafe fn enqueue(&self, place: Place, range: &NdRange) -> Enqueued {
        let (dimensions, [offset, global, local]) = range.as_pointers()?;
        if range.is_empty() {
            return place.marker();
        }
        let _launching = self.program.context.launching();
        // SAFETY: the caller's promise; each list of sizes is absent, or has that many dimensions.
        let event =
            unsafe { enqueue!(place, clEnqueueNDRangeKernel(self.handle.ptr(), dimensions, offset, global, local)) }?;
        if let Some(event) = event.as_ref().filter(|_| self.program.context.quirks.builds_race_releases) {
            event.be_outlived_by(self.program.clone());
        }
        Ok(event)
    }
}

/// A kernel of its own, with the objects that its arguments name.
pub struct BoundLaunch {
    pub(crate) kernel: Kernel,
    pub(crate) range: NdRange,
    is_quick: bool,
    unretained: Option<Objects>,
    objects: Objects,
}

impl BoundLaunch {
    #[inline(always)]
    pub fn enqueue(&self, place: Place) -> Enqueued {
        let is_quick = self.is_quick && place.after.is_empty() && !place.wants_event;
        if let Some(table) = quick::free_entry_points().filter(|_| is_quick && self.kernel.program.context.is(&place.queue.context))
            // SAFETY: `bind` set every argument and checked the sizes, and we hold the objects.
            && unsafe { quick::enqueue(table, self.kernel.handle.raw(), place.queue, &self.range.global, &self.range.local) }.is_some()
        {
            return Ok(None);
        }
        self.enqueue_in_full(place)
    }

    #[inline(never)]
    fn enqueue_in_full(&self, place: Place) -> Enqueued {
        self.check_queue(place.queue)?;
        // SAFETY: `bind` set every argument, and we hold their objects.
        place.keeping(self.unretained.clone(), |place| unsafe { self.kernel.enqueue(place, &self.range) })
    }

    pub(crate) fn check_queue(&self, queue: &Queue) -> Result<()> {
        self.kernel.program.context.admit(&queue.context, "a queue")
    }

    /// Whether a command buffer can hold it. PoCL's retain a sampler through the wrong pointer, and hang.
    pub(crate) fn is_plain(&self) -> bool {
        self.unretained.is_none() && self.objects.samplers.is_empty() && !self.range.is_empty()
    }
}
