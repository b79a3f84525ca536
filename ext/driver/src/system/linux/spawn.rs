//! Starts a process that the caller's own `wait` and SIGCHLD handler never meet.
//!
//! A go-between, cloned without an exit signal, spawns it and leaves it to init.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::ptr::null_mut;

/// Above any descriptor that a plan maps to.
const FIRST_SPARE_DESCRIPTOR: c_int = 16;

struct Plan {
    arguments: Vec<*mut c_char>,
    environment: Vec<*mut c_char>,
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
}

extern "C" fn go_between(plan: *mut c_void) -> c_int {
    // SAFETY: the cloning thread is suspended, and keeps the plan alive, until this returns.
    unsafe {
        let Plan { arguments, environment, actions, attributes } = &*plan.cast();
        libc::posix_spawn(null_mut(), arguments[0], actions, attributes, arguments.as_ptr(), environment.as_ptr())
    }
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([null_mut()]).collect()
}

/// `descriptors[n]` becomes the new process's descriptor `n`. It gets a process group of its own.
pub fn detached(arguments: &[CString], environment: &[CString], descriptors: &[c_int]) -> io::Result<()> {
    if arguments.is_empty() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut stack = vec![0u128; 16 << 10];
    // SAFETY: the C structs are initialised before use and destroyed after; the go-between runs on
    // its own stack with signals blocked, so no handler of ours runs in it.
    let status = unsafe {
        let mut plan = Plan {
            arguments: pointers(arguments),
            environment: pointers(environment),
            actions: zeroed(),
            attributes: zeroed(),
        };
        let (mut all, mut none, mut before) = (zeroed(), zeroed(), zeroed());
        libc::sigfillset(&mut all);
        libc::sigemptyset(&mut none);
        libc::posix_spawnattr_init(&mut plan.attributes);
        libc::posix_spawnattr_setsigmask(&mut plan.attributes, &none);
        libc::posix_spawnattr_setsigdefault(&mut plan.attributes, &all);
        let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        libc::posix_spawnattr_setflags(&mut plan.attributes, flags as _);
        libc::posix_spawn_file_actions_init(&mut plan.actions);
        let spares: Vec<_> =
            descriptors.iter().map(|&fd| libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, FIRST_SPARE_DESCRIPTOR)).collect();
        for (target, &spare) in (0..).zip(&spares) {
            libc::posix_spawn_file_actions_adddup2(&mut plan.actions, spare, target);
        }

        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let top = stack.as_mut_ptr_range().end.cast();
        let pid = libc::clone(go_between, top, libc::CLONE_VM | libc::CLONE_VFORK, (&raw mut plan).cast());
        let mut status = 0;
        let is_reaped = pid > 0 && libc::waitpid(pid, &mut status, libc::__WALL) == pid;
        let status = if is_reaped { Ok(libc::WEXITSTATUS(status)) } else { Err(io::Error::last_os_error()) };
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());

        spares.into_iter().for_each(|spare| _ = libc::close(spare));
        libc::posix_spawn_file_actions_destroy(&mut plan.actions);
        libc::posix_spawnattr_destroy(&mut plan.attributes);
        status
    };
    match status? {
        0 => Ok(()),
        errno => Err(io::Error::from_raw_os_error(errno)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_is_reported() {
        let error = detached(&[c"/no/such/program".into()], &[], &[]).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }
}
