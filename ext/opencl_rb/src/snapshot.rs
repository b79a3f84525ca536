//! `Native::Snapshot`.

use std::sync::Arc;

use magnus::{Module, RModule, Ruby};
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::memory::snapshot::Snapshot;

use crate::fault::Outcome;
use crate::memory::NativeMemory;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Snapshot", free_immediately)]
struct NativeSnapshot(Arc<Snapshot<Memory>>);

fn take(_: &Vm, memory: Arc<Memory>, offset: usize, length: usize) -> Outcome<NativeSnapshot> {
    Ok(NativeSnapshot(memory.snapshot(offset, length)?))
}

impl NativeSnapshot {
    fn is_copied(&self, _: &Vm) -> Outcome<bool> {
        Ok(self.0.copy.get().is_some())
    }

    fn copy(&self, _: &Vm, element: Element) -> Outcome<Option<(NativeMemory, usize)>> {
        Ok(self.0.copy.get().map(|(memory, offset)| (NativeMemory::from_pool(memory, element), *offset)))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Snapshot", ruby.class_object())?;
    expose!(class => take(memory, offset, length));
    expose!(class, NativeSnapshot: is_copied(), copy(element));
    Ok(())
}
