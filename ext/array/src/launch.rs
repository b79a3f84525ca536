//! Builds kernels, finds them again, and launches them.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use opencl_rb_compiler::source::{self, Parameter as Declared, Source};
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::driver::kernel::NdRange;
use opencl_rb_core::element::Element;
use opencl_rb_core::kernel::function::{Description, Kernel};
use opencl_rb_core::kernel::launch::Launch;
use opencl_rb_core::kernel::quick::{self, Given};
use opencl_rb_core::kernel::signature::{Argument, Kind, Parameter};
use opencl_rb_core::memory::Memory;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::wait::{Host, await_turn, unlocked};
use opencl_rb_core::{Error, Result, refuse};

use crate::runtime::Session;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Reads(&'a Arc<Memory>, Type),
    Writes(&'a Arc<Memory>, Type),
    Number(Constant),
}

impl Value<'_> {
    pub fn integer(ty: Type, value: usize) -> Self {
        Self::Number(Constant::integer(ty, value as i128))
    }

    pub fn long(value: i64) -> Self {
        Self::Number(Constant::integer(Type::Long, value.into()))
    }

    pub fn declaration(&self) -> Declared {
        match *self {
            Self::Reads(_, ty) => Declared::Buffer { ty, writes: false },
            Self::Writes(_, ty) => Declared::Buffer { ty, writes: true },
            Self::Number(number) => Declared::Value(number.ty),
        }
    }
}

impl<'a> Given<'a> for Value<'a> {
    fn integer(self) -> Option<i64> {
        let Self::Number(Constant { ty, bits }) = self else { return None };
        (!ty.is_real() && (ty != Type::Ulong || bits as i64 >= 0)).then_some(bits as i64)
    }

    fn real(self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_real() } else { None }
    }

    fn buffer(self) -> Option<(&'a Memory, &'a Element)> {
        if let Self::Reads(memory, _) | Self::Writes(memory, _) = self { Some((memory, &Element::Void)) } else { None }
    }

    fn is_null(self) -> bool {
        false
    }
}

/// A count of groups, and their size.
pub type Range = (usize, usize);

pub fn launch(
    queue: &Arc<Queue>,
    host: &dyn Host,
    kernel: &Arc<Kernel>,
    values: &[Value],
    (groups, size): Range,
) -> Result<()> {
    let (global, local) = ([groups.saturating_mul(size)], [size]);
    if groups == 0 || quick::launch(kernel, queue, values.iter().copied(), (&global, &local), Some(false)).is_some() {
        return Ok(());
    }
    let argument = |(value, parameter): (&Value, &Parameter)| match *value {
        Value::Reads(memory, _) | Value::Writes(memory, _) => {
            let checked = parameter.check_memory(memory, &Element::Void, &kernel.program.context);
            checked.map(|()| Argument::Memory(memory.clone())).map_err(|error| error.about("an array operation"))
        }
        Value::Number(Constant { ty, bits }) => Ok(Argument::Value(bits.to_le_bytes()[..ty.size()].into())),
    };
    let arguments = values.iter().zip(&kernel.parameters).map(argument).collect::<Result<_>>()?;
    let range = NdRange { global: global[..].into(), local: local[..].into(), ..NdRange::default() };
    Launch::new(kernel.clone(), queue, arguments, range, Vec::new())?.run(&Order::on(queue, host), false).map(drop)
}

/// For a command that cannot be taken back. Other threads run only in its waits, and `holds` is asked after each.
/// Says whether it was done.
pub fn provided(
    host: &dyn Host,
    holds: &dyn Fn() -> bool,
    command: impl FnOnce(&dyn Host) -> Result<()>,
) -> Result<bool> {
    let guard = Guard { host, holds, has_failed: Cell::new(false) };
    match guard.check().and_then(|()| command(&guard)) {
        Err(Error::Interrupted) if guard.has_failed.get() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

struct Guard<'a> {
    host: &'a dyn Host,
    holds: &'a dyn Fn() -> bool,
    has_failed: Cell<bool>,
}

impl Guard<'_> {
    fn check(&self) -> Result<()> {
        self.has_failed.set(!(self.holds)());
        if self.has_failed.get() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Host for Guard<'_> {
    fn unlocked(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.check().map(|()| work())
    }

    fn pause(&self, waited: Duration, sleep: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.host.pause(waited, sleep).and_then(|()| self.check())
    }

    fn collection_seconds(&self) -> f64 {
        self.host.collection_seconds()
    }

    fn collect_garbage(&self, is_full: bool) -> Result<bool> {
        self.host.collect_garbage(is_full).and_then(|has_collected| self.check().map(|()| has_collected))
    }
}

impl Session<'_> {
    /// Builds what `design` asks for: kernels, each with its group's size. Where the built kernel takes no such
    /// group, or needs more local memory than there is, it asks again for a target with smaller groups.
    pub(crate) fn fitting<T>(
        &self,
        design: impl Fn(&Target) -> Result<(T, Vec<(Source, usize)>)>,
    ) -> Result<(T, Vec<Arc<Kernel>>)> {
        let mut target = self.target().clone();
        loop {
            let (value, wanted) = design(&target)?;
            let kernels = self.kernels(&wanted.iter().map(|it| &it.0).collect::<Vec<_>>(), &target)?;
            let misfit = kernels.iter().zip(&wanted).find(|(kernel, (_, size))| {
                *size > kernel.limits[0].max_size
                    || kernel.limits[0].static_local_memory > self.runtime.device.local_memory
            });
            match misfit {
                None => return Ok((value, kernels)),
                Some((_, (_, size))) if target.largest_group > 1 => {
                    target.largest_group = (*size).clamp(2, target.largest_group) / 2
                }
                Some((kernel, _)) => {
                    refuse!(Unsupported, "{} has too little local memory for {}", self.runtime.device.name, kernel.name)
                }
            }
        }
    }

    fn kernels(&self, sources: &[&Source], target: &Target) -> Result<Vec<Arc<Kernel>>> {
        let cache = &self.runtime.caches_for(target).kernels;
        let mut kernels: Vec<_> = sources.iter().map(|source| cache.lock().get(*source).cloned()).collect();
        // A build has a high fixed cost, so the missing ones share one, unless they hold users' code.
        while let Some(first) = kernels.iter().position(Option::is_none) {
            let shares = |at: &usize| {
                *at == first
                    || (kernels[*at].is_none() && sources[*at].foreign.len() + sources[first].foreign.len() == 0)
            };
            let missing: Vec<_> = (first..sources.len()).filter(shares).collect();
            let (text, names) = source::join(&missing.iter().map(|&at| sources[at]).collect::<Vec<_>>(), target);
            let foreign = Some(names[0].as_str()).filter(|_| !sources[first].foreign.is_empty());
            let (program, private_bytes) = self.host.build(&text, &target.build_options(), foreign)?;
            for (at, drivers_name) in missing.into_iter().zip(names.iter().cloned()) {
                let parameters = sources[at].parameters.iter().map(parameter).collect();
                let description =
                    Description { name: sources[at].label.into(), drivers_name, parameters, ..Description::default() };
                await_turn(self.host, None)?;
                let kernel = unlocked(self.host, || Kernel::new(&program, description))?;
                if private_bytes.is_some() {
                    kernel.learn_private_bytes(private_bytes);
                }
                cache.lock().insert(sources[at].clone(), kernel.clone());
                kernels[at] = Some(kernel);
            }
        }
        Ok(kernels.into_iter().flatten().collect())
    }
}

fn parameter(declared: &Declared) -> Parameter {
    let (kind, ty, writes) = match *declared {
        Declared::Buffer { ty, writes } => (Kind::Global, ty, writes),
        Declared::Value(ty) => (Kind::Value, ty, false),
    };
    let type_name = ty.spelling();
    Parameter {
        declaration: String::new(),
        kind,
        element: Element::parse(type_name),
        type_name: type_name.into(),
        is_struct: false,
        size: None,
        reads: true,
        writes,
        approved_layouts: Default::default(),
    }
}
