//! This machine's loaders, drivers and devices, and what is wrong with them.

use opencl_rb_core::Result;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::registry;
use opencl_rb_core::driver::system::terms::Finding;
use opencl_rb_core::runtime::wait::Host;

use crate::devices::{self, Trial};
use crate::drivers::{self, Drivers};
use crate::loaders::Loaders;

pub struct Examination {
    pub(crate) loaders: Loaders,
    pub(crate) drivers: Drivers,
    pub(crate) trials: Vec<Trial>,
}

impl Examination {
    pub fn run(host: &dyn Host, environment: &Environment, runs_kernels: bool) -> Result<Self> {
        let registry = registry::read(environment);
        let environment = &environment.with(&drivers::spare_caches(&registry, environment));
        let (drivers, loaders) = (Drivers::examine(host, registry, environment)?, Loaders::examine(host, environment)?);
        let trials = if runs_kernels { devices::try_all(host, &loaders, &drivers, environment)? } else { Vec::new() };
        Ok(Self { loaders, drivers, trials })
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        [
            self.loaders.findings(),
            self.drivers.findings(&self.loaders),
            self.trials.iter().filter_map(Trial::finding).collect(),
        ]
        .concat()
    }

    /// Whether a kernel has run on a device that the gem would find, by whatever detour.
    pub fn can_run(&self) -> bool {
        self.trials.iter().any(|trial| trial.problem.is_none())
    }
}
