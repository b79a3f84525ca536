//! `OpenCL::Native`: the private handles beneath the gem's Ruby classes.

#[macro_use]
mod boundary;
#[macro_use]
mod held;

mod arguments;
mod block;
mod buffer;
mod context;
mod device;
mod element;
mod event;
mod fault;
mod flonum;
mod image;
mod kernel;
mod libraries;
mod mapping;
mod memory;
mod memory_view;
mod nd_array;
mod pending_read;
mod process;
mod program;
mod queue;
mod quick_call;
mod recorder;
mod sampler;
mod scope;
mod scratch;
mod snapshot;
mod source;
mod strings;
mod study;
mod trace;
mod twin;
mod values;
mod vm;
mod wrapped;

use magnus::{Error, Module, Ruby};

#[magnus::init]
fn init(ruby: &Ruby) -> Result<(), Error> {
    let native = ruby.define_module("OpenCL")?.define_module("Native")?;
    let parts = [
        arguments::init,
        block::init,
        buffer::init,
        context::init,
        device::init,
        element::init,
        event::init,
        image::init,
        kernel::init,
        libraries::init,
        mapping::init,
        memory::init,
        memory_view::init,
        nd_array::init,
        pending_read::init,
        process::init,
        program::init,
        queue::init,
        quick_call::init,
        recorder::init,
        sampler::init,
        scope::init,
        snapshot::init,
        source::init,
        study::init,
        trace::init,
    ];
    parts.into_iter().try_for_each(|init| init(ruby, native))
}
