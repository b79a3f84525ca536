//! Events, and waiting for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

use once_cell::sync::OnceCell;

use crate::context_state::ContextState;
use crate::driver::constants::{CL_COMPLETE, CL_EVENT_COMMAND_TYPE, CL_PROFILING_COMMAND_QUEUED};
use crate::driver::error::{advice_for, status_name};
use crate::runtime::wait::{Bell, Host, Wait};
use crate::{Error, Result, driver};

/// A CPU driver needs the core that polling would take.
const CPU_POLLING: Duration = Duration::from_micros(40);
/// A GPU's callback may come milliseconds late.
const GPU_POLLING: Duration = Duration::from_millis(100);

/// The status that the user gave a user event. Drivers call the commands behind a failed one complete,
/// or are never told of the failure.
pub(crate) type UserStatus = Arc<AtomicI32>;

/// What became of a command that the driver got late, or never. Its event is a marker in its place.
pub(crate) struct Withheld {
    pub command_type: u32,
    pub status: UserStatus,
    /// The command's own, once it has been enqueued.
    pub event: OnceCell<Arc<driver::event::Event>>,
}

pub struct Event {
    pub driver: Arc<driver::event::Event>,
    pub context: Arc<ContextState>,
    /// Of the user events that it is, or waits for.
    user_statuses: Vec<UserStatus>,
    withheld: Option<Arc<Withheld>>,
    bell: OnceCell<Arc<Bell>>,
    is_armed: AtomicBool,
    is_reported: AtomicBool,
}

impl Event {
    pub fn new(driver: Arc<driver::event::Event>, context: &Arc<ContextState>) -> Arc<Self> {
        Self::depending(driver, context, Vec::new(), None)
    }

    pub(crate) fn depending(
        driver: Arc<driver::event::Event>,
        context: &Arc<ContextState>,
        mut user_statuses: Vec<UserStatus>,
        withheld: Option<Arc<Withheld>>,
    ) -> Arc<Self> {
        user_statuses.extend(withheld.as_ref().map(|withheld| withheld.status.clone()));
        let (context, bell, is_armed, is_reported) = (context.clone(), OnceCell::new(), false.into(), false.into());
        Arc::new(Self { driver, context, user_statuses, withheld, bell, is_armed, is_reported })
    }

    pub fn command_type(&self) -> Result<u32> {
        self.withheld.as_ref().map_or_else(|| self.driver.info().u32(CL_EVENT_COMMAND_TYPE), |it| Ok(it.command_type))
    }

    /// The device's clock at one of the command's `CL_PROFILING_COMMAND_…` moments.
    pub fn clock(&self, moment: u32) -> Result<u64> {
        let own = self.withheld.as_ref().and_then(|withheld| withheld.event.get());
        own.filter(|_| moment != CL_PROFILING_COMMAND_QUEUED).unwrap_or(&self.driver).profile().u64(moment)
    }

    /// What a command inherits by waiting for these events.
    pub(crate) fn user_statuses_of(earlier: &[Arc<Self>]) -> Vec<UserStatus> {
        let all = earlier.iter().flat_map(|event| &event.user_statuses);
        let mut statuses: Vec<_> = all.filter(|status| status.load(SeqCst) != CL_COMPLETE).cloned().collect();
        statuses.sort_by_key(Arc::as_ptr);
        statuses.dedup_by_key(|status| Arc::as_ptr(status));
        statuses
    }

    /// Negative when the command failed. Never waits.
    pub fn status(&self) -> Result<i32> {
        let status = self.driver.status()?;
        let failure = self.user_statuses.iter().map(|status| status.load(SeqCst)).find(|&status| status < 0);
        Ok(failure.filter(|_| status <= CL_COMPLETE).unwrap_or(status))
    }

    pub(crate) fn has_ended(&self) -> bool {
        !matches!(self.status(), Ok(status) if status > CL_COMPLETE)
    }

    pub(crate) fn has_succeeded(&self) -> bool {
        self.status() == Ok(CL_COMPLETE)
    }

    /// Whether a caller has been told of its failure.
    pub(crate) fn is_reported(&self) -> bool {
        self.is_reported.load(SeqCst)
    }

    pub(crate) fn is_complete(&self) -> Result<bool> {
        match self.status()? {
            code if code < 0 => {
                self.is_reported.store(true, SeqCst);
                let (status, advice) = (status_name(code), advice_for(code));
                let message =
                    format!("a command failed, or an event that it waited for did: {status} ({code}){advice}");
                Err(Error::Driver { code, function: "clWaitForEvents", message })
            }
            status => Ok(status == CL_COMPLETE),
        }
    }

    /// A wait of the user's, which also raises an overrun on its queue.
    pub fn wait(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        self.await_success(host, timeout)?;
        self.context.end_wait(host, |waiters| waiters.include_queue(|queue| self.driver.is_of_queue(queue.address())))
    }

    /// The driver's own wait cannot be interrupted, so this polls and then sleeps until a callback.
    pub(crate) fn await_success(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        self.wait_until(host, timeout, || self.is_complete())
    }

    /// Leaves a failure for a later wait to report.
    pub(crate) fn await_end(&self, host: &dyn Host) -> Result<()> {
        self.wait_until(host, None, || Ok(self.has_ended()))
    }

    fn wait_until(
        &self,
        host: &dyn Host,
        timeout: Option<Duration>,
        is_done: impl Fn() -> Result<bool> + Sync,
    ) -> Result<()> {
        if is_done()? {
            return Ok(());
        }
        self.driver.flush()?;
        let polling = if self.context.devices()[0].is_cpu { CPU_POLLING } else { GPU_POLLING };
        let bell = self.bell.get_or_init(Arc::default);
        let arm = || {
            if !self.is_armed.swap(true, SeqCst) {
                let bell = bell.clone();
                self.driver.wake_at_end(move || bell.ring());
            }
        };
        Wait { host, bell, timeout, polling }.until(arm, is_done)
    }
}
