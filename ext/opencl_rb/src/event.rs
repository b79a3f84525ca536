//! `Native::Event` and `Native::UserEvent`.

use std::sync::Arc;
use std::time::Duration;

use magnus::{RModule, Ruby};
use opencl_rb_core::completions;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::queue::Queue as DriverQueue;
use opencl_rb_core::event::Event;
use opencl_rb_core::user_event::UserEvent;

use crate::fault::Outcome;
use crate::held::Held;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Event", free_immediately)]
pub struct NativeEvent {
    held: Held<Event>,
}
releasable!(plain NativeEvent, Event);

#[magnus::wrap(class = "OpenCL::Native::UserEvent", free_immediately)]
struct NativeUserEvent {
    held: Held<UserEvent>,
}
releasable!(plain NativeUserEvent, UserEvent);

impl From<Arc<Event>> for NativeEvent {
    fn from(event: Arc<Event>) -> Self {
        Self { held: Held::new("event", event.driver.address(), &event.context, event.clone()) }
    }
}

fn import(_: &Vm, context: Arc<Context>, address: usize) -> Outcome<NativeEvent> {
    let home = context.home();
    // SAFETY: the user's promise; see docs/interop.md.
    let event = unsafe { DriverQueue::import_event(&context.driver, home.as_ref().map(|home| &*home.plain), address) }?;
    Ok(Event::new(event, &context.state).into())
}

fn announce(_: &Vm, event: Arc<Event>, ticket: u64) -> Outcome<()> {
    completions::announce(&event, ticket);
    Ok(())
}

fn next_ended(vm: &Vm) -> Outcome<Option<u64>> {
    Ok(completions::next(vm)?)
}

impl NativeEvent {
    fn status(&self, _: &Vm) -> Outcome<i32> {
        let event = self.get()?;
        let status = event.status()?;
        if status > 0 {
            // Or a loop that polls would never see it start.
            event.driver.flush()?;
        }
        Ok(status)
    }

    fn wait(&self, vm: &Vm, timeout: Option<Duration>) -> Outcome<()> {
        Ok(self.get()?.wait(vm, timeout)?)
    }

    fn command_type(&self, _: &Vm) -> Outcome<u32> {
        Ok(self.get()?.command_type()?)
    }

    fn clock(&self, _: &Vm, moment: u32) -> Outcome<u64> {
        Ok(self.get()?.clock(moment)?)
    }
}

fn create(_: &Vm, context: Arc<Context>) -> Outcome<(NativeEvent, NativeUserEvent)> {
    let control = UserEvent::new(&context.state)?;
    let event = control.event.clone();
    let held = Held::new("user event", event.driver.address(), &context.state, control);
    Ok((event.into(), NativeUserEvent { held }))
}

impl NativeUserEvent {
    fn end(&self, _: &Vm, status: i32) -> Outcome<()> {
        Ok(self.get()?.end(status)?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let event = NativeEvent::define(ruby, native, "Event")?;
    expose!(event => import(context, address), announce(event, ticket), next_ended());
    expose!(event, NativeEvent: status(), wait(timeout), command_type(), clock(moment));
    let user_event = NativeUserEvent::define(ruby, native, "UserEvent")?;
    expose!(user_event => create(context));
    expose!(user_event, NativeUserEvent: end(status));
    Ok(())
}
