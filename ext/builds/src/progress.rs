//! Shows that slow work is going on.

use std::cell::Cell;
use std::time::{Duration, Instant};

use opencl_rb_core::Result;
use opencl_rb_core::runtime::wait::Host;

const QUIET_TIME: Duration = Duration::from_secs(1);

struct Showing<'a> {
    host: &'a dyn Host,
    activity: &'a str,
    start: Instant,
    shown_seconds: Cell<u64>,
}

/// The waits of `work` tell of the activity, and the line is cleared after it.
pub fn showing<T>(host: &dyn Host, activity: &str, work: impl FnOnce(&dyn Host) -> T) -> T {
    let showing = Showing { host, activity, start: Instant::now(), shown_seconds: Cell::new(0) };
    let outcome = work(&showing);
    if showing.shown_seconds.get() > 0 {
        host.show_progress(None).ok();
    }
    outcome
}

impl Host for Showing<'_> {
    fn unlocked(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.host.unlocked(work)
    }

    fn pause(&self, waited: Duration, sleep: &mut (dyn FnMut() + Send)) -> Result<()> {
        let taken = self.start.elapsed();
        if taken >= QUIET_TIME && self.shown_seconds.replace(taken.as_secs()) != taken.as_secs() {
            self.host.show_progress(Some(&format!("{}, {} s", self.activity, taken.as_secs())))?;
        }
        self.host.pause(waited, sleep)
    }

    fn warn(&self, message: &str) -> Result<()> {
        self.host.warn(message)
    }
}
