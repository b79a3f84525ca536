//! Driver calls that cannot be cancelled run on a thread of their own, which a waiter may abandon.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use super::exit::Unfinished;
use super::wait::{Bell, Host, Wait};
use crate::driver::release::custodian::STACK_SIZE;
use crate::driver::system::{fork, signals};
use crate::{Error, Result, refuse};

pub struct Job<T> {
    finished: Arc<Bell>,
    thread: Option<JoinHandle<Result<T>>>,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        fork::refuse_if_forked()?;
        let finished = Arc::new(Bell::default());
        let (bell, unfinished) = (finished.clone(), Unfinished::begin());
        let body = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| signals::preserving_handlers(work)));
            drop(unfinished);
            bell.ring();
            outcome.unwrap_or_else(|panic| Err(panic_error(panic)))
        };
        match std::thread::Builder::new().name("opencl-job".into()).stack_size(STACK_SIZE).spawn(body) {
            Ok(thread) => Ok(Self { finished, thread: Some(thread) }),
            Err(error) => Err(Error::Shortage(format!("cannot start a thread for the driver: {error}"))),
        }
    }

    pub fn wait(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        let bell = &*self.finished;
        Wait { host, bell, timeout, polling: Duration::ZERO }.until(|| (), || Ok(bell.has_rung()))
    }

    pub fn outcome(mut self, host: &dyn Host, timeout: Option<Duration>) -> Result<T> {
        self.wait(host, timeout)?;
        let Some(thread) = self.thread.take() else { refuse!(Internal, "a job has no thread") };
        thread.join().map_err(panic_error)?
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        if fork::is_forked() {
            // The thread to detach does not exist here.
            std::mem::forget(self.thread.take());
        }
    }
}

pub fn run<T: Send + 'static>(host: &dyn Host, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    Job::start(work)?.outcome(host, None)
}

/// Jobs that a waiter has abandoned, and that others must still wait for.
#[derive(Default)]
pub(crate) struct Stragglers {
    has_any: AtomicBool,
    bells: Mutex<Vec<Arc<Bell>>>,
}

impl Stragglers {
    /// Like `run`; the job joins them if the wait is interrupted.
    pub fn run(&self, host: &dyn Host, work: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let job = Job::start(work)?;
        job.wait(host, None).inspect_err(|_| {
            let mut bells = self.bells.lock();
            bells.push(job.finished.clone());
            self.has_any.store(true, Relaxed);
        })?;
        job.outcome(host, None)
    }

    #[inline(always)]
    pub fn has_any(&self) -> bool {
        self.has_any.load(Relaxed)
    }

    #[inline]
    pub fn wait(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        let are_done = || {
            let mut bells = self.bells.lock();
            bells.retain(|bell| !bell.has_rung());
            self.has_any.store(!bells.is_empty(), Relaxed);
            Ok(bells.is_empty())
        };
        match self.has_any() {
            true => Wait { host, bell: &Bell::default(), timeout, polling: Duration::ZERO }.until(|| (), are_done),
            false => Ok(()),
        }
    }
}

pub fn panic_error(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::Internal(format!("a bug in opencl_rb's extension, please report it: {}", text.unwrap_or("panic")))
}

#[cfg(test)]
mod tests {
    use super::super::wait::Unhosted;
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let outcome: Result<()> = run(&Unhosted, || panic!("boom"));
        assert!(matches!(outcome, Err(Error::Internal(message)) if message.ends_with("boom")));
    }
}
