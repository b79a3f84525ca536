//! `Native::Trace`: what all queues do during a block.

use std::sync::Arc;

use magnus::{IntoValue, Module, RArray, RModule, Ruby, Value};
use opencl_rb_core::trace::Trace;
use parking_lot::Mutex;

use crate::fault::Outcome;
use crate::scope::releasing;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Trace", free_immediately)]
struct NativeTrace(Mutex<Option<Arc<Trace>>>);

/// Yields a trace that ends with the block.
fn during(vm: &Vm) -> Outcome<Value> {
    releasing(vm, NativeTrace(Mutex::new(Some(Trace::start()?.into()))).into_value_with(vm.ruby))
}

impl NativeTrace {
    fn spans(&self, vm: &Vm) -> Outcome<RArray> {
        let trace = self.0.lock().clone();
        let spans = trace.map(|trace| trace.spans(vm)).transpose()?.unwrap_or_default();
        Ok(vm.ruby.ary_from_iter(spans.into_iter().map(|it| (it.label, it.bytes, it.queue, it.start, it.duration))))
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        self.0.lock().take();
        Ok(())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Trace", ruby.class_object())?;
    expose!(class => during());
    expose!(class, NativeTrace: spans(), release());
    Ok(())
}
