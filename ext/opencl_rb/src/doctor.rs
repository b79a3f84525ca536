//! What the `doctor`, `check` and `debug` commands need.

use magnus::{Module, RHash, RModule, Ruby};
use opencl_rb_builds::text::utf8;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::remedies;
use opencl_rb_doctor::examination::Examination;
use opencl_rb_doctor::simulator::log::Log;
use opencl_rb_doctor::{report, simulator};
use parking_lot::Mutex;

use crate::fault::Outcome;
use crate::values::Binary;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::SimulatorLog", free_immediately)]
struct NativeLog(Mutex<Log>);

/// The report, and whether OpenCL can run.
fn examine(vm: &Vm, as_json: bool) -> Outcome<(String, bool)> {
    let examination = Examination::run(vm, &Environment::current(), true)?;
    Ok((if as_json { report::json } else { report::text }(&examination), examination.can_run()))
}

fn simulator_variables(vm: &Vm) -> Outcome<RHash> {
    Ok(vm.ruby.hash_from_iter(simulator::variables(&Environment::current())?))
}

fn how_to_install(_: &Vm, tool: String) -> Outcome<String> {
    Ok(remedies::install_tool(&tool))
}

fn start(_: &Vm) -> Outcome<NativeLog> {
    Ok(NativeLog(Mutex::default()))
}

impl NativeLog {
    /// Gives what is no part of a report. `nil` is the end.
    fn take(&self, _: &Vm, line: Option<Binary>) -> Outcome<String> {
        let mut log = self.0.lock();
        Ok(if let Some(line) = line { log.take(&utf8(&line.0)) } else { log.finish() })
    }

    fn problems(&self, _: &Vm) -> Outcome<Vec<String>> {
        Ok(self.0.lock().problems())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => examine(as_json), simulator_variables(), how_to_install(tool));
    let log = native.define_class("SimulatorLog", ruby.class_object())?;
    expose!(log => start());
    expose!(log, NativeLog: take(line), problems());
    Ok(())
}
