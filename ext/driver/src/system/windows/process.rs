//! A helper process, in a job that the system ends with its parent. Ctrl-C does not reach it, and no dialog tells of
//! its crash.

use std::ffi::{OsString, c_int};
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr::null;

use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::Debug::*;
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::*;

use super::exit::terminate;
use crate::system::environment::Environment;
use crate::system::terms::{Fate, Pipes};

pub const DESCRIPTORS: usize = 0;

const SIGNALS: [(NTSTATUS, &str); 12] = [
    (STATUS_ACCESS_VIOLATION, "SIGSEGV"),
    (STATUS_STACK_OVERFLOW, "SIGSEGV"),
    (STATUS_IN_PAGE_ERROR, "SIGBUS"),
    (STATUS_DATATYPE_MISALIGNMENT, "SIGBUS"),
    (STATUS_ILLEGAL_INSTRUCTION, "SIGILL"),
    (STATUS_PRIVILEGED_INSTRUCTION, "SIGILL"),
    (STATUS_BREAKPOINT, "SIGTRAP"),
    (STATUS_INTEGER_DIVIDE_BY_ZERO, "SIGFPE"),
    (STATUS_INTEGER_OVERFLOW, "SIGFPE"),
    (STATUS_FATAL_APP_EXIT, "SIGABRT"),
    (STATUS_HEAP_CORRUPTION, "SIGABRT"),
    // Also that of any program which fails fast.
    (STATUS_STACK_BUFFER_OVERRUN, "SIGABRT"),
];

pub struct Child {
    process: OwnedHandle,
    job: OwnedHandle,
}

fn checked(succeeded: windows_sys::core::BOOL) -> io::Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the new handle is ours, and the size is that of the limits.
    unsafe {
        let job = HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null()));
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        checked(SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), size)).map(|()| job)
    }
}

/// `program` must pass what follows it to `enter`.
pub fn start(program: &[OsString], arguments: &[OsString], environment: &Environment) -> io::Result<(Child, Pipes)> {
    let ((input, requests), (replies, replied), (output, printed)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let (job, mut command) = (new_job()?, Command::new(&program[0]));
    command.args(&program[1..]).args(arguments).env_clear().envs(environment.all());
    command.stdin(input).stdout(replied).stderr(printed).creation_flags(CREATE_NEW_PROCESS_GROUP | DETACHED_PROCESS);
    let process = OwnedHandle::from(command.spawn()?);
    // SAFETY: both handles are open. If this fails, the helper ends on finding its requests closed.
    checked(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) })?;
    Ok((Child { process, job }, Pipes { requests, replies, output }))
}

impl Child {
    /// Waits for its end.
    pub fn fate(&self) -> Fate {
        let (process, mut code) = (self.process.as_raw_handle(), 0);
        // SAFETY: the handle is open.
        let is_known = unsafe {
            WaitForSingleObject(process, INFINITE) == WAIT_OBJECT_0 && GetExitCodeProcess(process, &mut code) != 0
        };
        self.stop();
        match SIGNALS.iter().find(|(status, _)| *status == code as NTSTATUS) {
            _ if !is_known => Fate::Unknown,
            Some((_, signal)) => Fate::Signal((*signal).into()),
            None => Fate::Status(code as i32),
        }
    }

    /// Kills it, with whatever it has started.
    pub fn stop(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
    }
}

/// A helper's first step. It gives its requests and its way to reply.
///
/// # Safety
/// The process must have been started by `start`, and its host must never run again.
pub unsafe fn enter(_arguments: &[OsString]) -> io::Result<(File, File)> {
    let requests = io::stdin().as_handle().try_clone_to_owned()?;
    let replies = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: the caller's promise. What is printed from here on, through C or the system, joins the errors.
    unsafe {
        libc::dup2(2, 1);
        SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle());
        crash_quietly();
    }
    Ok((requests.into(), replies.into()))
}

/// # Safety
/// It takes the host's handlers away.
unsafe fn crash_quietly() {
    unsafe extern "system" fn on_exception(exception: *const EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the system passes a live record.
        terminate(unsafe { (*(*exception).ExceptionRecord).ExceptionCode })
    }
    extern "C" fn on_abort(_: c_int) {
        terminate(STATUS_FATAL_APP_EXIT)
    }
    // SAFETY: the handlers are static functions, which end the process.
    unsafe {
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
        SetUnhandledExceptionFilter(Some(on_exception));
        for signal in [libc::SIGSEGV, libc::SIGILL, libc::SIGFPE] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::signal(libc::SIGABRT, on_abort as *const () as usize);
    }
}
