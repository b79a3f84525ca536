//! `Native::Memory`: allocating it, and accounting for it to the GC.

use std::sync::Arc;
use std::time::Duration;

use magnus::{DataTypeFunctions, RModule, Ruby, TypedData};
use opencl_rb_core::context::Context;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::{Form, Memory};
use opencl_rb_core::queue::command::await_turn;
use opencl_rb_core::runtime::custodian;
use opencl_rb_core::runtime::handle::Raw;

use crate::boundary::Outcome;
use crate::held::Held;
use crate::values::Route;
use crate::vm::Vm;

/// Before an allocation this large, releases under way get a moment to finish.
const LARGE: usize = 16 << 20;
const MOMENT: Duration = Duration::from_millis(20);

#[derive(TypedData)]
#[magnus(class = "OpenCL::Native::Memory", free_immediately, size)]
pub struct NativeMemory {
    pub held: Held<Memory>,
    pub element: Element,
    weight: Weight,
}
releasable!(NativeMemory, Memory);

/// Memory outside Ruby's heap that the GC has been told of.
pub struct Weight(usize);

impl Weight {
    pub fn new(bytes: usize) -> Self {
        if bytes > 0 {
            // The GC looks at its counter only in an allocation of its own, which a loop may never make.
            // SAFETY: called with the GVL and with no lock held.
            unsafe { rb_sys::ruby_xfree(rb_sys::ruby_xmalloc(1)) };
        }
        tell_gc(bytes as isize);
        Self(bytes)
    }
}

impl Drop for Weight {
    fn drop(&mut self) {
        tell_gc(-(self.0 as isize));
    }
}

fn tell_gc(bytes: isize) {
    // SAFETY: called with the GVL; it only moves a counter, so a free function may call it.
    unsafe { rb_sys::rb_gc_adjust_memory_usage(bytes as _) };
}

impl DataTypeFunctions for NativeMemory {
    fn size(&self) -> usize {
        size_of::<Self>() + self.weight.0
    }
}

impl NativeMemory {
    pub fn new(memory: &Arc<Memory>, element: Element) -> Self {
        Self::weighing(memory.owned_bytes(), memory, element)
    }

    /// The pool has a collection policy of its own: telling the GC would start one for every buffer.
    pub fn from_pool(memory: &Arc<Memory>, element: Element) -> Self {
        Self { held: Held::new("pooled buffer", memory.raw, &memory.context, memory), element, weight: Weight(0) }
    }

    fn weighing(weight: usize, memory: &Arc<Memory>, element: Element) -> Self {
        let noun = match memory.form {
            Form::Buffer | Form::Svm => "buffer",
            Form::Image(_) => "image",
            Form::Pipe { .. } => "pipe",
        };
        Self { held: Held::new(noun, memory.raw, &memory.context, memory), element, weight: Weight::new(weight) }
    }

    fn size(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.get()?.size)
    }

    fn flags(&self, _: &Vm) -> Outcome<u64> {
        Ok(self.get()?.flags)
    }

    /// The same reference under another type: releasing either releases both.
    fn retype(&self, _: &Vm, element: Element) -> Outcome<Self> {
        self.get().map(|_| Self { held: self.held.clone(), element, weight: Weight(0) })
    }

    /// The allocation's id, and this memory's offset in it.
    fn location(&self, _: &Vm) -> Outcome<(u64, usize)> {
        self.get().map(|memory| (memory.usage.id, memory.origin))
    }

    /// Another library may write through the handle, on any queue.
    fn export(&self, vm: &Vm) -> Outcome<usize> {
        let memory = self.get()?;
        memory.usage.entangle();
        memory.preserve_snapshots(vm)?;
        Ok(memory.raw.address())
    }

    fn commit(&self, vm: &Vm, route: Route) -> Outcome<()> {
        Ok(self.get()?.commit(&route.order(vm))?)
    }

    fn sub_buffer(&self, vm: &Vm, offset: usize, size: usize) -> Outcome<Self> {
        Ok(Self::new(&self.get()?.sub_buffer(vm, offset, size)?, self.element.clone()))
    }
}

pub fn make_room(vm: &Vm, size: usize) -> Outcome<()> {
    await_turn(vm, None)?;
    Ok(if size >= LARGE { custodian::catch_up(vm, MOMENT) } else { Ok(()) }?)
}

fn buffer(vm: &Vm, context: Arc<Context>, element: Element, size: usize, flags: u64) -> Outcome<NativeMemory> {
    make_room(vm, size)?;
    Ok(NativeMemory::new(&Memory::buffer(&context, size, flags)?, element))
}

fn svm(vm: &Vm, context: Arc<Context>, element: Element, size: usize, flags: u64) -> Outcome<NativeMemory> {
    make_room(vm, size)?;
    Ok(NativeMemory::new(&Memory::svm(&context, size, flags)?, element))
}

fn pooled(vm: &Vm, context: Arc<Context>, element: Element, size: usize) -> Outcome<NativeMemory> {
    make_room(vm, size)?;
    Ok(NativeMemory::from_pool(&Memory::pooled(&context, size)?, element))
}

fn recycled(_: &Vm, context: Arc<Context>, element: Element, size: usize) -> Outcome<Option<NativeMemory>> {
    Ok(Memory::recycled(&context, size).map(|memory| NativeMemory::from_pool(&memory, element)))
}

fn pipe(_: &Vm, context: Arc<Context>, element: Element, capacity: u32) -> Outcome<NativeMemory> {
    Ok(NativeMemory::new(&Memory::pipe(&context, element.size() as u32, capacity)?, element))
}

fn import(_: &Vm, context: Arc<Context>, element: Element, raw: Raw) -> Outcome<NativeMemory> {
    Ok(NativeMemory::weighing(0, &Memory::import_buffer(&context, raw)?, element))
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeMemory::define(ruby, native, "Memory")?;
    expose!(class => buffer(context, element, size, flags), svm(context, element, size, flags), pipe(context, element, capacity));
    expose!(class => pooled(context, element, size), recycled(context, element, size), import(context, element, raw));
    expose!(class, NativeMemory: size(), flags(), retype(element), location(), export(), commit(route), sub_buffer(offset, size));
    Ok(())
}
