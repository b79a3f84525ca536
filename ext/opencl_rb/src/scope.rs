//! Blocks after which something is released. An interrupt can land at the start of a Ruby `ensure`, but not here.

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{RModule, Ruby, Value};
use rb_sys::VALUE;

use crate::fault::Outcome;
use crate::vm::Vm;
use crate::wrapped::native_of;

/// Yields `object`, and calls `release` on its native side however the block ends. The caller should hold
/// nothing else, since the block's fiber may never come back.
pub fn releasing(_: &Vm, object: Value) -> Outcome<Value> {
    unsafe extern "C" fn release(native: VALUE) -> VALUE {
        // SAFETY: Ruby calls this with the GVL, and nothing here needs dropping if it raises.
        unsafe { rb_sys::rb_funcallv(native, rb_sys::rb_intern(c"release".as_ptr()), 0, std::ptr::null()) }
    }
    let native = native_of(object).unwrap_or(object).as_raw();
    // SAFETY: both functions take a live object, and their jumps end at the protection.
    unsafe {
        Ok(Value::from_raw(protect(|| {
            rb_sys::rb_ensure(Some(rb_sys::rb_yield), object.as_raw(), Some(release), native)
        })?))
    }
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => releasing(object));
    Ok(())
}
