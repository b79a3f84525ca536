//! Dropped allocations wait here, in bins by size, for the next request.

use std::collections::BTreeMap;

use parking_lot::Mutex;

const BINS_PER_DOUBLING: usize = 8;

pub struct Pool<T> {
    /// The most that is handed out between collections. Twice this may lie idle.
    pub budget: usize,
    /// A simulator checks bounds, so it gets exact sizes.
    is_exact: bool,
    largest: usize,
    shelves: Mutex<Shelves<T>>,
}

struct Shelves<T> {
    bins: BTreeMap<usize, Vec<T>>,
    idle: usize,
    lent: usize,
    loans: usize,
}

impl<T> Pool<T> {
    pub(crate) fn new(budget: usize, largest: usize, is_exact: bool) -> Self {
        Self {
            budget,
            is_exact,
            largest,
            shelves: Mutex::new(Shelves { bins: BTreeMap::new(), idle: 0, lent: 0, loans: 0 }),
        }
    }

    /// The size to allocate for a request.
    pub(crate) fn bin(&self, size: usize) -> usize {
        let step = size.checked_next_power_of_two().map_or(1, |power| power / (2 * BINS_PER_DOUBLING)).max(256);
        let rounded = size.checked_next_multiple_of(step).filter(|_| !self.is_exact).unwrap_or(size);
        rounded.min(self.largest.max(size))
    }

    /// Bytes in use, and bytes lying idle.
    pub fn stock(&self) -> (usize, usize) {
        let shelves = self.shelves.lock();
        (shelves.lent, shelves.idle)
    }

    /// The count of allocations in use.
    pub(crate) fn loans(&self) -> usize {
        self.shelves.lock().loans
    }

    pub fn trim(&self) {
        let mut shelves = self.shelves.lock();
        shelves.bins.clear();
        shelves.idle = 0;
    }

    /// An idle allocation of this bin, which then counts as lent.
    pub(crate) fn lend_idle(&self, bin: usize) -> Option<T> {
        let mut shelves = self.shelves.lock();
        let allocation = shelves.bins.get_mut(&bin)?.pop()?;
        (shelves.idle, shelves.lent, shelves.loans) = (shelves.idle - bin, shelves.lent + bin, shelves.loans + 1);
        Some(allocation)
    }

    pub(crate) fn lend_new(&self, bin: usize) {
        let mut shelves = self.shelves.lock();
        (shelves.lent, shelves.loans) = (shelves.lent + bin, shelves.loans + 1);
    }

    /// Ends a loan. The allocation comes along if it may be lent again.
    pub(crate) fn take_back(&self, bin: usize, allocation: Option<T>) {
        let mut shelves = self.shelves.lock();
        (shelves.lent, shelves.loans) = (shelves.lent - bin, shelves.loans - 1);
        let Some(allocation) = allocation.filter(|_| bin <= 2 * self.budget) else { return };
        // Sizes that are no longer asked for must not keep the newest out.
        while shelves.idle + bin > 2 * self.budget
            && let Some((size, stale)) = shelves.bins.pop_last()
        {
            shelves.idle -= size * stale.len();
        }
        shelves.idle += bin;
        shelves.bins.entry(bin).or_default().push(allocation);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool_given(returns: &[(usize, Option<&'static str>)]) -> Pool<&'static str> {
        let pool = Pool::new(1024, usize::MAX, false);
        for &(bin, allocation) in returns {
            pool.lend_new(bin);
            pool.take_back(bin, allocation);
        }
        pool
    }

    #[test]
    fn a_bin_fits_and_wastes_at_most_an_eighth() {
        let pool = pool_given(&[]);
        for size in (2048..1 << 22).step_by(997) {
            assert!((size..=size + size / 8).contains(&pool.bin(size)), "{size}");
        }
        assert_eq!(pool.bin(usize::MAX), usize::MAX);
    }

    #[test]
    fn a_bin_stays_within_the_largest_allocation_and_is_exact_for_a_simulator() {
        assert_eq!([Pool::<()>::new(0, 1000, false).bin(900), Pool::<()>::new(0, 1000, true).bin(900)], [1000, 900]);
    }

    #[test]
    fn an_allocation_is_lent_again_once_from_its_own_bin() {
        let pool = pool_given(&[(256, Some("a")), (512, None)]);
        assert_eq!(pool.stock(), (0, 256));
        assert_eq!([512, 256, 256].map(|bin| pool.lend_idle(bin)), [None, Some("a"), None]);
        assert_eq!(pool.stock(), (256, 0));
    }

    #[test]
    fn the_largest_idle_bin_makes_way_and_the_budget_holds() {
        let pool = pool_given(&[(256, Some("small")), (1536, Some("large")), (512, Some("new")), (4096, Some("huge"))]);
        assert_eq!(pool.stock(), (0, 768));
        assert_eq!([1536, 4096, 512].map(|bin| pool.lend_idle(bin)), [None, None, Some("new")]);
        pool.trim();
        assert_eq!(pool.stock(), (512, 0));
    }
}
