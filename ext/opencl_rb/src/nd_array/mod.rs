//! `OpenCL::NDArray`. Its objects are native, and so are its operators and its indexing, since a small array's
//! time goes to the interpreter. `Native::Arrays` has what the methods written in Ruby call.

mod algorithms;
pub mod arguments;
mod files;
mod indexing;
mod making;
mod mistaken_mask;
mod numerics;
pub mod object;
mod operators;
mod printing;
mod rearranging;
mod shapes;
mod sources;
mod types;
mod views;

use magnus::{Error, Module, RModule, Ruby};

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = ruby.define_module("OpenCL")?.define_class("NDArray", ruby.class_object())?;
    let arrays = native.define_module("Arrays")?;
    object::init(ruby, class, native)?;
    [shapes::init, types::init].into_iter().try_for_each(|init| init(native))?;
    [operators::init, indexing::init, views::init].into_iter().try_for_each(|init| init(class, arrays))?;
    [
        making::init,
        algorithms::init,
        numerics::init,
        files::init,
        mistaken_mask::init,
        printing::init,
        rearranging::init,
        sources::init,
    ]
    .into_iter()
    .try_for_each(|init| init(arrays))
}
