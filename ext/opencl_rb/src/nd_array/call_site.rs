//! `x == 2` and `!x` give plain booleans, which are also indices. After either, Ruby gets to look at the code that
//! next passes such a boolean, to tell `x[x == 2]` from `x[false]`.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use magnus::rb_sys::{FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Error, RArray, RModule, Value};
use rb_sys::{Qnil, VALUE, rb_debug_inspector_t};

use super::arguments::boolean;
use super::object::Home;
use crate::fault::Outcome;
use crate::vm::Vm;

/// A bit for `false`, and one for `true`.
static SUSPECTED: AtomicU8 = AtomicU8::new(0);

fn suspect(_: &Vm, truth: bool) -> Outcome<()> {
    SUSPECTED.fetch_or(1 << u8::from(truth), Relaxed);
    Ok(())
}

/// The first `indices` of the arguments are the indices.
#[inline]
pub fn refuse_mistaken_mask(vm: &Vm, home: &Home, arguments: &[Value], indices: usize) -> Outcome<()> {
    for truth in arguments[..indices].iter().filter_map(|&index| boolean(index)) {
        let bit = 1 << u8::from(truth);
        if SUSPECTED.load(Relaxed) & bit != 0 {
            SUSPECTED.fetch_and(!bit, Relaxed);
            let count = arguments.iter().filter(|&&argument| boolean(argument) == Some(truth)).count();
            vm.ruby.get_inner(home.keeper).funcall::<_, _, Value>("refuse_mistaken_mask", (truth, count, caller()?))?;
        }
    }
    Ok(())
}

/// The location and the instructions of the nearest frame that is Ruby's, or `nil`.
fn caller() -> Result<Value, Error> {
    unsafe extern "C" fn look(inspector: *const rb_debug_inspector_t, _: *mut c_void) -> VALUE {
        // SAFETY: Ruby passes an open inspector, which has a frame for each location.
        unsafe {
            let locations = rb_sys::rb_debug_inspector_backtrace_locations(inspector);
            let count = RArray::from_value(Value::from_raw(locations)).map_or(0, RArray::len);
            let mut frames = (0..count as _).map(|at| (at, rb_sys::rb_debug_inspector_frame_iseq_get(inspector, at)));
            let nearest = frames.find(|frame| frame.1 != Qnil as VALUE);
            nearest.map_or(Qnil as VALUE, |(at, code)| rb_sys::rb_assoc_new(rb_sys::rb_ary_entry(locations, at), code))
        }
    }
    // SAFETY: called with the GVL, and protected against jumps. The result is a Ruby value.
    protect(|| unsafe { rb_sys::rb_debug_inspector_open(Some(look), std::ptr::null_mut()) })
        .map(|raw| unsafe { Value::from_raw(raw) })
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => suspect(truth));
    Ok(())
}
