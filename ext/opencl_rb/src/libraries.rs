//! `Native::Libraries`: what is known of loaders and drivers before one is opened.

use std::path::PathBuf;

use magnus::{Module, RArray, RModule, Ruby, TryConvert, Value};
use opencl_rb_core::driver::known_drivers::{self, BUILD_VARIABLES, KNOWN_DRIVERS};
use opencl_rb_core::driver::system::libraries::{self, Defect};
use opencl_rb_core::runtime::wait::unlocked;

use crate::fault::Outcome;
use crate::vm::Vm;

fn cached(vm: &Vm, name: String) -> Outcome<Vec<String>> {
    Ok(unlocked(vm, || Ok(libraries::cached(&name)))?)
}

fn loaded(_: &Vm, prefix: String) -> Outcome<Option<String>> {
    Ok(libraries::loaded(&prefix))
}

/// Whether it is another architecture's, and what is wrong in words.
fn defect(_: &Vm, path: Value) -> Outcome<Option<(bool, String)>> {
    Ok(libraries::defect(&PathBuf::try_convert(path)?).map(|defect| match defect {
        Defect::NotALibrary => (false, "not a shared library".into()),
        Defect::WordSize(bits) => (true, format!("a {bits}-bit library, and this Ruby is {}-bit", usize::BITS)),
        Defect::Processor => (true, "built for another kind of processor".into()),
    }))
}

fn known_drivers(vm: &Vm) -> Outcome<RArray> {
    let switch = |(variable, values): (&'static str, &[&'static str])| (variable, values.to_vec());
    Ok(vm.ruby.ary_from_iter(KNOWN_DRIVERS.map(|it| (it.stem, it.registration, it.switch.map(switch), it.cache))))
}

fn preloaded_runtime(_: &Vm) -> Outcome<Option<String>> {
    Ok(known_drivers::preloaded_runtime())
}

fn will_read_standard_input(_: &Vm) -> Outcome<bool> {
    Ok(known_drivers::will_read_standard_input())
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let module = native.define_module("Libraries")?;
    module.const_set("LOADER", libraries::LOADER)?;
    module.const_set("UNVERSIONED_LOADER", libraries::UNVERSIONED_LOADER)?;
    module.const_set("LINKER_CACHE", libraries::LINKER_CACHE)?;
    module.const_set("FOLDERS", libraries::FOLDERS.to_vec())?;
    module.const_set("BUILD_VARIABLES", BUILD_VARIABLES.to_vec())?;
    expose!(module => cached(name), loaded(prefix), defect(path));
    expose!(module => known_drivers(), preloaded_runtime(), will_read_standard_input());
    Ok(())
}
