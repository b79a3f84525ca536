//! Chooses a loader. A set-up that has not been seen before is first opened in a helper process.

use std::path::PathBuf;

use indexmap::IndexSet;
use opencl_rb_builds::helper::errands::{self, Sight};
use opencl_rb_builds::helper::messages::Library;
use opencl_rb_builds::settings;
use opencl_rb_builds::store::cache::{Entry, stamp};
use opencl_rb_builds::store::folders;
use opencl_rb_core::driver::system::environment::{Environment, Overrides};
use opencl_rb_core::driver::system::terms::Registry;
use opencl_rb_core::driver::system::{descriptors, libraries as system, registry};
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result, refuse};
use parking_lot::Mutex;

use crate::{drivers, libraries, sights};

/// Enough to read the set-up and load a driver. With fewer, a sound one would look broken.
pub const DESCRIPTORS: usize = 8;

/// It holds for as long as the variables stay the same.
static LATEST: Mutex<Option<(Environment, Choice)>> = Mutex::new(None);

#[derive(Clone)]
pub struct Choice {
    pub loader: String,
    /// To open it with.
    pub overrides: Overrides,
    has_device: Option<bool>,
}

fn remembered(environment: &Environment, choice: Choice) -> Choice {
    LATEST.try_lock().into_iter().for_each(|mut latest| *latest = Some((environment.clone(), choice.clone())));
    choice
}

/// With `keeps_helper`, the one that has looked stays for the builds to come.
pub fn choose(host: &dyn Host, environment: &Environment, keeps_helper: bool) -> Result<Choice> {
    descriptors::require_spare(DESCRIPTORS)?;
    if let Some((_, choice)) = LATEST.try_lock().and_then(|it| it.clone()).filter(|(known, _)| known == environment) {
        return Ok(choice);
    }
    let registry = registry::read(environment);
    let loader = libraries::named_loader(environment).unwrap_or(system::LOADER.into());
    let first = Choice { loader, overrides: drivers::spare_caches(&registry, environment), has_device: None };
    Ok(remembered(environment, Search { host, environment, registry, first }.run(keeps_helper)?))
}

/// Asks a helper, so that this process loads no driver. None is kept, as the variables may yet change.
pub fn finds_device(host: &dyn Host, environment: &Environment) -> Result<Option<bool>> {
    if !settings::isolates(environment) {
        return Ok(None);
    }
    let choice = choose(host, environment, false)?;
    if choice.has_device.is_some() {
        return Ok(choice.has_device);
    }
    let sight = choice.look(host, environment, false)?;
    Ok(remembered(environment, choice.after(sight.as_ref())).has_device)
}

impl Choice {
    fn look(&self, host: &dyn Host, environment: &Environment, keeps: bool) -> Result<Option<Sight>> {
        errands::look(host, Library::Loader(self.loader.clone()), &environment.with(&self.overrides), keeps)
    }

    fn after(self, sight: Option<&Sight>) -> Self {
        Self { has_device: sight.map(|_| sights::view(sight).is_some_and(|view| view.has_device)), ..self }
    }
}

struct Search<'a> {
    host: &'a dyn Host,
    environment: &'a Environment,
    registry: Registry,
    first: Choice,
}

impl Search<'_> {
    fn run(self, keeps_helper: bool) -> Result<Choice> {
        let entry = self.entry();
        if !settings::isolates(self.environment) || entry.fetch() == Some(true) {
            return Ok(self.first);
        }
        let Some(sight) = self.first.look(self.host, self.environment, keeps_helper)? else { return Ok(self.first) };
        if !sights::platforms(Some(&sight)).is_empty() {
            return entry.store(&true).map(|()| self.first.clone().after(Some(&sight)));
        }
        if let Some(choice) = self.without_crashing_drivers(&sight)? {
            return Ok(choice);
        }
        self.another_loader(&sight)?.ok_or_else(|| match sight {
            Sight::Unloadable(error) => Error::Loader(format!("cannot load the OpenCL library: {error}")),
            Sight::Crashed(how) => Error::NoPlatform(format!("an OpenCL driver {how} while loading")),
            Sight::Seen(_) => no_platform(),
        })
    }

    /// Its key changes whenever the set of drivers may have.
    fn entry(&self) -> Entry<'_> {
        let drivers = self.registry.entries.iter().filter_map(|entry| entry.library.as_deref().ok());
        let files = system::INDICES.into_iter().chain(drivers.filter(|it| libraries::is_path(it))).map(PathBuf::from);
        let stamps: Vec<_> = files.chain(libraries::find(&self.first.loader, self.environment)).map(stamp).collect();
        let variables =
            self.environment.starting_with(&[&["OCL_ICD_", "OPENCL_VENDOR"][..], &system::LINKER_VARIABLES].concat());
        Entry::new(
            self.environment,
            &("loader", &self.first.loader, format!("{:?}", self.registry.entries), stamps, variables),
        )
    }

    fn if_usable(&self, choice: Choice) -> Result<Option<Choice>> {
        let sight = choice.look(self.host, self.environment, false)?;
        Ok((!sights::platforms(sight.as_ref()).is_empty()).then(|| choice.after(sight.as_ref())))
    }

    fn without_crashing_drivers(&self, sight: &Sight) -> Result<Option<Choice>> {
        let (mut crashing, mut sound) = (Vec::new(), IndexSet::new());
        for entry in self.registry.entries.iter().filter(|_| matches!(sight, Sight::Crashed(_))) {
            let Ok(library) = entry.library.clone() else { continue };
            match errands::look(self.host, Library::Driver(library.clone()), self.environment, false)? {
                Some(Sight::Crashed(_)) => crashing.push(entry.label()),
                _ => _ = sound.insert(library),
            }
        }
        if crashing.is_empty() || sound.is_empty() {
            return Ok(None);
        }
        let sound = Vec::from_iter(sound);
        let name = format!("vendors-{}", &Entry::new(self.environment, &sound).key[..16]);
        let restrict = |scratch: String| registry::restricted_to(&sound, &PathBuf::from(scratch).join(name));
        let Ok(restriction) = folders::scratch(self.environment).and_then(restrict) else { return Ok(None) };
        let choice = self.if_usable(Choice {
            overrides: [self.first.overrides.clone(), restriction].concat(),
            ..self.first.clone()
        })?;
        if choice.is_some() {
            self.host.warn(&format!(
                "leaving out {}, whose driver crashes; `opencl_rb doctor` says more",
                crashing.join(", ")
            ))?;
        }
        Ok(choice)
    }

    fn another_loader(&self, sight: &Sight) -> Result<Option<Choice>> {
        if self.environment.get(settings::LIBRARY).is_some() {
            return Ok(None);
        }
        let tried = sights::view(Some(sight)).and_then(|view| view.path());
        let is_other = |path: &PathBuf| system::defect(path).is_none() && Some(libraries::real(path)) != tried;
        for other in libraries::loaders(self.environment).into_iter().filter(is_other) {
            if let Some(choice) =
                self.if_usable(Choice { loader: other.display().to_string(), ..self.first.clone() })?
            {
                let (first, verdict) = (
                    tried.as_ref().map_or(self.first.loader.clone(), |it| it.display().to_string()),
                    sights::verdict(sight),
                );
                self.host.warn(&format!(
                    "{first} {verdict}; using {} instead (`opencl_rb doctor` says more)",
                    choice.loader
                ))?;
                return Ok(Some(choice));
            }
        }
        Ok(None)
    }
}

pub fn no_platform() -> Error {
    Error::NoPlatform("no OpenCL platform was found".into())
}

/// Says so if it is the user's own choice that cannot be loaded.
pub fn blame<T>(outcome: Result<T>, environment: &Environment) -> Result<T> {
    match (outcome, environment.text(settings::LIBRARY)) {
        (Err(Error::Loader(message)), Some(name)) => {
            refuse!(Loader, "{}={name} is unusable: {message}", settings::LIBRARY)
        }
        (outcome, _) => outcome,
    }
}
