//! `OpenCL::Native`: the private handles beneath the gem's Ruby classes.

#[macro_use]
mod boundary;
#[macro_use]
mod held;

mod arguments;
mod block;
mod buffer;
mod check;
mod comparison;
mod context;
mod device;
mod diagnostics;
mod doctor;
mod element;
mod element_type;
mod event;
mod fault;
mod flonum;
mod foreign_view;
mod host_data;
mod image;
mod kernel;
mod loader;
mod mapping;
mod memory;
mod memory_view;
mod nd_array;
mod new_buffer;
mod numo;
mod pending_read;
mod process;
mod program;
mod queries;
mod queue;
mod quick_call;
mod recorder;
mod rectangles;
mod sampler;
mod scope;
mod scratch;
mod selection;
mod snapshot;
mod source;
mod strings;
mod trace;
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
        check::init,
        comparison::init,
        context::init,
        device::init,
        doctor::init,
        element_type::init,
        event::init,
        image::init,
        kernel::init,
        loader::init,
        mapping::init,
        memory::init,
        memory_view::init,
        nd_array::init,
        new_buffer::init,
        numo::init,
        pending_read::init,
        process::init,
        program::init,
        queue::init,
        quick_call::init,
        recorder::init,
        rectangles::init,
        sampler::init,
        scope::init,
        selection::init,
        snapshot::init,
        source::init,
        trace::init,
    ];
    parts.into_iter().try_for_each(|init| init(ruby, native))
}
