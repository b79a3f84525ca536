//! `Native::Mapping`: a mapped range of a buffer, or pinned memory. Offsets count bytes.

use std::sync::Arc;

use magnus::{IntoValue, RModule, RString, Ruby, Value};
use opencl_rb_core::commands::mapping::Mapping;
use opencl_rb_core::driver::commands::transfer::Direction;
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::queue::Queue;

use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::held::Held;
use crate::memory::{NativeMemory, Weight};
use crate::queue::Route;
use crate::scope::releasing;
use crate::strings::new_string;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Mapping", free_immediately)]
pub struct NativeMapping {
    held: Held<Mapping>,
    pub element: Element,
    _weight: Weight,
}
releasable!(NativeMapping, Mapping);

fn wrap(noun: &'static str, mapping: Arc<Mapping>, element: Element, weight: usize) -> NativeMapping {
    let (address, context) = (Arc::as_ptr(&mapping).addr(), mapping.context.clone());
    NativeMapping { held: Held::new(noun, address, &context, mapping), element, _weight: Weight::new(weight) }
}

/// Yields a mapping that ends with the block.
fn lend(
    vm: &Vm,
    buffer: Wrapped<NativeMemory>,
    route: Route,
    offset: usize,
    length: usize,
    is_writable: bool,
) -> Outcome<Value> {
    let mapping = Mapping::new(&route.order(vm), &buffer.get()?, offset, length, is_writable)?;
    drop(route);
    releasing(vm, wrap("mapped view", mapping, buffer.element.clone(), 0).into_value_with(vm.ruby))
}

fn pinned(vm: &Vm, queue: Arc<Queue>, element: Element, length: usize) -> Outcome<NativeMapping> {
    Ok(wrap("pinned memory", Mapping::pinned(&queue, vm, length)?, element, length))
}

fn transfer(
    vm: &Vm,
    mapping: Arc<Mapping>,
    route: Route,
    buffer: Arc<Memory>,
    offset: usize,
    length: usize,
    to_buffer: bool,
) -> Outcome<NativeEvent> {
    let direction = if to_buffer { Direction::ToDevice } else { Direction::ToHost };
    Ok(mapping.transfer(&route.order(vm), &buffer, Window::Bytes { offset, length }, direction)?.into())
}

impl NativeMapping {
    /// The same reference, since a mapping must end with its block.
    fn share(&self, _: &Vm) -> Outcome<Self> {
        Ok(Self { held: self.held.clone(), element: self.element.clone(), _weight: Weight::new(0) })
    }

    fn release(&self, vm: &Vm) -> Outcome<()> {
        let mapping = self.held.get();
        self.held.release();
        Ok(mapping.map_or(Ok(()), |mapping| mapping.close(vm))?)
    }

    fn read(&self, vm: &Vm, offset: usize, length: usize) -> Outcome<Value> {
        let mapping = self.get()?;
        new_string(length, |bytes| Ok(mapping.bytes.access(vm, |memory| memory.copy_out(offset, bytes))?))
    }

    fn write(&self, vm: &Vm, offset: usize, string: RString) -> Outcome<()> {
        // SAFETY: the bytes are taken after the wait, and no Ruby runs during the copy.
        Ok(self.get()?.bytes.access(vm, |memory| memory.copy_in(offset, unsafe { string.as_slice() }))?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeMapping::define(ruby, native, "Mapping")?;
    expose!(class => lend(buffer, route, offset, length, is_writable), pinned(queue, element, length));
    expose!(class => transfer(mapping, route, buffer, offset, length, to_buffer));
    expose!(class, NativeMapping: read(offset, length), write(offset, string));
    Ok(())
}
