//! Leaving the process.

pub use crate::system::unix::exit::{at_once, flush_c_output};

/// Makes `exit` end the process before any handler that is registered so far.
#[cfg(target_env = "gnu")]
pub fn skip_exit_handlers() {
    use std::ffi::c_void;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
    }
    extern "C" fn leave(status: i32, _: *mut c_void) {
        at_once(status)
    }
    // SAFETY: registers a static function. The last one registered runs first, with the status.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}

/// Only glibc tells an exit handler the status.
#[cfg(not(target_env = "gnu"))]
pub fn skip_exit_handlers() {}
