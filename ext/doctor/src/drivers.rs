//! Every registered driver, tried by itself, and those that are installed but not registered.

use std::path::PathBuf;

use opencl_rb_builds::helper::errands::Sight;
use opencl_rb_builds::helper::messages::Library;
use opencl_rb_builds::settings;
use opencl_rb_builds::store::folders;
use opencl_rb_core::Result;
use opencl_rb_core::driver::known_drivers::{KNOWN_DRIVERS, KnownDriver};
use opencl_rb_core::driver::system::environment::{Environment, Overrides};
use opencl_rb_core::driver::system::terms::{Defect, EXTRA_DRIVERS, Finding, Registration, Registry};
use opencl_rb_core::driver::system::{libraries as system, paths, registry, shell};
use opencl_rb_core::runtime::wait::Host;

use crate::libraries::{self, file_name};
use crate::loaders::Loaders;
use crate::sights;

fn known(entry: &Registration) -> Option<&'static KnownDriver> {
    KNOWN_DRIVERS.iter().find(|driver| entry.library.as_ref().is_ok_and(|it| file_name(it).starts_with(driver.stem)))
}

/// A driver with such a cache reports no device, and nothing else.
fn unwritable_cache((variable, name): (&str, &str), environment: &Environment) -> Option<PathBuf> {
    let folder =
        environment.get(variable).map(Into::into).or_else(|| Some(settings::caches(environment)?.join(name)))?;
    let is_writable =
        libraries::absolute(&folder).ancestors().find(|path| path.exists()).is_some_and(paths::is_writable);
    (!is_writable).then_some(folder)
}

/// The variables that move drivers' caches out of a home folder which is missing or read-only.
pub fn spare_caches(registry: &Registry, environment: &Environment) -> Overrides {
    let spare = |cache @ (variable, name): (&str, &str)| {
        unwritable_cache(cache, environment).filter(|_| environment.get(variable).is_none())?;
        Some((variable.into(), Some(folders::temporary(environment).ok()?.join(name).to_str()?.into())))
    };
    registry.entries.iter().filter_map(|entry| known(entry)?.cache).filter_map(spare).collect()
}

pub struct Driver {
    pub entry: Registration,
    pub sight: Option<Sight>,
    /// Of each file that it may mean.
    defect: Option<Defect>,
    is_stale: bool,
}

impl Driver {
    fn examine(entry: Registration, environment: &Environment) -> Result<Self> {
        let Ok(library) = entry.library.clone() else {
            return Ok(Self { entry, sight: None, defect: None, is_stale: false });
        };
        let files = libraries::find(&library, environment);
        let defects: Option<Vec<_>> = files.iter().map(|path| system::defect(path)).collect();
        let (defect, is_stale) =
            (defects.and_then(|all| all.into_iter().next()), files.is_empty() && libraries::is_path(&library));
        let sight = if defect.is_none() { sights::look(Library::Driver(library), environment)? } else { None };
        Ok(Self { entry, sight, defect, is_stale })
    }

    pub fn verdict(&self) -> String {
        match (&self.entry.library, &self.defect, &self.sight) {
            (Err(problem), ..) => (*problem).into(),
            (_, Some(defect), _) => format!("is {defect}"),
            (.., sight) => sight.as_ref().map_or("was not tried".into(), sights::verdict),
        }
    }

    fn finding(&self, environment: &Environment) -> Option<Finding> {
        let Self { entry, sight, defect, is_stale } = self;
        if !sights::devices(sight.as_ref()).is_empty() || (entry.library.is_ok() && defect.is_none() && sight.is_none())
        {
            return entry.flaw.clone();
        }
        let driver = entry.library.as_ref().map_or(String::new(), |library| format!(": its driver {library}"));
        let (problem, is_loaded) =
            (format!("{}{driver} {}", entry.label(), self.verdict()), sights::view(sight.as_ref()).is_some());
        if let Some((variable, values)) = known(entry).and_then(|it| it.switch).filter(|_| is_loaded) {
            let value = environment.text(variable).map_or("not set".into(), |value| format!("{value:?}"));
            let cause = format!("it shows only the devices whose drivers {variable} names, and that is {value}");
            return Some(Finding::new(format!("{problem}; {cause}"), shell::set(variable, &values.join(","))));
        }
        if let Some(cache) = known(entry).and_then(|it| it.cache).filter(|_| !is_stale)
            && let Some(folder) = unwritable_cache(cache, environment)
        {
            let cause = format!("because it cannot write to its cache folder {}", folder.display());
            return Some(Finding::new(format!("{problem}, {cause}"), shell::set_to_new_folder(cache.0)));
        }
        let hint = match () {
            () if is_loaded => "its hardware or kernel module is missing, or this user may not open it",
            () if *is_stale => "the entry is stale: reinstall the driver, or take it out",
            () => "reinstall it, or take it out",
        };
        Some(Finding::new(format!("{problem}; {hint}"), registry::unregister(entry, environment)))
    }
}

pub struct Drivers {
    pub registry: Registry,
    pub all: Vec<Driver>,
    environment: Environment,
}

impl Drivers {
    pub fn examine(host: &dyn Host, registry: Registry, environment: &Environment) -> Result<Self> {
        let all = sights::side_by_side(host, environment, registry.entries.clone(), Driver::examine)?;
        Ok(Self { registry, all, environment: environment.clone() })
    }

    pub fn findings(&self, loaders: &Loaders) -> Vec<Finding> {
        let registered = self.all.iter().filter_map(|driver| driver.finding(&self.environment));
        let unregistered = KNOWN_DRIVERS.iter().filter_map(|driver| self.unregistered(driver, loaders));
        self.registry.emptiness.iter().cloned().chain(registered).chain(unregistered).collect()
    }

    fn unregistered(&self, driver: &KnownDriver, loaders: &Loaders) -> Option<Finding> {
        let (file, library) = driver.registration?;
        let path =
            libraries::find(library, &self.environment).into_iter().find(|path| system::defect(path).is_none())?;
        let entries =
            self.registry.entries.iter().filter(|entry| known(entry).is_some_and(|it| it.stem == driver.stem));
        let (extra, regular): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_extra());
        let aside =
            if loaders.in_use().is_some_and(|it| it.obeys(EXTRA_DRIVERS)) { ", as the one in use does" } else { "" };
        let reach = if extra.is_empty() {
            String::new()
        } else {
            format!("; only loaders that obey {EXTRA_DRIVERS} see it{aside}")
        };
        let problem = format!("the GPU driver {} is installed, but no .icd file registers it{reach}", path.display());
        regular.is_empty().then(|| {
            Finding::new(problem, registry::register(&self.registry, file, &path.to_string_lossy(), &self.environment))
        })
    }
}
