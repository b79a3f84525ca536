//! Blocks of Ruby: their code and what they capture, their launches as kernels, and their use on arrays.

mod arrays;
mod closure;
mod compiling;
mod dispatch;
mod gather;
mod reports;
mod values;
mod variants;

use magnus::{Error, Module, RModule, Ruby};

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let blocks = native.define_module("Blocks")?;
    [closure::init, dispatch::init].into_iter().try_for_each(|init| init(ruby, blocks))?;
    [arrays::init, reports::init].into_iter().try_for_each(|init| init(blocks))
}
