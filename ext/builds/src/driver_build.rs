//! Gives a recipe to the driver, in this process. Whatever may run the compiler is a job, which an interrupt abandons.

use std::ffi::CString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::BString;
use indexmap::IndexSet;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::driver::error::status_name;
use opencl_rb_core::driver::program::Program as DriverProgram;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::terms::Fate;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::job::{self, Job};
use opencl_rb_core::runtime::wait::{Host, await_turn, unlocked};
use opencl_rb_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::recipe::{Making, Recipe};
use crate::signature::{Declaration, Kernels};
use crate::store::header_folder;
use crate::text::utf8;

const ARGUMENT_INFO: &str = "-cl-kernel-arg-info";
/// NVIDIA cannot assemble the argument info of a kernel that has no parameters. A link does not say so.
const EMPTY_ARGUMENT_INFO: &str = "Parsing error near '}'";
const DEVICE_QUEUE_BYTES: u32 = 16 << 20;

/// The driver's answer to a program that it will not build.
#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub status: String,
    pub log: String,
}

/// Of a helper process, at its work.
pub struct Death {
    pub fate: Fate,
    pub output: String,
}

pub enum Mishap {
    Refused(Refusal),
    Died(Death),
    Other(Error),
}

pub type Attempt<T> = std::result::Result<T, Mishap>;

impl From<Error> for Mishap {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// What is worth keeping of a finished build.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub log: String,
    pub kernels: Kernels,
    pub binaries: Option<Vec<BString>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Deadline(Instant, Option<Duration>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(Instant::now(), timeout)
    }

    pub fn time_left(self) -> Option<Duration> {
        self.1.map(|timeout| timeout.saturating_sub(self.0.elapsed()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DriverBuild<'a> {
    pub host: &'a dyn Host,
    pub context: &'a Arc<Context>,
    pub environment: &'a Environment,
    pub deadline: Deadline,
}

fn refusal(code: i32, log: String) -> Mishap {
    Mishap::Refused(Refusal { status: format!("{} ({code})", status_name(code)), log })
}

fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text)
        .map_err(|error| Error::Argument(format!("a string holds a NUL at byte {}", error.nul_position())))
}

pub fn log(host: &dyn Host, program: &Program) -> Result<String> {
    await_turn(host, None)?;
    let of_device = |device| Ok(utf8(&program.driver.log(device)?).replace('\0', "").trim().to_owned());
    let logs = (0..program.context.devices().len()).map(of_device).collect::<Result<IndexSet<_>>>()?;
    Ok(logs.into_iter().filter(|log| !log.is_empty()).collect::<Vec<_>>().join("\n"))
}

pub fn binaries(host: &dyn Host, program: &Arc<Program>) -> Result<Vec<BString>> {
    let program = program.clone();
    Ok(job::run(host, move || program.driver.binaries())?.into_iter().map(Into::into).collect())
}

/// Each kernel's parameters, as the driver reports them.
pub(crate) fn describe(host: &dyn Host, program: &Program) -> Result<Kernels> {
    await_turn(host, None)?;
    let info = program.driver.info();
    // Without kernels, NVIDIA crashes when asked for their names, and Intel's runtime sees no executable.
    let names = match info.size(CL_PROGRAM_NUM_KERNELS) {
        Ok(0) | Err(Error::Driver { code: CL_INVALID_PROGRAM_EXECUTABLE, .. }) => String::new(),
        count => count.and_then(|_| info.text(CL_PROGRAM_KERNEL_NAMES))?,
    };
    let parameters = |name: &str| {
        Ok((name.into(), Kernel::describe(program, name)?.into_iter().map(Declaration::reported).collect()))
    };
    unlocked(host, || names.split(';').map(str::trim).filter(|name| !name.is_empty()).map(parameters).collect())
}

impl DriverBuild<'_> {
    pub fn run(&self, recipe: &Recipe) -> Attempt<Arc<Program>> {
        match self.build(recipe, Some(ARGUMENT_INFO), &mut 0) {
            Err(Mishap::Refused(Refusal { log, .. }))
                if log.contains(EMPTY_ARGUMENT_INFO) || (recipe.is_link() && log.is_empty()) =>
            {
                self.build(recipe, None, &mut 0)
            }
            outcome => outcome,
        }
    }

    /// Without one, a kernel's `enqueue_kernel` only returns an error, which few kernels look at.
    pub fn open_device_queues(&self, recipe: &Recipe) -> Result<()> {
        for (index, device) in self.context.devices().iter().enumerate() {
            if device.features.device_enqueue && recipe.may_enqueue() {
                let (context, device) = (self.context.clone(), device.clone());
                let size = move || Ok(device.info().u32(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE)?.min(DEVICE_QUEUE_BYTES));
                job::run(self.host, move || size().and_then(|size| context.driver.open_device_queue(index, size)))?;
            }
        }
        Ok(())
    }

    pub fn report(&self, program: &Arc<Program>, recipe: &Recipe, wants_binaries: bool) -> Attempt<Report> {
        let log = log(self.host, program)?;
        let gather = || {
            let kernels = if recipe.is_executable() { self.signatures(program, recipe)? } else { Kernels::new() };
            Ok((kernels, wants_binaries.then(|| binaries(self.host, program)).transpose()?))
        };
        match gather() {
            Ok((kernels, binaries)) => Ok(Report { log, kernels, binaries }),
            // Oclgrind links a call to a function that is defined nowhere, and fails here.
            Err(Mishap::Other(Error::Driver { code, .. })) => Err(refusal(code, log)),
            Err(mishap) => Err(mishap),
        }
    }

    /// A program that had to go without argument info has it from a copy, whose kernels all have a parameter.
    fn signatures(&self, program: &Program, recipe: &Recipe) -> Attempt<Kernels> {
        let kernels = describe(self.host, program)?;
        let bare: Kernels =
            kernels.iter().filter(|(_, all)| all.is_empty()).map(|(name, _)| (name.clone(), Vec::new())).collect();
        if bare.is_empty() || recipe.sources().is_empty() || kernels.values().flatten().all(|it| it.type_name.is_some())
        {
            return Ok(kernels);
        }
        let macros: String =
            bare.keys().map(|name| format!("#define {name}(...) {name}(int opencl_rb_unused)\n")).collect();
        let copy = recipe.changing(&mut |_, text, _| _ = text.code.splice(..0, macros.bytes()));
        match self.build(&copy, Some(ARGUMENT_INFO), &mut 0) {
            Err(Mishap::Refused(_)) => Ok(kernels),
            described => Ok(describe(self.host, &*described?)?.into_iter().chain(bare).collect()),
        }
    }

    fn build(&self, recipe: &Recipe, flag: Option<&str>, parts_made: &mut usize) -> Attempt<Arc<Program>> {
        if let Making::Link { parts, is_library } = &recipe.making {
            let parts = parts.iter().map(|part| self.build(part, flag, parts_made)).collect::<Attempt<_>>()?;
            return self.link(parts, *is_library, &recipe.options);
        }
        let headers = recipe.text().map(|text| &text.headers).filter(|headers| !headers.is_empty());
        let folder = headers.map(|headers| header_folder::write(headers, self.environment)).transpose();
        let folder = folder
            .map_err(|error| Error::File { code: None, message: format!("cannot write the headers: {error}") })?;
        let flags = folder
            .map(|folder| format!("-I{folder}"))
            .into_iter()
            .chain(recipe.options.clone())
            .chain(flag.map(Into::into));
        let options = c_string(flags.collect::<Vec<_>>().join(" "))?;
        let program = match self.create(recipe, parts_made) {
            Err(Error::Driver { code, .. }) => return Err(refusal(code, String::new())),
            created => Program::new(self.context, created?),
        };
        let (built, is_part) = (program.clone(), !recipe.is_executable());
        match self.compiling(move || if is_part { built.driver.compile(&options) } else { built.build(&options) }) {
            // Built-in kernels come built, by the specification; PoCL wants them built all the same.
            Err(Error::Driver { code: CL_INVALID_OPERATION, .. }) if matches!(recipe.making, Making::BuiltIns(_)) => {
                Ok(program)
            }
            Err(Error::Driver { code, .. }) => Err(refusal(code, log(self.host, &program).or_else(no_log)?)),
            outcome => Ok(outcome.map(|()| program)?),
        }
    }

    fn compiling<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        Job::start_build(&self.context.driver.quirks, work)?.outcome(self.host, self.deadline.time_left())
    }

    fn create(&self, recipe: &Recipe, parts_made: &mut usize) -> Result<Arc<DriverProgram>> {
        let context = self.context.driver.clone();
        if let Some(text) = recipe.text() {
            let mut code = text.code.to_vec();
            if text.is_part && context.quirks.links_only_equal_spirv_versions {
                // A signed addition needs SPIR-V 1.4, so with one in each part their versions are equal.
                *parts_made += 1;
                code.extend(
                    format!(
                        "\nint opencl_rb_part_{parts_made}(int opencl_rb_number) {{ return opencl_rb_number + 1; }}\n"
                    )
                    .bytes(),
                );
            }
            await_turn(self.host, None)?;
            return unlocked(self.host, || DriverProgram::from_source(&context, &c_string(code)?));
        }
        let making = recipe.making.clone();
        job::run(self.host, move || match making {
            Making::Binaries(binaries) => {
                DriverProgram::from_binaries(&context, &Vec::from_iter(binaries.into_iter().map(Vec::from)))
            }
            Making::SpirV { module, constants } => DriverProgram::from_il(&context, &module, &constants),
            Making::BuiltIns(names) => DriverProgram::from_built_ins(&context, &c_string(names)?),
            Making::Text(_) | Making::Link { .. } => unreachable!("both are built elsewhere"),
        })
    }

    fn link(&self, parts: Vec<Arc<Program>>, is_library: bool, options: &[String]) -> Attempt<Arc<Program>> {
        let context = self.context.clone();
        let added = [
            is_library.then_some("-create-library"),
            context.driver.quirks.link_forgets_argument_info.then_some(ARGUMENT_INFO),
        ];
        let flags: Vec<_> = options.iter().map(String::as_str).chain(added.into_iter().flatten()).collect();
        let options = c_string(flags.join(" "))?;
        match self.compiling(move || Program::link(&context, &parts, &options))? {
            (CL_SUCCESS, Some(program)) => Ok(program),
            (code, program) => {
                Err(refusal(code, program.map_or(Ok(String::new()), |it| log(self.host, &it)).or_else(no_log)?))
            }
        }
    }
}

/// A driver that has failed may have no log to give either.
fn no_log(error: Error) -> Result<String> {
    if matches!(error, Error::Driver { .. }) { Ok(String::new()) } else { Err(error) }
}
