//! Commands on an image.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{RArray, Symbol, Value};
use opencl_rb_core::commands::{image, transfer};
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::driver::memory::Form;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::refuse;

use super::format::Format;
use super::geometry::Geometry;
use crate::buffer::{Typed, read_window};
use crate::check;
use crate::element::{pattern, rows_of, unpack};
use crate::fault::Outcome;
use crate::host_data::HostData;
use crate::queue::Route;
use crate::rectangles::padded;
use crate::scratch::Scratch;
use crate::values::{FromRuby, symbols};
use crate::vm::Vm;

pub struct Image {
    memory: Arc<Memory>,
    pub format: Format,
    pub geometry: Geometry,
}

/// `origin:` and `size:`.
type Part = [Value; 2];

impl FromRuby for Image {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let memory = Arc::<Memory>::from_ruby(value)?;
        let Form::Image(layout) = memory.driver.form() else { refuse!(Type, "this is no image") };
        match Format::of_codes((layout.order, layout.channel_type)).zip(Geometry::of(layout)) {
            Some((format, geometry)) => Ok(Self { memory, format, geometry }),
            None => refuse!(Internal, "an image has an unknown layout"),
        }
    }
}

/// Its channels' order and type, its kind, its sides and the size of a pixel.
pub fn describe(vm: &Vm, Image { format, geometry, .. }: Image) -> Outcome<(RArray, Symbol, Vec<usize>, usize)> {
    Ok((symbols(vm.ruby, format.names), vm.ruby.to_symbol(geometry.name), geometry.sides, format.pixel_size()))
}

pub fn read(vm: &Vm, image: Image, route: Route, part: Part) -> Outcome<Value> {
    read_window(vm, &image.memory, &route, Window::Pixels(image.geometry.region(part)?))
}

pub fn read_values(vm: &Vm, Image { memory, format, geometry }: Image, route: Route, part: Part) -> Outcome<RArray> {
    let window = Window::Pixels(geometry.region(part)?);
    let mut bytes = Scratch::new(transfer::length_of(&memory, window)?)?;
    transfer::read(&route.order(vm), &memory, window, &mut bytes)?;
    let values = unpack(vm.ruby, &format.scalar.into(), &bytes)?;
    if format.channels == 1 { Ok(values) } else { rows_of(values, format.channels) }
}

pub fn write(vm: &Vm, Image { memory, format, geometry }: Image, route: Route, part: Part, data: Value) -> Outcome<()> {
    let (region, element) = (geometry.region(part)?, format.scalar.into());
    let write = |bytes: &[u8]| transfer::write(&route.order(vm), &memory, Window::Pixels(region), bytes);
    HostData::new(vm.ruby, format.flattened(data)?, &element)?.filling(region.count() * format.channels, write)
}

pub fn clear(vm: &Vm, image: Image, route: Route) -> Outcome<()> {
    let whole = image.geometry.region([vm.ruby.qnil().as_value(); 2])?;
    Ok(transfer::write_zeros(&route.order(vm), &image.memory, Window::Pixels(whole))?)
}

pub fn fill(
    vm: &Vm,
    Image { memory, format, geometry }: Image,
    route: Route,
    part: Part,
    colour: Value,
) -> Outcome<()> {
    let (region, colour) = (geometry.region(part)?, pattern(&format.colour(), colour)?);
    Ok(image::fill(&route.order(vm), (&memory, region), colour.as_chunks().0[0])?)
}

pub fn copy(vm: &Vm, source: Image, route: Route, part: Part, target: Image, to: Value) -> Outcome<()> {
    let region = source.geometry.region(part)?;
    if source.format != target.format {
        refuse!(
            Type,
            "cannot copy {} pixels to a {} image",
            source.format.names.join(" "),
            target.format.names.join(" ")
        );
    }
    Ok(image::copy(
        &route.order(vm),
        (&source.memory, region),
        &target.memory,
        padded(&target.geometry.corner(to, "to:")?, 0),
    )?)
}

pub fn exchange(
    vm: &Vm,
    image: Image,
    route: Route,
    part: Part,
    buffer: Typed,
    offset: Value,
    to_buffer: bool,
) -> Outcome<()> {
    let (Image { memory, format, geometry }, element) = (image, &buffer.element);
    let (region, [_, channel_type], stored) = (geometry.region(part)?, format.names, format.scalar.name());
    if *element != Element::Void && element.scalar() != Some(format.scalar) {
        refuse!(
            Type,
            "{channel_type} pixels are stored as {stored}, not {element}; use a :{stored} buffer, or an image of another channel type"
        );
    }
    let offset = element.bytes_for(check::size(offset, "the offset")?)?;
    Ok(image::exchange(&route.order(vm), (&memory, region), &buffer.get()?, offset, to_buffer)?)
}
