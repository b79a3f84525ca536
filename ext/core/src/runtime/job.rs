//! Driver calls that cannot be cancelled run on a thread of their own, which a waiter may abandon.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use super::exit::Unfinished;
use super::host::{Bell, Host, Wait};
use super::{driver, signals};
use crate::{Error, Result, refuse};

/// Compilers recurse deeply on long kernels; untouched pages cost nothing.
pub(crate) const STACK_SIZE: usize = 256 << 20;

pub struct Job<T> {
    finished: Arc<Bell>,
    thread: Mutex<Option<JoinHandle<Result<T>>>>,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        driver::refuse_if_forked()?;
        let finished = Arc::new(Bell::default());
        let (bell, unfinished) = (finished.clone(), Unfinished::begin());
        let body = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| signals::preserving_handlers(work)));
            drop(unfinished);
            bell.ring();
            outcome.unwrap_or_else(|panic| Err(panic_error(panic)))
        };
        match std::thread::Builder::new().name("opencl-job".into()).stack_size(STACK_SIZE).spawn(body) {
            Ok(thread) => Ok(Self { finished, thread: Mutex::new(Some(thread)) }),
            Err(error) => Err(Error::allocation(format!("cannot start a thread for the driver: {error}"))),
        }
    }

    /// Waits for the outcome, which can be taken once.
    pub fn outcome(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<T> {
        let bell = &*self.finished;
        Wait { host, bell, timeout, polling: Duration::ZERO }.until(|| (), || Ok(bell.has_rung()))?;
        let Some(thread) = self.thread.lock().take() else { refuse!(Internal, "a job's outcome was taken twice") };
        thread.join().map_err(panic_error)?
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        if driver::is_forked() {
            // The thread to detach does not exist here.
            std::mem::forget(self.thread.get_mut().take());
        }
    }
}

pub fn run<T: Send + 'static>(host: &dyn Host, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    Job::start(work)?.outcome(host, None)
}

pub fn panic_error(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::Internal(format!("a bug in opencl_rb's extension, please report it: {}", text.unwrap_or("panic")))
}

#[cfg(test)]
mod tests {
    use super::super::host::Unhosted;
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let outcome: Result<()> = run(&Unhosted, || panic!("boom"));
        assert!(matches!(outcome, Err(Error::Internal(message)) if message.ends_with("boom")));
    }
}
