//! Strings whose bytes are read or written without the GVL.

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{RString, Value};
use opencl_rb_core::{Result, refuse};
use rb_sys::{RSTRING_LEN, RSTRING_PTR};

use crate::fault::Outcome;

/// A String this short is copied; a longer one is shared.
const SHORT: usize = 4096;

/// A new String of `length` bytes, which `fill` may write without the GVL.
pub fn new_string(length: usize, fill: impl FnOnce(&mut [u8]) -> Outcome<()>) -> Outcome<Value> {
    let Ok(size) = length.try_into() else {
        refuse!(Range, "a String holds {} bytes at most here, not {length}; read it in parts", std::ffi::c_long::MAX);
    };
    // SAFETY: nobody else has the String yet, and being on the stack it is neither freed nor moved.
    unsafe {
        let string = protect(|| rb_sys::rb_str_new(std::ptr::null(), size))?;
        fill(std::slice::from_raw_parts_mut(RSTRING_PTR(string).cast_mut().cast(), length))?;
        Ok(Value::from_raw(std::hint::black_box(string)))
    }
}

/// For bytes so many that Ruby may have no room for them.
pub fn string_of(bytes: &[u8]) -> Outcome<Value> {
    new_string(bytes.len(), |target| {
        target.copy_from_slice(bytes);
        Ok(())
    })
}

/// Lends a String's bytes, whatever other threads do to it meanwhile.
pub fn with_bytes<T>(string: RString, borrower: impl FnOnce(&[u8]) -> Result<T>) -> Outcome<T> {
    // SAFETY: a short one is copied before any Ruby runs. For a long one, the frozen twin keeps the
    // bytes when the original changes, and stays on the stack.
    unsafe {
        if string.len() <= SHORT {
            let copy = string.as_slice().to_vec();
            return Ok(borrower(&copy)?);
        }
        let twin = protect(|| rb_sys::rb_str_new_frozen(string.as_raw()))?;
        let outcome = borrower(std::slice::from_raw_parts(RSTRING_PTR(twin).cast(), RSTRING_LEN(twin) as usize));
        std::hint::black_box(twin);
        Ok(outcome?)
    }
}
