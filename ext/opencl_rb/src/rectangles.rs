//! `Native::Rectangles`: commands on a box within a buffer that is seen as a grid.

use magnus::value::ReprValue;
use magnus::{Module, RModule, Ruby, Value};
use opencl_rb_core::commands::{buffer, transfer};
use opencl_rb_core::driver::geometry::{Rect, Region, Window};
use opencl_rb_core::refuse;

use crate::buffer::{Typed, read_window};
use crate::check;
use crate::fault::Outcome;
use crate::host_data::HostData;
use crate::queue::Route;
use crate::strings::string_of;
use crate::vm::Vm;

/// `shape:`, `origin:` and `size:`, which count elements.
type Keywords = [Value; 3];

pub fn padded(sides: &[usize], filler: usize) -> [usize; 3] {
    [0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(filler))
}

fn rect(buffer: &Typed, [shape, origin, size]: Keywords) -> Outcome<Rect> {
    let sides = |given, name| check::sizes(check::array(given, name)?.as_value(), name);
    let (shape, size) = (sides(shape, "shape:")?, sides(size, "size:")?);
    let origin = if origin.to_bool() { check::sizes(origin, "origin:")? } else { vec![0; shape.len()] };
    if size.len() != shape.len() || origin.len() != shape.len() {
        refuse!(Argument, "shape: {shape:?}, origin: {origin:?} and size: {size:?} must have as many dimensions");
    }
    let (width, count) = (buffer.element.size(), shape.iter().copied().fold(1, usize::saturating_mul));
    check::span(0, Some(count), buffer.get()?.size / width, "buffer")?;
    if (0..shape.len()).any(|axis| origin[axis] + size[axis] > shape[axis]) {
        refuse!(Index, "a box of {size:?} at {origin:?} does not fit a grid of {shape:?}");
    }
    let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(width), y, z];
    let ([row_pitch, rows, _], region) = (
        in_bytes(padded(&shape, 1)),
        Region { origin: in_bytes(padded(&origin, 0)), size: in_bytes(padded(&size, 1)) },
    );
    Ok(Rect { region, row_pitch, slice_pitch: row_pitch.saturating_mul(rows) })
}

fn read(vm: &Vm, buffer: Typed, route: Route, keywords: Keywords) -> Outcome<Value> {
    let rect = rect(&buffer, keywords)?;
    if rect.region.count() == 0 { string_of(&[]) } else { read_window(vm, &buffer.get()?, &route, Window::Rect(rect)) }
}

fn write(vm: &Vm, buffer: Typed, route: Route, keywords: Keywords, data: Value) -> Outcome<()> {
    let (rect, memory) = (rect(&buffer, keywords)?, buffer.get()?);
    let write = |bytes: &[u8]| {
        if bytes.is_empty() { Ok(()) } else { transfer::write(&route.order(vm), &memory, Window::Rect(rect), bytes) }
    };
    HostData::new(vm.ruby, data, &buffer.element)?.filling(rect.region.count() / buffer.element.size(), write)
}

fn copy(vm: &Vm, source: Typed, route: Route, from: Keywords, target: Typed, to: Keywords) -> Outcome<()> {
    let (from, to) = ((&source.get()?, rect(&source, from)?), (&target.get()?, rect(&target, to)?));
    Ok(if from.1.region.count() == 0 { Ok(()) } else { buffer::copy_rect(&route.order(vm), from, to) }?)
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let module = native.define_module("Rectangles")?;
    expose!(module => read(buffer, route, keywords), write(buffer, route, keywords, data), copy(source, route, from, target, to));
    Ok(())
}
