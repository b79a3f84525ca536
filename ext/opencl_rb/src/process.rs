//! `Native`'s own functions: what concerns the whole process.

use std::ffi::CString;
use std::time::Duration;

use magnus::{RModule, Ruby};
use opencl_rb_core::runtime::library::Library;
use opencl_rb_core::runtime::{custodian, driver, exit, job, signals, spawn};

use crate::boundary::Outcome;
use crate::vm::Vm;

fn ensure_unforked(_: &Vm) -> Outcome<()> {
    Ok(driver::refuse_if_forked()?)
}

fn await_releases(vm: &Vm, limit: Duration) -> Outcome<()> {
    Ok(custodian::catch_up(vm, limit)?)
}

fn count_driver_platforms(vm: &Vm, library: String) -> Outcome<u32> {
    Ok(job::run(vm, move || Library::open(&library)?.count_platforms())?)
}

/// Returns the system's reason when it fails.
fn spawn_detached(
    _: &Vm,
    arguments: Vec<CString>,
    environment: Vec<CString>,
    descriptors: Vec<i32>,
) -> Outcome<Option<String>> {
    Ok(spawn::detached(&arguments, &environment, &descriptors).err().map(|error| error.to_string()))
}

fn crash_quietly(_: &Vm) -> Outcome<()> {
    signals::crash_quietly();
    Ok(())
}

fn silence_standard_input(_: &Vm) -> Outcome<()> {
    spawn::silence_standard_input();
    Ok(())
}

/// A kernel's `printf` may go through C's buffers.
fn flush_c_output(_: &Vm) -> Outcome<()> {
    exit::flush_c_output();
    Ok(())
}

/// Lets the specs see that the boundary holds.
fn panic(_: &Vm, message: String) -> Outcome<()> {
    std::panic::resume_unwind(Box::new(message))
}

unsafe extern "C" fn at_exit(_: *mut rb_sys::ruby_vm_t) {
    exit::prepare();
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    signals::trust_library_of(rb_sys::rb_thread_check_ints as *const () as usize);
    // SAFETY: the hook calls no Ruby. It runs after the last object has been freed.
    unsafe { rb_sys::ruby_vm_at_exit(Some(at_exit)) };
    expose!(native => ensure_unforked(), await_releases(limit), count_driver_platforms(library));
    expose!(native => silence_standard_input());
    expose!(native => spawn_detached(arguments, environment, descriptors), crash_quietly(), flush_c_output(), panic(message));
    Ok(())
}
