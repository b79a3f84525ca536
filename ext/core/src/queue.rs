//! Command queues: what has been put in each, and how one is made to follow another.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::backlog::Backlog;
use crate::context_state::ContextState;
use crate::driver::constants::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use crate::driver::device::Device;
use crate::driver::queue::{Place, Queue as DriverQueue};
use crate::driver::release::custodian;
use crate::event::Event;
use crate::runtime::exit::Unfinished;
use crate::runtime::wait::{Host, await_turn};
use crate::{Error, Result};

pub enum Role {
    /// The context's default queue.
    Home,
    /// One that the user made and orders.
    Extra { home: Weak<Queue> },
    /// Ours, for work that must not stand behind the user's.
    Side,
}

pub struct Queue {
    side: OnceCell<Arc<Queue>>,
    pub(crate) backlog: Backlog<Arc<Event>>,
    /// Commands with a wait list, whose failure the next wait reports.
    dependents: Mutex<VecDeque<Arc<Event>>>,
    pub plain: Arc<DriverQueue>,
    /// A twin with timing, which stands in for `plain` during a trace.
    timed: OnceCell<Arc<DriverQueue>>,
    is_timed: AtomicBool,
    /// Where withheld commands run: without timing, and with.
    twins: [OnceCell<Arc<DriverQueue>>; 2],
    pub context: Arc<ContextState>,
    pub(crate) role: Role,
    /// Commands submitted, and how many of them are known to have ended.
    submitted: AtomicU64,
    drained: AtomicU64,
    /// How many of the home queue's commands this queue's next one follows.
    followed: AtomicU64,
    unfinished: Option<Unfinished>,
}

impl Queue {
    pub(crate) fn new(context: &Arc<ContextState>, plain: Arc<DriverQueue>, role: Role) -> Arc<Self> {
        Arc::new(Self {
            side: OnceCell::new(),
            backlog: Backlog::new(),
            dependents: Mutex::default(),
            plain,
            timed: OnceCell::new(),
            is_timed: false.into(),
            twins: Default::default(),
            context: context.clone(),
            role,
            submitted: 0.into(),
            drained: 0.into(),
            followed: 0.into(),
            unfinished: Some(Unfinished::begin()),
        })
    }

    /// The driver's queue that takes the commands now.
    #[inline(always)]
    pub(crate) fn current(&self) -> &Arc<DriverQueue> {
        if self.is_timed() { self.timed.get().unwrap_or(&self.plain) } else { &self.plain }
    }

    #[inline(always)]
    pub(crate) fn is_timed(&self) -> bool {
        self.is_timed.load(Relaxed)
    }

    /// The handle for another library, whose commands we will not see. During a trace it is the twin's.
    pub fn export(&self) -> usize {
        self.count_command();
        self.current().address()
    }

    #[inline(always)]
    pub fn device(&self) -> &Device {
        self.plain.device()
    }

    pub fn side(&self) -> Result<&Arc<Self>> {
        self.side.get_or_try_init(|| Ok(Self::new(&self.context, self.sibling(0)?, Role::Side)))
    }

    /// A new queue of ours that is like this one, and empty.
    pub(crate) fn empty_twin(&self) -> Result<Arc<Self>> {
        Ok(Self::new(&self.context, self.sibling(self.plain.properties)?, Role::Side))
    }

    /// An in-order queue for the withheld commands whose place `keeper` keeps.
    pub(crate) fn twin_of(&self, keeper: &DriverQueue) -> Result<Arc<DriverQueue>> {
        let timing = keeper.properties & CL_QUEUE_PROFILING_ENABLE;
        self.twins[usize::from(timing != 0)].get_or_try_init(|| self.sibling(timing)).cloned()
    }

    pub(crate) fn is_out_of_order(&self) -> bool {
        self.plain.properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0
    }

    fn sibling(&self, properties: u64) -> Result<Arc<DriverQueue>> {
        DriverQueue::new(&self.context.driver, self.plain.device_index(), properties)
    }

    /// Counts a command that has been enqueued, and gives its number.
    #[inline(always)]
    pub(crate) fn count_command(&self) -> u64 {
        self.submitted.fetch_add(1, Relaxed) + 1
    }

    pub(crate) fn last_command(&self) -> u64 {
        self.submitted.load(Relaxed)
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.drained.load(Relaxed) >= self.last_command()
    }

    /// An event that ends with everything enqueued so far.
    pub(crate) fn marker(&self) -> Result<Arc<Event>> {
        self.context.reports.close_pages()?;
        Ok(Event::new(self.current().marker()?, &self.context))
    }

    /// Holds later commands back until those so far in `other` have ended.
    pub(crate) fn follow(&self, other: &Arc<DriverQueue>) -> Result<()> {
        if Arc::ptr_eq(other, self.current()) {
            return Ok(());
        }
        self.context.reports.close_pages()?;
        let marker = other.marker()?;
        other.flush()?;
        Place { after: &[marker], ..Place::on(self.current()) }.barrier().map(drop)
    }

    /// For an extra queue, holds later commands back until the home queue's command of that number has ended.
    #[inline]
    pub(crate) fn follow_home(&self, command: u64) -> Result<()> {
        if let Role::Extra { home } = &self.role
            && command > self.followed.load(Relaxed)
            && let Some(home) = home.upgrade().filter(|home| command > home.drained.load(Relaxed))
        {
            let last = home.last_command();
            self.follow(home.current())?;
            self.followed.fetch_max(last, Relaxed);
        }
        Ok(())
    }

    pub fn flush(&self) -> Result<()> {
        self.current().flush()
    }

    pub fn finish(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        self.drain(host, timeout)?;
        self.end_wait(host, None)
    }

    /// Ends a wait of the user's on this queue, and perhaps for an allocation.
    #[inline]
    pub(crate) fn end_wait(&self, host: &dyn Host, allocation: Option<u64>) -> Result<()> {
        if matches!(self.role, Role::Side) {
            return Ok(());
        }
        self.context.end_wait(host, |waiters| {
            waiters.include_queue(|queue| std::ptr::eq(queue, &*self.plain))
                || allocation.is_some_and(|allocation| waiters.memory.contains(&allocation))
        })
    }

    /// Like `finish`, but leaves an overrun for a wait of the user's.
    pub(crate) fn drain(&self, host: &dyn Host, timeout: Option<Duration>) -> Result<()> {
        self.context.stragglers.wait(host, timeout)?;
        await_turn(host, timeout)?;
        let last = self.last_command();
        let outcome = self.marker()?.await_success(host, timeout);
        if outcome.is_ok() {
            self.drained.fetch_max(last, Relaxed);
        }
        self.conclude(outcome)
    }

    pub(crate) fn add_dependent(&self, event: Arc<Event>) {
        let mut dependents = self.dependents.lock();
        while dependents.front().is_some_and(|oldest| oldest.is_reported() || oldest.has_succeeded()) {
            dependents.pop_front();
        }
        dependents.push_back(event);
    }

    /// Adds to the outcome of a wait, once, the commands that have failed since the last.
    pub(crate) fn conclude(&self, mut outcome: Result<()>) -> Result<()> {
        if outcome == Err(Error::Interrupted) {
            return outcome;
        }
        self.dependents.lock().retain(|event| {
            !event.is_reported()
                && !event.is_complete().unwrap_or_else(|failure| {
                    outcome = Err(failure);
                    true
                })
        });
        outcome
    }

    /// Switches to the timed twin, or back, keeping the commands in order.
    pub(crate) fn set_timed(&self, is_timed: bool) -> Result<()> {
        let properties = self.plain.properties;
        if properties & CL_QUEUE_PROFILING_ENABLE != 0 {
            return Ok(());
        }
        self.timed.get_or_try_init(|| self.sibling(properties | CL_QUEUE_PROFILING_ENABLE))?;
        let before = self.current();
        self.is_timed.store(is_timed, Relaxed);
        self.follow(before)
    }
}

impl Drop for Queue {
    /// A queue with work left is kept, and counted as unfinished, until that work ends.
    fn drop(&mut self) {
        if self.is_drained() {
            return;
        }
        let (current, kept) = (self.current().clone(), (self.plain.clone(), self.timed.take(), self.unfinished.take()));
        custodian::defer(move || {
            if let Ok(marker) = current.marker() {
                custodian::keep_until(marker, kept);
            }
        });
    }
}
