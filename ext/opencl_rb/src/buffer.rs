//! `Native::Buffer`: commands on a buffer's memory. Offsets count bytes, unless they come with data.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Module, RArray, RClass, RModule, Ruby, Value};
use opencl_rb_core::commands::buffer::{self, Copy, Fill};
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::{asynchronous, blas, transfer};
use opencl_rb_core::driver::clblast;
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::driver::memory::Form;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::{Result, refuse};

use crate::check;
use crate::element::{pattern, unpack};
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::host_data::{CHUNK, HostData, is_io_buffer};
use crate::memory::NativeMemory;
use crate::queue::Route;
use crate::scratch::Scratch;
use crate::strings::new_string;
use crate::values::{constant, describe};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

pub type Typed = Wrapped<NativeMemory>;

/// OpenCL's patterns are powers of two up to this, which a struct need not be.
const LONGEST_PATTERN: usize = 128;

pub fn read_window(vm: &Vm, memory: &Arc<Memory>, route: &Route, window: Window) -> Outcome<Value> {
    let length = transfer::length_of(memory, window)?;
    new_string(length, |bytes| Ok(transfer::read(&route.order(vm), memory, window, bytes)?))
}

fn write_at(order: &Order, memory: &Arc<Memory>, offset: usize, bytes: &[u8]) -> Result<()> {
    transfer::write(order, memory, Window::Bytes { offset, length: bytes.len() }, bytes)
}

fn read(vm: &Vm, memory: Arc<Memory>, route: Route, offset: usize, length: usize) -> Outcome<Value> {
    read_window(vm, &memory, &route, Window::Bytes { offset, length })
}

fn read_values(vm: &Vm, buffer: Typed, route: Route, offset: usize, length: usize) -> Outcome<RArray> {
    let (memory, mut bytes) = (buffer.get()?, Scratch::new(length)?);
    transfer::read(&route.order(vm), &memory, Window::Bytes { offset, length }, &mut bytes)?;
    unpack(vm.ruby, &buffer.element, &bytes)
}

/// Into an IO::Buffer, or to an IO.
fn stream_to(vm: &Vm, buffer: Typed, route: Route, sink: Value, offset: usize, length: usize) -> Outcome<()> {
    let room = is_io_buffer(vm.ruby, sink)?.then(|| sink.funcall::<_, _, usize>("size", ())).transpose()?;
    match room {
        Some(room) if length > room => refuse!(Index, "{length} bytes do not fit an IO::Buffer of {room}"),
        None if !sink.respond_to("write", false)? || sink.is_kind_of(constant::<RClass>(vm.ruby, "Resource")?) => {
            refuse!(Type, "into: must be pinned memory, an IO::Buffer or an IO; not {}", describe(sink))
        }
        _ => {}
    }
    (0..length).step_by(CHUNK).try_for_each(|at| {
        let piece = read_window(
            vm,
            &buffer.get()?,
            &route,
            Window::Bytes { offset: offset + at, length: CHUNK.min(length - at) },
        )?;
        let taken: std::result::Result<Value, _> =
            if room.is_some() { sink.funcall("set_string", (piece, at)) } else { sink.funcall("write", (piece,)) };
        Ok(taken.map(drop)?)
    })
}

fn write(vm: &Vm, buffer: Typed, route: Route, offset: Value, data: Value) -> Outcome<()> {
    let (data, size) = (HostData::new(vm.ruby, data, &buffer.element)?, buffer.element.size());
    let offset = check::size(offset, "offset:")?;
    check::span(offset, data.count, buffer.get()?.size / size, "buffer")?;
    data.each_piece(|piece, at| write_at(&route.order(vm), &buffer.held.get()?, offset * size + at, piece))
}

fn write_async(vm: &Vm, buffer: Typed, route: Route, offset: Value, data: Value) -> Outcome<NativeEvent> {
    let (data, size) = (HostData::new(vm.ruby, data, &buffer.element)?, buffer.element.size());
    let (memory, offset) = (buffer.get()?, check::size(offset, "offset:")?);
    let judge = |count| check::span(offset, Some(count), memory.size / size, "buffer").map(drop);
    judge(data.count.unwrap_or(0))?;
    let start = |bytes: &[u8]| {
        memory.context.retrying(vm, || asynchronous::start_write(&route.order(vm), &memory, offset * size, bytes))
    };
    Ok(data.whole(judge, start)?.into())
}

/// The same, as a fill command takes it, if one can.
pub fn simplest(pattern: Vec<u8>) -> Option<Vec<u8>> {
    match pattern.len() {
        length if length.is_power_of_two() && length <= LONGEST_PATTERN => Some(pattern),
        _ => pattern.iter().all(|&byte| byte == 0).then(|| vec![0]),
    }
}

pub fn fill_with(order: &Order, memory: &Arc<Memory>, pattern: Vec<u8>, offset: usize, length: usize) -> Result<()> {
    if let Some(pattern) = simplest(pattern.clone()) {
        return Fill::new(memory.clone(), pattern, offset, length)?.run(order);
    }
    write_at(order, memory, offset, &pattern[..pattern.len().min(length)])?;
    for filled in
        std::iter::successors(Some(pattern.len()), |filled| filled.checked_mul(2)).take_while(|&it| it < length)
    {
        let after = &[Order::on(order.queue, order.host).marker()?];
        Copy::new(memory.clone(), offset, memory.clone(), offset + filled, filled.min(length - filled))?
            .run(&Order { after, ..*order })?;
    }
    Ok(())
}

fn fill(vm: &Vm, buffer: Typed, route: Route, value: Value, offset: usize, length: usize) -> Outcome<()> {
    let pattern = pattern(&buffer.element, value)?;
    Ok(fill_with(&route.order(vm), &buffer.get()?, pattern, offset, length)?)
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
    let (order, is_shared) = (&route.order(vm), |memory: &Memory| matches!(memory.driver.form(), Form::Svm));
    if is_shared(&source) == is_shared(&target) {
        return Ok(Copy::new(source, from, target, to, length)?.run(order)?);
    }
    // No command copies between the two kinds.
    let home = target.context.home().filter(|_| !Arc::ptr_eq(&source.context, &target.context));
    let onward = &Order::on(home.as_ref().unwrap_or(order.queue), vm);
    (0..length).step_by(CHUNK).try_for_each(|at| {
        let mut piece = Scratch::new(CHUNK.min(length - at))?;
        transfer::read(order, &source, Window::Bytes { offset: from + at, length: piece.len() }, &mut piece)?;
        Ok(write_at(onward, &target, to + at, &piece)?)
    })
}

fn migrate(vm: &Vm, memory: Arc<Memory>, route: Route, to_host: bool) -> Outcome<NativeEvent> {
    Ok(buffer::migrate(&route.order(vm), &memory, to_host)?.into())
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
    expose!(module => write(buffer, route, offset, data), write_async(buffer, route, offset, data));
    expose!(module => stream_to(buffer, route, sink, offset, length), migrate(memory, route, to_host));
    expose!(module => fill(buffer, route, value, offset, length), copy(source, route, from, target, to, length));
    expose!(module => has_clblast(), require_clblast_sizes(sizes), multiply(route, matrices, sizes, is_double));
    Ok(())
}
