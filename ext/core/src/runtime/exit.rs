//! Leaving promptly: a driver's exit handlers hang or crash under threads that are still at work.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::driver::release::custodian;
use crate::driver::system::{exit, fork};
use crate::driver::turns;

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
    if fork::is_forked() || !settles() || turns::are_taken() {
        exit::skip_exit_handlers();
    }
}

fn settles() -> bool {
    let start = Instant::now();
    if !custodian::is_idle() {
        custodian::after_releases(|| ());
    }
    let is_at_work = || UNFINISHED.load(SeqCst) > 0 || custodian::is_keeping();
    // Work that ends leaves releases, and a release may leave work.
    while is_at_work() || !custodian::is_idle() || is_at_work() {
        if start.elapsed() > if is_at_work() { GRACE_FOR_WORK } else { GRACE_FOR_RELEASES } {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    true
}
