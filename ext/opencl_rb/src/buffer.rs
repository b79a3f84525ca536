//! `Native::Memory`'s commands on buffers, and `Native::PendingRead`. Offsets count bytes.

use std::sync::Arc;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{Module, RArray, RClass, RModule, RString, Ruby, Value};
use opencl_rb_core::blas;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::memory::asynchronous::PendingRead;
use opencl_rb_core::memory::commands::{Copy, Fill};
use opencl_rb_core::memory::rect::Rect;
use rb_sys::{RSTRING_LEN, RSTRING_PTR};

use crate::boundary::Outcome;
use crate::element::{pack, unpack};
use crate::event::NativeEvent;
use crate::memory::NativeMemory;
use crate::scratch::Scratch;
use crate::values::{Binary, FromRuby, Route};
use crate::vm::Vm;

/// A String this short is copied; a longer one is shared.
const SHORT: usize = 4096;

#[magnus::wrap(class = "OpenCL::Native::PendingRead", free_immediately)]
struct NativePendingRead(PendingRead);

/// A new String of `length` bytes, which `fill` may write without the GVL.
pub fn new_string(length: usize, fill: impl FnOnce(&mut [u8]) -> Outcome<()>) -> Outcome<Value> {
    // SAFETY: nobody else has the String yet, and being on the stack it is neither freed nor moved.
    unsafe {
        let string = protect(|| rb_sys::rb_str_new(std::ptr::null(), length as _))?;
        fill(std::slice::from_raw_parts_mut(RSTRING_PTR(string).cast_mut().cast(), length))?;
        Ok(Value::from_raw(std::hint::black_box(string)))
    }
}

impl NativeMemory {
    /// Lends the bytes of an Array or a String, whatever other threads do to it meanwhile.
    fn with_bytes<T>(&self, data: Value, call: impl FnOnce(&[u8]) -> opencl_rb_core::Result<T>) -> Outcome<T> {
        if let Some(array) = RArray::from_value(data) {
            return Ok(call(&pack(&self.element, array)?)?);
        }
        let string = RString::from_ruby(data)?;
        if string.len() <= SHORT {
            return Ok(call(&Binary::from_ruby(data)?.0)?);
        }
        // SAFETY: the frozen twin keeps the bytes when the original changes, and stays on the stack.
        unsafe {
            let twin = protect(|| rb_sys::rb_str_new_frozen(string.as_raw()))?;
            let outcome = call(std::slice::from_raw_parts(RSTRING_PTR(twin).cast(), RSTRING_LEN(twin) as usize));
            std::hint::black_box(twin);
            Ok(outcome?)
        }
    }

    fn read(&self, vm: &Vm, route: Route, offset: usize, length: usize) -> Outcome<Value> {
        let memory = self.get()?;
        new_string(length, |bytes| Ok(memory.read(&route.order(vm), offset, bytes)?))
    }

    fn read_values(&self, vm: &Vm, route: Route, offset: usize, length: usize) -> Outcome<Value> {
        let (memory, mut bytes) = (self.get()?, Scratch::new(length)?);
        memory.read(&route.order(vm), offset, &mut bytes)?;
        unpack(&self.element, &bytes)
    }

    fn write(&self, vm: &Vm, route: Route, offset: usize, data: Value) -> Outcome<()> {
        let memory = self.get()?;
        self.with_bytes(data, |bytes| memory.write(&route.order(vm), offset, bytes))
    }

    /// For a String that nobody else has. It is not shared, so that `clear` then frees its bytes.
    fn write_own(&self, vm: &Vm, route: Route, offset: usize, string: RString) -> Outcome<()> {
        // SAFETY: no other thread can reach it, and the caller's frame keeps it.
        Ok(self.get()?.write(&route.order(vm), offset, unsafe { string.as_slice() })?)
    }

    fn read_async(
        &self,
        vm: &Vm,
        route: Route,
        offset: usize,
        length: usize,
    ) -> Outcome<(NativeEvent, NativePendingRead)> {
        let pending = self.get()?.read_async(&route.order(vm), offset, length)?;
        Ok((pending.event.clone().into(), NativePendingRead(pending)))
    }

    fn write_async(&self, vm: &Vm, route: Route, offset: usize, data: Value) -> Outcome<NativeEvent> {
        let memory = self.get()?;
        Ok(self.with_bytes(data, |bytes| memory.write_async(&route.order(vm), offset, bytes))?.into())
    }

    fn fill(&self, vm: &Vm, route: Route, pattern: Binary, offset: usize, length: usize) -> Outcome<()> {
        Ok(Fill::new(self.get()?, pattern.0, offset, length)?.run(&route.order(vm), false).map(drop)?)
    }

    fn copy(&self, vm: &Vm, route: Route, from: usize, target: Arc<Memory>, to: usize, length: usize) -> Outcome<()> {
        Ok(Copy::new(self.get()?, from, target, to, length)?.run(&route.order(vm), false).map(drop)?)
    }

    fn migrate(&self, vm: &Vm, route: Route, to_host: bool) -> Outcome<NativeEvent> {
        Ok(self.get()?.migrate(&route.order(vm), to_host)?.into())
    }

    fn read_rect(&self, vm: &Vm, route: Route, rect: Rect, region: [usize; 3]) -> Outcome<RString> {
        Ok(vm.ruby.str_from_slice(&self.get()?.read_rect(&route.order(vm), rect, region)?))
    }

    fn write_rect(&self, vm: &Vm, route: Route, rect: Rect, region: [usize; 3], bytes: Binary) -> Outcome<()> {
        Ok(self.get()?.write_rect(&route.order(vm), rect, region, bytes.0)?)
    }

    fn copy_rect(
        &self,
        vm: &Vm,
        route: Route,
        from: Rect,
        target: Arc<Memory>,
        to: Rect,
        region: [usize; 3],
    ) -> Outcome<()> {
        Ok(self.get()?.copy_rect(&route.order(vm), from, &target, to, region).map(drop)?)
    }
}

impl FromRuby for Rect {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [x, y, z, row_pitch, slice_pitch] = FromRuby::from_ruby(value)?;
        Ok(Self { origin: [x, y, z], row_pitch, slice_pitch })
    }
}

impl NativePendingRead {
    fn take(&self, vm: &Vm) -> Outcome<RString> {
        Ok(vm.ruby.str_from_slice(&self.0.take(vm)?))
    }
}

fn has_clblast(_: &Vm) -> Outcome<bool> {
    Ok(blas::is_installed())
}

fn clblast_multiply(
    vm: &Vm,
    route: Route,
    matrices: [Arc<Memory>; 3],
    sizes: [usize; 3],
    is_double: bool,
) -> Outcome<()> {
    Ok(blas::multiply(&route.order(vm), matrices, sizes, is_double)?)
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class: RClass = native.const_get("Memory")?;
    expose!(class, NativeMemory: read(route, offset, length), read_values(route, offset, length), write(route, offset, data));
    expose!(class, NativeMemory: read_async(route, offset, length), write_async(route, offset, data), migrate(route, to_host));
    expose!(class, NativeMemory: fill(route, pattern, offset, length), copy(route, from, target, to, length));
    expose!(class, NativeMemory: read_rect(route, rect, region), write_rect(route, rect, region, bytes));
    expose!(class, NativeMemory: copy_rect(route, from, target, to, region), write_own(route, offset, string));
    expose!(native.define_class("PendingRead", ruby.class_object())?, NativePendingRead: take());
    expose!(native => has_clblast(), clblast_multiply(route, matrices, sizes, is_double));
    Ok(())
}
