//! `Native::Step` and `Native::Recording`.

use std::sync::Arc;

use magnus::{Module, RModule, Ruby, Value};
use opencl_rb_core::event::Event;
use opencl_rb_core::kernel::recording::{Recording, Step};
use opencl_rb_core::memory::Memory;
use opencl_rb_core::memory::commands::{Copy, Fill};
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::slot::{Release, Slot};

use crate::boundary::Outcome;
use crate::event::NativeEvent;
use crate::held::Held;
use crate::values::{Binary, FromRuby};
use crate::vm::Vm;

/// Gives its step away to the recording, which alone then keeps the step's buffers alive.
#[magnus::wrap(class = "OpenCL::Native::Step", free_immediately)]
pub struct NativeStep(Arc<Slot<Step>>);

#[magnus::wrap(class = "OpenCL::Native::Recording", free_immediately)]
struct NativeRecording {
    held: Held<Recording>,
}
releasable!(NativeRecording, Recording);

impl From<Step> for NativeStep {
    fn from(step: Step) -> Self {
        Self(Slot::new("step", Arc::new(step)))
    }
}

impl FromRuby for Arc<Step> {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let slot = &<&NativeStep>::from_ruby(value)?.0;
        let step = slot.get()?;
        slot.release();
        Ok(step)
    }
}

fn fill(_: &Vm, memory: Arc<Memory>, pattern: Binary, offset: usize, length: usize) -> Outcome<NativeStep> {
    Ok(Step::Fill(Fill::new(memory, pattern.0, offset, length)?).into())
}

fn copy(
    _: &Vm,
    source: Arc<Memory>,
    from: usize,
    target: Arc<Memory>,
    to: usize,
    length: usize,
) -> Outcome<NativeStep> {
    Ok(Step::Copy(Copy::new(source, from, target, to, length)?).into())
}

fn create(_: &Vm, queue: Arc<Queue>, steps: Vec<Arc<Step>>) -> Outcome<NativeRecording> {
    let recording = Recording::new(queue.clone(), steps)?;
    Ok(NativeRecording { held: Held::new("recording", queue.raw(), &queue.context, &recording) })
}

impl NativeRecording {
    fn replay(&self, vm: &Vm, after: Vec<Arc<Event>>, wants_event: bool) -> Outcome<Option<NativeEvent>> {
        Ok(self.get()?.replay(vm, &after, wants_event)?.map(Into::into))
    }

    fn has_command_buffer(&self, _: &Vm) -> Outcome<bool> {
        Ok(self.get()?.has_command_buffer())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let step = native.define_class("Step", ruby.class_object())?;
    crate::boundary::bind::<NativeStep>(step);
    expose!(step => fill(memory, pattern, offset, length), copy(source, from, target, to, length));
    let class = NativeRecording::define(ruby, native, "Recording")?;
    expose!(class => create(queue, steps));
    expose!(class, NativeRecording: replay(after, wants_event), has_command_buffer());
    Ok(())
}
