//! Samplers.

use std::sync::Arc;

use crate::Result;
use crate::constants::{CL_ADDRESS_NONE, CL_FILTER_NEAREST};
use crate::context::Context;
use crate::handle::{Handle, Kind};

pub struct Sampler {
    pub(crate) handle: Handle,
    pub(crate) context: Arc<Context>,
    pub is_normalized: bool,
    pub addressing: u32,
    pub filter: u32,
    /// Whether a coordinate outside the image leads it to memory outside the image.
    pub may_stray: bool,
}

impl Sampler {
    pub fn new(context: &Arc<Context>, normalized: bool, addressing: u32, filter: u32) -> Result<Arc<Self>> {
        // SAFETY: the context is live, and the new sampler is ours.
        let handle = unsafe {
            let raw = create!(clCreateSampler(context.handle.ptr(), normalized.into(), addressing, filter))?;
            context.own(Kind::Sampler, raw)
        };
        let may_stray = addressing == CL_ADDRESS_NONE && filter == CL_FILTER_NEAREST;
        Ok(Arc::new(Self {
            handle,
            context: context.clone(),
            is_normalized: normalized,
            addressing,
            filter,
            may_stray,
        }))
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    pub fn context(&self) -> &Context {
        &self.context
    }
}
