//! The background thread that does what a `Drop` may not: it releases handles, and holds things until a
//! command has ended.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::between_builds::BUILDS;
use super::postponed::{Postponed, Work};
use crate::system::fork;

/// Compilers and simulators recurse deeply on long kernels; untouched pages cost nothing.
pub const STACK_SIZE: usize = 256 << 20;
/// Drivers skip the callback of a failed command, so what is pending is also polled.
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);
/// After any work the thread looks again this soon, so that unhurried tasks need not wake it.
const DOZE: Duration = Duration::from_millis(10);

/// A command that has yet to end.
pub trait Pending: Send + Sync {
    /// Sends it on its way, on this thread.
    fn start(&self);

    fn has_ended(&self) -> bool;

    /// Asks for a call, from any thread, once it has ended. The call may never come.
    fn on_end(&self, notify: Box<dyn FnOnce() + Send>);
}

/// When a release may happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Timing {
    Soon,
    /// Waking the thread would cost more than the object does.
    Unhurried,
    InIdleMoment,
    BetweenBuilds,
}

type Payload = Box<dyn Send>;

enum Task {
    Run(Work),
    InIdleMoment(Work),
    AfterReleases(Work),
    Keep(Arc<dyn Pending>, Payload),
    Ended(usize),
}

struct Inbox {
    tasks: VecDeque<Task>,
    is_served: bool,
    is_asleep: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox { tasks: VecDeque::new(), is_served: false, is_asleep: false });
static ARRIVAL: Condvar = Condvar::new();
static IS_KEEPING: AtomicBool = AtomicBool::new(false);
static UNFINISHED_TASKS: AtomicUsize = AtomicUsize::new(0);

/// Runs `work` soon, in order. In a forked child it is forgotten: the handles are the parent's.
pub fn defer(work: impl FnOnce() + Send + 'static) {
    release(Timing::Soon, work);
}

pub(crate) fn release(timing: Timing, work: impl FnOnce() + Send + 'static) {
    match timing {
        Timing::InIdleMoment => post(Task::InIdleMoment(Box::new(work)), true),
        Timing::BetweenBuilds => post(Task::Run(Box::new(|| BUILDS.run_between(Box::new(work)))), true),
        _ => post(Task::Run(Box::new(work)), timing == Timing::Soon),
    }
}

/// Runs `work` once the releases asked for so far have happened, and hurries them.
pub fn after_releases(work: impl FnOnce() + Send + 'static) {
    post(Task::AfterReleases(Box::new(work)), true);
}

/// Drops `payload` once `command` has completed or failed.
pub fn keep_until(command: Arc<dyn Pending>, payload: impl Send + 'static) {
    post(Task::Keep(command, Box::new(payload)), true);
}

/// Runs `work` once `command` has completed or failed.
pub fn run_after(command: Arc<dyn Pending>, work: impl FnOnce() + Send + 'static) {
    struct Due(Option<Work>);

    impl Drop for Due {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(defer);
        }
    }
    keep_until(command, Due(Some(Box::new(work))));
}

/// Whether something is kept for a command that had not ended at the last look.
pub fn is_keeping() -> bool {
    IS_KEEPING.load(SeqCst)
}

pub fn is_idle() -> bool {
    UNFINISHED_TASKS.load(SeqCst) == 0
}

fn post(task: Task, is_urgent: bool) {
    if fork::is_forked() {
        return std::mem::forget(task);
    }
    UNFINISHED_TASKS.fetch_add(1, SeqCst);
    let mut inbox = INBOX.lock();
    inbox.tasks.push_back(task);
    if !inbox.is_served {
        let thread = std::thread::Builder::new().name("opencl-release".into()).stack_size(STACK_SIZE);
        inbox.is_served = thread.spawn(serve).is_ok();
    }
    if is_urgent || inbox.is_asleep {
        inbox.is_asleep = false;
        ARRIVAL.notify_one();
    }
}

fn next_task(deadline: Option<Instant>) -> Option<Task> {
    let mut inbox = INBOX.lock();
    if inbox.tasks.is_empty() {
        let doze = Instant::now() + DOZE;
        ARRIVAL.wait_until(&mut inbox, deadline.map_or(doze, |deadline| deadline.min(doze)));
    }
    while inbox.tasks.is_empty() && deadline.is_none() {
        inbox.is_asleep = true;
        ARRIVAL.wait(&mut inbox);
    }
    inbox.tasks.pop_front()
}

fn serve() {
    let (mut kept, mut postponed) = (Kept::default(), Postponed::default());
    loop {
        let _ = catch_unwind(AssertUnwindSafe(|| {
            match next_task(kept.next_sweep.into_iter().chain(postponed.next_look).min()) {
                Some(Task::InIdleMoment(work)) => postponed.add(work),
                Some(Task::AfterReleases(work)) if postponed.next_look.is_some() => postponed.add_urgently(work),
                Some(Task::Run(work) | Task::AfterReleases(work)) => finish(work),
                Some(Task::Keep(command, payload)) => finish(|| kept.add(command, payload)),
                Some(Task::Ended(ticket)) => finish(|| kept.remove_if_ended(ticket)),
                None => {}
            }
            postponed.look(finish);
            kept.sweep();
            IS_KEEPING.store(!kept.entries.is_empty(), SeqCst);
        }));
    }
}

fn finish(work: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(work));
    UNFINISHED_TASKS.fetch_sub(1, SeqCst);
}

#[derive(Default)]
struct Kept {
    entries: BTreeMap<usize, (Arc<dyn Pending>, Payload)>,
    last_ticket: usize,
    next_sweep: Option<Instant>,
}

impl Kept {
    fn add(&mut self, command: Arc<dyn Pending>, payload: Payload) {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        // First of all, so that a panic below does not free what the command still uses.
        self.entries.insert(ticket, (command.clone(), payload));
        IS_KEEPING.store(true, SeqCst);
        self.next_sweep.get_or_insert_with(|| Instant::now() + SWEEP_INTERVAL);
        command.start();
        if command.has_ended() {
            self.entries.remove(&ticket);
        } else {
            command.on_end(Box::new(move || post(Task::Ended(ticket), true)));
        }
    }

    /// A driver may call back just before the status changes.
    fn remove_if_ended(&mut self, ticket: usize) {
        match self.entries.get(&ticket) {
            Some((command, _)) if command.has_ended() => drop(self.entries.remove(&ticket)),
            Some(_) => self.next_sweep = self.next_sweep.min(Some(Instant::now() + Duration::from_millis(1))),
            None => {}
        }
    }

    fn sweep(&mut self) {
        let start = Instant::now();
        if self.next_sweep.is_some_and(|due| start >= due) {
            self.next_sweep = Some(start + SWEEP_INTERVAL);
            self.entries.retain(|_, (command, _)| !command.has_ended());
            // However many are kept, sweeping takes a tenth of the time at most.
            self.next_sweep = (!self.entries.is_empty()).then(|| start + SWEEP_INTERVAL.max(10 * start.elapsed()));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{RecvTimeoutError, channel};

    use super::*;

    const LONG: Duration = Duration::from_secs(30);

    /// It never calls back, and panics at its second look.
    #[derive(Default)]
    struct Stubborn {
        looks: AtomicUsize,
    }

    impl Pending for Stubborn {
        fn start(&self) {}

        fn has_ended(&self) -> bool {
            let looks = self.looks.fetch_add(1, SeqCst) + 1;
            assert_ne!(looks, 2, "on purpose");
            looks > 3
        }

        fn on_end(&self, _: Box<dyn FnOnce() + Send>) {}
    }

    #[test]
    fn a_payload_goes_when_its_command_ends_even_after_a_panic_in_the_sweep() {
        let (command, (payload, watcher)) = (Arc::new(Stubborn::default()), channel::<()>());
        keep_until(command.clone(), payload);
        assert_eq!(watcher.recv_timeout(LONG), Err(RecvTimeoutError::Disconnected));
        assert_eq!(command.looks.load(SeqCst), 4);
    }

    #[test]
    fn work_of_every_timing_precedes_what_waits_for_releases() {
        let (sender, receiver) = channel();
        for (number, timing) in [Timing::Unhurried, Timing::Soon, Timing::InIdleMoment].into_iter().enumerate() {
            let sender = sender.clone();
            release(timing, move || sender.send(number).unwrap());
        }
        after_releases(move || sender.send(3).unwrap());
        assert_eq!([(); 4].map(|()| receiver.recv_timeout(LONG).unwrap()), [0, 1, 2, 3]);
    }
}
