//! Leaving the process.

pub fn flush_c_output() {
    // SAFETY: null stands for every open stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Without any exit handler.
pub fn at_once(status: i32) -> ! {
    flush_c_output();
    // SAFETY: valid at any time.
    unsafe { libc::_exit(status) }
}
