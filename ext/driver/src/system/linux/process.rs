//! A helper that not even the caller's SIGCHLD handler hears of: a go-between, cloned without an exit signal, starts it.

use std::ffi::{OsString, c_int, c_void};
use std::io;
use std::mem::zeroed;

use crate::system::environment::Environment;
use crate::system::terms::Pipes;
pub use crate::system::unix::process::{Child, DESCRIPTORS, enter};
use crate::system::unix::spawn::{Plan, as_result};

pub fn start(program: &[OsString], arguments: &[OsString], environment: &Environment) -> io::Result<(Child, Pipes)> {
    // Emulators and sandboxes refuse such a clone.
    let spawn = |plan: &Plan| spawn_unheard(plan).map_or_else(|| plan.spawn_and_reap(), as_result);
    Child::start_by(spawn, (program, arguments), environment)
}

extern "C" fn go_between(plan: *mut c_void) -> c_int {
    // SAFETY: the cloning thread is suspended, and keeps the plan alive, until this returns.
    unsafe { &*plan.cast::<Plan>() }.spawn(&mut 0)
}

/// What `Plan::spawn` gave, if there was a go-between.
fn spawn_unheard(plan: &Plan) -> Option<c_int> {
    let mut stack = vec![0u128; 16 << 10];
    // SAFETY: the go-between runs on its own stack with signals blocked, so no handler of ours runs in it.
    unsafe {
        let (mut all, mut before, mut status) = (zeroed(), zeroed(), 0);
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let (top, plan) = (stack.as_mut_ptr_range().end.cast(), std::ptr::from_ref(plan).cast_mut().cast());
        let process = libc::clone(go_between, top, libc::CLONE_VM | libc::CLONE_VFORK, plan);
        if process > 0 {
            libc::waitpid(process, &mut status, libc::__WALL);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        (process > 0).then_some(libc::WEXITSTATUS(status))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_program_is_reported() {
        let error = super::start(&["/no/such/program".into()], &[], &Default::default()).err().unwrap();
        assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
    }
}
