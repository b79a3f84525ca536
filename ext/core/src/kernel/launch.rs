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
use crate::driver::queue::Place;
use crate::event::Event;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::reports::{Entry, Page};
use crate::runtime::wait::Host;
use crate::{Result, refuse};

/// Drivers start each local array on a boundary that suits the widest vector.
const LOCAL_ALIGNMENT: usize = 128;

pub type Arguments = SmallVec<[Argument; 8]>;

/// One that its queue's device can take.
pub struct Launch {
    pub(super) kernel: Arc<Kernel>,
    pub(super) arguments: Arguments,
    pub(super) range: NdRange,
    /// Shared virtual memory that the kernel reaches through stored pointers.
    pub(super) indirect: Vec<Arc<Memory>>,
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
    pub fn range(&self) -> &NdRange {
        &self.range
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
    fn for_driver<'a>(
        &'a self,
        added: &[DriverArgument<'a>],
    ) -> (SmallVec<[DriverArgument<'a>; 8]>, Vec<&'a Arc<DriverMemory>>) {
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Memory(memory) => DriverArgument::Memory(&memory.driver),
            Argument::Sampler(sampler) => DriverArgument::Sampler(sampler),
            Argument::Null => DriverArgument::Null,
            Argument::DeviceQueue => DriverArgument::DeviceQueue,
            Argument::Value(bytes) => DriverArgument::Bytes(bytes),
            Argument::Local(size) => DriverArgument::Local(*size),
        });
        (arguments.chain(added.iter().copied()).collect(), self.indirect.iter().map(|memory| &memory.driver).collect())
    }

    /// The driver's form of it, for replaying.
    pub(crate) fn bind(&self, queue: &Queue) -> Result<BoundLaunch> {
        self.bind_with(queue, &[])
    }

    fn bind_with(&self, queue: &Queue, added: &[DriverArgument]) -> Result<BoundLaunch> {
        let (arguments, indirect) = self.for_driver(added);
        let bound = self.kernel.driver.bind(&queue.plain, &arguments, &indirect, self.range.clone());
        bound.map_err(|error| self.kernel.blame_launch(error))
    }

    /// A first launch may load or compile code.
    #[inline]
    pub(super) fn is_slow(&self) -> bool {
        !self.kernel.has_run.load(Relaxed)
    }

    /// Sees to it that what it prints follows what the host has printed.
    #[inline]
    pub(crate) fn prepare_output(&self, host: &dyn Host) -> Result<()> {
        if self.kernel.prints {
            self.kernel.program.context.has_printed.store(true, Relaxed);
            host.flush_output()?;
        }
        Ok(())
    }

    pub(crate) fn prints(&self) -> bool {
        self.kernel.prints
    }

    #[inline]
    pub fn run(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        self.run_with(order, wants_event, &[])
    }

    /// For a twin that has a page of reports to itself.
    pub(super) fn run_reporting(&self, order: &Order, page: &Arc<DriverMemory>, sizes: &[u64]) -> Result<Arc<Event>> {
        let event = with_report(page, 0, sizes, |added| self.run_with(order, true, added))?;
        event.map_or_else(|| refuse!(Internal, "a launch gave no event"), Ok)
    }

    /// For a twin that has run before, waits for no event, and gives none.
    pub(super) fn run_sharing(
        &self,
        order: &Order,
        spare: Page,
        entry: Entry,
        sizes: &[u64],
    ) -> Result<Option<Arc<Event>>> {
        let (kernel, uses) = (&*self.kernel, self.uses());
        self.prepare_output(order.host)?;
        let launch = |place: Place| {
            kernel.program.context.reports.share(place, spare, entry, |page, slot| {
                with_report(page, slot, sizes, |added| {
                    let (arguments, indirect) = self.for_driver(added);
                    kernel.driver.launch(place, &arguments, &indirect, &self.range)
                })
            })
        };
        let command = Command { label: &kernel.name, uses: &uses, ..Command::default() };
        order.submit(command, launch).map_err(|error| kernel.blame_launch(error))
    }

    #[inline]
    fn run_with(&self, order: &Order, wants_event: bool, added: &[DriverArgument]) -> Result<Option<Arc<Event>>> {
        let (kernel, uses, (arguments, indirect), is_slow) =
            (&*self.kernel, self.uses(), self.for_driver(added), self.is_slow());
        if is_slow {
            require_room_to_compile()?;
        }
        self.prepare_output(order.host)?;
        let command = Command { label: &kernel.name, uses: &uses, wants_event, is_slow, ..Command::default() };
        if order.must_withhold() {
            let (bound, command_type) = (self.bind_with(order.queue, added)?, CL_COMMAND_NDRANGE_KERNEL);
            let event =
                order.submit_cancellable(Command { command_type, ..command }, move |place| bound.enqueue(place));
            return event.map_err(|error| kernel.blame_launch(error));
        }
        let event = order.submit(command, |place| kernel.driver.launch(place, &arguments, &indirect, &self.range));
        event.inspect(|_| kernel.has_run.store(true, Relaxed)).map_err(|error| kernel.blame_launch(error))
    }
}

/// Lends the arguments that a twin takes after its kernel's.
fn with_report<T>(
    page: &Arc<DriverMemory>,
    slot: u32,
    sizes: &[u64],
    launch: impl FnOnce(&[DriverArgument]) -> T,
) -> T {
    let (slot, sizes): (_, SmallVec<[_; 8]>) =
        (slot.to_ne_bytes(), sizes.iter().map(|size| size.to_ne_bytes()).collect());
    let first = [DriverArgument::Memory(page), DriverArgument::Bytes(&slot)];
    launch(&first.into_iter().chain(sizes.iter().map(|size| DriverArgument::Bytes(size))).collect::<SmallVec<[_; 8]>>())
}
