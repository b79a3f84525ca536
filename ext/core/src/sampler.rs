//! Samplers.

use std::sync::Arc;

use crate::Result;
use crate::context::Context;
use crate::runtime::handle::{Handle, Kind};

pub struct Sampler {
    pub handle: Handle,
    pub context: Arc<Context>,
}

impl Sampler {
    pub fn new(context: &Arc<Context>, normalized: bool, addressing: u32, filter: u32) -> Result<Arc<Self>> {
        let raw = create!(clCreateSampler(context.handle.ptr(), normalized.into(), addressing, filter))?;
        Ok(Arc::new(Self { handle: Handle::own(Kind::Sampler, raw), context: context.clone() }))
    }
}
