//! Events that the user ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::context_state::ContextState;
use crate::driver::constants::{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_RUNNING};
use crate::driver::release::custodian;
use crate::event::{Event, UserStatus};
use crate::{Result, driver, refuse};

static OPEN_IN_PROCESS: AtomicUsize = AtomicUsize::new(0);
static UNDECIDED: AtomicUsize = AtomicUsize::new(0);

/// Whether a queue of any context may be standing still until the user acts.
pub(crate) fn is_any_open() -> bool {
    OPEN_IN_PROCESS.load(SeqCst) > 0
}

/// Whether a withheld command has yet to be enqueued or dropped, and so still holds its memory.
pub(crate) fn is_any_undecided() -> bool {
    UNDECIDED.load(SeqCst) > 0
}

/// Stands for such a command.
pub(crate) struct Undecided(());

impl Undecided {
    pub fn begin() -> Self {
        UNDECIDED.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Undecided {
    fn drop(&mut self) {
        UNDECIDED.fetch_sub(1, SeqCst);
    }
}

/// The right to end a user event. Dropped unused, it fails the event so that no wait is endless.
pub struct UserEvent {
    pub event: Arc<Event>,
    status: UserStatus,
}

impl UserEvent {
    pub fn new(context: &Arc<ContextState>) -> Result<Arc<Self>> {
        let status = Arc::new(CL_RUNNING.into());
        let event =
            Event::depending(driver::event::Event::user(&context.driver)?, context, vec![Arc::clone(&status)], None);
        for count in [&context.open_user_events, &OPEN_IN_PROCESS] {
            count.fetch_add(1, SeqCst);
        }
        Ok(Arc::new(Self { event, status }))
    }

    /// `status` is `CL_COMPLETE`, or negative.
    pub fn end(&self, status: i32) -> Result<()> {
        if !self.settle(status.min(0)) {
            refuse!(Argument, "this user event has already ended");
        }
        self.event.driver.end_user_event(status.min(0))
    }

    /// Whether it was still open.
    fn settle(&self, status: i32) -> bool {
        let was_open = self.status.compare_exchange(CL_RUNNING, status, SeqCst, SeqCst).is_ok();
        for count in [&self.event.context.open_user_events, &OPEN_IN_PROCESS] {
            count.fetch_sub(was_open.into(), SeqCst);
        }
        was_open
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        let (status, event) = (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, self.event.driver.clone());
        if self.settle(status) {
            custodian::defer(move || _ = event.end_user_event(status));
        }
    }
}
