//! What a program and its kernels know of how it was built. It holds no object of the driver's.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use opencl_rb_core::Result;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::error::Diagnostic;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::element::Record;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::wait::Host;

use crate::builder::{Builder, Policy};
use crate::driver_build::{self, Deadline, DriverBuild};
use crate::inquiry::preprocess;
use crate::inquiry::signatures::{RENAMED, Signatures};
use crate::recipe::{Making, Recipe};
use crate::signature::Kernels;
use crate::source::{STRING, Source};
use crate::{log, progress};

pub struct Build {
    /// An imported program has none.
    pub recipe: Option<Arc<Recipe>>,
    pub source: Option<Arc<Source>>,
    pub log: String,
    /// The driver's name for each of the user's.
    pub names: IndexMap<String, String>,
    pub(crate) signatures: Signatures,
    pub(crate) policy: Policy,
    may_print: OnceLock<bool>,
}

/// What a dump knows of a program beyond its binaries.
pub(crate) struct Past {
    pub origin: Option<Arc<Recipe>>,
    pub kernels: Kernels,
    pub layouts: Vec<String>,
}

pub type Built = (Arc<Program>, Arc<Build>);

impl Build {
    pub fn run(
        host: &dyn Host,
        context: &Arc<Context>,
        policy: Policy,
        recipe: Recipe,
        source: Option<Arc<Source>>,
    ) -> Result<Built> {
        Self::run_with(Builder { host, context, policy: policy.settled()? }, recipe, source, None)
    }

    pub(crate) fn run_with(
        builder: Builder,
        recipe: Recipe,
        source: Option<Arc<Source>>,
        past: Option<Past>,
    ) -> Result<Built> {
        let recipe = Arc::new(if builder.takes_files(&recipe) { recipe } else { without_headers(builder, &recipe)? });
        let (program, report) = builder.build(&recipe, source.as_deref())?;
        let past = past.unwrap_or(Past { origin: Some(recipe.clone()), kernels: report.kernels, layouts: Vec::new() });
        let Builder { host, context, policy } = builder;
        let driver =
            DriverBuild { host, context, environment: &Environment::default(), deadline: Deadline::after(None) };
        driver.open_device_queues(past.origin.as_ref().unwrap_or(&recipe))?;
        Ok((program, Self::new(context, policy, past, (Some(recipe), source, report.log))))
    }

    /// Of another library's program.
    pub fn unknown(host: &dyn Host, program: &Program) -> Result<Arc<Self>> {
        let policy = Policy { caches: true, isolates: true, timeout: None, checked: None }.settled()?;
        let past = Past { origin: None, kernels: driver_build::describe(host, program)?, layouts: Vec::new() };
        Ok(Self::new(&program.context, policy, past, (None, None, driver_build::log(host, program)?)))
    }

    fn new(
        context: &Context,
        policy: Policy,
        past: Past,
        (recipe, source, log): (Option<Arc<Recipe>>, Option<Arc<Source>>, String),
    ) -> Arc<Self> {
        let is_users = |name: &str| past.origin.as_ref().is_some_and(|origin| origin.words().contains(name));
        let users_name = |name: &String| {
            name.strip_prefix(RENAMED)
                .filter(|_| context.driver.quirks.renames_built_ins && !is_users(name))
                .unwrap_or(name)
                .to_owned()
        };
        let names = past.kernels.keys().map(|name| (users_name(name), name.clone())).collect();
        let signatures = Signatures::new(past.kernels, past.layouts, past.origin);
        Arc::new(Self { recipe, source, log, names, signatures, policy, may_print: OnceLock::new() })
    }

    pub(crate) fn builder<'a>(&self, host: &'a dyn Host, program: &'a Program) -> Builder<'a> {
        Builder { host, context: &program.context, policy: self.policy }
    }

    pub fn is_part(&self) -> bool {
        self.recipe.as_ref().is_some_and(|recipe| !recipe.is_executable())
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        log::diagnostics(&self.log, self.recipe.as_ref().and_then(|recipe| recipe.text()), self.source.as_deref())
    }

    /// As the source declares it, and the device's compiler lays it out.
    pub fn own_struct(&self, host: &dyn Host, program: &Program, name: &str) -> Result<Arc<Record>> {
        self.signatures.own_struct(self.builder(host, program), name)
    }

    /// What another process needs to build it again.
    pub fn portable_recipe(&self, host: &dyn Host, program: &Arc<Program>) -> Result<Arc<Recipe>> {
        self.recipe
            .clone()
            .map_or_else(|| Ok(Recipe::new(Making::Binaries(binaries(host, program)?), Vec::new()).into()), Ok)
    }

    /// Where the user wrote a line, which for a heredoc is in a Ruby file.
    pub(crate) fn place(&self, file: String, line: u32) -> (String, u32) {
        let in_ruby =
            self.source.as_ref().filter(|_| file == STRING).and_then(|source| source.in_ruby_file(line as usize));
        in_ruby.map_or((file, line), |(file, line, _)| (file.into(), line as u32))
    }

    pub(crate) fn may_print(&self) -> bool {
        *self
            .may_print
            .get_or_init(|| self.signatures.origin.as_ref().or(self.recipe.as_ref()).is_some_and(|it| it.may_print()))
    }

    pub(crate) fn allows_uneven_groups(&self, context: &Context) -> bool {
        self.recipe.as_ref().is_some_and(|recipe| recipe.allows_uneven_groups())
            && context.devices().iter().all(|device| device.has_uneven_groups)
    }
}

/// In the order of the context's devices; empty for a device that has none.
pub fn binaries(host: &dyn Host, program: &Arc<Program>) -> Result<Vec<bstr::BString>> {
    progress::showing(host, "fetching binaries", |host| driver_build::binaries(host, program))
}

/// For a driver that cannot be given files.
fn without_headers(builder: Builder, recipe: &Recipe) -> Result<Recipe> {
    let expand = |source: (&Recipe, &crate::recipe::Text)| match source.1.headers.is_empty() {
        true => Ok(None),
        false => Ok(preprocess(builder, source)?.ok().map(|unit| unit.expanded())),
    };
    let mut expanded = recipe.sources().into_iter().map(expand).collect::<Result<Vec<_>>>()?;
    Ok(recipe.changing(&mut |place, text, _| {
        if let Some(code) = expanded[place].take() {
            (text.code, text.headers) = (code.into(), Default::default());
        }
    }))
}
