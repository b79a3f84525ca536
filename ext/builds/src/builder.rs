//! Takes a recipe through the cache and a helper process to a program.

use std::sync::Arc;
use std::time::Duration;

use opencl_rb_core::context::Context;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::driver_build::{Attempt, Deadline, DriverBuild, Mishap, Report};
use crate::failure::Wording;
use crate::helper::errands;
use crate::recipe::{Making, Recipe};
use crate::source::Source;
use crate::store::cache::Entry;
use crate::store::header_folder;
use crate::{linker_check, progress, settings};

/// A build's keywords. They hold for whatever is later built from the same source.
#[derive(Clone, Copy)]
pub struct Policy {
    pub caches: bool,
    pub isolates: bool,
    pub timeout: Option<Duration>,
    pub checked: Option<bool>,
}

impl Policy {
    /// With what the variables say.
    pub fn settled(self) -> Result<Self> {
        let environment = Environment::current();
        let checked = self.checked.map_or_else(|| settings::checked(&environment), |checked| Ok(Some(checked)))?;
        Ok(Self { isolates: self.isolates && settings::isolates(&environment), checked, ..self })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Builder<'a> {
    pub host: &'a dyn Host,
    pub context: &'a Arc<Context>,
    pub policy: Policy,
}

impl Builder<'_> {
    pub fn build(&self, recipe: &Recipe, source: Option<&Source>) -> Result<(Arc<Program>, Report)> {
        let (environment, wording) = (&Environment::current(), Wording { recipe, source, context: self.context });
        let deadline = Deadline::after(self.policy.timeout);
        progress::showing(self.host, &format!("building {}", wording.title()), |host| {
            let driver = DriverBuild { host, context: self.context, environment, deadline };
            self.attempt(driver, recipe).map_err(|mishap| match mishap {
                Mishap::Refused(refusal) => wording.refused(refusal),
                Mishap::Died(death) => {
                    builds_without_debug_flags(driver, recipe).map_or_else(|it| it, |does| wording.crashed(death, does))
                }
                Mishap::Other(Error::Timeout(_)) => wording.timed_out(self.policy.timeout.unwrap_or_default()),
                Mishap::Other(error) => error,
            })
        })
    }

    /// What `find` gives for the recipe, kept in the cache under `purpose`.
    pub fn remembering<T: Serialize + DeserializeOwned>(
        &self,
        (purpose, recipe): (&str, &Recipe),
        find: impl FnOnce() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let environment = Environment::current();
        let Some(entry) = self.entry(purpose, recipe, &environment) else { return find() };
        if let Some(known) = entry.fetch() {
            return Ok(Some(known));
        }
        find()?.map(|value| entry.store(&value).map(|()| value)).transpose()
    }

    /// Whether the driver can be given the recipe's headers.
    pub fn takes_files(&self, recipe: &Recipe) -> bool {
        let mut all = recipe.sources().into_iter().map(|(_, text)| &text.headers).filter(|headers| !headers.is_empty());
        all.all(|headers| {
            !self.context.driver.quirks.builds_elsewhere
                && header_folder::write(headers, &Environment::current()).is_ok()
        })
    }

    fn entry<'a>(&self, purpose: &str, recipe: &Recipe, environment: &'a Environment) -> Option<Entry<'a>> {
        let devices: Vec<_> = self.context.devices().iter().map(|device| device.identity.fields()).collect();
        (self.policy.caches && !recipe.is_volatile()).then(|| Entry::new(environment, &(purpose, recipe, devices)))
    }

    fn attempt(&self, driver: DriverBuild, recipe: &Recipe) -> Attempt<(Arc<Program>, Report)> {
        let linking = self.context.devices().iter().find(|device| device.quirks.links_at_first_launch);
        if let Some(device) = linking.filter(|_| settings::isolates(driver.environment) && !recipe.is_binary()) {
            linker_check::run(driver.host, device, driver.environment, driver.deadline)?;
        }
        let entry = self.entry("build", recipe, driver.environment);
        if let Some(report) = entry.as_ref().and_then(Entry::fetch) {
            match load(driver, recipe, &report) {
                Err(Mishap::Refused(_)) => {}
                loaded => return Ok((loaded?, report)),
            }
        }
        let keeps_binaries = recipe.text().is_some_and(|text| !text.is_part)
            && recipe.debug_flags().is_empty()
            && !self.context.driver.quirks.prefers_source_to_binaries;
        let trial = if self.policy.isolates { errands::build(driver, recipe, keeps_binaries)? } else { None };
        let program = trial.as_ref().map_or_else(|| driver.run(recipe), |report| load(driver, recipe, report))?;
        let report = trial.map_or_else(|| driver.report(&program, recipe, self.policy.caches && keeps_binaries), Ok)?;
        entry.map_or(Ok(()), |entry| entry.store(&report))?;
        Ok((program, report))
    }
}

/// Builds what is known to be safe, from its binaries if it has them.
fn load(driver: DriverBuild, recipe: &Recipe, report: &Report) -> Attempt<Arc<Program>> {
    let binaries = report.binaries.clone().filter(|all| all.iter().all(|binary| !binary.is_empty()));
    match binaries.map(|binaries| driver.run(&Recipe::new(Making::Binaries(binaries), recipe.options.clone()))) {
        None | Some(Err(Mishap::Refused(_))) => driver.run(recipe),
        Some(loaded) => loaded,
    }
}

fn builds_without_debug_flags(driver: DriverBuild, recipe: &Recipe) -> Result<bool> {
    match (!recipe.debug_flags().is_empty()).then(|| errands::build(driver, &recipe.without_debug_flags(), false)) {
        Some(Err(Mishap::Other(error))) if !matches!(error, Error::Timeout(_)) => Err(error),
        outcome => Ok(matches!(outcome, Some(Ok(Some(_))))),
    }
}
