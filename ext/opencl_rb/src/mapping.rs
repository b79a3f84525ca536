//! `Native::Mapping`: a mapped range of a buffer, or pinned memory. Offsets count bytes.

use std::sync::Arc;

use magnus::{IntoValue, RModule, Ruby, Value};
use opencl_rb_core::commands::mapping::Mapping;
use opencl_rb_core::driver::commands::transfer::Direction;
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::refuse;

use crate::check;
use crate::context::NativeContext;
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::held::Held;
use crate::host_data::HostData;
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

/// From data, or of a size. Also gives its count of elements.
fn pinned(
    vm: &Vm,
    context: Wrapped<NativeContext>,
    element: Element,
    data: Option<Value>,
    size: Option<Value>,
) -> Outcome<(NativeMapping, usize)> {
    let (queue, context) = (context.home.get()?, context.get()?);
    let allowed =
        |count| element.bytes_for(count).and_then(|bytes| context.account.require_allowed(bytes).map(|()| bytes));
    let allocate = |count| allowed(count).and_then(|bytes| context.retrying(vm, || Mapping::pinned(&queue, vm, bytes)));
    let mapping = match (data.map(|data| HostData::new(vm.ruby, data, &element)).transpose()?, size) {
        (None, Some(size)) => allocate(check::size(size, "size:")?)?,
        (Some(data @ HostData { count: Some(count), .. }), None) => {
            let mapping = allocate(count)?;
            data.each_piece(|piece, at| put(vm, &mapping, at, piece)).map(|()| mapping)?
        }
        (Some(data), None) => data.whole(
            |count| allowed(count).map(drop),
            |bytes| {
                allocate(bytes.len() / element.size()).and_then(|mapping| put(vm, &mapping, 0, bytes).map(|()| mapping))
            },
        )?,
        _ => refuse!(Argument, "give one of data and size:"),
    };
    let (length, size) = (mapping.bytes.memory.length(), element.size());
    Ok((wrap("pinned memory", mapping, element, length), length / size))
}

fn put(vm: &Vm, mapping: &Mapping, offset: usize, bytes: &[u8]) -> opencl_rb_core::Result<()> {
    mapping.bytes.access(vm, |memory| memory.copy_in(offset, bytes))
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

    /// `offset` counts elements, of which there are `total`.
    fn write(&self, vm: &Vm, offset: Value, total: usize, data: Value) -> Outcome<()> {
        let (data, offset) = (HostData::new(vm.ruby, data, &self.element)?, check::size(offset, "offset:")?);
        check::span(offset, data.count, total, "view")?;
        data.each_piece(|piece, at| put(vm, &*self.held.get()?, offset * self.element.size() + at, piece))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeMapping::define(ruby, native, "Mapping")?;
    expose!(class => lend(buffer, route, offset, length, is_writable), pinned(context, element, data, size));
    expose!(class => transfer(mapping, route, buffer, offset, length, to_buffer));
    expose!(class, NativeMapping: read(offset, length), write(offset, total, data));
    Ok(())
}
