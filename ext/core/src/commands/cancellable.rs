//! Commands that a user event may yet cancel, on a driver that would cancel all those behind them too.
//! They go to a twin of their queue, and the queue itself waits for an event of ours that never fails.

use std::sync::Arc;

use crate::Result;
use crate::driver::constants::CL_COMPLETE;
use crate::driver::event::Event;
use crate::driver::queue::{Enqueued, Place};
use crate::driver::release::custodian;
use crate::event::UserStatus;
use crate::queue::Queue;

/// Completes its user event when dropped.
struct Placeholder(Arc<Event>);

impl Drop for Placeholder {
    fn drop(&mut self) {
        let event = self.0.clone();
        custodian::defer(move || _ = event.end_user_event(CL_COMPLETE));
    }
}

/// `statuses` are those of the user events that the command waits for.
#[cold]
pub(super) fn enqueue_apart(
    queue: &Queue,
    place: Place,
    statuses: &[UserStatus],
    is_barrier: bool,
    enqueue: impl FnOnce(Place) -> Enqueued,
) -> Enqueued {
    let twin = queue.twin_behind(statuses, place.queue.properties)?;
    let after = [place.after, &[turn_in(queue, place)?]].concat();
    let placeholder = Placeholder(Event::user(&queue.context.driver)?);
    let held = Place { after: std::slice::from_ref(&placeholder.0), ..Place::on(place.queue) };
    if is_barrier { held.barrier() } else { held.marker() }?;
    place.queue.flush()?;
    let event = Place { queue: &twin, after: &after, wants_event: true }.signalled(enqueue)?;
    custodian::keep_until(event.clone(), (placeholder, twin));
    Ok(Some(event))
}

/// An event that ends when the queue itself would start the command.
fn turn_in(queue: &Queue, place: Place) -> Result<Arc<Event>> {
    if !queue.is_out_of_order() {
        return place.queue.marker();
    }
    // Without a wait list the marker would follow every earlier command, and not the barriers alone.
    let nothing = Event::user(&queue.context.driver)?;
    nothing.end_user_event(CL_COMPLETE)?;
    Place { after: &[nothing], ..place }.signalled(Place::marker)
}
