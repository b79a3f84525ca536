//! `Native::Memory`'s commands on images, and `Native::Sampler`.

use std::sync::Arc;

use magnus::{Module, RClass, RModule, RString, Ruby, Value};
use opencl_rb_core::Error;
use opencl_rb_core::context::Context;
use opencl_rb_core::element::Element;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::memory::image::{Layout, Region, supported_formats};
use opencl_rb_core::memory::usage::Use;
use opencl_rb_core::sampler::Sampler;

use crate::boundary::Outcome;
use crate::held::Held;
use crate::memory::{NativeMemory, make_room};
use crate::values::{Binary, FromRuby, Route};
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Sampler", free_immediately)]
pub struct NativeSampler {
    held: Held<Sampler>,
}
releasable!(NativeSampler, Sampler);

impl FromRuby for Layout {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [kind, order, channel_type, pixel_size, x, y, z]: [usize; 7] = FromRuby::from_ruby(value)?;
        Ok(Self {
            kind: kind as u32,
            order: order as u32,
            channel_type: channel_type as u32,
            pixel_size,
            extent: [x, y, z],
        })
    }
}

impl FromRuby for Region {
    fn from_ruby(value: Value) -> Outcome<Self> {
        FromRuby::from_ruby(value).map(|[origin, size]: [_; 2]| Self { origin, size })
    }
}

fn image(
    vm: &Vm,
    context: Arc<Context>,
    layout: Layout,
    flags: u64,
    buffer: Option<Arc<Memory>>,
) -> Outcome<NativeMemory> {
    make_room(vm, layout.extent.into_iter().fold(layout.pixel_size, usize::saturating_mul))?;
    Ok(NativeMemory::new(&Memory::image(&context, layout, flags, buffer.as_ref())?, Element::Void))
}

fn image_formats(_: &Vm, context: Arc<Context>, flags: u64, kind: u32) -> Outcome<Vec<(u32, u32)>> {
    Ok(supported_formats(&context, flags, kind)?.into_iter().map(Into::into).collect())
}

impl NativeMemory {
    fn read_image(&self, vm: &Vm, route: Route, region: Region) -> Outcome<RString> {
        Ok(vm.ruby.str_from_slice(&self.get()?.read_image(&route.order(vm), region)?))
    }

    fn write_image(&self, vm: &Vm, route: Route, region: Region, pixels: Binary) -> Outcome<()> {
        Ok(self.get()?.write_image(&route.order(vm), region, pixels.0)?)
    }

    fn fill_image(&self, vm: &Vm, route: Route, region: Region, colour: Binary) -> Outcome<()> {
        let colour = colour.0.try_into().map_err(|_| Error::Argument("a colour has four components".into()))?;
        Ok(self.get()?.fill_image(&route.order(vm), region, colour).map(drop)?)
    }

    fn copy_image(&self, vm: &Vm, route: Route, region: Region, target: Arc<Memory>, to: [usize; 3]) -> Outcome<()> {
        Ok(self.get()?.copy_image(&route.order(vm), region, &target, to).map(drop)?)
    }

    fn exchange(
        &self,
        vm: &Vm,
        route: Route,
        region: Region,
        buffer: Arc<Memory>,
        offset: usize,
        to_buffer: bool,
    ) -> Outcome<()> {
        Ok(self
            .get()?
            .exchange_with_buffer(&route.order(vm), region, Use { memory: &buffer, writes: to_buffer }, offset)
            .map(drop)?)
    }
}

fn create(_: &Vm, context: Arc<Context>, normalized: bool, addressing: u32, filter: u32) -> Outcome<NativeSampler> {
    let sampler = Sampler::new(&context, normalized, addressing, filter)?;
    Ok(NativeSampler { held: Held::new("sampler", sampler.handle.raw(), &context, &sampler) })
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class: RClass = native.const_get("Memory")?;
    expose!(class => image(context, layout, flags, buffer), image_formats(context, flags, kind));
    expose!(class, NativeMemory: read_image(route, region), write_image(route, region, pixels), fill_image(route, region, colour));
    expose!(class, NativeMemory: copy_image(route, region, target, to), exchange(route, region, buffer, offset, to_buffer));
    expose!(NativeSampler::define(ruby, native, "Sampler")? => create(context, normalized, addressing, filter));
    Ok(())
}
