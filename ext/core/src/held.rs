//! The user's reference to an object, which `release` empties. Calls in flight hold their own.

use std::sync::{Arc, Weak};

use crate::context_state::ContextState;
use crate::driver::system::fork;
use crate::runtime::members::Member;
use crate::{Result, refuse};
use parking_lot::Mutex;

struct Slot<T> {
    noun: &'static str,
    value: Mutex<Option<Arc<T>>>,
}

impl<T: Send + Sync> Member for Slot<T> {
    fn release(&self) {
        let value = self.value.lock().take();
        drop(value);
    }

    fn live_noun(&self) -> Option<&'static str> {
        self.value.lock().is_some().then_some(self.noun)
    }
}

/// A clone is the same reference: releasing either releases both.
pub struct Held<T> {
    slot: Arc<Slot<T>>,
    context: Weak<ContextState>,
    pub address: usize,
}

impl<T: Send + Sync + 'static> Held<T> {
    /// It is released with `context`, if not before.
    pub fn new(noun: &'static str, address: usize, context: &Arc<ContextState>, value: Arc<T>) -> Self {
        let slot = Arc::new(Slot { noun, value: Mutex::new(Some(value)) });
        context.members.add(Arc::downgrade(&slot) as _);
        Self { slot, context: Arc::downgrade(context), address }
    }

    /// A reference of its own to the same object.
    pub fn share(&self) -> Self {
        match (self.get(), self.context.upgrade()) {
            (Ok(value), Some(context)) => Self::new(self.slot.noun, self.address, &context, value),
            _ => self.clone(),
        }
    }

    #[inline]
    pub fn get(&self) -> Result<Arc<T>> {
        fork::refuse_if_forked()?;
        match &*self.slot.value.lock() {
            Some(value) => Ok(value.clone()),
            None => refuse!(Released, "this {} has been released", self.slot.noun),
        }
    }

    /// Where the value lies, for a host whose own lock keeps releases out. Only a release writes there.
    #[inline(always)]
    pub fn place(&self) -> *const Option<Arc<T>> {
        self.slot.value.data_ptr()
    }

    pub fn release(&self) {
        self.slot.release();
    }

    pub fn is_released(&self) -> bool {
        self.slot.live_noun().is_none()
    }

    /// Unlike an address, it is not reused after a release.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.slot).addr()
    }
}

impl<T> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self { slot: self.slot.clone(), context: self.context.clone(), address: self.address }
    }
}
