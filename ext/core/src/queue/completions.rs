//! Tells a host thread which events have ended. Driver threads must not call the host themselves.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::Result;
use crate::event::Event;
use crate::runtime::custodian;
use crate::runtime::host::{Bell, Host, Wait};

static ENDED: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static BELL: once_cell::sync::Lazy<Bell> = once_cell::sync::Lazy::new(Bell::default);

struct Notice(u64);

impl Drop for Notice {
    fn drop(&mut self) {
        ENDED.lock().push(self.0);
        BELL.ring();
    }
}

pub fn announce(event: Arc<Event>, ticket: u64) {
    custodian::keep_until(event, Notice(ticket));
}

/// Waits for tickets whose events have completed or failed.
pub fn next(host: &dyn Host) -> Result<Vec<u64>> {
    BELL.silence();
    Wait { host, bell: &BELL, timeout: None, polling: Duration::ZERO }.until(|| (), || Ok(!ENDED.lock().is_empty()))?;
    Ok(std::mem::take(&mut *ENDED.lock()))
}
