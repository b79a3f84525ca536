//! `Native::Sampler`.

use std::sync::Arc;

use magnus::{RModule, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::sampler::Sampler;

use crate::fault::Outcome;
use crate::held::Held;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Sampler", free_immediately)]
pub struct NativeSampler {
    held: Held<Sampler>,
}
releasable!(plain NativeSampler, Sampler);

fn create(_: &Vm, context: Arc<Context>, normalized: bool, addressing: u32, filter: u32) -> Outcome<NativeSampler> {
    let sampler = Sampler::new(&context.driver, normalized, addressing, filter)?;
    Ok(NativeSampler { held: Held::new("sampler", sampler.address(), &context.state, sampler) })
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeSampler::define(ruby, native, "Sampler")?;
    expose!(class => create(context, normalized, addressing, filter));
    Ok(())
}
