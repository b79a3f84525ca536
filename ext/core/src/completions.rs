//! Tells a host thread which events have ended. Driver threads must not call the host themselves.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use crate::Result;
use crate::driver::release::custodian;
use crate::event::Event;
use crate::runtime::wait::{Bell, Host, Wait};

static ENDED: Mutex<VecDeque<u64>> = Mutex::new(VecDeque::new());
static BELL: once_cell::sync::Lazy<Bell> = once_cell::sync::Lazy::new(Bell::default);

struct Notice(u64);

impl Drop for Notice {
    fn drop(&mut self) {
        ENDED.lock().push_back(self.0);
        BELL.ring();
    }
}

pub fn announce(event: &Event, ticket: u64) {
    custodian::keep_until(event.driver.clone(), Notice(ticket));
}

/// Waits for a ticket whose event has completed or failed.
pub fn next(host: &dyn Host) -> Result<Option<u64>> {
    BELL.silence();
    Wait { host, bell: &BELL, timeout: None, polling: Duration::ZERO }.until(|| (), || Ok(!ENDED.lock().is_empty()))?;
    Ok(ENDED.lock().pop_front())
}
