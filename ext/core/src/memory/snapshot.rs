//! A range of a buffer as it was. It costs nothing until somebody writes to that range.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::driver::geometry::overlap;
use crate::runtime::members::push_pruning;

pub struct Snapshot<Memory> {
    span: Range<usize>,
    /// Where the bytes went before the first write: memory, and their offset in it.
    pub copy: OnceCell<(Arc<Memory>, usize)>,
}

/// Those of one allocation.
pub(crate) struct Snapshots<Memory> {
    may_have_any: AtomicBool,
    list: Mutex<Vec<Weak<Snapshot<Memory>>>>,
}

/// Snapshots that a write would change, and the one piece of it that covers them.
pub(crate) struct Uncopied<Memory> {
    pub span: Range<usize>,
    snapshots: Vec<Arc<Snapshot<Memory>>>,
}

impl<Memory> Snapshots<Memory> {
    pub fn new() -> Self {
        Self { may_have_any: false.into(), list: Mutex::default() }
    }

    pub fn take(&self, span: Range<usize>) -> Arc<Snapshot<Memory>> {
        let (snapshot, mut list) = (Arc::new(Snapshot { span, copy: OnceCell::new() }), self.list.lock());
        push_pruning(&mut list, Arc::downgrade(&snapshot));
        self.may_have_any.store(true, Relaxed);
        snapshot
    }

    #[inline(always)]
    pub fn may_have_any(&self) -> bool {
        self.may_have_any.load(Relaxed)
    }

    /// Those that meet `written`. Any that are dead or copied are forgotten.
    pub fn uncopied(&self, written: &Range<usize>) -> Option<Uncopied<Memory>> {
        let mut list = self.list.lock();
        let mut snapshots: Vec<_> =
            list.iter().filter_map(Weak::upgrade).filter(|it| it.copy.get().is_none()).collect();
        *list = snapshots.iter().map(Arc::downgrade).collect();
        self.may_have_any.store(!snapshots.is_empty(), Relaxed);
        snapshots.retain(|snapshot| overlap(&snapshot.span, written));
        let span = snapshots.iter().map(|it| it.span.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        Some(Uncopied { span, snapshots })
    }
}

impl<Memory> Uncopied<Memory> {
    /// `copy` holds the span's bytes.
    pub fn move_to(self, copy: &Arc<Memory>) {
        for snapshot in self.snapshots {
            let _ = snapshot.copy.set((copy.clone(), snapshot.span.start - self.span.start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_copy_serves_all_that_are_still_wanted_and_in_the_way() {
        let snapshots = Snapshots::new();
        let (first, second) = (snapshots.take(16..20), snapshots.take(8..12));
        drop(snapshots.take(0..100));
        let aside = snapshots.take(40..44);
        let uncopied = snapshots.uncopied(&(0..40)).unwrap();
        assert_eq!(uncopied.span, 8..20);
        uncopied.move_to(&Arc::new("copy"));
        assert_eq!([first.copy.get().unwrap().1, second.copy.get().unwrap().1], [8, 0]);
        assert!(aside.copy.get().is_none() && snapshots.uncopied(&(0..40)).is_none() && snapshots.may_have_any());
        drop(aside);
        assert!(snapshots.uncopied(&(0..100)).is_none() && !snapshots.may_have_any());
    }
}
