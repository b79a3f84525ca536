//! `Native::Event` and `Native::Gate`.

use std::sync::Arc;
use std::time::Duration;

use magnus::{RModule, RString, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::event::{Event, Gate};
use opencl_rb_core::info::Subject;
use opencl_rb_core::queue::completions;
use opencl_rb_core::runtime::handle::Raw;

use crate::boundary::Outcome;
use crate::device::query;
use crate::held::Held;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Event", free_immediately)]
pub struct NativeEvent {
    held: Held<Event>,
}
releasable!(NativeEvent, Event);

#[magnus::wrap(class = "OpenCL::Native::Gate", free_immediately)]
struct NativeGate {
    held: Held<Gate>,
}
releasable!(NativeGate, Gate);

impl From<Arc<Event>> for NativeEvent {
    fn from(event: Arc<Event>) -> Self {
        Self { held: Held::new("event", event.handle.raw(), &event.context, &event) }
    }
}

fn import(_: &Vm, context: Arc<Context>, raw: Raw) -> Outcome<NativeEvent> {
    Ok(Event::import(&context, raw)?.into())
}

fn next_ended(vm: &Vm) -> Outcome<Vec<u64>> {
    Ok(completions::next(vm)?)
}

impl NativeEvent {
    fn status(&self, _: &Vm) -> Outcome<i32> {
        let event = self.get()?;
        let status = event.status()?;
        if status > 0 {
            // Or a loop that polls would never see it start.
            event.flush()?;
        }
        Ok(status)
    }

    fn wait(&self, vm: &Vm, timeout: Option<Duration>) -> Outcome<()> {
        Ok(self.get()?.wait(vm, timeout)?)
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, Subject::Event(self.get()?.handle.raw()), name)
    }

    fn profile(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, Subject::Profile(self.get()?.handle.raw()), name)
    }

    fn announce(&self, _: &Vm, ticket: u64) -> Outcome<()> {
        completions::announce(self.get()?, ticket);
        Ok(())
    }
}

fn create(_: &Vm, context: Arc<Context>) -> Outcome<(NativeEvent, NativeGate)> {
    let gate = Gate::new(&context)?;
    Ok((
        gate.event.clone().into(),
        NativeGate { held: Held::new("user event", gate.event.handle.raw(), &context, &gate) },
    ))
}

impl NativeGate {
    fn end(&self, _: &Vm, status: i32) -> Outcome<()> {
        Ok(self.get()?.end(status)?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let event = NativeEvent::define(ruby, native, "Event")?;
    expose!(event => import(context, raw), next_ended());
    expose!(event, NativeEvent: status(), wait(timeout), info(name), profile(name), announce(ticket));
    let gate = NativeGate::define(ruby, native, "Gate")?;
    expose!(gate => create(context));
    expose!(gate, NativeGate: end(status));
    Ok(())
}
