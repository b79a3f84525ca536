//! `Native::Memory`: allocating it, and accounting for it to the GC.

use std::sync::Arc;
use std::time::Duration;

use magnus::{DataTypeFunctions, RModule, Ruby, Symbol, TypedData, Value};
use opencl_rb_core::Error;
use opencl_rb_core::commands::order;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::driver::memory::{Form, Memory as DriverMemory};
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::runtime::wait::{Host, await_releases, await_turn};

use crate::check;
use crate::fault::Outcome;
use crate::held::Held;
use crate::vm::Vm;

/// Before an allocation this large, releases under way get a moment to finish.
const LARGE: usize = 16 << 20;
const MOMENT: Duration = Duration::from_millis(20);

const ACCESSES: [(&str, u64); 3] =
    [("read_write", CL_MEM_READ_WRITE), ("write_only", CL_MEM_WRITE_ONLY), ("read_only", CL_MEM_READ_ONLY)];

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

fn hold(noun: &'static str, memory: &Arc<Memory>) -> Held<Memory> {
    Held::new(noun, memory.driver.address(), &memory.context.state, memory.clone())
}

impl NativeMemory {
    pub fn new(memory: &Arc<Memory>, element: Element) -> Self {
        Self::weighing(memory.owned_bytes(), memory, element)
    }

    /// The pool has a collection policy of its own: telling the GC would start one for every buffer.
    pub fn from_pool(memory: &Arc<Memory>, element: Element) -> Self {
        Self { held: hold("pooled buffer", memory), element, weight: Weight(0) }
    }

    /// Another way to the same reference: releasing either releases both.
    pub fn beside(held: Held<Memory>, element: Element) -> Self {
        Self { held, element, weight: Weight(0) }
    }

    fn weighing(weight: usize, memory: &Arc<Memory>, element: Element) -> Self {
        let noun = match memory.driver.form() {
            Form::Buffer | Form::Svm => "buffer",
            Form::Image(_) => "image",
            Form::Pipe { .. } => "pipe",
        };
        Self { held: hold(noun, memory), element, weight: Weight::new(weight) }
    }

    fn share(&self, _: &Vm) -> Outcome<Self> {
        Ok(Self { held: self.held.share(), element: self.element.clone(), weight: Weight(0) })
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        self.held.release();
        Ok(())
    }

    fn size(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.get()?.size)
    }

    fn access(&self, vm: &Vm) -> Outcome<Symbol> {
        let flags = self.get()?.flags;
        Ok(vm.ruby.to_symbol(ACCESSES.iter().find(|access| flags & access.1 != 0).unwrap_or(&ACCESSES[0]).0))
    }

    /// The same reference under another type: releasing either releases both.
    fn retype(&self, _: &Vm, element: Element) -> Outcome<Self> {
        self.get().map(|_| Self::beside(self.held.clone(), element))
    }

    fn export(&self, vm: &Vm) -> Outcome<usize> {
        Ok(order::export(&self.get()?, vm)?)
    }

    fn sub_buffer(&self, vm: &Vm, offset: usize, size: usize) -> Outcome<Self> {
        let part = match self.get()?.sub_buffer(vm, offset, size) {
            // The one in its way may be garbage.
            Err(Error::Unsupported(_)) if vm.collect_garbage(true)? => self.get()?.sub_buffer(vm, offset, size),
            part => part,
        };
        Ok(Self::new(&part?, self.element.clone()))
    }
}

pub fn make_room(vm: &Vm, size: usize) -> opencl_rb_core::Result<()> {
    await_turn(vm, None)?;
    if size >= LARGE { await_releases(vm, MOMENT) } else { Ok(()) }
}

pub fn access_flags(access: Value) -> Outcome<u64> {
    check::choice(access, &ACCESSES, "access:")
}

fn recycled(vm: &Vm, context: Arc<Context>, element: Element, count: Value) -> Outcome<Option<NativeMemory>> {
    let size = element.bytes_for(check::size(count, "size:")?)?;
    Ok(Memory::recycled_or_collected(&context, vm, size)?.map(|memory| NativeMemory::from_pool(&memory, element)))
}

fn pipe(vm: &Vm, context: Arc<Context>, element: Element, capacity: Value) -> Outcome<NativeMemory> {
    let capacity = check::positive(capacity, "capacity:", i32::MAX as usize)? as u32;
    context.require_feature("pipes")?;
    await_turn(vm, None)?;
    for device in context.devices() {
        let most = device.info().u32(CL_DEVICE_PIPE_MAX_PACKET_SIZE)? as usize;
        check::positive(vm.ruby.into_value(element.size()), "the size of a packet", most)?;
    }
    Ok(NativeMemory::new(&context.retrying(vm, || Memory::pipe(&context, element.size() as u32, capacity))?, element))
}

fn import(_: &Vm, context: Arc<Context>, element: Element, address: usize) -> Outcome<NativeMemory> {
    // SAFETY: the user's promise; see docs/interop.md.
    let (buffer, flags) = unsafe { DriverMemory::import_buffer(&context.driver, address) }?;
    Ok(NativeMemory::weighing(0, &Memory::imported(&context, buffer, flags), element))
}

fn share_an_allocation(_: &Vm, one: Arc<Memory>, other: Arc<Memory>) -> Outcome<bool> {
    Ok(one.location().0 == other.location().0)
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeMemory::define(ruby, native, "Memory")?;
    expose!(class => pipe(context, element, capacity), recycled(context, element, count), import(context, element, address));
    expose!(class => share_an_allocation(one, other));
    expose!(class, NativeMemory: size(), access(), retype(element), export(), sub_buffer(offset, size));
    Ok(())
}
