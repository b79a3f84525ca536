//! Driver calls that cannot be cancelled run on a thread of their own, which a waiter may abandon.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use super::exit::Unfinished;
use super::kept_thread;
use super::thread::spawn;
use super::wait::{Bell, Host, Wait};
use crate::driver::quirks::Quirks;
use crate::driver::system::{fork, signals};
use crate::{Error, Result, refuse};

pub struct Job<T> {
    finished: Arc<Bell>,
    outcome: Arc<Mutex<Option<Result<T>>>>,
    /// Unless it is the kept one.
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let (mut job, body) = Self::prepare(work)?;
        let bell = job.finished.clone();
        job.thread = Some(spawn(move || {
            body();
            bell.ring();
        })?);
        Ok(job)
    }

    /// For work that runs the driver's compiler.
    pub fn start_build(quirks: &Quirks, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        if !quirks.loads_a_compiler_per_thread {
            return Self::start(work);
        }
        let (job, body) = Self::prepare(work)?;
        kept_thread::run(body, job.finished.clone()).map(|()| job)
    }

    fn prepare(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<(Self, impl FnOnce() + Send + 'static)> {
        fork::refuse_if_forked()?;
        let job = Self { finished: Arc::default(), outcome: Arc::default(), thread: None };
        let (slot, unfinished) = (job.outcome.clone(), Unfinished::begin());
        let body = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| signals::preserving_handlers(work)));
            drop(unfinished);
            *slot.lock() = Some(outcome.unwrap_or_else(|panic| Err(panic_error(panic))));
        };
        Ok((job, body))
    }

    pub fn wait(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        let bell = &*self.finished;
        Wait { host, bell, timeout, polling: Duration::ZERO }.until(|| (), || Ok(bell.has_rung()))
    }

    pub fn outcome(mut self, host: &dyn Host, timeout: Option<Duration>) -> Result<T> {
        self.wait(host, timeout)?;
        self.thread.take().map_or(Ok(()), JoinHandle::join).map_err(panic_error)?;
        let Some(outcome) = self.outcome.lock().take() else { refuse!(Internal, "a job has no outcome") };
        outcome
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

    #[test]
    fn builds_keep_to_one_thread_where_the_driver_wants_it_and_never_wait_for_each_other() {
        let quirks = Quirks { loads_a_compiler_per_thread: true, ..Quirks::default() };
        let own_thread = || Ok(std::thread::current().id());
        let thread_of_build = || Job::start_build(&quirks, own_thread).unwrap().outcome(&Unhosted, None).unwrap();
        let first = thread_of_build();
        assert!(Job::<()>::start_build(&quirks, || panic!("boom")).unwrap().outcome(&Unhosted, None).is_err());
        assert_eq!(thread_of_build(), first);

        let (release, released) = std::sync::mpsc::channel();
        let slow = Job::start_build(&quirks, move || Ok(released.recv())).unwrap();
        assert_ne!(thread_of_build(), first);
        release.send(7).unwrap();
        assert_eq!(slow.outcome(&Unhosted, None).unwrap(), Ok(7));
    }
}
