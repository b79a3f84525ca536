//! The background thread that releases handles and holds things until a command has ended.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::driver;
use super::handle::Raw;
use super::host::{Bell, Host, Wait};
use super::lull;
use super::postponed::Postponed;
use crate::event::Event;
use crate::{Error, Result};

/// Drivers skip the callback of a failed command, so kept events are also polled.
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);

pub(super) type Work = Box<dyn FnOnce() + Send>;

enum Task {
    Run(Work),
    InLull(Work),
    /// Runs once the releases asked for before it have happened.
    AfterReleases(Work),
    Keep(Arc<Event>, Box<dyn Send>),
    Ended(usize),
}

struct Inbox {
    tasks: VecDeque<Task>,
    is_served: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox { tasks: VecDeque::new(), is_served: false });
static ARRIVAL: Condvar = Condvar::new();
static UNFINISHED_TASKS: AtomicUsize = AtomicUsize::new(0);

/// Runs `work` soon, in order. In a forked child it is forgotten: the handles are the parent's.
pub fn defer(work: impl FnOnce() + Send + 'static) {
    post(Task::Run(Box::new(work)));
}

/// Like `defer`, for the release of `object` or of something in it. On a GPU it waits for a lull.
pub(crate) fn release(object: Raw, work: impl FnOnce() + Send + 'static) {
    let needs_lull = !driver::is_forked() && lull::is_needed_by(object);
    post(if needs_lull { Task::InLull(Box::new(work)) } else { Task::Run(Box::new(work)) });
}

/// Drops `payload` once `event` has completed or failed.
pub fn keep_until(event: Arc<Event>, payload: impl Send + 'static) {
    post(Task::Keep(event, Box::new(payload)));
}

pub(crate) fn is_idle() -> bool {
    UNFINISHED_TASKS.load(SeqCst) == 0
}

/// Gives the releases asked for so far up to `limit` to happen.
pub fn catch_up(host: &dyn Host, limit: Duration) -> Result<()> {
    if is_idle() {
        return Ok(());
    }
    let bell = Arc::new(Bell::default());
    let wait = Wait { host, bell: &bell, timeout: Some(limit), polling: Duration::ZERO };
    let ringer = bell.clone();
    match wait.until(|| post(Task::AfterReleases(Box::new(move || ringer.ring()))), || Ok(is_idle() || bell.has_rung()))
    {
        Err(Error::Timeout(_)) => Ok(()),
        other => other,
    }
}

fn post(task: Task) {
    if driver::is_forked() {
        return std::mem::forget(task);
    }
    UNFINISHED_TASKS.fetch_add(1, SeqCst);
    let mut inbox = INBOX.lock();
    inbox.tasks.push_back(task);
    if !inbox.is_served {
        let thread = std::thread::Builder::new().name("opencl-release".into()).stack_size(super::job::STACK_SIZE);
        inbox.is_served = thread.spawn(serve).is_ok();
    }
    ARRIVAL.notify_one();
}

fn next_task(deadline: Option<Instant>) -> Option<Task> {
    let mut inbox = INBOX.lock();
    while inbox.tasks.is_empty() {
        match deadline {
            Some(deadline) if ARRIVAL.wait_until(&mut inbox, deadline).timed_out() => break,
            Some(_) => {}
            None => ARRIVAL.wait(&mut inbox),
        }
    }
    inbox.tasks.pop_front()
}

fn serve() {
    let (mut kept, mut postponed) = (Kept::default(), Postponed::default());
    let mut next_sweep = Instant::now();
    loop {
        let sweep = (!kept.entries.is_empty()).then_some(next_sweep);
        match next_task(sweep.into_iter().chain(postponed.next_look).min()) {
            Some(Task::InLull(work)) => postponed.add(work),
            Some(Task::AfterReleases(work)) if postponed.next_look.is_some() => postponed.add_urgently(work),
            Some(Task::Run(work) | Task::AfterReleases(work)) => finish(work),
            Some(Task::Keep(event, payload)) => finish(|| kept.add(event, payload)),
            Some(Task::Ended(ticket)) => finish(|| drop(kept.entries.remove(&ticket))),
            None => {}
        }
        postponed.look(finish);
        if Instant::now() >= next_sweep {
            kept.entries.retain(|_, (event, _)| !event.has_ended());
            next_sweep = Instant::now() + SWEEP_INTERVAL;
        }
    }
}

fn finish(work: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(work));
    UNFINISHED_TASKS.fetch_sub(1, SeqCst);
}

#[derive(Default)]
struct Kept {
    entries: BTreeMap<usize, (Arc<Event>, Box<dyn Send>)>,
    last_ticket: usize,
}

impl Kept {
    fn add(&mut self, event: Arc<Event>, payload: Box<dyn Send>) {
        extern "C" fn ended(_: *mut c_void, _: i32, ticket: *mut c_void) {
            post(Task::Ended(ticket as usize));
        }
        let _ = event.flush_now();
        if !event.has_ended() {
            self.last_ticket += 1;
            let _ = event.call_back(ended, self.last_ticket as *mut c_void);
            self.entries.insert(self.last_ticket, (event, payload));
        }
    }
}
