//! `Native::Queue`, and the trace of all queues.

use std::sync::Arc;
use std::time::Duration;

use magnus::{RArray, RModule, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::queue::command::await_turn;
use opencl_rb_core::queue::{Queue, Role, trace};
use opencl_rb_core::runtime::handle::Raw;
use opencl_rb_core::runtime::host::unlocked;

use crate::boundary::Outcome;
use crate::event::NativeEvent;
use crate::held::Held;
use crate::values::Route;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Queue", free_immediately)]
pub struct NativeQueue {
    pub held: Held<Queue>,
}
releasable!(NativeQueue, Queue);

fn wrap(queue: &Arc<Queue>) -> NativeQueue {
    NativeQueue { held: Held::new("command queue", queue.raw(), &queue.context, queue) }
}

fn create(vm: &Vm, context: Arc<Context>, device: usize, properties: u64, is_default: bool) -> Outcome<NativeQueue> {
    await_turn(vm, None)?;
    Ok(wrap(&unlocked(vm, || {
        Queue::new(&context, device, properties, if is_default { Role::Home } else { Role::Extra })
    })?))
}

fn import(_: &Vm, context: Arc<Context>, raw: Raw) -> Outcome<NativeQueue> {
    Ok(wrap(&Queue::import(&context, raw)?))
}

fn marker(vm: &Vm, route: Route) -> Outcome<NativeEvent> {
    Ok(route.order(vm).marker()?.into())
}

fn barrier(vm: &Vm, route: Route) -> Outcome<NativeEvent> {
    Ok(route.order(vm).barrier()?.into())
}

fn start_trace(_: &Vm) -> Outcome<()> {
    Ok(trace::start()?)
}

fn discard_trace(_: &Vm) -> Outcome<()> {
    trace::stop();
    Ok(())
}

fn finish_trace(vm: &Vm) -> Outcome<RArray> {
    let spans = trace::stop().map(|trace| trace.spans(vm)).transpose()?.unwrap_or_default();
    Ok(vm
        .ruby
        .ary_from_iter(spans.into_iter().map(|span| (span.label, span.bytes, span.queue, span.start, span.duration))))
}

impl NativeQueue {
    fn settings(&self, _: &Vm) -> Outcome<(usize, u64)> {
        self.get().map(|queue| (queue.device_index, queue.properties))
    }

    /// During a trace this is the timed twin, so that foreign commands stay in order with ours.
    fn export(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.get()?.export().address())
    }

    fn flush(&self, _: &Vm) -> Outcome<()> {
        Ok(self.get()?.flush()?)
    }

    fn finish(&self, vm: &Vm, timeout: Option<Duration>) -> Outcome<()> {
        Ok(self.get()?.finish(vm, timeout)?)
    }

    /// The queue that never stands behind this one's commands.
    fn side(&self, _: &Vm) -> Outcome<Self> {
        Ok(wrap(self.get()?.side()?))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeQueue::define(ruby, native, "Queue")?;
    expose!(class => create(context, device, properties, is_default), import(context, raw), marker(route), barrier(route));
    expose!(class => start_trace(), discard_trace(), finish_trace());
    expose!(class, NativeQueue: settings(), export(), flush(), finish(timeout), side());
    Ok(())
}
