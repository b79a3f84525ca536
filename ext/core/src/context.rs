//! A context: its default queue, its pool and its stages.

use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::account::Charge;
use crate::collector::Collector;
use crate::context_state::ContextState;
use crate::driver::device::Device;
use crate::driver::error::is_out_of_memory;
use crate::pool::Pool;
use crate::queue::{Queue, Role};
use crate::runtime::wait::{Host, await_releases};
use crate::stages::Stages;
use crate::{Error, Result, driver};

const CPU_POOL_BUDGET: usize = 256 << 20;
const PATIENCE_FOR_RELEASES: Duration = Duration::from_secs(10);

pub type Allocation = (Arc<driver::memory::Memory>, Charge);

pub struct Context {
    pub pool: Pool<Allocation>,
    pub collector: Collector,
    pub stages: Stages,
    home: Weak<Queue>,
    pub state: Arc<ContextState>,
}

impl Deref for Context {
    type Target = ContextState;

    #[inline(always)]
    fn deref(&self) -> &ContextState {
        &self.state
    }
}

impl Context {
    /// The context and its default queue, which lasts only as long as the caller keeps it.
    pub fn new(driver: Arc<driver::context::Context>, queue_properties: u64) -> Result<(Arc<Self>, Arc<Queue>)> {
        let state = ContextState::new(driver);
        let home = Queue::new(&state, driver::queue::Queue::new(&state.driver, 0, queue_properties)?, Role::Home);
        let share = |device: &Arc<Device>| {
            (device.global_memory / 8).min(if device.is_cpu { CPU_POOL_BUDGET } else { usize::MAX })
        };
        let budget = state.devices().iter().map(share).min().unwrap_or(0);
        let pool = Pool::new(budget, state.account.largest_allocation(), state.driver.quirks.simulates);
        let collector = Collector::new(state.devices().iter().any(|device| device.is_cpu));
        Ok((Arc::new(Self { pool, collector, stages: Stages::default(), home: Arc::downgrade(&home), state }), home))
    }

    /// The default queue, unless it has been released.
    pub fn home(&self) -> Option<Arc<Queue>> {
        self.home.upgrade()
    }

    /// Takes in a queue that the user orders.
    pub fn extra_queue(&self, queue: Arc<driver::queue::Queue>) -> Arc<Queue> {
        Queue::new(&self.state, queue, Role::Extra { home: self.home.clone() })
    }

    pub fn require_feature(&self, name: &str) -> Result<()> {
        self.devices().iter().try_for_each(|device| device.require_feature(name))
    }

    /// Tries once more, after `reclaim`, if there is no room.
    pub fn retrying<T>(&self, host: &dyn Host, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::Driver { code, .. }) if is_out_of_memory(code) => self.reclaim(host).and_then(|()| allocate()),
            Err(Error::Shortage(_)) => self.reclaim(host).and_then(|()| allocate()),
            other => other,
        }
    }

    /// Gives the driver back what lies idle, and keeps less garbage from here on.
    pub fn trim(&self) {
        self.pool.trim();
        self.collector.lose_patience();
    }

    /// Gives the driver back all the memory that nothing needs.
    pub fn reclaim(&self, host: &dyn Host) -> Result<()> {
        host.collect_garbage(true)?;
        self.trim();
        // Commands hold on to their memory until they end. Behind a user event, they might never.
        match self
            .home()
            .filter(|_| !self.has_open_user_events())
            .map(|home| home.drain(host, Some(PATIENCE_FOR_RELEASES)))
        {
            None | Some(Ok(()) | Err(Error::Timeout(_))) => await_releases(host, PATIENCE_FOR_RELEASES),
            Some(failure) => failure,
        }
    }

    /// Releases all that was made in it, and gives back the memory that it keeps at hand.
    pub fn release_members(&self) {
        self.members.release_all();
        self.pool.trim();
        self.stages.clear();
        self.reports.clear();
    }
}
