//! What has been built of a block for one signature: a variant for each set of checks that its uses have needed.

use std::sync::Arc;

use opencl_rb_compiler::ruby::{Doubts, Request, Specialization};
use parking_lot::Mutex;

use super::compiling::compiling;
use crate::fault::Outcome;
use crate::vm::Vm;

pub struct Variants<T> {
    pub specialization: Arc<Specialization>,
    built: Mutex<Vec<(Doubts, Arc<T>)>>,
}

impl<T> Variants<T> {
    pub fn new(vm: &Vm, request: Request) -> Outcome<Self> {
        let specialization = compiling(vm, move || Specialization::new(request))?.into();
        Ok(Self { specialization, built: Mutex::default() })
    }

    /// The one with the fewest checks that settle these doubts, or else a new one from `build`.
    pub fn covering(
        &self,
        doubts: Doubts,
        build: impl FnOnce(Arc<Specialization>, Doubts) -> Outcome<T>,
    ) -> Outcome<Arc<T>> {
        let built = self.built.lock();
        let covering = built.iter().filter(|(checked, _)| self.specialization.covers(checked, &doubts));
        if let Some((_, variant)) = covering.min_by_key(|(checked, _)| checked.sites.len()) {
            return Ok(variant.clone());
        }
        let checked = self.specialization.next_variant(doubts, built.iter().map(|(checked, _)| checked));
        // A build runs Ruby, and so other threads.
        drop(built);
        let variant = Arc::new(build(self.specialization.clone(), checked.clone())?);
        self.built.lock().push((checked, variant.clone()));
        Ok(variant)
    }
}
