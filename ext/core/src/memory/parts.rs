//! A buffer's sub-buffers, as the driver knows them. Drivers crash in releasing one: PoCL 7 while its buffer
//! is in use, so they stay until the buffer goes; others if it overlaps another, so there none may.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::Result;

/// Lasts until the driver has released a part.
pub(super) type Claim = Arc<()>;

struct Entry<Part> {
    part: Weak<Part>,
    claim: Weak<()>,
    _kept: Option<Arc<Part>>,
}

pub(super) struct Parts<Part> {
    /// By start and end.
    entries: BTreeMap<(usize, usize), Entry<Part>>,
    /// Dead entries are cleared out when there are this many.
    next_pruning: usize,
}

#[derive(Debug, PartialEq)]
pub(super) enum Found<Part> {
    Part(Arc<Part>),
    /// The bytes of one that is in the way.
    Overlap(Range<usize>),
    /// The same, for one that only the driver still has.
    Departing(Range<usize>),
}

impl<Part> Parts<Part> {
    pub fn new() -> Self {
        Self { entries: BTreeMap::new(), next_pruning: 0 }
    }

    /// Whether the driver knows of none.
    pub fn is_empty(&self) -> bool {
        self.entries.values().all(|entry| entry.claim.strong_count() == 0)
    }

    pub fn find_or_make(
        &mut self,
        bytes: Range<usize>,
        may_overlap: bool,
        make: impl FnOnce(Claim) -> Result<Arc<Part>>,
    ) -> Result<Found<Part>> {
        let key = (bytes.start, bytes.end);
        if let Some(part) = self.entries.get(&key).and_then(|entry| entry.part.upgrade()) {
            return Ok(Found::Part(part));
        }
        if !may_overlap && let Some(obstacle) = self.obstacle(&bytes) {
            return Ok(obstacle);
        }
        if self.entries.len() >= self.next_pruning {
            self.entries.retain(|_, entry| entry.claim.strong_count() > 0);
            self.next_pruning = 2 * self.entries.len() + 8;
        }
        let claim = Claim::default();
        let (claim, part) = (Arc::downgrade(&claim), make(claim)?);
        self.entries
            .insert(key, Entry { part: Arc::downgrade(&part), claim, _kept: may_overlap.then(|| part.clone()) });
        Ok(Found::Part(part))
    }

    /// The first that overlaps. The entries are disjoint, so only one that starts earlier can reach in.
    fn obstacle(&mut self, bytes: &Range<usize>) -> Option<Found<Part>> {
        loop {
            let earlier = self.entries.range(..(bytes.start, 0)).next_back().filter(|((_, end), _)| *end > bytes.start);
            let (&(start, end), entry) = earlier.or(self.entries.range((bytes.start, 0)..(bytes.end, 0)).next())?;
            match (entry.part.strong_count(), entry.claim.strong_count()) {
                (0, 0) => drop(self.entries.remove(&(start, end))),
                (0, _) => return Some(Found::Departing(start..end)),
                _ => return Some(Found::Overlap(start..end)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(parts: &mut Parts<Claim>, bytes: Range<usize>, may_overlap: bool) -> Found<Claim> {
        parts.find_or_make(bytes, may_overlap, |claim| Ok(Arc::new(claim))).unwrap()
    }

    fn part(found: Found<Claim>) -> Arc<Claim> {
        let Found::Part(part) = found else { panic!("{found:?}") };
        part
    }

    #[test]
    fn parts_that_may_overlap_are_kept_and_found_again() {
        let mut parts = Parts::new();
        let first = Arc::downgrade(&part(get(&mut parts, 0..8, true)));
        part(get(&mut parts, 4..12, true));
        assert!(Arc::ptr_eq(&part(get(&mut parts, 0..8, true)), &first.upgrade().unwrap()));
    }

    #[test]
    fn bytes_are_free_only_once_the_driver_has_let_go() {
        let mut parts = Parts::new();
        let (first, _neighbour) = (part(get(&mut parts, 4..8, false)), part(get(&mut parts, 12..16, false)));
        drop(part(get(&mut parts, 8..12, false)));
        assert_eq!(get(&mut parts, 0..12, false), Found::Overlap(4..8));
        let drivers_claim = Claim::clone(&first);
        drop(first);
        assert_eq!([0..12, 4..8].map(|bytes| get(&mut parts, bytes, false)), [4..8, 4..8].map(Found::Departing));
        drop(drivers_claim);
        part(get(&mut parts, 0..12, false));
    }

    #[test]
    fn released_parts_are_forgotten() {
        let mut parts = Parts::new();
        (0..1000).for_each(|start| drop(get(&mut parts, start..start + 1, false)));
        assert!(parts.entries.len() <= 10 && parts.is_empty());
    }
}
