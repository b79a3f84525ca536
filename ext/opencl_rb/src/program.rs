//! `Native::Program`. Whatever may run the compiler is a job, which an interrupt abandons.

use std::ffi::CString;
use std::sync::Arc;
use std::time::Duration;

use magnus::{RArray, RModule, RString, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::info::Subject;
use opencl_rb_core::kernel::Kernel;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::handle::Raw;
use opencl_rb_core::runtime::host::unlocked;
use opencl_rb_core::runtime::job::{self, Job};

use crate::boundary::Outcome;
use crate::device::query;
use crate::held::Held;
use crate::values::Binary;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Program", free_immediately)]
struct NativeProgram {
    held: Held<Program>,
}
releasable!(NativeProgram, Program);

fn wrap(program: Arc<Program>) -> NativeProgram {
    NativeProgram { held: Held::new("program", program.handle.raw(), &program.context, &program) }
}

fn from_source(vm: &Vm, context: Arc<Context>, source: CString) -> Outcome<NativeProgram> {
    Ok(wrap(unlocked(vm, || Program::from_source(&context, &source))?))
}

fn from_binaries(vm: &Vm, context: Arc<Context>, binaries: Vec<Binary>) -> Outcome<NativeProgram> {
    let binaries: Vec<_> = binaries.into_iter().map(|binary| binary.0).collect();
    Ok(wrap(job::run(vm, move || Program::from_binaries(&context, &binaries))?))
}

fn from_il(vm: &Vm, context: Arc<Context>, il: Binary, ids: Vec<u32>, values: Vec<Binary>) -> Outcome<NativeProgram> {
    let constants: Vec<_> = ids.into_iter().zip(values.into_iter().map(|value| value.0)).collect();
    Ok(wrap(job::run(vm, move || Program::from_il(&context, &il.0, &constants))?))
}

fn from_built_ins(vm: &Vm, context: Arc<Context>, names: CString) -> Outcome<NativeProgram> {
    Ok(wrap(job::run(vm, move || Program::from_built_ins(&context, &names))?))
}

fn link(
    vm: &Vm,
    context: Arc<Context>,
    parts: Vec<Arc<Program>>,
    options: CString,
    timeout: Option<Duration>,
) -> Outcome<(i32, Option<NativeProgram>)> {
    let (status, program) = Job::start(move || Program::link(&context, &parts, &options))?.outcome(vm, timeout)?;
    Ok((status, program.map(wrap)))
}

fn import(_: &Vm, context: Arc<Context>, raw: Raw) -> Outcome<NativeProgram> {
    Ok(wrap(Program::import(&context, raw)?))
}

fn status_name(_: &Vm, code: i32) -> Outcome<&'static str> {
    Ok(opencl_rb_core::error::status_name(code))
}

impl NativeProgram {
    fn build(&self, vm: &Vm, options: CString, is_object: bool, timeout: Option<Duration>) -> Outcome<()> {
        let program = self.get()?;
        Ok(Job::start(move || if is_object { program.compile(&options) } else { program.build(&options) })?
            .outcome(vm, timeout)?)
    }

    fn log(&self, vm: &Vm, device: usize) -> Outcome<RString> {
        Ok(vm.ruby.str_from_slice(&self.get()?.log(device)?))
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, Subject::Program(self.get()?.handle.raw()), name)
    }

    fn binaries(&self, vm: &Vm) -> Outcome<RArray> {
        let program = self.get()?;
        Ok(vm.ruby.ary_from_iter(
            job::run(vm, move || program.binaries())?.iter().map(|binary| vm.ruby.str_from_slice(binary)),
        ))
    }

    fn describe(&self, vm: &Vm, kernel: String) -> Outcome<RArray> {
        let program = self.get()?;
        let parameters = unlocked(vm, || Kernel::describe(&program, &kernel))?;
        Ok(vm.ruby.ary_from_iter(
            parameters
                .into_iter()
                .map(|known| known.map(|it| (it.name, it.type_name, it.address_space, it.access, it.qualifiers))),
        ))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeProgram::define(ruby, native, "Program")?;
    expose!(class => from_source(context, source), from_binaries(context, binaries), from_il(context, il, ids, values));
    expose!(class => from_built_ins(context, names), link(context, parts, options, timeout), import(context, raw), status_name(code));
    expose!(class, NativeProgram: build(options, is_object, timeout), log(device), info(name), binaries(), describe(kernel));
    Ok(())
}
