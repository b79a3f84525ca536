//! What comes of a twin's report: an error, a warning, or later launches without a twin.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::checks::{Checks, Finding, Key};
use super::twin::{ReportReader, Strays};
use crate::driver::constants::CL_COMPLETE;
use crate::driver::kernel::NdRange;
use crate::event::UserStatus;
use crate::queue::Queue;
use crate::reports::{Entry, Verdict, Waiters};

/// A twin's launch, for as long as its report is out.
pub(super) struct Case {
    pub checks: Arc<Checks>,
    pub reader: Arc<dyn ReportReader>,
    pub range: NdRange,
    pub key: Key,
    pub is_strict: bool,
    /// Of the user events that it waits for.
    pub user_events: Vec<UserStatus>,
}

impl Case {
    /// `memory` is the allocations that it may write.
    pub fn into_entry(self, queue: &Queue, memory: SmallVec<[u64; 4]>) -> Entry {
        let queues = [&queue.plain, queue.current()].map(Arc::downgrade);
        Entry { judge: Box::new(move |page, slot| self.judge(page, slot)), waiters: Waiters { queues, memory } }
    }

    fn judge(&self, page: &[u8], slot: usize) -> Verdict {
        let Strays { write, read, has_run_away, output } = self.reader.read(page, slot, &self.range);
        // A launch that a failed event has cancelled leaves a clean report too.
        let has_run = self.user_events.iter().all(|status| status.load(Relaxed) == CL_COMPLETE);
        let clean = if has_run { Finding::Clean } else { Finding::Pending(u8::MAX) };
        self.checks.note(self.key, if write.is_none() && read.is_none() { clean } else { Finding::Strays });
        let (overrun, warning) = match (write, read) {
            (Some(write), _) => (Some(write), None),
            (_, Some(read)) if self.is_strict || has_run_away => (Some(read), None),
            (_, Some(read)) if !self.checks.has_warned_of_read.swap(true, Relaxed) => {
                let consequence = "Such reads give 0, and their launches stay checked, which is slower.";
                (None, Some(format!("{} {consequence}", read.message)))
            }
            _ => (None, None),
        };
        Verdict { overrun, warning, output }
    }
}
