//! `Native::Buffer`: commands on a buffer's memory. Offsets count bytes.

use std::sync::Arc;

use magnus::{Module, RArray, RModule, RString, Ruby, Value};
use opencl_rb_core::Result;
use opencl_rb_core::commands::buffer::{self, Copy, Fill};
use opencl_rb_core::commands::{asynchronous, blas, transfer};
use opencl_rb_core::driver::clblast;
use opencl_rb_core::driver::geometry::{Rect, Region, Window};
use opencl_rb_core::memory::Memory;

use crate::element::{pack, unpack};
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::memory::NativeMemory;
use crate::queue::Route;
use crate::scratch::Scratch;
use crate::strings::{new_string, with_bytes};
use crate::values::{Binary, FromRuby};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

type Typed = Wrapped<NativeMemory>;

/// An origin and a size.
impl FromRuby for Region {
    fn from_ruby(value: Value) -> Outcome<Self> {
        FromRuby::from_ruby(value).map(|[origin, size]: [_; 2]| Self { origin, size })
    }
}

/// A region, and the pitches of rows and slices.
impl FromRuby for Rect {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [region, row_pitch, slice_pitch] = FromRuby::from_ruby(value)?;
        let (row_pitch, slice_pitch) = (usize::from_ruby(row_pitch)?, usize::from_ruby(slice_pitch)?);
        Ok(Self { region: Region::from_ruby(region)?, row_pitch, slice_pitch })
    }
}

/// Lends the bytes of an Array or a String.
fn with_data<T>(buffer: &NativeMemory, data: Value, borrower: impl FnOnce(&[u8]) -> Result<T>) -> Outcome<T> {
    match RArray::from_value(data) {
        Some(array) => Ok(borrower(&pack(&buffer.element, array)?)?),
        None => with_bytes(RString::from_ruby(data)?, borrower),
    }
}

pub fn read_window(vm: &Vm, memory: &Arc<Memory>, route: &Route, window: Window) -> Outcome<Value> {
    let length = transfer::length_of(memory, window)?;
    new_string(length, |bytes| Ok(transfer::read(&route.order(vm), memory, window, bytes)?))
}

fn write_at(vm: &Vm, memory: &Arc<Memory>, route: &Route, offset: usize, bytes: &[u8]) -> Result<()> {
    transfer::write(&route.order(vm), memory, Window::Bytes { offset, length: bytes.len() }, bytes)
}

fn read(vm: &Vm, memory: Arc<Memory>, route: Route, offset: usize, length: usize) -> Outcome<Value> {
    read_window(vm, &memory, &route, Window::Bytes { offset, length })
}

fn read_values(vm: &Vm, buffer: Typed, route: Route, offset: usize, length: usize) -> Outcome<Value> {
    let (memory, mut bytes) = (buffer.get()?, Scratch::new(length)?);
    transfer::read(&route.order(vm), &memory, Window::Bytes { offset, length }, &mut bytes)?;
    unpack(&buffer.element, &bytes)
}

fn write(vm: &Vm, buffer: Typed, route: Route, offset: usize, data: Value) -> Outcome<()> {
    let memory = buffer.get()?;
    with_data(&buffer, data, |bytes| write_at(vm, &memory, &route, offset, bytes))
}

/// For a String that nobody else has. It is not shared, so that `clear` then frees its bytes.
fn write_own(vm: &Vm, memory: Arc<Memory>, route: Route, offset: usize, string: RString) -> Outcome<()> {
    // SAFETY: no other thread can reach it, and the caller's frame keeps it.
    Ok(write_at(vm, &memory, &route, offset, unsafe { string.as_slice() })?)
}

fn write_async(vm: &Vm, buffer: Typed, route: Route, offset: usize, data: Value) -> Outcome<NativeEvent> {
    let memory = buffer.get()?;
    Ok(with_data(&buffer, data, |bytes| asynchronous::start_write(&route.order(vm), &memory, offset, bytes))?.into())
}

fn fill(vm: &Vm, memory: Arc<Memory>, route: Route, pattern: Binary, offset: usize, length: usize) -> Outcome<()> {
    Ok(Fill::new(memory, pattern.0, offset, length)?.run(&route.order(vm))?)
}

fn copy(
    vm: &Vm,
    source: Arc<Memory>,
    route: Route,
    from: usize,
    target: Arc<Memory>,
    to: usize,
    length: usize,
) -> Outcome<()> {
    Ok(Copy::new(source, from, target, to, length)?.run(&route.order(vm))?)
}

fn commit(vm: &Vm, memory: Arc<Memory>, route: Route) -> Outcome<()> {
    Ok(buffer::commit(&route.order(vm), &memory)?)
}

fn migrate(vm: &Vm, memory: Arc<Memory>, route: Route, to_host: bool) -> Outcome<NativeEvent> {
    Ok(buffer::migrate(&route.order(vm), &memory, to_host)?.into())
}

fn read_rect(vm: &Vm, memory: Arc<Memory>, route: Route, rect: Rect) -> Outcome<Value> {
    read_window(vm, &memory, &route, Window::Rect(rect))
}

fn write_rect(vm: &Vm, memory: Arc<Memory>, route: Route, rect: Rect, data: RString) -> Outcome<()> {
    with_bytes(data, |bytes| transfer::write(&route.order(vm), &memory, Window::Rect(rect), bytes))
}

fn copy_rect(vm: &Vm, source: Arc<Memory>, route: Route, from: Rect, target: Arc<Memory>, to: Rect) -> Outcome<()> {
    Ok(buffer::copy_rect(&route.order(vm), (&source, from), (&target, to))?)
}

fn has_clblast(_: &Vm) -> Outcome<bool> {
    Ok(clblast::is_installed())
}

fn require_clblast_sizes(_: &Vm, sizes: [usize; 3]) -> Outcome<()> {
    Ok(clblast::require_small_enough(sizes)?)
}

fn multiply(vm: &Vm, route: Route, matrices: [Arc<Memory>; 3], sizes: [usize; 3], is_double: bool) -> Outcome<()> {
    Ok(blas::multiply(&route.order(vm), matrices, sizes, is_double)?)
}

pub fn init(_: &Ruby, native: RModule) -> std::result::Result<(), magnus::Error> {
    let module = native.define_module("Buffer")?;
    expose!(module => read(memory, route, offset, length), read_values(memory, route, offset, length));
    expose!(module => write(memory, route, offset, data), write_own(memory, route, offset, string));
    expose!(module => write_async(memory, route, offset, data), migrate(memory, route, to_host), commit(memory, route));
    expose!(module => fill(memory, route, pattern, offset, length), copy(source, route, from, target, to, length));
    expose!(module => read_rect(memory, route, rect), write_rect(memory, route, rect, data));
    expose!(module => copy_rect(source, route, from, target, to));
    expose!(module => has_clblast(), require_clblast_sizes(sizes), multiply(route, matrices, sizes, is_double));
    Ok(())
}
