//! A helper process, which is not the caller's child, so that the caller's own `wait` never meets it.
//!
//! It is two processes. A supervisor, which has left its parent and stays clear of any driver, starts the worker,
//! reports its end, and kills their group when the parent asks or dies. The worker is a new program and no mere fork,
//! since Apple's frameworks cannot be used in one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use super::spawn::Plan;
use super::{exit, signals};
use crate::system::environment::Environment;
use crate::system::terms::{Fate, Pipes};

/// Five pipes, and a copy of each of the helper's ends.
pub const DESCRIPTORS: usize = 16;

const SUPERVISE: &str = "supervise";
const REPLIES: i32 = 3;
const FATE: i32 = 4;
const LIFELINE: i32 = 5;
const MILLISECONDS_BETWEEN_LOOKS: i32 = 500;

pub struct Child {
    fate: PipeReader,
    lifeline: PipeWriter,
}

impl Child {
    /// `program` must pass what follows it to `enter`.
    pub(in crate::system) fn start_by(
        spawn: impl FnOnce(&Plan) -> io::Result<()>,
        (program, arguments): (&[OsString], &[OsString]),
        environment: &Environment,
    ) -> io::Result<(Self, Pipes)> {
        let ((input, requests), (output, printed), (replies, replied)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let ((fate, told), (watched, lifeline)) = (io::pipe()?, io::pipe()?);
        let command =
            [program, &[SUPERVISE.into(), std::process::id().to_string().into()], program, arguments].concat();
        let theirs = [input.as_fd(), printed.as_fd(), printed.as_fd(), replied.as_fd(), told.as_fd(), watched.as_fd()];
        spawn(&Plan::new(&command, environment, &theirs)?)?;
        Ok((Self { fate, lifeline }, Pipes { requests, replies, output }))
    }

    /// Waits for its end.
    pub fn fate(&self) -> Fate {
        let mut raw = [0; 4];
        let Ok(()) = (&self.fate).read_exact(&mut raw) else { return Fate::Unknown };
        let status = ExitStatus::from_raw(i32::from_ne_bytes(raw));
        status
            .signal()
            .map(signals::name)
            .map(Fate::Signal)
            .or(status.code().map(Fate::Status))
            .unwrap_or(Fate::Unknown)
    }

    /// Kills it, with whatever it has started.
    pub fn stop(&self) {
        // A forked child may hold the lifeline open too, so closing is not enough.
        let _ = (&self.lifeline).write(b"!");
    }
}

/// A helper's first step. In the worker, it gives its requests and its way to reply.
///
/// # Safety
/// The process must have been started by `Child`, and its host must never run again.
pub unsafe fn enter(arguments: &[OsString]) -> io::Result<(File, File)> {
    signals::restore_defaults();
    // SAFETY: the caller's promise, by which nothing else owns these descriptors.
    unsafe {
        if let [role, parent, worker @ ..] = arguments
            && role == SUPERVISE
        {
            supervise(parent.to_string_lossy().parse().map_err(io::Error::other)?, worker)
        }
        libc::fcntl(REPLIES, libc::F_SETFD, libc::FD_CLOEXEC);
        Ok((io::stdin().as_fd().try_clone_to_owned()?.into(), File::from_raw_fd(REPLIES)))
    }
}

/// # Safety
/// As for `enter`.
unsafe fn supervise(parent: libc::pid_t, worker: &[OsString]) -> ! {
    // SAFETY: the fork leaves the host's threads behind, and so the owners of all that is closed.
    let mut fate = unsafe {
        if libc::fork() != 0 {
            exit::at_once(0);
        }
        // A pipe inherited by chance would stay open for whoever waits on its other end.
        close_fds::close_open_fds(LIFELINE + 1, &[]);
        for descriptor in [FATE, LIFELINE] {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        File::from_raw_fd(FATE)
    };
    match Command::new(&worker[0]).args(&worker[1..]).spawn() {
        Ok(mut worker) => {
            // SAFETY: they are the worker's now.
            unsafe { (libc::close(0), libc::close(REPLIES)) };
            if std::thread::Builder::new().spawn(move || watch(parent)).is_ok()
                && let Ok(status) = worker.wait()
            {
                let _ = fate.write_all(&status.into_raw().to_ne_bytes());
            }
        }
        Err(error) => eprintln!("{error}"),
    }
    kill_group()
}

fn watch(parent: libc::pid_t) {
    let mut lifeline = libc::pollfd { fd: LIFELINE, events: libc::POLLIN, revents: 0 };
    // SAFETY: the list is one entry, and signal 0 only asks whether the process is there.
    while unsafe { libc::poll(&mut lifeline, 1, MILLISECONDS_BETWEEN_LOOKS) <= 0 && libc::kill(parent, 0) == 0 } {}
    kill_group()
}

fn kill_group() -> ! {
    // SAFETY: the group is the helper's own.
    unsafe { libc::kill(0, libc::SIGKILL) };
    exit::at_once(1)
}
