//! `Native::Recorder`, which collects steps during a block, and the `Native::Recording` that it makes of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::{IntoValue, Module, RModule, Ruby, Value};
use opencl_rb_core::commands::buffer::{Copy, Fill};
use opencl_rb_core::event::Event;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::recording::{Recording, Step};
use opencl_rb_core::refuse;
use parking_lot::Mutex;

use crate::buffer::{Typed, simplest};
use crate::element::pattern;
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::held::Held;
use crate::scope::releasing;
use crate::vm::Vm;

static OPEN_RECORDERS: AtomicUsize = AtomicUsize::new(0);

/// Whether any fiber is inside a `record` block.
#[inline(always)]
pub fn is_any_open() -> bool {
    OPEN_RECORDERS.load(Relaxed) > 0
}

#[magnus::wrap(class = "OpenCL::Native::Recorder", free_immediately)]
pub struct NativeRecorder(Mutex<Option<Vec<Step>>>);

#[magnus::wrap(class = "OpenCL::Native::Recording", free_immediately)]
struct NativeRecording {
    held: Held<Recording>,
}
releasable!(plain NativeRecording, Recording);

/// Yields a recorder that is open until the block ends.
fn during(vm: &Vm) -> Outcome<Value> {
    OPEN_RECORDERS.fetch_add(1, Relaxed);
    releasing(vm, NativeRecorder(Mutex::new(Some(Vec::new()))).into_value_with(vm.ruby))
}

impl NativeRecorder {
    pub fn add(&self, step: Step) -> Outcome<()> {
        let mut steps = self.0.lock();
        let Some(steps) = &mut *steps else { refuse!(Argument, "this recording has ended") };
        steps.push(step);
        Ok(())
    }

    fn close(&self) -> Vec<Step> {
        let steps = self.0.lock().take();
        OPEN_RECORDERS.fetch_sub(steps.is_some().into(), Relaxed);
        steps.unwrap_or_default()
    }

    fn fill(&self, _: &Vm, buffer: Typed, value: Value, offset: usize, length: usize) -> Outcome<()> {
        let Some(pattern) = simplest(pattern(&buffer.element, value)?) else {
            refuse!(
                Argument,
                "a recording cannot fill with a {}, but for 0; do that outside the block",
                buffer.element
            );
        };
        self.add(Step::Fill(Fill::new(buffer.get()?, pattern, offset, length)?))
    }

    fn copy(
        &self,
        _: &Vm,
        source: Arc<Memory>,
        from: usize,
        target: Arc<Memory>,
        to: usize,
        length: usize,
    ) -> Outcome<()> {
        self.add(Step::Copy(Copy::new(source, from, target, to, length)?))
    }

    /// The recording, and its count of steps.
    fn finish(&self, _: &Vm, queue: Arc<Queue>) -> Outcome<(NativeRecording, usize)> {
        let steps = self.close();
        let (size, recording) = (steps.len(), Recording::new(queue.clone(), steps)?);
        Ok((
            NativeRecording { held: Held::new("recording", Arc::as_ptr(&recording).addr(), &queue.context, recording) },
            size,
        ))
    }

    fn is_open(&self, _: &Vm) -> Outcome<bool> {
        Ok(self.0.lock().is_some())
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        self.close();
        Ok(())
    }
}

impl Drop for NativeRecorder {
    fn drop(&mut self) {
        self.close();
    }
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
    let recorder = native.define_class("Recorder", ruby.class_object())?;
    expose!(recorder => during());
    expose!(recorder, NativeRecorder: fill(memory, pattern, offset, length), copy(source, from, target, to, length));
    expose!(recorder, NativeRecorder: finish(queue), is_open(), release());
    let recording = NativeRecording::define(ruby, native, "Recording")?;
    expose!(recording, NativeRecording: replay(after, wants_event), has_command_buffer());
    Ok(())
}
