//! The user's reference to an object, which `release` empties. Calls in flight hold their own.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::driver;
use crate::{Result, refuse};

pub struct Slot<T> {
    noun: &'static str,
    value: Mutex<Option<Arc<T>>>,
}

pub trait Release: Send + Sync {
    fn release(&self);

    /// What it is, unless it has been released.
    fn live_noun(&self) -> Option<&'static str>;
}

impl<T> Slot<T> {
    pub fn new(noun: &'static str, value: Arc<T>) -> Arc<Self> {
        Arc::new(Self { noun, value: Mutex::new(Some(value)) })
    }

    #[inline]
    pub fn get(&self) -> Result<Arc<T>> {
        driver::refuse_if_forked()?;
        match &*self.value.lock() {
            Some(value) => Ok(value.clone()),
            None => refuse!(Released, "this {} has been released", self.noun),
        }
    }

    /// The value, without a lock or a reference of its own.
    ///
    /// # Safety
    /// No thread may release this slot while the borrow lasts.
    #[inline]
    pub unsafe fn borrow(&self) -> Option<&Arc<T>> {
        // SAFETY: only a release writes to it.
        unsafe { &*self.value.data_ptr() }.as_ref()
    }

    pub fn is_released(&self) -> bool {
        self.value.lock().is_none()
    }
}

impl<T: Send + Sync> Release for Slot<T> {
    fn release(&self) {
        let value = self.value.lock().take();
        drop(value);
    }

    fn live_noun(&self) -> Option<&'static str> {
        (!self.is_released()).then_some(self.noun)
    }
}

/// Drops dead entries whenever the list is full, which keeps a push constant in time on average.
pub(crate) fn push_pruning<T: ?Sized>(list: &mut Vec<Weak<T>>, entry: Weak<T>) {
    if list.len() == list.capacity() {
        list.retain(|entry| entry.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(entry);
}

/// What was made in a context, so that it can all be released together.
#[derive(Default)]
pub struct Members(Mutex<Vec<Weak<dyn Release>>>);

impl Members {
    pub fn add(&self, member: Weak<dyn Release>) {
        push_pruning(&mut self.0.lock(), member);
    }

    /// Each live member's noun, and an address that tells it from the others.
    pub fn census(&self) -> Vec<(&'static str, usize)> {
        let members: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        members.iter().filter_map(|member| Some((member.live_noun()?, Arc::as_ptr(member).addr()))).collect()
    }

    pub fn release_all(&self) {
        let members = std::mem::take(&mut *self.0.lock());
        members.iter().rev().filter_map(Weak::upgrade).for_each(|member| member.release());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_flight_outlives_the_release() {
        let (slot, members) = (Slot::new("buffer", Arc::new(7)), Members::default());
        members.add(Arc::downgrade(&slot) as _);
        let in_flight = slot.get().unwrap();
        members.release_all();
        slot.release();
        assert_eq!(slot.get().unwrap_err().to_string(), "this buffer has been released");
        assert_eq!(Arc::into_inner(in_flight), Some(7));
    }
}
