//! What a context shares with its queues and events.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::account::{Account, Capacity};
use crate::driver;
use crate::driver::device::Device;
use crate::driver::system::exit::flush_c_output;
use crate::reports::{Reports, Waiters};
use crate::runtime::job::Stragglers;
use crate::runtime::members::Members;
use crate::runtime::wait::Host;
use crate::{Error, Result};

const PATIENCE_FOR_REPORTS: Duration = Duration::from_secs(10);

pub struct ContextState {
    pub driver: Arc<driver::context::Context>,
    pub members: Members,
    pub account: Arc<Account>,
    /// Unfinished ones, behind which a queue may stand still for good.
    pub(crate) open_user_events: AtomicUsize,
    /// Abandoned calls that may yet enqueue something. No later command may overtake them.
    pub(crate) stragglers: Stragglers,
    pub reports: Reports,
    /// Whether a kernel that prints has been launched.
    pub(crate) has_printed: AtomicBool,
}

impl ContextState {
    pub(crate) fn new(driver: Arc<driver::context::Context>) -> Arc<Self> {
        let capacity = |device: &Arc<Device>| Capacity {
            name: device.name.clone(),
            at_a_time: device.max_allocation,
            in_all: device.global_memory,
        };
        let account = Account::new(driver.devices().iter().map(capacity).collect());
        Arc::new(Self {
            driver,
            members: Members::default(),
            account,
            open_user_events: 0.into(),
            stragglers: Stragglers::default(),
            reports: Reports::default(),
            has_printed: false.into(),
        })
    }

    #[inline]
    pub fn devices(&self) -> &[Arc<Device>] {
        self.driver.devices()
    }

    pub(crate) fn has_open_user_events(&self) -> bool {
        self.open_user_events.load(SeqCst) > 0
    }

    /// Ends a wait of the user's: shows what kernels have printed, and raises an overrun that concerns it.
    #[inline]
    pub(crate) fn end_wait(&self, host: &dyn Host, concerns: impl Fn(&Waiters) -> bool) -> Result<()> {
        if self.has_printed.load(SeqCst) {
            flush_c_output();
        }
        if self.reports.is_busy() { self.reports.conclude(host, concerns) } else { Ok(()) }
    }

    /// Waits a while for the checked launches on every queue. Raises the first overrun, and forgets the others.
    pub fn raise_any_overrun(&self, host: &dyn Host) -> Result<()> {
        if !self.reports.is_busy() {
            return Ok(());
        }
        self.reports
            .await_all(host, if self.has_open_user_events() { Duration::ZERO } else { PATIENCE_FOR_REPORTS })?;
        self.end_wait(host, |_| true)
            .inspect_err(|_| while let Err(Error::Bounds(_)) = self.end_wait(host, |_| true) {})
    }

    /// Refuses an object that another context made.
    #[inline]
    pub(crate) fn admit(&self, owner: &Self, noun: &str) -> Result<()> {
        self.driver.admit(&owner.driver, noun)
    }
}
