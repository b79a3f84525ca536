//! PoCL and Intel's runtime replace the process's signal handlers; this puts them back.

use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static HOST_LIBRARY: AtomicUsize = AtomicUsize::new(0);

/// Handlers in the same library as `function` are the user's own, whenever they appear.
pub fn trust_library_of(function: usize) {
    HOST_LIBRARY.store(library_of(function), Relaxed);
}

pub fn preserving_handlers<T>(work: impl FnOnce() -> T) -> T {
    // PoCL needs its SIGFPE handler to survive a kernel's division by zero.
    let saved: Vec<_> =
        (1..32).filter(|&signal| signal != libc::SIGFPE).map(|signal| (signal, action(signal))).collect();
    let outcome = work();
    for (signal, before) in saved {
        let handler = action(signal).sa_sigaction;
        let is_the_users = [libc::SIG_DFL, libc::SIG_IGN, before.sa_sigaction].contains(&handler)
            || library_of(handler) == HOST_LIBRARY.load(Relaxed);
        if !is_the_users {
            // SAFETY: reinstalls an action that the kernel itself reported.
            unsafe { libc::sigaction(signal, &before, null_mut()) };
        }
    }
    outcome
}

/// Makes a crash end this process at once, without the host's report. For helper processes.
pub fn crash_quietly() {
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT, libc::SIGTRAP] {
        // SAFETY: the default action is always valid.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

fn action(signal: i32) -> libc::sigaction {
    // SAFETY: a query into a plain C struct, for which zeros are valid.
    unsafe {
        let mut current = zeroed();
        libc::sigaction(signal, null(), &mut current);
        current
    }
}

fn library_of(function: usize) -> usize {
    // SAFETY: dladdr takes any address, and leaves the zeros when it knows none.
    unsafe {
        let mut info: libc::Dl_info = zeroed();
        libc::dladdr(function as *const c_void, &mut info);
        info.dli_fbase as usize
    }
}
