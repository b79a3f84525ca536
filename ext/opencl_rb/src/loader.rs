//! `Native::Loader`: choosing the OpenCL library and opening it, and the helper processes that try it first.

use std::ffi::OsString;

use magnus::value::ReprValue;
use magnus::{Module, RArray, RHash, RModule, Ruby, Value};
use opencl_rb_builds::helper::pool::{HOME, Home, PROGRAM};
use opencl_rb_builds::helper::worker;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::known_drivers;
use opencl_rb_core::driver::platform::Platform;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::{descriptors, process};
use opencl_rb_core::runtime::job;
use opencl_rb_core::{Error, refuse};
use opencl_rb_doctor::{report, search};

use crate::check::{self, items};
use crate::device::NativePlatform;
use crate::fault::Outcome;
use crate::vm::Vm;

const HELPERS_SCRIPT: &str = "require ARGV.shift; OpenCL::Native::Loader.serve(ARGV)";

/// Ruby would take a file that it cannot open for a missing one.
fn require_descriptors(_: &Vm) -> Outcome<()> {
    Ok(descriptors::require_spare(search::DESCRIPTORS)?)
}

fn start_helpers_with(_: &Vm, ruby: Value, extension: Value) -> Outcome<()> {
    let (ruby, extension) = (check::path(ruby, "Ruby's path")?, check::path(extension, "the extension's path")?);
    let options = ["--disable-gems", "-W0", "-e", HELPERS_SCRIPT, "--"].map(OsString::from);
    PROGRAM.get_or_init(|| [&[ruby.into()][..], &options, &[extension.into()]].concat());
    Ok(())
}

/// All that a helper process does.
fn serve(vm: &Vm, arguments: RArray) -> Outcome<()> {
    let arguments: Vec<OsString> =
        items(arguments).map(|it| check::path(it, "an argument").map(Into::into)).collect::<Outcome<_>>()?;
    let [.., parent, idle_seconds] = &arguments[..] else { refuse!(Argument, "this is no helper process") };
    vm.ruby
        .module_process()
        .funcall::<_, _, Value>("setproctitle", (format!("opencl_rb helper of {}", parent.display()),))?;
    // SAFETY: only a helper's script calls this, and a worker never returns to Ruby.
    let (requests, replies) =
        unsafe { process::enter(&arguments) }.map_err(|error| Error::Internal(error.to_string()))?;
    worker::serve(requests, replies, idle_seconds.to_string_lossy().parse().unwrap_or(0.0))
}

/// The library, and the variables to open it with.
fn choose(vm: &Vm) -> Outcome<(String, RHash)> {
    let environment = Environment::current();
    let choice = search::blame(search::choose(vm, &environment, true), &environment)?;
    Ok((choice.loader, vm.ruby.hash_from_iter(choice.overrides)))
}

/// `nil` if there is no helper to ask.
fn finds_device(vm: &Vm) -> Outcome<Option<bool>> {
    Ok(search::finds_device(vm, &Environment::current())?)
}

fn open(vm: &Vm, loader: String, has_overrides: bool) -> Outcome<RArray> {
    let (environment, name) = (Environment::current(), loader.clone());
    let list = move || {
        let (_, platforms) = Platform::list(&name)?;
        // Drivers read some variables only when they are first asked for devices.
        platforms.iter().filter(|_| has_overrides).for_each(|&platform| _ = Device::list(platform));
        if platforms.is_empty() { Err(search::no_platform()) } else { Ok(platforms) }
    };
    let platforms = search::blame(job::run(vm, list), &environment)?;
    HOME.get_or_init(|| Home { loader, environment });
    Ok(vm.ruby.ary_from_iter(platforms.into_iter().map(NativePlatform)))
}

fn diagnosis(vm: &Vm) -> Outcome<String> {
    Ok(report::brief(vm, &Environment::current())?)
}

fn will_read_standard_input(_: &Vm) -> Outcome<bool> {
    Ok(known_drivers::will_read_standard_input(&Environment::current()))
}

fn silence_standard_input(_: &Vm) -> Outcome<()> {
    descriptors::silence_standard_input();
    Ok(())
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let module = native.define_module("Loader")?;
    expose!(module => start_helpers_with(program, extension), serve(arguments), choose(), finds_device(), open(loader, has_overrides));
    expose!(module => require_descriptors(), diagnosis(), will_read_standard_input(), silence_standard_input());
    Ok(())
}
