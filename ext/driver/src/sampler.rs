//! Samplers.

use std::sync::Arc;

use crate::Result;
use crate::context::Context;
use crate::handle::{Handle, Kind};

pub struct Sampler {
    pub(crate) handle: Handle,
    pub(crate) context: Arc<Context>,
}

impl Sampler {
    pub fn new(context: &Arc<Context>, normalized: bool, addressing: u32, filter: u32) -> Result<Arc<Self>> {
        // SAFETY: the context is live, and the new sampler is ours.
        let handle = unsafe {
            let raw = create!(clCreateSampler(context.handle.ptr(), normalized.into(), addressing, filter))?;
            context.own(Kind::Sampler, raw)
        };
        Ok(Arc::new(Self { handle, context: context.clone() }))
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    pub fn context(&self) -> &Context {
        &self.context
    }
}
