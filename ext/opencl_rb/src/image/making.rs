//! Makes an image's memory.

use std::sync::Arc;

use magnus::{RArray, Value};
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::CL_DEVICE_IMAGE_PITCH_ALIGNMENT;
use opencl_rb_core::driver::geometry::Layout;
use opencl_rb_core::driver::memory::Memory as DriverMemory;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::refuse;
use opencl_rb_core::runtime::wait::{await_turn, unlocked};

use super::format::Format;
use super::geometry::{Geometry, KINDS};
use crate::check;
use crate::fault::Outcome;
use crate::memory::{NativeMemory, access_flags, make_room};
use crate::rectangles::padded;
use crate::values::{FromRuby, symbols};
use crate::vm::Vm;

fn supported(vm: &Vm, context: &Context, kind: u32, access: Value) -> Outcome<Vec<Format>> {
    let (flags, mut all) = (access_flags(access)?, Vec::new());
    await_turn(vm, None)?;
    for format in DriverMemory::image_formats(&context.driver, flags, kind)?
        .into_iter()
        .filter_map(|it| Format::of_codes(it.into()))
    {
        all.extend(Some(format).filter(|format| !all.contains(format)));
    }
    Ok(all)
}

pub fn formats(vm: &Vm, context: Arc<Context>, kind: Value, access: Value) -> Outcome<RArray> {
    context.require_feature("images")?;
    let all = supported(vm, &context, check::choice(kind, &KINDS, "kind:")?.0, access)?;
    Ok(vm.ruby.ary_from_iter(all.into_iter().map(|format| symbols(vm.ruby, format.names))))
}

fn require_backing(context: &Context, layout: &Layout, geometry: &Geometry, buffer: &Memory) -> Outcome<()> {
    if buffer.size < layout.bytes()? {
        refuse!(Index, "the image needs {} bytes, but the buffer has {}", layout.bytes()?, buffer.size);
    }
    let [width, _] = geometry.sides[..] else { return Ok(()) };
    context.require_feature("image2d_from_buffer")?;
    let step =
        context.devices().iter().filter_map(|it| it.info().u32(CL_DEVICE_IMAGE_PITCH_ALIGNMENT).ok()).fold(1, u32::max);
    if !width.is_multiple_of(step as usize) {
        refuse!(Argument, "an image over a buffer needs a width that is a multiple of {step}");
    }
    Ok(())
}

/// Its first pixels are undefined, unless they are a buffer's.
pub fn create(
    vm: &Vm,
    context: Arc<Context>,
    names: [Value; 2],
    [size, layers, access]: [Value; 3],
    buffer: Option<Value>,
) -> Outcome<NativeMemory> {
    let (format, geometry) = (Format::named(names)?, Geometry::new(size, layers, buffer.is_some())?);
    context.require_feature("images")?;
    if !supported(vm, &context, geometry.code, access)?.contains(&format) {
        let (device, names) = (&context.devices()[0].name, format.names.join(", "));
        refuse!(
            Unsupported,
            "{device} does not support {} images of {names}; OpenCL.image_formats lists what it does",
            geometry.name
        );
    }
    context.devices().iter().try_for_each(|device| geometry.require_fit(device))?;
    let ((order, channel_type), extent) = (format.codes, padded(&geometry.sides, 1));
    let layout = Layout { kind: geometry.code, order, channel_type, pixel_size: format.pixel_size(), extent };
    let buffer = buffer.map(|it| Arc::<Memory>::from_ruby(check::ours(it, "Buffer", "buffer:")?)).transpose()?;
    buffer.iter().try_for_each(|buffer| require_backing(&context, &layout, &geometry, buffer))?;
    let flags = access_flags(access)?;
    let allocate = || {
        make_room(vm, layout.bytes()?)
            .and_then(|()| unlocked(vm, || Memory::image(&context, layout, flags, buffer.as_ref())))
    };
    Ok(NativeMemory::new(&context.retrying(vm, allocate)?, Element::Void))
}
