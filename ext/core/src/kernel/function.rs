//! A kernel, with what its launches are checked against.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::sync::OnceCell;

use super::checks::Checks;
use super::range::GroupLimits;
use super::signature::{Parameter, Shortcut};
use super::twin::{Reporter, Twins};
use crate::driver::constants::*;
use crate::driver::kernel::Kernel as DriverKernel;
use crate::program::Program;
use crate::{Error, Result, refuse};

pub struct Kernel {
    pub driver: DriverKernel,
    /// The user's, which may not be the driver's.
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// One for each parameter, if the quick path can launch it on the first device.
    pub(super) shortcuts: Option<Box<[Shortcut]>>,
    /// One for each of the context's devices.
    pub limits: Vec<GroupLimits>,
    is_private_memory_unknown: AtomicBool,
    pub(super) has_run: AtomicBool,
    pub checks: Arc<Checks>,
    pub(super) twins: Twins<Self>,
    reporter: OnceCell<Reporter>,
    pub(super) prints: bool,
    pub program: Arc<Program>,
}

/// What the host knows of a kernel.
#[derive(Default)]
pub struct Description {
    pub name: String,
    pub drivers_name: String,
    pub parameters: Vec<Parameter>,
    pub allows_uneven_groups: bool,
    /// The `checked:` of its build.
    pub checked: Option<bool>,
    pub prints: bool,
}

/// A parameter as the driver reports it.
pub struct RawParameter {
    pub name: String,
    pub type_name: String,
    pub address_space: u32,
    pub access: u32,
    pub qualifiers: u64,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, description: Description) -> Result<Arc<Self>> {
        let Description { name, drivers_name, parameters, allows_uneven_groups, checked, prints } = description;
        let driver = DriverKernel::new(&program.driver, &drivers_name)?;
        let count = driver.parameter_count();
        if count != parameters.len() {
            refuse!(Argument, "{name} has {count} parameters, but its signature lists {}", parameters.len());
        }
        let limits = (0..)
            .zip(program.context.devices())
            .map(|(index, device)| GroupLimits::of(driver.work_group_info(index)?, device, allows_uneven_groups));
        let limits: Vec<_> = limits.collect::<Result<_>>()?;
        let fits = limits[0].static_local_memory <= program.context.devices()[0].local_memory;
        let shortcuts = parameters.iter().map(Parameter::shortcut).collect::<Option<_>>().filter(|_| fits && !prints);
        let is_private_memory_unknown = program.context.driver.quirks.private_memory_on_stack.into();
        let (has_run, program) = (false.into(), program.clone());
        let (checks, twins) = (Checks::new(checked), Twins::none());
        Ok(Arc::new(Self {
            driver,
            name,
            parameters,
            shortcuts,
            limits,
            is_private_memory_unknown,
            has_run,
            checks,
            twins,
            reporter: OnceCell::new(),
            prints,
            program,
        }))
    }

    /// Before its first launch.
    pub fn report_through(&self, reporter: Reporter) {
        self.checks.expects_twin.store(true, Relaxed);
        _ = self.reporter.set(reporter);
    }

    pub fn reporter(&self) -> Option<&Reporter> {
        self.reporter.get()
    }

    /// Whether the host should measure a work-item's private memory before a launch, as the driver will not.
    #[inline]
    pub fn needs_private_bytes(&self) -> bool {
        self.is_private_memory_unknown.load(Relaxed)
    }

    /// `None` where it cannot be measured.
    pub fn learn_private_bytes(&self, bytes: Option<usize>) {
        for (limits, device) in self.limits.iter().zip(self.program.context.devices()) {
            if device.quirks.private_memory_on_stack {
                limits.limit_to_stack(device.quirks.runs_on_callers_stack, bytes);
            }
        }
        self.is_private_memory_unknown.store(false, Relaxed);
    }

    /// Each parameter, or `None` in its place where the driver keeps no such information.
    pub fn describe(program: &Program, drivers_name: &str) -> Result<Vec<Option<RawParameter>>> {
        let kernel = DriverKernel::new(&program.driver, drivers_name)?;
        let describe = |index| -> Result<RawParameter> {
            let info = kernel.parameter_info(index);
            Ok(RawParameter {
                name: info.text(CL_KERNEL_ARG_NAME)?,
                type_name: info.text(CL_KERNEL_ARG_TYPE_NAME)?,
                address_space: info.u32(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?,
                access: info.u32(CL_KERNEL_ARG_ACCESS_QUALIFIER)?,
                qualifiers: info.u64(CL_KERNEL_ARG_TYPE_QUALIFIER)?,
            })
        };
        Ok((0..kernel.parameter_count() as u32).map(|index| describe(index).ok()).collect())
    }

    #[cold]
    pub fn blame(&self, index: usize, error: Error) -> Error {
        match self.parameters[index].declaration.as_str() {
            "" => error.about(format_args!("{}: argument {}", self.name, index + 1)),
            declaration => error.about(format_args!("{}: argument {} ({declaration})", self.name, index + 1)),
        }
    }

    #[cold]
    pub fn blame_launch(&self, error: Error) -> Error {
        error.about(format_args!("{}:", self.name))
    }

    #[inline]
    pub fn check_count(&self, given: usize) -> Result<()> {
        if given != self.parameters.len() {
            let declarations = self.parameters.iter().map(|parameter| parameter.declaration.as_str());
            refuse!(
                Argument,
                "{}: wrong number of arguments (given {given}, expected {}: {})",
                self.name,
                self.parameters.len(),
                declarations.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(", ")
            );
        }
        Ok(())
    }
}
