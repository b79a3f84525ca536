//! `OpenCL::Native`: the private handles beneath the gem's Ruby classes.

#[macro_use]
mod boundary;
#[macro_use]
mod held;

mod arguments;
mod buffer;
mod context;
mod device;
mod element;
mod event;
mod flonum;
mod image;
mod kernel;
mod mapping;
mod memory;
mod memory_view;
mod process;
mod program;
mod queue;
mod quick_call;
mod recording;
mod scratch;
mod snapshot;
mod values;
mod vm;

use magnus::{Error, Module, Ruby};

#[magnus::init]
fn init(ruby: &Ruby) -> Result<(), Error> {
    let native = ruby.define_module("OpenCL")?.define_module("Native")?;
    let parts = [
        process::init,
        element::init,
        device::init,
        context::init,
        queue::init,
        event::init,
        memory::init,
        buffer::init,
        image::init,
        mapping::init,
        memory_view::init,
        program::init,
        kernel::init,
        arguments::init,
        quick_call::init,
        recording::init,
        snapshot::init,
    ];
    parts.into_iter().try_for_each(|init| init(ruby, native))
}
