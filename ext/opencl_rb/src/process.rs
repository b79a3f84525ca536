//! `Native`'s own functions: what concerns the whole process.

use std::ffi::CString;

use magnus::{RModule, Ruby};
use opencl_rb_core::driver::system::{self, descriptors, fork, signals, spawn};
use opencl_rb_core::kernel::checks;
use opencl_rb_core::runtime::exit;

use crate::boundary::FIRST_USE;
use crate::fault::Outcome;
use crate::vm::Vm;

fn ensure_unforked(_: &Vm) -> Outcome<()> {
    Ok(fork::refuse_if_forked()?)
}

fn note_first_use(_: &Vm, place: String) -> Outcome<()> {
    FIRST_USE.get_or_init(|| place);
    Ok(())
}

fn check_all_by_default(_: &Vm, checks_all: bool) -> Outcome<()> {
    checks::check_all_by_default(checks_all);
    Ok(())
}

fn require_spare_descriptors(_: &Vm, count: usize) -> Outcome<()> {
    Ok(descriptors::require_spare(count)?)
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

/// For a helper process that has just begun.
fn close_inherited(_: &Vm, first: i32) -> Outcome<()> {
    // SAFETY: Ruby's own descriptors are not inheritable, and no driver is loaded yet.
    unsafe { descriptors::close_inherited(first) };
    Ok(())
}

fn thread_stack_size(_: &Vm) -> Outcome<usize> {
    Ok(system::threads::default_stack_size())
}

fn crash_quietly(_: &Vm) -> Outcome<()> {
    signals::crash_quietly();
    Ok(())
}

fn silence_standard_input(_: &Vm) -> Outcome<()> {
    descriptors::silence_standard_input();
    Ok(())
}

/// A kernel's `printf` may go through C's buffers.
fn flush_c_output(_: &Vm) -> Outcome<()> {
    system::exit::flush_c_output();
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
    expose!(native => ensure_unforked(), require_spare_descriptors(count), panic(message));
    expose!(native => spawn_detached(arguments, environment, descriptors), close_inherited(first), crash_quietly());
    expose!(native => silence_standard_input(), flush_c_output(), thread_stack_size());
    expose!(native => note_first_use(place), check_all_by_default(checks_all));
    Ok(())
}
