//! Keeps releases and builds apart, for drivers whose compiler cannot take a program apart while it reads another.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::postponed::Work;

/// With this many releases parked, new builds hold back, or builds that overlap would park them for ever.
const BACKLOG: usize = 64;
/// They hold back no longer than this, since a running build may never end.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) static BUILDS: Builds = Builds::new();

struct State {
    running: usize,
    parked: Vec<Work>,
}

pub(crate) struct Builds {
    state: Mutex<State>,
    all_ended: Condvar,
}

/// Lasts as long as a build. The last one to end makes the parked releases.
pub(crate) struct Building<'a>(&'a Builds);

impl Builds {
    const fn new() -> Self {
        Self { state: Mutex::new(State { running: 0, parked: Vec::new() }), all_ended: Condvar::new() }
    }

    pub fn begin(&self) -> Building<'_> {
        let mut state = self.state.lock();
        self.all_ended.wait_while_for(&mut state, |state| state.parked.len() >= BACKLOG, PATIENCE);
        state.running += 1;
        Building(self)
    }

    /// Never waits for a build. No build begins while `release` runs.
    pub(super) fn run_between(&self, release: Work) {
        let mut state = self.state.lock();
        if state.running == 0 { release() } else { state.parked.push(release) }
    }
}

impl Drop for Building<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.running -= 1;
        if state.running == 0 {
            state.parked.drain(..).for_each(|release| release());
            self.0.all_ended.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, channel};

    use super::*;

    /// Each release sends its number.
    fn ask_for(count: usize, builds: &Builds) -> Receiver<usize> {
        let (sender, receiver) = channel();
        for number in 0..count {
            let sender = sender.clone();
            builds.run_between(Box::new(move || sender.send(number).unwrap()));
        }
        receiver
    }

    #[test]
    fn a_release_runs_at_once_without_a_build() {
        assert_eq!(ask_for(1, &Builds::new()).try_recv(), Ok(0));
    }

    #[test]
    fn releases_wait_for_the_last_build_and_keep_their_order() {
        let builds = Builds::new();
        let (first, second) = (builds.begin(), builds.begin());
        let released = ask_for(3, &builds);
        drop(first);
        assert!(released.try_recv().is_err());
        drop(second);
        assert_eq!(released.try_iter().collect::<Vec<_>>(), [0, 1, 2]);
    }

    #[test]
    fn a_backlog_holds_a_new_build_back_but_not_for_ever() {
        let builds = Builds::new();
        let (long, released) = (builds.begin(), ask_for(BACKLOG, &builds));
        let start = std::time::Instant::now();
        drop(builds.begin());
        assert!(start.elapsed() >= PATIENCE);
        assert!(released.try_recv().is_err());
        drop(long);
        assert_eq!(released.try_iter().count(), BACKLOG);
    }
}
