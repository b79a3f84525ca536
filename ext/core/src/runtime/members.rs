//! What was made in a context, so that it can all be released together.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// The user's reference to an object.
pub trait Member: Send + Sync {
    fn release(&self);

    /// What it is, unless it has been released.
    fn live_noun(&self) -> Option<&'static str>;
}

/// Drops dead entries whenever the list is full, which keeps a push constant in time on average.
pub fn push_pruning<T: ?Sized>(list: &mut Vec<Weak<T>>, entry: Weak<T>) {
    if list.len() == list.capacity() {
        list.retain(|entry| entry.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(entry);
}

#[derive(Default)]
pub struct Members(Mutex<Vec<Weak<dyn Member>>>);

impl Members {
    pub fn add(&self, member: Weak<dyn Member>) {
        push_pruning(&mut self.0.lock(), member);
    }

    /// Each live member's noun, and an address that tells it from the others.
    pub fn census(&self) -> Vec<(&'static str, usize)> {
        let members: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        members.iter().filter_map(|member| Some((member.live_noun()?, Arc::as_ptr(member).addr()))).collect()
    }

    /// The latest goes first.
    pub fn release_all(&self) {
        let members = std::mem::take(&mut *self.0.lock());
        members.iter().rev().filter_map(Weak::upgrade).for_each(|member| member.release());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_stays_in_proportion_to_its_live_entries() {
        let (kept, mut list) = ([(); 10].map(Arc::new), Vec::new());
        kept.iter().for_each(|entry| push_pruning(&mut list, Arc::downgrade(entry)));
        (0..10_000).for_each(|_| push_pruning(&mut list, Arc::downgrade(&Arc::new(()))));
        assert!(list.len() <= 40);
        assert_eq!(list.iter().filter_map(Weak::upgrade).count(), 10);
    }
}
