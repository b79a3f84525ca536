//! One thread that waits between jobs, for a driver that sets itself up anew on each thread that it meets.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use parking_lot::Mutex;

use super::thread::spawn;
use super::wait::Bell;
use crate::{Result, refuse};

static IDLE: Mutex<Option<Sender<Errand>>> = Mutex::new(None);

struct Errand {
    work: Box<dyn FnOnce() + Send>,
    finished: Arc<Bell>,
    /// The thread ends with its last sender.
    mailbox: Sender<Errand>,
}

/// No work waits for other work: while the thread is busy, another starts, and the first to finish is kept.
pub(super) fn run(work: impl FnOnce() + Send + 'static, finished: Arc<Bell>) -> Result<()> {
    let idle = IDLE.lock().take();
    let mailbox = idle.map_or_else(start, Ok)?;
    if mailbox.clone().send(Errand { work: Box::new(work), finished, mailbox }).is_err() {
        refuse!(Internal, "the kept thread has ended");
    }
    Ok(())
}

fn start() -> Result<Sender<Errand>> {
    let (mailbox, errands) = channel();
    spawn(move || {
        for Errand { work, finished, mailbox } in errands {
            work();
            // Before the bell, or the waiter's next job could find no thread.
            IDLE.lock().get_or_insert(mailbox);
            finished.ring();
        }
    })?;
    Ok(mailbox)
}
