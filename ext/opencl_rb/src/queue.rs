//! `Native::Queue`, and the route that a command takes.

use std::sync::Arc;
use std::time::Duration;

use magnus::{RArray, RModule, Ruby, Value};
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::queue::Queue as DriverQueue;
use opencl_rb_core::event::Event;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::wait::{await_turn, unlocked};

use crate::context::NativeContext;
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::held::Held;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Queue", free_immediately)]
struct NativeQueue {
    held: Held<Queue>,
}
releasable!(plain NativeQueue, Queue);

/// A queue, or an Array of a queue and the events to wait for.
pub struct Route {
    pub queue: Arc<Queue>,
    after: Vec<Arc<Event>>,
}

impl FromRuby for Route {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [queue, after] = match RArray::from_value(value) {
            Some(_) => FromRuby::from_ruby(value)?,
            None => return Ok(Self { queue: FromRuby::from_ruby(value)?, after: Vec::new() }),
        };
        Ok(Self { queue: FromRuby::from_ruby(queue)?, after: FromRuby::from_ruby(after)? })
    }
}

impl Route {
    #[inline]
    pub fn order<'a>(&'a self, vm: &'a Vm) -> Order<'a> {
        Order { queue: &self.queue, after: &self.after, host: vm }
    }
}

fn wrap(queue: &Arc<Queue>) -> NativeQueue {
    NativeQueue { held: Held::new("command queue", queue.plain.address(), &queue.context, queue.clone()) }
}

fn home(_: &Vm, context: Wrapped<NativeContext>) -> Outcome<NativeQueue> {
    Ok(NativeQueue { held: context.home.clone() })
}

fn create(vm: &Vm, context: Arc<Context>, device: usize, properties: u64) -> Outcome<NativeQueue> {
    await_turn(vm, None)?;
    Ok(wrap(&context.extra_queue(unlocked(vm, || DriverQueue::new(&context.driver, device, properties))?)))
}

fn import(_: &Vm, context: Arc<Context>, address: usize) -> Outcome<NativeQueue> {
    // SAFETY: the user's promise; see docs/interop.md.
    Ok(wrap(&context.extra_queue(unsafe { DriverQueue::import(&context.driver, address) }?)))
}

fn marker(vm: &Vm, route: Route) -> Outcome<NativeEvent> {
    Ok(route.order(vm).marker()?.into())
}

fn barrier(vm: &Vm, route: Route) -> Outcome<NativeEvent> {
    Ok(route.order(vm).barrier()?.into())
}

impl NativeQueue {
    fn settings(&self, _: &Vm) -> Outcome<(usize, u64)> {
        self.get().map(|queue| (queue.plain.device_index(), queue.plain.properties))
    }

    fn export(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.get()?.export())
    }

    fn flush(&self, _: &Vm) -> Outcome<()> {
        Ok(self.get()?.flush()?)
    }

    fn finish(&self, vm: &Vm, timeout: Option<Duration>) -> Outcome<()> {
        Ok(self.get()?.finish(vm, timeout)?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeQueue::define(ruby, native, "Queue")?;
    expose!(class => home(context), create(context, device, properties), import(context, address));
    expose!(class => marker(route), barrier(route));
    expose!(class, NativeQueue: settings(), export(), flush(), finish(timeout));
    Ok(())
}
