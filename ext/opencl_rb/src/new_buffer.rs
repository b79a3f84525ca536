//! Makes a buffer's memory, and gives it its first contents.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{RArray, RModule, Ruby, Value};
use opencl_rb_core::commands::buffer::{self, Copy};
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::{CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER};
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::wait::await_turn;
use opencl_rb_core::{Result, refuse};

use crate::buffer::fill_with;
use crate::check;
use crate::context::NativeContext;
use crate::element::{is_zero, pattern};
use crate::fault::Outcome;
use crate::host_data::HostData;
use crate::memory::{NativeMemory, access_flags, make_room};
use crate::values::text_of;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

/// Pooled memory up to this size is left to its first use to commit, which spares the device a command.
const SMALL: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain(u64),
    Pooled,
    Shared(u64),
}

pub struct Maker<'a> {
    pub vm: &'a Vm<'a>,
    pub context: &'a Arc<Context>,
    pub home: &'a Arc<Queue>,
    pub kind: Kind,
}

impl Maker<'_> {
    fn allocate(&self, size: usize, commits: bool) -> Result<Arc<Memory>> {
        let Self { vm, context, home, kind } = *self;
        // No collection would help.
        context.account.require_allowed(size)?;
        if let Some(memory) =
            (kind == Kind::Pooled).then(|| Memory::recycled_or_collected(context, vm, size)).transpose()?.flatten()
        {
            return Ok(memory);
        }
        context.retrying(vm, || {
            let memory = make_room(vm, size).and_then(|()| match kind {
                Kind::Plain(flags) => Memory::buffer(context, size, flags),
                Kind::Pooled => Memory::pooled(context, size),
                Kind::Shared(flags) => Memory::svm(context, size, flags),
            })?;
            if commits { buffer::commit(&Order::on(home, vm), &memory) } else { Ok(()) }.map(|()| memory)
        })
    }

    fn empty(&self, size: usize) -> Result<Arc<Memory>> {
        self.allocate(size, self.kind != Kind::Pooled || size > SMALL)
    }

    /// New memory has no commands to wait for, so its data need not stand behind the queue's.
    fn write(&self, memory: &Arc<Memory>, piece: &[u8], offset: usize) -> Result<()> {
        await_turn(self.vm, None)?;
        let queue = if self.kind == Kind::Pooled { self.home } else { self.home.side()? };
        let window = Window::Bytes { offset, length: piece.len() };
        self.context.retrying(self.vm, || transfer::write(&Order::on(queue, self.vm), memory, window, piece))
    }

    pub fn loaded(&self, element: &Element, data: Value) -> Outcome<Arc<Memory>> {
        let data = HostData::new(self.vm.ruby, data, element)?;
        let Some(count) = data.count else { return self.streamed(&data) };
        let memory = self.allocate(element.bytes_for(count)?, false)?;
        data.each_piece(|piece, offset| self.write(&memory, piece, offset)).map(|()| memory)
    }

    /// The pieces wait on the device until their sum is known.
    fn streamed(&self, data: &HostData) -> Outcome<Arc<Memory>> {
        let kind = if self.kind == Kind::Pooled { Kind::Plain(CL_MEM_READ_WRITE) } else { self.kind };
        let (mut parts, maker) = (Vec::new(), Maker { kind, ..*self });
        data.each_piece(|piece, offset| {
            let part = maker.allocate(piece.len(), false)?;
            maker.write(&part, piece, 0).map(|()| parts.push((part, offset)))
        })?;
        let whole = self.empty(parts.iter().map(|(part, _)| part.size).sum())?;
        for (part, offset) in parts {
            Copy::new(part.clone(), 0, whole.clone(), offset, part.size)?.run(&Order::on(self.home, self.vm))?;
        }
        Ok(whole)
    }

    fn sized(&self, element: &Element, count: Value, fill: Value) -> Outcome<Arc<Memory>> {
        let size = element.bytes_for(check::size(count, "size:")?)?;
        let pattern = (!fill.is_nil()).then(|| pattern(element, fill)).transpose()?;
        let memory = self.empty(size)?;
        Ok(pattern
            .map_or(Ok(()), |it| fill_with(&Order::on(self.home, self.vm), &memory, it, 0, size))
            .map(|()| memory)?)
    }
}

/// `kind` is `:pooled`, `:coarse`, `:fine`, or `nil`.
fn new_buffer(
    vm: &Vm,
    context: Wrapped<NativeContext>,
    element: Element,
    [data, bytes, size, fill]: [Value; 4],
    access: Value,
    kind: Value,
) -> Outcome<NativeMemory> {
    let (flags, home, context) = (access_flags(access)?, &context.home.get()?, &context.get()?);
    let kind = match &*text_of(kind)? {
        "pooled" if flags != CL_MEM_READ_WRITE => refuse!(Argument, "a pooled buffer has access: :read_write"),
        "pooled" => Kind::Pooled,
        "coarse" => context.require_feature("svm").map(|()| Kind::Shared(flags))?,
        "fine" => context.require_feature("fine_svm").map(|()| Kind::Shared(flags | CL_MEM_SVM_FINE_GRAIN_BUFFER))?,
        _ => Kind::Plain(flags),
    };
    let maker = Maker { vm, context, home, kind };
    let memory = match [data, bytes, size].map(|it| !it.is_nil()) {
        [false, false, true] => maker.sized(&element, size, fill)?,
        [false, true, false] if RArray::from_value(bytes).is_some() => {
            refuse!(Type, "bytes: must be a String or an IO, not an Array")
        }
        [true, false, false] | [false, true, false] if !is_zero(fill) => {
            refuse!(Argument, "fill: goes with size:, not with data")
        }
        [true, false, false] => maker.loaded(&element, data)?,
        [false, true, false] => maker.loaded(&element, bytes)?,
        _ => refuse!(Argument, "give one of data, bytes: and size:"),
    };
    Ok(if kind == Kind::Pooled { NativeMemory::from_pool } else { NativeMemory::new }(&memory, element))
}

pub fn init(_: &Ruby, native: RModule) -> std::result::Result<(), magnus::Error> {
    expose!(native => new_buffer(context, element, contents, access, kind));
    Ok(())
}
