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

/// For a helper process, whose host never runs again: a crash ends it at once, without a report or a core.
pub(super) fn restore_defaults() {
    // SAFETY: the default action is always valid, and a limit may always be lowered.
    unsafe {
        (1..32).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
}

pub(super) fn name(signal: i32) -> String {
    macro_rules! named {
        ($($name:ident)+) => { match signal { $(libc::$name => stringify!($name).into(),)+ _ => format!("signal {signal}") } };
    }
    named!(SIGABRT SIGALRM SIGBUS SIGFPE SIGHUP SIGILL SIGINT SIGKILL SIGPIPE SIGQUIT SIGSEGV SIGSYS SIGTERM SIGTRAP
        SIGUSR1 SIGUSR2 SIGXCPU SIGXFSZ)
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
