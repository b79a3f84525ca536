//! `Native::Image`: making an image's memory, and commands on it.

use std::sync::Arc;

use magnus::{Module, RModule, RString, Ruby, Value};
use opencl_rb_core::Error;
use opencl_rb_core::commands::{image, transfer};
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::geometry::{Layout, Region, Window};
use opencl_rb_core::driver::memory::Memory as DriverMemory;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::runtime::wait::unlocked;

use crate::buffer::read_window;
use crate::fault::Outcome;
use crate::memory::{NativeMemory, make_room};
use crate::queue::Route;
use crate::strings::with_bytes;
use crate::values::{Binary, FromRuby};
use crate::vm::Vm;

impl FromRuby for Layout {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [kind, order, channel_type, pixel_size, x, y, z]: [usize; 7] = FromRuby::from_ruby(value)?;
        let [kind, order, channel_type] = [kind, order, channel_type].map(|code| code as u32);
        Ok(Self { kind, order, channel_type, pixel_size, extent: [x, y, z] })
    }
}

fn create(
    vm: &Vm,
    context: Arc<Context>,
    layout: Layout,
    flags: u64,
    buffer: Option<Arc<Memory>>,
) -> Outcome<NativeMemory> {
    make_room(vm, layout.bytes()?)?;
    Ok(NativeMemory::new(&unlocked(vm, || Memory::image(&context, layout, flags, buffer.as_ref()))?, Element::Void))
}

fn formats(_: &Vm, context: Arc<Context>, flags: u64, kind: u32) -> Outcome<Vec<(u32, u32)>> {
    Ok(DriverMemory::image_formats(&context.driver, flags, kind)?.into_iter().map(Into::into).collect())
}

fn read(vm: &Vm, image: Arc<Memory>, route: Route, region: Region) -> Outcome<Value> {
    read_window(vm, &image, &route, Window::Pixels(region))
}

/// Without pixels, it writes zeros.
fn write(vm: &Vm, image: Arc<Memory>, route: Route, region: Region, pixels: Option<RString>) -> Outcome<()> {
    let (order, window) = (route.order(vm), Window::Pixels(region));
    match pixels {
        Some(pixels) => with_bytes(pixels, |bytes| transfer::write(&order, &image, window, bytes)),
        None => Ok(transfer::write_zeros(&order, &image, window)?),
    }
}

fn fill(vm: &Vm, image: Arc<Memory>, route: Route, region: Region, colour: Binary) -> Outcome<()> {
    let colour = colour.0.try_into().map_err(|_| Error::Argument("a colour has four components".into()))?;
    Ok(image::fill(&route.order(vm), (&image, region), colour)?)
}

fn copy(vm: &Vm, image: Arc<Memory>, route: Route, region: Region, target: Arc<Memory>, to: [usize; 3]) -> Outcome<()> {
    Ok(image::copy(&route.order(vm), (&image, region), &target, to)?)
}

fn exchange(
    vm: &Vm,
    image: Arc<Memory>,
    route: Route,
    region: Region,
    buffer: Arc<Memory>,
    offset: usize,
    to_buffer: bool,
) -> Outcome<()> {
    Ok(image::exchange(&route.order(vm), (&image, region), &buffer, offset, to_buffer)?)
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let module = native.define_module("Image")?;
    expose!(module => create(context, layout, flags, buffer), formats(context, flags, kind));
    expose!(module => read(image, route, region), write(image, route, region, pixels), fill(image, route, region, colour));
    expose!(module => copy(image, route, region, target, to), exchange(image, route, region, buffer, offset, to_buffer));
    Ok(())
}
