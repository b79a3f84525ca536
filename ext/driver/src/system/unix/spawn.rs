//! Starting a process, with descriptors of our choice, default signals and a process group of its own.

use std::ffi::{CString, OsString, c_char, c_int};
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

use crate::system::environment::Environment;

/// Above any descriptor that a plan maps to.
const FIRST_SPARE_DESCRIPTOR: c_int = 16;

/// C's list of strings.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*mut c_char>,
}

impl Strings {
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let owned = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = owned.iter().map(|string| string.as_ptr().cast_mut()).chain([null_mut()]).collect();
        Ok(Self { _owned: owned, pointers })
    }
}

pub struct Plan {
    arguments: Strings,
    variables: Strings,
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
    _spares: Vec<OwnedFd>,
}

impl Plan {
    /// `descriptors[n]` becomes the new process's descriptor `n`.
    pub fn new(command: &[OsString], environment: &Environment, descriptors: &[BorrowedFd]) -> io::Result<Self> {
        assert!(!command.is_empty());
        let arguments = Strings::new(command.iter().map(|word| word.as_bytes().into()))?;
        let variables =
            Strings::new(environment.all().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'=')))?;
        let spares = descriptors.iter().map(spare_copy).collect::<io::Result<Vec<_>>>()?;
        // SAFETY: the C structs are initialised before use, and hold no pointer into themselves.
        unsafe {
            let (mut actions, mut attributes, mut all, mut none) = (zeroed(), zeroed(), zeroed(), zeroed());
            libc::sigfillset(&mut all);
            libc::sigemptyset(&mut none);
            libc::posix_spawnattr_init(&mut attributes);
            libc::posix_spawnattr_setsigmask(&mut attributes, &none);
            libc::posix_spawnattr_setsigdefault(&mut attributes, &all);
            let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
            libc::posix_spawnattr_setflags(&mut attributes, flags as _);
            libc::posix_spawn_file_actions_init(&mut actions);
            for (target, spare) in (0..).zip(&spares) {
                libc::posix_spawn_file_actions_adddup2(&mut actions, spare.as_raw_fd(), target);
            }
            Ok(Self { arguments, variables, actions, attributes, _spares: spares })
        }
    }

    /// Gives zero, or the error's number. It allocates nothing.
    pub fn spawn(&self, process: &mut libc::pid_t) -> c_int {
        let (arguments, variables) = (&self.arguments.pointers, self.variables.pointers.as_ptr());
        // SAFETY: both lists end in null, and the plan owns all that they and the actions refer to.
        unsafe {
            libc::posix_spawn(process, arguments[0], &self.actions, &self.attributes, arguments.as_ptr(), variables)
        }
    }

    /// For a process that at once leaves its work to a child. The caller's SIGCHLD handler hears of it.
    pub fn spawn_and_reap(&self) -> io::Result<()> {
        let mut process = 0;
        as_result(self.spawn(&mut process))?;
        // SAFETY: waits for our own child. If another thread's `wait` has taken it, that fails harmlessly.
        while unsafe { libc::waitpid(process, null_mut(), 0) } < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
        Ok(())
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: both were initialised.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut self.actions);
            libc::posix_spawnattr_destroy(&mut self.attributes);
        }
    }
}

pub fn as_result(errno: c_int) -> io::Result<()> {
    if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
}

fn spare_copy(descriptor: &BorrowedFd) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is open, and its copy is ours.
    unsafe {
        let copy = libc::fcntl(descriptor.as_raw_fd(), libc::F_DUPFD_CLOEXEC, FIRST_SPARE_DESCRIPTOR);
        if copy < 0 { Err(io::Error::last_os_error()) } else { Ok(OwnedFd::from_raw_fd(copy)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_is_reported() {
        let plan = Plan::new(&["/no/such/program".into()], &Environment::default(), &[]).unwrap();
        assert_eq!(plan.spawn_and_reap().unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}
