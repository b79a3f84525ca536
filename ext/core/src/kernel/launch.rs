//! A launch: checked once, then given to the driver.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::function::Kernel;
use super::signature::Argument;
use crate::commands::order::{Command, Order, Use};
use crate::driver::constants::CL_COMMAND_NDRANGE_KERNEL;
use crate::driver::kernel::{Argument as DriverArgument, BoundLaunch, NdRange};
use crate::driver::memory::Memory as DriverMemory;
use crate::driver::program::require_room_to_compile;
use crate::event::Event;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::{Result, refuse};

/// Drivers start each local array on a boundary that suits the widest vector.
const LOCAL_ALIGNMENT: usize = 128;

pub type Arguments = SmallVec<[Argument; 8]>;

/// One that its queue's device can take.
pub struct Launch {
    kernel: Arc<Kernel>,
    arguments: Arguments,
    range: NdRange,
    /// Shared virtual memory that the kernel reaches through stored pointers.
    indirect: Vec<Arc<Memory>>,
}

impl Launch {
    /// Checks all that depends on the device. The arguments have passed their parameters.
    #[inline]
    pub fn new(
        kernel: Arc<Kernel>,
        queue: &Queue,
        arguments: Arguments,
        range: NdRange,
        indirect: Vec<Arc<Memory>>,
    ) -> Result<Self> {
        let mut launch = Self { kernel, arguments, range, indirect };
        launch.check(queue).map_err(|error| launch.kernel.blame_launch(error))?;
        Ok(launch)
    }

    #[inline]
    fn check(&mut self, queue: &Queue) -> Result<()> {
        self.kernel.program.context.admit(&queue.context, "a queue")?;
        self.kernel.driver.require_launchable()?;
        let (device, device_index) = (queue.device(), queue.plain.device_index());
        let limits = &self.kernel.limits[device_index];
        limits.fit(&mut self.range)?;
        let local_memory = self.arguments.iter().fold(limits.static_local_memory, |total, argument| match argument {
            Argument::Local(size) => {
                total.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(total).saturating_add(*size)
            }
            _ => total,
        });
        // Some drivers would accept it, and abort.
        if local_memory > device.local_memory {
            let (name, available) = (&device.name, device.local_memory);
            refuse!(Argument, "needs {local_memory} bytes of local memory, but {name} has {available}");
        }
        if device.quirks.lone_buffer_image_crashes && self.has_only_an_image_over_a_buffer() {
            refuse!(
                Unsupported,
                "PoCL before 7 crashes when a kernel's only memory argument is an image over a buffer; \
                 give the kernel a buffer argument too, which it need not use"
            );
        }
        if self.arguments.iter().any(|argument| matches!(argument, Argument::DeviceQueue)) {
            queue.context.driver.require_device_queue(device_index)?;
        }
        if self.indirect.iter().any(|memory| !memory.driver.is_svm()) {
            refuse!(Type, "svm: takes shared virtual memory only");
        }
        Ok(())
    }

    fn has_only_an_image_over_a_buffer(&self) -> bool {
        let mut objects = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Memory(memory) if !memory.driver.is_svm() => Some(memory),
            _ => None,
        });
        objects.next().is_some_and(|first| first.driver.backing().is_some()) && objects.next().is_none()
    }

    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The local size that it was given, or that was chosen for it. Empty if the driver chooses.
    pub fn local_size(&self) -> &[usize] {
        &self.range.local
    }

    pub(crate) fn name(&self) -> &str {
        &self.kernel.name
    }

    #[inline]
    pub(crate) fn uses(&self) -> SmallVec<[Use<'_>; 8]> {
        let mut uses = SmallVec::new();
        for (argument, parameter) in self.arguments.iter().zip(&self.kernel.parameters) {
            if let Argument::Memory(memory) = argument {
                uses.push(Use::whole(memory, parameter.writes));
            }
        }
        uses.extend(self.indirect.iter().map(|memory| Use::whole(memory, true)));
        uses
    }

    #[inline]
    fn for_driver(&self) -> (SmallVec<[DriverArgument<'_>; 8]>, Vec<&Arc<DriverMemory>>) {
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Memory(memory) => DriverArgument::Memory(&memory.driver),
            Argument::Sampler(sampler) => DriverArgument::Sampler(sampler),
            Argument::Null => DriverArgument::Null,
            Argument::DeviceQueue => DriverArgument::DeviceQueue,
            Argument::Value(bytes) => DriverArgument::Bytes(bytes),
            Argument::Local(size) => DriverArgument::Local(*size),
        });
        (arguments.collect(), self.indirect.iter().map(|memory| &memory.driver).collect())
    }

    /// The driver's form of it, for replaying.
    pub(crate) fn bind(&self, queue: &Queue) -> Result<BoundLaunch> {
        let (arguments, indirect) = self.for_driver();
        let bound = self.kernel.driver.bind(&queue.plain, &arguments, &indirect, self.range.clone());
        bound.map_err(|error| self.kernel.blame_launch(error))
    }

    #[inline]
    pub fn run(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        let (kernel, uses, (arguments, indirect)) = (&*self.kernel, self.uses(), self.for_driver());
        // A first launch may load or compile code.
        let is_slow = !kernel.has_run.load(Relaxed);
        if is_slow {
            require_room_to_compile()?;
        }
        let command = Command { label: &kernel.name, uses: &uses, wants_event, is_slow, ..Command::default() };
        if order.must_withhold() {
            let (bound, command_type) = (self.bind(order.queue)?, CL_COMMAND_NDRANGE_KERNEL);
            let event =
                order.submit_cancellable(Command { command_type, ..command }, move |place| bound.enqueue(place));
            return event.map_err(|error| kernel.blame_launch(error));
        }
        let event = order.submit(command, |place| kernel.driver.launch(place, &arguments, &indirect, &self.range));
        event.inspect(|_| kernel.has_run.store(true, Relaxed)).map_err(|error| kernel.blame_launch(error))
    }
}
