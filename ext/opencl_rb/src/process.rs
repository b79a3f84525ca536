//! `Native`'s own functions: what concerns the whole process.

use magnus::{RModule, Ruby, Value};
use opencl_rb_builds::settings;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::{fork, signals};
use opencl_rb_core::kernel::checks;
use opencl_rb_core::runtime::exit;
use opencl_rb_core::units::Bytes;

use crate::boundary::FIRST_USE;
use crate::fault::Outcome;
use crate::values::text_of;
use crate::vm::Vm;

fn ensure_unforked(_: &Vm) -> Outcome<()> {
    Ok(fork::refuse_if_forked()?)
}

fn note_first_use(_: &Vm, place: Value) -> Outcome<()> {
    let place = text_of(place)?;
    FIRST_USE.get_or_init(|| place);
    Ok(())
}

fn check_all_by_default(_: &Vm, checks_all: bool) -> Outcome<()> {
    checks::check_all_by_default(checks_all);
    Ok(())
}

fn checks_by_default(_: &Vm) -> Outcome<Option<bool>> {
    Ok(settings::checked(&Environment::current())?)
}

fn bytes_in_words(_: &Vm, count: u64) -> Outcome<String> {
    Ok(Bytes(count).to_string())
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
    expose!(native => ensure_unforked(), note_first_use(place), panic(message), bytes_in_words(count));
    expose!(native => check_all_by_default(checks_all), checks_by_default());
    Ok(())
}
