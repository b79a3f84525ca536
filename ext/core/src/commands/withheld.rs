//! Commands that a user event may yet cancel, on a driver that cannot cancel one without harm to others.
//! Their queue waits for a placeholder, and the driver gets them only once their turn has come.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::driver::constants::{CL_COMPLETE, CL_OUT_OF_RESOURCES};
use crate::driver::event::Event;
use crate::driver::queue::{Enqueued, Place, Queue};
use crate::driver::release::custodian;
use crate::event::{UserStatus, Withheld};
use crate::user_event::Undecided;
use crate::{Error, Result};

/// Lets the queue go on when dropped, whatever became of the command.
struct Placeholder {
    event: Arc<Event>,
    withheld: Arc<Withheld>,
    status: i32,
}

impl Placeholder {
    fn end(mut self, status: i32) {
        self.status = status;
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        self.withheld.status.store(self.status, SeqCst);
        let event = self.event.clone();
        custodian::defer(move || _ = event.end_user_event(CL_COMPLETE));
    }
}

/// Keeps the command's place. It runs on `twin`, unless one of the `awaited` has failed by then.
#[cold]
pub(super) fn withhold(
    place: Place,
    twin: Arc<Queue>,
    awaited: Vec<UserStatus>,
    withheld: Arc<Withheld>,
    enqueue: impl FnOnce(Place) -> Enqueued + Send + 'static,
) -> Enqueued {
    let turn = place.signalled(Place::marker)?;
    let placeholder = Placeholder { event: Event::user(twin.context())?, withheld, status: CL_OUT_OF_RESOURCES };
    let end = Place { after: std::slice::from_ref(&placeholder.event), ..place }.signalled(Place::marker)?;
    let undecided = Undecided::begin();
    custodian::run_after(turn.clone(), move || {
        let mut statuses = awaited.iter().map(|status| status.load(SeqCst)).chain([code_of(turn.status())]);
        match statuses.find(|&status| status < 0) {
            Some(failure) => {
                drop(enqueue);
                placeholder.end(failure);
            }
            None => run(twin, placeholder, enqueue),
        }
        drop(undecided);
    });
    Ok(Some(end))
}

fn run(twin: Arc<Queue>, placeholder: Placeholder, enqueue: impl FnOnce(Place) -> Enqueued) {
    match Place::on(&twin).signalled(enqueue) {
        Ok(event) => {
            placeholder.withheld.event.get_or_init(|| event.clone());
            custodian::run_after(event.clone(), move || {
                placeholder.end(code_of(event.status()));
                drop(twin);
            });
        }
        Err(error) => placeholder.end(code_of(Err(error))),
    }
}

fn code_of(status: Result<i32>) -> i32 {
    status.unwrap_or_else(|error| if let Error::Driver { code, .. } = error { code } else { CL_OUT_OF_RESOURCES })
}
