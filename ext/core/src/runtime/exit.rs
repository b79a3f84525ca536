//! Leaving promptly: a driver's exit handlers hang or crash under threads that are still at work.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::{custodian, driver};

const GRACE_FOR_WORK: Duration = Duration::from_millis(300);
const GRACE_FOR_RELEASES: Duration = Duration::from_secs(5);

static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

/// Stands for a job or a queue in which the driver may be at work.
pub struct Unfinished(());

impl Unfinished {
    pub fn begin() -> Self {
        UNFINISHED.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        UNFINISHED.fetch_sub(1, SeqCst);
    }
}

/// To be called when the host has dropped all its objects.
pub fn prepare() {
    // Oclgrind corrupts the heap when another library's exit handler, such as CLBlast's, releases something.
    if driver::is_forked() || !settles() || driver::takes_turns() {
        skip_exit_handlers();
    }
}

pub fn flush_c_output() {
    // SAFETY: null stands for every open stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

fn settles() -> bool {
    let start = Instant::now();
    loop {
        let grace = match (UNFINISHED.load(SeqCst), custodian::is_idle()) {
            (0, true) => return true,
            (0, false) => GRACE_FOR_RELEASES,
            _ => GRACE_FOR_WORK,
        };
        if start.elapsed() > grace {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[cfg(target_env = "gnu")]
fn skip_exit_handlers() {
    use std::ffi::c_void;

    unsafe extern "C" {
        fn on_exit(handler: unsafe extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
    }
    unsafe extern "C" fn leave(status: i32, _: *mut c_void) {
        flush_c_output();
        // SAFETY: valid at any time.
        unsafe { libc::_exit(status) }
    }
    // SAFETY: registers a static function. The last one registered runs first, with the status.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}

/// Only glibc tells an exit handler the status.
#[cfg(not(target_env = "gnu"))]
fn skip_exit_handlers() {}
