//! Leaving the process.

use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

pub fn flush_c_output() {
    // SAFETY: null stands for every open stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Without any exit handler, and without telling the libraries.
pub fn at_once(status: i32) -> ! {
    flush_c_output();
    terminate(status)
}

pub(super) fn terminate(status: i32) -> ! {
    loop {
        // SAFETY: valid at any time.
        unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    }
}

/// The system stops a driver's threads before it runs the driver's exit handlers.
pub fn skip_exit_handlers() {}
