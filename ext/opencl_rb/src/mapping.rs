//! `Native::Mapping`: a mapped range of a buffer, or pinned memory. Offsets count bytes.

use std::sync::Arc;

use magnus::{RModule, RString, Ruby, Value};
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::memory::mapping::Mapping;
use opencl_rb_core::memory::usage::Use;
use opencl_rb_core::queue::Queue;

use crate::boundary::Outcome;
use crate::buffer::new_string;
use crate::event::NativeEvent;
use crate::held::Held;
use crate::memory::{NativeMemory, Weight};
use crate::values::Route;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Mapping", free_immediately)]
pub struct NativeMapping {
    held: Held<Mapping>,
    pub element: Element,
    _weight: Weight,
}
releasable!(NativeMapping, Mapping);

fn wrap(noun: &'static str, mapping: &Arc<Mapping>, element: Element, weight: usize) -> NativeMapping {
    NativeMapping {
        held: Held::new(noun, mapping.memory.raw, &mapping.memory.context, mapping),
        element,
        _weight: Weight::new(weight),
    }
}

fn map(
    vm: &Vm,
    buffer: &NativeMemory,
    route: Route,
    offset: usize,
    length: usize,
    is_writable: bool,
) -> Outcome<NativeMapping> {
    let mapping = Mapping::new(&buffer.get()?, &route.order(vm), offset, length, is_writable)?;
    Ok(wrap("mapped view", &mapping, buffer.element.clone(), 0))
}

fn pinned(vm: &Vm, queue: Arc<Queue>, element: Element, length: usize) -> Outcome<NativeMapping> {
    let mapping = Mapping::pinned(&queue, vm, length)?;
    // SAFETY: the whole mapping, which nothing else has yet.
    unsafe { mapping.pointer(0, length)?.write_bytes(0, length) };
    Ok(wrap("pinned memory", &mapping, element, length))
}

impl NativeMapping {
    /// The mapping, once no command uses its bytes.
    pub fn settled(&self, vm: &Vm) -> Outcome<Arc<Mapping>> {
        let mapping = self.get()?;
        mapping.settle(vm)?;
        Ok(mapping)
    }

    fn read(&self, vm: &Vm, offset: usize, length: usize) -> Outcome<Value> {
        let mapping = self.settled(vm)?;
        let source = mapping.pointer(offset, length)?;
        new_string(length, |bytes| {
            // SAFETY: in bounds, and the mapping is held.
            unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), length) };
            Ok(())
        })
    }

    fn write(&self, vm: &Vm, offset: usize, bytes: RString) -> Outcome<()> {
        let mapping = self.settled(vm)?;
        // SAFETY: in bounds, the mapping is held, and no Ruby runs during the copy.
        unsafe { mapping.pointer(offset, bytes.len())?.copy_from(bytes.as_slice().as_ptr(), bytes.len()) };
        Ok(())
    }

    fn transfer(
        &self,
        vm: &Vm,
        route: Route,
        buffer: Arc<Memory>,
        offset: usize,
        length: usize,
        to_buffer: bool,
    ) -> Outcome<NativeEvent> {
        let (used, label) = (Use { memory: &buffer, writes: to_buffer }, if to_buffer { "write" } else { "read" });
        Ok(self.get()?.transfer(&route.order(vm), used, offset, length, label)?.into())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeMapping::define(ruby, native, "Mapping")?;
    expose!(class => map(buffer, route, offset, length, is_writable), pinned(queue, element, length));
    expose!(class, NativeMapping: read(offset, length), write(offset, bytes), transfer(route, buffer, offset, length, to_buffer));
    Ok(())
}
