//! A launch in a helper process: its memory is copied there, and what it wrote comes back only if all went well.

use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use indexmap::IndexMap;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::driver::host_memory::zeroed;
use opencl_rb_core::driver::memory::Form;
use opencl_rb_core::driver::system::environment::Overrides;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::kernel::launch::Launch;
use opencl_rb_core::kernel::signature::Argument;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::runtime::wait::{Unhosted, unlocked};
use opencl_rb_core::{Error, Result, refuse};

use crate::driver_build::Mishap;
use crate::failure::Wording;
use crate::helper::errands::mishap;
use crate::helper::messages::{Carried, Copied, Reply, Request};
use crate::helper::own_kernels::{contents, whole};
use crate::helper::pool::{Errand, home, place_of};
use crate::recipe::Recipe;
use crate::text::start_of;

pub struct Isolated<'a> {
    pub kernel: &'a Kernel,
    pub drivers_name: &'a str,
    pub recipe: &'a Recipe,
    pub launch: &'a Launch,
    pub timeout: Option<Duration>,
    /// Of the helper's.
    pub variables: Overrides,
}

pub struct Outcome {
    pub printed: String,
    /// The bytes of each argument that the kernel may have written.
    pub results: Vec<Option<BString>>,
}

impl Isolated<'_> {
    /// It waits for what comes before it.
    pub fn run(&self, order: &Order) -> Result<Outcome> {
        order.after.iter().try_for_each(|event| event.wait(order.host, self.timeout))?;
        order.queue.finish(order.host, self.timeout)?;
        let (place, recipe) =
            (place_of([order.queue.device()])?, self.recipe.narrowed(&[order.queue.plain.device_index()]));
        let request = Request::Launch { place, recipe, launch: self.copied(order)? };
        let environment = &home()?.environment.with(&self.variables);
        let errand = Errand { request, environment, timeout: self.timeout, takes_idle: true, keeps: &|_| false };
        let crash = |reason: &dyn std::fmt::Display, signal, output: &str| {
            let (name, device, output) = (&self.kernel.name, &order.queue.device().name, start_of(output, 2000));
            let message = format!(
                "{name} crashed on {device} ({reason}); its buffers are unchanged. `opencl_rb check` finds the line.\n{output}"
            );
            Error::KernelCrash { message: message.trim_end().into(), signal }
        };
        let failure = match errand.run(order.host) {
            Ok(None) => refuse!(
                Unsupported,
                "{}: isolate: true needs a helper process, and none can be started",
                self.kernel.name
            ),
            Ok(Some((Reply::Faulted(fault), output))) => return Err(crash(&fault, None, &output)),
            // A simulator survives a wild write, and only reports it.
            Ok(Some((_, output)))
                if output.lines().any(|line| pattern!("^Invalid (read|write) of size").is_match(line)) =>
            {
                return Err(crash(&"an access out of bounds", None, &output));
            }
            Ok(Some((Reply::Launched(results), printed))) => return Ok(Outcome { printed, results }),
            Ok(Some((other, _))) => mishap(other),
            Err(mishap) => mishap,
        };
        Err(match failure {
            Mishap::Died(death) => crash(&death.fate, death.fate.signal(), &death.output),
            Mishap::Refused(refusal) => {
                Wording { recipe: self.recipe, source: None, context: &self.kernel.program.context }.refused(refusal)
            }
            Mishap::Other(error) => error,
        })
    }

    /// All of it or none, whatever interrupts come.
    pub fn bring_back(&self, order: &Order, results: &[Option<BString>]) -> Result<()> {
        let (queue, arguments) = (order.queue, self.launch.arguments());
        let write = |pair: (&Argument, Option<&[u8]>)| match pair {
            (Argument::Memory(memory), Some(bytes)) => {
                transfer::write(&Order::on(queue, &Unhosted), memory, whole(memory), bytes)
            }
            _ => Ok(()),
        };
        unlocked(order.host, || {
            arguments.iter().zip(results.iter().map(|it| it.as_ref().map(|it| it.as_slice()))).try_for_each(write)
        })
    }

    fn copied(&self, order: &Order) -> Result<Copied> {
        let mut allocations = IndexMap::<u64, Vec<&Arc<Memory>>>::new();
        for argument in self.launch.arguments() {
            if let Argument::Memory(memory) = argument
                && matches!(memory.driver.form(), Form::Buffer | Form::Svm)
            {
                allocations.entry(memory.location().0).or_default().push(memory);
            }
        }
        let carry = |(argument, parameter): (&Argument, &opencl_rb_core::kernel::signature::Parameter)| {
            Ok((self.carried(order, argument, &allocations)?, parameter.writes))
        };
        let range = self.launch.range();
        Ok(Copied {
            kernel: self.drivers_name.into(),
            range: [&range.global, &range.local, &range.offset].map(|sizes| sizes.to_vec()),
            arguments: self.launch.arguments().iter().zip(&self.kernel.parameters).map(carry).collect::<Result<_>>()?,
            blocks: allocations.values().map(|buffers| joined(order, buffers)).collect::<Result<_>>()?,
        })
    }

    fn carried(
        &self,
        order: &Order,
        argument: &Argument,
        allocations: &IndexMap<u64, Vec<&Arc<Memory>>>,
    ) -> Result<Carried> {
        Ok(match argument {
            Argument::Memory(memory) => match (memory.driver.form(), allocations.get_full(&memory.location().0)) {
                (Form::Image(it), _) => Carried::Image {
                    codes: [it.kind, it.order, it.channel_type],
                    pixel_size: it.pixel_size,
                    extent: it.extent,
                    pixels: contents(order, memory)?.into(),
                },
                (_, Some((block, _, buffers))) => {
                    Carried::Buffer { block, offset: memory.location().1 - start_of_all(buffers), size: memory.size }
                }
                _ => refuse!(Argument, "{}: a pipe cannot travel to an isolated launch", self.kernel.name),
            },
            Argument::Sampler(it) => {
                Carried::Sampler { is_normalized: it.is_normalized, addressing: it.addressing, filter: it.filter }
            }
            Argument::Null => Carried::Null,
            Argument::DeviceQueue => Carried::DeviceQueue,
            Argument::Value(bytes) => Carried::Value(bytes.to_vec()),
            Argument::Local(size) => Carried::Local(*size),
        })
    }
}

fn start_of_all(buffers: &[&Arc<Memory>]) -> usize {
    buffers.iter().map(|buffer| buffer.location().1).min().unwrap_or(0)
}

/// Parts of one allocation, each at its place, with zeros between them.
fn joined(order: &Order, buffers: &[&Arc<Memory>]) -> Result<BString> {
    let (start, end) = (start_of_all(buffers), buffers.iter().map(|buffer| buffer.location().1 + buffer.size).max());
    let mut bytes = zeroed(end.unwrap_or(start) - start)?;
    for buffer in buffers {
        transfer::read(order, buffer, whole(buffer), &mut bytes[buffer.location().1 - start..][..buffer.size])?;
    }
    Ok(bytes.into())
}
