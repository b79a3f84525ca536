//! `OpenCL::NDArray`. Its objects are native, and so are its operators and its indexing, since a small array's
//! time goes to the interpreter. `Native::Arrays` has what the methods written in Ruby call.

mod algorithms;
pub mod arguments;
mod call_site;
mod files;
mod indexing;
mod making;
mod numerics;
pub mod object;
mod operators;
mod views;

use magnus::{Error, Module, RModule, Ruby};

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = ruby.define_module("OpenCL")?.define_class("NDArray", ruby.class_object())?;
    let arrays = native.define_module("Arrays")?;
    object::init(ruby, class, native)?;
    [operators::init, indexing::init, views::init].into_iter().try_for_each(|init| init(class, arrays))?;
    [making::init, algorithms::init, numerics::init, files::init, call_site::init]
        .into_iter()
        .try_for_each(|init| init(arrays))
}
