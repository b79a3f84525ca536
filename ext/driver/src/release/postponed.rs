//! The custodian's releases that wait for an idle moment.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::idle_moment::Lookout;

/// After this long without an idle moment, the host is asked to make one.
const PATIENCE: Duration = Duration::from_millis(50);
const SHORTEST_LOOK: Duration = Duration::from_micros(50);
const LONGEST_LOOK: Duration = Duration::from_millis(5);

pub(super) type Work = Box<dyn FnOnce() + Send>;

static IS_OVERDUE: AtomicBool = AtomicBool::new(false);

/// Whether releases have waited so long for an idle moment that the host should let its queue run dry.
pub fn is_overdue() -> bool {
    IS_OVERDUE.load(SeqCst)
}

#[derive(Default)]
pub(super) struct Postponed {
    releases: Vec<Work>,
    lookout: Lookout,
    since: Option<Instant>,
    /// Looks grow rarer from this moment on.
    eager_since: Option<Instant>,
    pub next_look: Option<Instant>,
}

impl Postponed {
    pub fn add(&mut self, work: Work) {
        self.releases.push(work);
        self.next_look.get_or_insert_with(|| Instant::now() + SHORTEST_LOOK);
    }

    pub fn add_urgently(&mut self, work: Work) {
        self.releases.push(work);
        (self.eager_since, self.next_look) = (None, Some(Instant::now()));
    }

    /// Gives the releases to `finish`, if a look is due and finds an idle moment.
    pub fn look(&mut self, finish: impl Fn(Work)) {
        let Some(now) = self.next_look.and_then(|due| Some(Instant::now()).filter(|&now| now >= due)) else { return };
        if let Some(_idle) = self.lookout.idle_moment() {
            std::mem::take(self).releases.into_iter().for_each(finish);
            return IS_OVERDUE.store(false, SeqCst);
        }
        IS_OVERDUE.store(now - *self.since.get_or_insert(now) > PATIENCE, SeqCst);
        let waited = now - *self.eager_since.get_or_insert(now);
        self.next_look = Some(now + (waited / 8).clamp(SHORTEST_LOOK, LONGEST_LOOK));
    }
}
