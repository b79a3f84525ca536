//! Every OpenCL loader on this machine: which is in use, and what each sees.

use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use opencl_rb_builds::helper::errands::{self, Sight};
use opencl_rb_builds::helper::messages::Library;
use opencl_rb_builds::settings;
use opencl_rb_core::Result;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::terms::{Defect, EXTRA_DRIVERS, Finding, Fix};
use opencl_rb_core::driver::system::{libraries as system, remedies, shell};
use opencl_rb_core::runtime::wait::Host;

use crate::libraries::{self, absolute, real};
use crate::sights::{self, NO_HELPER};

const VARIABLES: [&str; 3] = ["OCL_ICD_VENDORS", EXTRA_DRIVERS, "OPENCL_VENDOR_PATH"];
const MOST_BYTES_SEARCHED: u64 = 16 << 20;

pub struct Loader {
    pub path: PathBuf,
    pub state: std::result::Result<Sight, Defect>,
    contents: Vec<u8>,
}

impl Loader {
    fn examine(path: PathBuf, environment: &Environment) -> Result<Self> {
        let (mut contents, name) = (Vec::new(), path.display().to_string());
        if let Some(defect) = system::defect(&path) {
            return Ok(Self { path, state: Err(defect), contents });
        }
        let _ = std::fs::File::open(&path).and_then(|file| file.take(MOST_BYTES_SEARCHED).read_to_end(&mut contents));
        Ok(Self { path, state: Ok(or_unexamined(sights::look(Library::Loader(name), environment)?)), contents })
    }

    pub fn sight(&self) -> Option<&Sight> {
        self.state.as_ref().ok()
    }

    pub fn devices(&self) -> Vec<&str> {
        sights::devices(self.sight())
    }

    /// A loader holds the name of each variable that it reads.
    pub fn obeys(&self, variable: &str) -> bool {
        self.contents.contains_str(format!("{variable}\0"))
    }

    pub fn family(&self) -> &'static str {
        match () {
            () if self.obeys("OCL_ICD_PLATFORM_SORT") => "ocl-icd",
            () if self.obeys(EXTRA_DRIVERS) => "Khronos",
            () if self.path == Path::new(system::LOADER) => "the system's own",
            () => "unknown make",
        }
    }

    fn use_it(&self) -> String {
        shell::set(settings::LIBRARY, &self.path.to_string_lossy())
    }
}

fn or_unexamined(sight: Option<Sight>) -> Sight {
    sight.unwrap_or_else(|| Sight::Unloadable(NO_HELPER.into()))
}

/// A variable that is set, and who obeys it.
pub struct Variable {
    pub name: String,
    pub value: String,
    pub reader: &'static str,
    pub is_obeyed: bool,
}

pub struct Loaders {
    pub all: Vec<Loader>,
    /// Of the one that the system, or the user's variable, gives.
    pub first_sight: Sight,
    named: Option<String>,
    environment: Environment,
}

impl Loaders {
    pub fn examine(host: &dyn Host, environment: &Environment) -> Result<Self> {
        let named = libraries::named_loader(environment);
        let first = Library::Loader(named.clone().unwrap_or(system::LOADER.into()));
        let first_sight = or_unexamined(errands::look(host, first, environment, false)?);
        let given =
            named.iter().filter(|name| libraries::is_path(name)).flat_map(|name| libraries::find(name, environment));
        let opened = sights::view(Some(&first_sight)).and_then(|view| view.path());
        let paths = libraries::distinct(given.chain(libraries::loaders(environment)).chain(opened));
        let all = sights::side_by_side(host, environment, paths, Loader::examine)?;
        Ok(Self { all, first_sight, named, environment: environment.clone() })
    }

    fn first(&self) -> Option<&Loader> {
        let crashes = |sight: Option<&Sight>| matches!(sight, Some(Sight::Crashed(_)));
        let opened = sights::view(Some(&self.first_sight)).and_then(|view| view.path());
        match opened.or_else(|| Some(real(&absolute(self.named.as_ref()?)))) {
            Some(wanted) => self.all.iter().find(|loader| real(&loader.path) == wanted),
            None => self.all.iter().find(|loader| crashes(Some(&self.first_sight)) && crashes(loader.sight())),
        }
    }

    pub fn in_use(&self) -> Option<&Loader> {
        let is_usable = |sight: Option<&Sight>| !sights::platforms(sight).is_empty();
        let is_settled = is_usable(Some(&self.first_sight)) || self.named.is_some();
        self.all.iter().find(|loader| !is_settled && is_usable(loader.sight())).or_else(|| self.first())
    }

    pub fn sees_device(&self) -> bool {
        self.in_use().is_some_and(|loader| !loader.devices().is_empty())
    }

    pub fn role(&self, loader: &Loader) -> &'static str {
        let is = |other: Option<&Loader>| other.is_some_and(|other| other.path == loader.path);
        match loader.state {
            Err(_) => "unusable",
            _ if is(self.in_use()) => "in use",
            _ if is(self.first()) => "found first, passed over",
            _ => "shadowed",
        }
    }

    pub fn variables(&self) -> Vec<Variable> {
        let variable = |(name, value): (String, String)| {
            let (reader, is_obeyed) = match &*name {
                settings::LIBRARY | settings::DEVICE => ("opencl_rb", true),
                name if system::LINKER_VARIABLES.contains(&name) => ("the dynamic linker", true),
                name if name.starts_with("OCL_ICD_") || ["OPENCL_VENDOR_PATH", "OPENCL_LAYERS"].contains(&name) => {
                    ("the loader in use", self.in_use().is_some_and(|loader| loader.obeys(name)))
                }
                _ => return None,
            };
            Some(Variable { name, value, reader, is_obeyed })
        };
        self.environment.starting_with(&[""]).into_iter().filter_map(variable).collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let defects = self.all.iter().filter_map(|loader| self.defect(loader));
        let ignored = VARIABLES.into_iter().filter_map(|name| self.ignored(name));
        let disagreements = self.all.iter().filter_map(|loader| self.disagreement(loader));
        self.missing()
            .into_iter()
            .chain(defects)
            .chain(ignored)
            .chain(disagreements)
            .chain(system::rivalries(&self.environment))
            .collect()
    }

    /// The first of those that see most.
    fn best(&self) -> Option<&Loader> {
        self.all.iter().rev().max_by_key(|loader| loader.devices().len())
    }

    fn use_best(&self) -> Option<String> {
        self.best().filter(|_| self.sees_device()).map(Loader::use_it)
    }

    fn missing(&self) -> Option<Finding> {
        let Sight::Unloadable(error) = &self.first_sight else { return None };
        if let Some(name) = &self.named {
            return Some(Finding::new(
                format!("{}={name} cannot be loaded: {error}", settings::LIBRARY),
                shell::unset(settings::LIBRARY),
            ));
        }
        let is_explained =
            self.all.iter().any(|it| sights::view(it.sight()).is_some()) && self.all.iter().any(|it| it.state.is_err());
        let problem = format!("no OpenCL loader ({}) can be loaded: {error}", system::LOADER);
        (!is_explained).then(|| Finding::new(problem, self.use_best().map_or_else(remedies::install_loader, Fix::from)))
    }

    fn defect(&self, loader: &Loader) -> Option<Finding> {
        let defect = loader.state.as_ref().err()?;
        let problem = format!("{} is {defect}", loader.path.display());
        let is_its_folder = |item: &Path| Some(&*absolute(item)) == loader.path.parent();
        if self.environment.paths(system::SEARCH_VARIABLE).iter().any(|item| is_its_folder(item))
            && !system::is_own_folder(&loader.path)
        {
            return Some(Finding::new(
                problem,
                shell::drop_from(&self.environment, system::SEARCH_VARIABLE, is_its_folder),
            ));
        }
        let Fix { command, without_root } = remedies::install_loader();
        // A second architecture's copy, in its own folder, is in nobody's way.
        (!defect.is_foreign() || !self.sees_device() || system::is_own_folder(&loader.path))
            .then(|| Finding::new(problem, Fix { command, without_root: self.use_best().or(without_root) }))
    }

    fn ignored(&self, name: &str) -> Option<Finding> {
        let (value, in_use) = (self.environment.text(name)?, self.in_use().filter(|loader| !loader.obeys(name))?);
        let fix = match self.all.iter().find(|loader| loader.obeys(name)) {
            Some(obedient) => obedient.use_it(),
            None if name == VARIABLES[2] && in_use.obeys(VARIABLES[0]) => shell::set(VARIABLES[0], &value),
            None => shell::unset(name),
        };
        Some(Finding::new(format!("{name} is set, but the loader in use ({}) ignores it", in_use.family()), fix))
    }

    fn disagreement(&self, loader: &Loader) -> Option<Finding> {
        let (best, seen) = (sights::view(loader.sight()).and(self.best())?, loader.devices());
        let unseen: Vec<_> = best.devices().into_iter().filter(|device| !seen.contains(device)).collect();
        let cause = VARIABLES
            .into_iter()
            .find(|name| self.environment.get(name).is_some() && best.obeys(name) && !loader.obeys(name));
        let problem = format!(
            "two loaders disagree: {} ({}) sees {}, which {} ({}, {}) does not{}",
            best.path.display(),
            best.family(),
            unseen.join(", "),
            loader.path.display(),
            loader.family(),
            self.role(loader),
            cause.map_or(String::new(), |name| format!(", because only the first obeys {name}"))
        );
        (!unseen.is_empty()).then(|| Finding::new(problem, best.use_it()))
    }
}
