//! `Native::Program`. Whatever may run the compiler is a job, which an interrupt abandons.

use std::ffi::CString;
use std::sync::Arc;
use std::time::Duration;

use magnus::{RArray, RModule, RString, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::context::Context as DriverContext;
use opencl_rb_core::driver::program::Program as DriverProgram;
use opencl_rb_core::driver::{binary, error};
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::job::{self, Job};
use opencl_rb_core::runtime::wait::{await_turn, unlocked};
use opencl_rb_core::{Result, call_graph};

use crate::device::query;
use crate::fault::Outcome;
use crate::held::Held;
use crate::values::Binary;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Program", free_immediately)]
struct NativeProgram {
    held: Held<Program>,
}
releasable!(plain NativeProgram, Program);

fn wrap(program: Arc<Program>) -> NativeProgram {
    NativeProgram { held: Held::new("program", program.driver.address(), &program.context.state, program.clone()) }
}

fn make_in_job(
    vm: &Vm,
    context: Arc<Context>,
    make: impl FnOnce(&Arc<DriverContext>) -> Result<Arc<DriverProgram>> + Send + 'static,
) -> Outcome<NativeProgram> {
    Ok(wrap(job::run(vm, move || Ok(Program::new(&context, make(&context.driver)?)))?))
}

fn from_source(vm: &Vm, context: Arc<Context>, source: CString) -> Outcome<NativeProgram> {
    await_turn(vm, None)?;
    Ok(wrap(Program::new(&context, unlocked(vm, || DriverProgram::from_source(&context.driver, &source))?)))
}

fn from_binaries(vm: &Vm, context: Arc<Context>, binaries: Vec<Binary>) -> Outcome<NativeProgram> {
    let binaries: Vec<_> = binaries.into_iter().map(|binary| binary.0).collect();
    make_in_job(vm, context, move |context| DriverProgram::from_binaries(context, &binaries))
}

fn from_il(vm: &Vm, context: Arc<Context>, il: Binary, ids: Vec<u32>, values: Vec<Binary>) -> Outcome<NativeProgram> {
    let constants: Vec<_> = ids.into_iter().zip(values.into_iter().map(|value| value.0)).collect();
    make_in_job(vm, context, move |context| DriverProgram::from_il(context, &il.0, &constants))
}

fn from_built_ins(vm: &Vm, context: Arc<Context>, names: CString) -> Outcome<NativeProgram> {
    make_in_job(vm, context, move |context| DriverProgram::from_built_ins(context, &names))
}

fn link(
    vm: &Vm,
    context: Arc<Context>,
    parts: Vec<Arc<Program>>,
    options: CString,
    timeout: Option<Duration>,
) -> Outcome<(i32, Option<NativeProgram>)> {
    let quirks = context.driver.quirks;
    let job = Job::start_build(&quirks, move || Program::link(&context, &parts, &options))?;
    let (status, program) = job.outcome(vm, timeout)?;
    Ok((status, program.map(wrap)))
}

fn import(_: &Vm, context: Arc<Context>, address: usize) -> Outcome<NativeProgram> {
    // SAFETY: the user's promise; see docs/interop.md.
    Ok(wrap(Program::new(&context, unsafe { DriverProgram::import(&context.driver, address) }?)))
}

fn status_name(_: &Vm, code: i32) -> Outcome<&'static str> {
    Ok(error::status_name(code))
}

fn is_cut_short(_: &Vm, binary: Binary) -> Outcome<bool> {
    Ok(binary::is_cut_short(&binary.0))
}

fn has_circle(_: &Vm, calls: Vec<[u32; 2]>) -> Outcome<bool> {
    Ok(call_graph::has_circle(&calls.into_iter().map(Into::into).collect::<Vec<_>>()))
}

impl NativeProgram {
    fn build(&self, vm: &Vm, options: CString, is_object: bool, timeout: Option<Duration>) -> Outcome<()> {
        let program = self.get()?;
        let quirks = program.context.driver.quirks;
        let job = Job::start_build(&quirks, move || {
            if is_object { program.driver.compile(&options) } else { program.build(&options) }
        });
        Ok(job?.outcome(vm, timeout)?)
    }

    fn log(&self, vm: &Vm, device: usize) -> Outcome<RString> {
        await_turn(vm, None)?;
        Ok(vm.ruby.str_from_slice(&self.get()?.driver.log(device)?))
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, self.get()?.driver.info(), name)
    }

    fn binaries(&self, vm: &Vm) -> Outcome<RArray> {
        let program = self.get()?;
        let binaries = job::run(vm, move || program.driver.binaries())?;
        Ok(vm.ruby.ary_from_iter(binaries.iter().map(|binary| vm.ruby.str_from_slice(binary))))
    }

    fn describe(&self, vm: &Vm, kernel: String) -> Outcome<RArray> {
        let program = self.get()?;
        let parameters = unlocked(vm, || Kernel::describe(&program, &kernel))?.into_iter();
        let rows =
            parameters.map(|known| known.map(|it| (it.name, it.type_name, it.address_space, it.access, it.qualifiers)));
        Ok(vm.ruby.ary_from_iter(rows))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> std::result::Result<(), magnus::Error> {
    let class = NativeProgram::define(ruby, native, "Program")?;
    expose!(class => from_source(context, source), from_binaries(context, binaries), from_il(context, il, ids, values));
    expose!(class => from_built_ins(context, names), link(context, parts, options, timeout), import(context, address));
    expose!(class => status_name(code), is_cut_short(binary), has_circle(calls));
    expose!(class, NativeProgram: build(options, is_object, timeout), log(device), info(name), binaries(), describe(kernel));
    Ok(())
}
