//! The loaded OpenCL library, and the one door that every call goes through.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cl3::OpenClRuntime;
use once_cell::sync::OnceCell;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::handle::Raw;
use crate::{Error, Result, refuse};

static API: OnceCell<&'static OpenClRuntime> = OnceCell::new();
static FORKED: AtomicBool = AtomicBool::new(false);
static TAKING_TURNS: AtomicBool = AtomicBool::new(false);
static LINGERING: AtomicBool = AtomicBool::new(false);
static TURN: ReentrantMutex<()> = ReentrantMutex::new(());

/// Calls an entry point that returns a status.
macro_rules! cl {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::driver::enter().and_then(|(api, _turn)| {
            $crate::runtime::driver::check(stringify!($function), api.$function($($argument),*))
        })
    };
}

/// Calls an entry point that returns a pointer and takes its status last.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::runtime::driver::enter().and_then(|(api, _turn)| {
            let mut status = 0;
            let made = api.$function($($argument,)* &mut status);
            $crate::runtime::driver::check(stringify!($function), made.map(|_| status))?;
            Ok($crate::runtime::handle::Raw(made.unwrap_or(std::ptr::null_mut())))
        })
    };
}

/// Lasts for one call into the driver.
pub(crate) struct Turn {
    _exclusive: Option<ReentrantMutexGuard<'static, ()>>,
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        if LINGERING.load(Relaxed) {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
    }
}

#[inline]
pub(crate) fn enter() -> Result<(&'static OpenClRuntime, Turn)> {
    refuse_if_forked()?;
    match API.get() {
        Some(api) => Ok((api, Turn { _exclusive: takes_turns().then(|| TURN.lock()) })),
        None => refuse!(Loader, "no OpenCL library is loaded"),
    }
}

/// The entry points, if any thread may call them now and need not pause after.
#[inline]
pub(crate) fn without_turns() -> Option<&'static OpenClRuntime> {
    API.get().copied().filter(|_| !takes_turns() && !LINGERING.load(Relaxed) && !is_forked())
}

#[inline]
pub(crate) fn check(function: &'static str, status: Option<i32>) -> Result<()> {
    match status {
        Some(0) => Ok(()),
        Some(code) => Err(Error::driver(function, code)),
        None => refuse!(Unsupported, "the OpenCL loader has no {function}; install a newer one"),
    }
}

/// Opens a loader and lists its platforms. The first one to see any serves from then on.
///
/// cl3's own `load_library` remembers a failure and hides a bad path, so it is not used.
pub fn open(path: &str) -> Result<Vec<Raw>> {
    refuse_if_forked()?;
    let api = match API.get() {
        Some(api) => api,
        None => load(path)?,
    };
    let mut count = 0;
    match api.clGetPlatformIDs(0, null_mut(), &mut count) {
        None => refuse!(Loader, "{path} is not an OpenCL library: it has no clGetPlatformIDs"),
        Some(0) if count > 0 => {}
        Some(_) => return Ok(Vec::new()),
    }
    let _ = API.set(api);
    let mut platforms = vec![Raw::NULL; count as usize];
    cl!(clGetPlatformIDs(count, platforms.as_mut_ptr().cast(), null_mut()))?;
    Ok(platforms)
}

fn load(path: &str) -> Result<&'static OpenClRuntime> {
    extern "C" fn mark_forked() {
        FORKED.store(true, Relaxed);
    }
    // SAFETY: every entry point is optional, so any library may be opened; the fork handler
    // only stores a flag.
    let api = unsafe {
        let api = OpenClRuntime::load(path).map_err(|error| Error::Loader(error.to_string()))?;
        libc::pthread_atfork(None, None, Some(mark_forked));
        api
    };
    // Never unloaded: drivers leave threads and exit handlers behind.
    Ok(Box::leak(Box::new(api)))
}

#[inline]
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

#[inline]
pub fn refuse_if_forked() -> Result<()> {
    if is_forked() { Err(Error::Forked) } else { Ok(()) }
}

/// From now on one thread at a time calls the driver: Oclgrind has no locks of its own.
pub(crate) fn take_turns() {
    TAKING_TURNS.store(true, Relaxed);
}

/// From now on each call ends with a pause: PoCL-Remote 7.1's sending thread may still write to
/// the stack of a call that has returned.
pub(crate) fn linger() {
    LINGERING.store(true, Relaxed);
}

#[inline]
pub(crate) fn takes_turns() -> bool {
    TAKING_TURNS.load(Relaxed)
}

/// Makes the calls, unless they would have to wait for their turn.
#[inline]
pub(crate) fn unless_occupied<T>(calls: impl FnOnce() -> T) -> Option<T> {
    let _turn = if takes_turns() && !is_forked() { Some(TURN.try_lock()?) } else { None };
    Some(calls())
}
