//! The one way to wait, and what it needs from the language runtime.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::driver::error::Formatted;
use crate::driver::release::custodian;
use crate::driver::system::fork;
use crate::driver::turns;
use crate::{Error, Result, refuse};

/// A wait this short costs less than handing the host's lock over.
const POLL_WITH_LOCK: Duration = Duration::from_micros(25);
/// The longest that an interrupt goes unnoticed.
const SLICE: Duration = Duration::from_millis(20);

pub trait Host {
    /// Runs `work` while the host's other threads run, or fails without having run it.
    fn unlocked(&self, work: &mut (dyn FnMut() + Send)) -> Result<()>;

    /// Lets time pass, by `sleep` or by the host's own scheduler, then handles interrupts.
    fn pause(&self, waited: Duration, sleep: &mut (dyn FnMut() + Send)) -> Result<()>;

    fn warn(&self, _message: &str) -> Result<()> {
        Ok(())
    }

    /// Shows a line about slow work, in place of the one before; with `None`, clears it.
    fn show_progress(&self, _line: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// Shows what a kernel has left for the host to print.
    fn print(&self, _text: &Formatted) -> Result<()> {
        Ok(())
    }

    /// Writes out what the host has printed so far, ahead of a kernel that prints.
    fn flush_output(&self) -> Result<()> {
        Ok(())
    }

    /// About what it takes to collect the young, however little garbage there is.
    fn collection_seconds(&self) -> f64 {
        f64::INFINITY
    }

    /// Has the host drop what it can no longer reach: all of it, or the young. Says whether it did.
    fn collect_garbage(&self, _is_full: bool) -> Result<bool> {
        Ok(false)
    }
}

/// The host of a native thread, which nothing interrupts.
pub struct Unhosted;

impl Host for Unhosted {
    fn unlocked(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        work();
        Ok(())
    }

    fn pause(&self, _: Duration, sleep: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.unlocked(sleep)
    }
}

pub fn unlocked<T: Send>(host: &dyn Host, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (mut work, mut outcome) = (Some(work), None);
    host.unlocked(&mut || outcome = work.take().map(|work| work()))?;
    outcome.unwrap_or_else(|| refuse!(Internal, "the host skipped a call"))
}

/// Wakes a sleeping waiter early. It stays rung.
#[derive(Default)]
pub struct Bell {
    rung: AtomicBool,
    sleepers: Mutex<()>,
    ringing: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        let _sleepers = self.sleepers.lock();
        self.rung.store(true, SeqCst);
        self.ringing.notify_all();
    }

    pub fn has_rung(&self) -> bool {
        self.rung.load(SeqCst)
    }

    pub fn silence(&self) {
        self.rung.store(false, SeqCst);
    }

    fn sleep(&self, limit: Duration) {
        let mut sleepers = self.sleepers.lock();
        if !self.has_rung() {
            self.ringing.wait_for(&mut sleepers, limit);
        }
    }
}

pub struct Wait<'a> {
    pub host: &'a dyn Host,
    pub bell: &'a Bell,
    pub timeout: Option<Duration>,
    /// How long to poll before sleeping: a callback adds 30 µs on NVIDIA.
    pub polling: Duration,
}

impl Wait<'_> {
    /// Waits for `is_done`. `arm` sees to it that the bell rings, and runs before the first sleep.
    pub fn until(&self, arm: impl FnOnce() + Send, is_done: impl Fn() -> Result<bool> + Sync) -> Result<()> {
        let (start, mut arm) = (Instant::now(), Some(arm));
        let (bell, limit) = (self.bell, self.timeout.unwrap_or(Duration::MAX));
        let polling = self.polling.min(limit);
        while !is_done()? {
            let waited = start.elapsed();
            if waited >= limit {
                refuse!(Timeout, "still unfinished after {} s", limit.as_secs_f64());
            }
            if waited < polling.min(POLL_WITH_LOCK) {
                continue;
            }
            self.host.pause(waited, &mut || {
                loop {
                    if is_done() != Ok(false) {
                        return;
                    }
                    match start.elapsed() {
                        now if now >= polling => break,
                        now if now >= waited + SLICE => return,
                        _ => {}
                    }
                    std::thread::yield_now();
                }
                if let Some(arm) = arm.take() {
                    arm();
                }
                bell.sleep(SLICE.min(limit.saturating_sub(start.elapsed())));
            })?;
            fork::refuse_if_forked()?;
        }
        Ok(())
    }
}

/// Waits, within reach of interrupts, for a driver that takes one call at a time.
#[inline]
pub fn await_turn(host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
    let is_free = || turns::unless_occupied(|| ()).is_some();
    if is_free() {
        return Ok(());
    }
    Wait { host, bell: &Bell::default(), timeout, polling: Duration::from_millis(5) }.until(|| (), || Ok(is_free()))
}

/// Gives the releases asked for so far up to `limit` to happen.
pub fn await_releases(host: &dyn Host, limit: Duration) -> Result<()> {
    let bell = Arc::new(Bell::default());
    let (wait, ringer) = (Wait { host, bell: &bell, timeout: Some(limit), polling: Duration::ZERO }, bell.clone());
    let arm = || custodian::after_releases(move || ringer.ring());
    match wait.until(arm, || Ok(custodian::is_idle() || bell.has_rung())) {
        Err(Error::Timeout(_)) => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(bell: &Bell, timeout: Option<Duration>) -> Wait<'_> {
        Wait { host: &Unhosted, bell, timeout, polling: Duration::ZERO }
    }

    #[test]
    fn a_wait_arms_its_bell_and_ends_when_done() {
        let bell = Bell::default();
        assert_eq!(wait(&bell, None).until(|| bell.ring(), || Ok(bell.has_rung())), Ok(()));
    }

    #[test]
    fn a_wait_times_out() {
        let outcome = wait(&Bell::default(), Some(Duration::from_millis(1))).until(|| (), || Ok(false));
        assert_eq!(outcome, Err(Error::Timeout("still unfinished after 0.001 s".into())));
    }
}
