//! Tells a host thread which events have ended. Driver threads must not call the host themselves.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::Result;
use crate::driver::release::custodian;
use crate::event::Event;
use crate::runtime::wait::{Bell, Host, Wait};

/// Each event's tickets, by its address, in the order of their announcement.
static AWAITED: Mutex<BTreeMap<usize, Vec<u64>>> = Mutex::new(BTreeMap::new());
static ENDED: Mutex<VecDeque<u64>> = Mutex::new(VecDeque::new());
static BELL: once_cell::sync::Lazy<Bell> = once_cell::sync::Lazy::new(Bell::default);

/// The first of an event's notices to go delivers all its tickets, so that none overtakes another.
struct Notice(Arc<Event>);

impl Drop for Notice {
    fn drop(&mut self) {
        let tickets = AWAITED.lock().remove(&Arc::as_ptr(&self.0).addr());
        ENDED.lock().extend(tickets.unwrap_or_default());
        BELL.ring();
    }
}

pub fn announce(event: &Arc<Event>, ticket: u64) {
    AWAITED.lock().entry(Arc::as_ptr(event).addr()).or_default().push(ticket);
    custodian::keep_until(event.driver.clone(), Notice(event.clone()));
}

/// Waits for a ticket whose event has completed or failed.
pub fn next(host: &dyn Host) -> Result<Option<u64>> {
    BELL.silence();
    Wait { host, bell: &BELL, timeout: None, polling: Duration::ZERO }.until(|| (), || Ok(!ENDED.lock().is_empty()))?;
    Ok(ENDED.lock().pop_front())
}
