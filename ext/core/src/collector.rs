//! Decides when dropped buffers are worth a collection, so that the pool gets them back.
//!
//! The host's collector knows nothing of the pool. A collection is due once the device has been given several times
//! as much work as the collection takes, so the garbage stays both small and cheap.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::Result;
use crate::pool::Pool;
use crate::runtime::wait::Host;

/// The device's seconds of work that pay for a second of collecting. A GPU works on meanwhile, and a CPU cannot.
const GPU_PATIENCE: f64 = 2.5;
const CPU_PATIENCE: f64 = 20.0;
/// Work of which nothing is known is taken to fill new memory at this rate.
const GPU_BYTES_PER_SECOND: f64 = 3e12;
const CPU_BYTES_PER_SECOND: f64 = 1e10;
/// The new buffers, however small, that pay for a second of collecting.
const LOANS_PER_SECOND: f64 = 2e6;
/// Less garbage than this is left until there are many buffers.
const WORTH_COLLECTING: usize = 4 << 20;
/// How many collections of the young a full one costs.
const FULL_COST: f64 = 10.0;

pub struct Collector {
    patience: f64,
    /// Since the last collection.
    nanoseconds_of_work: AtomicU64,
    /// The new bytes that pay for a second of collecting.
    bytes_per_second: f64,
    /// The bytes and the buffers in use after the last collection, and after the last full one.
    marks: Mutex<[(usize, usize); 2]>,
}

impl Collector {
    pub(crate) fn new(is_cpu: bool) -> Self {
        let (patience, rate) =
            if is_cpu { (CPU_PATIENCE, CPU_BYTES_PER_SECOND) } else { (GPU_PATIENCE, GPU_BYTES_PER_SECOND) };
        Self { patience, nanoseconds_of_work: 0.into(), bytes_per_second: patience * rate, marks: Mutex::default() }
    }

    pub fn note_work(&self, seconds: f64) {
        self.nanoseconds_of_work.fetch_add((seconds * 1e9) as u64, Relaxed);
    }

    /// Whether copying this much takes about as long as finding out that nobody wants it.
    pub fn is_cheaper_than_copying(&self, host: &dyn Host, bytes: usize) -> bool {
        bytes > 0 && 4.0 * bytes as f64 >= host.collection_seconds() * self.bytes_per_second
    }

    /// For a request that the pool cannot serve. Says whether anything was collected.
    pub fn collect_if_due<T>(&self, host: &dyn Host, pool: &Pool<T>, bytes: usize) -> Result<bool> {
        let seconds = host.collection_seconds();
        let is_paid_for = self.nanoseconds_of_work.load(Relaxed) as f64 / 1e9 >= self.patience * seconds;
        let has_grown = pool.stock().0.saturating_add(bytes) >= self.marks.lock()[0].0 + WORTH_COLLECTING;
        let is_due = self.is_due(pool, bytes, seconds, false) || (is_paid_for && has_grown);
        if is_due {
            self.collect(host, pool, false)?;
            // What an old object held at a collection of the young now needs a full one.
            if self.is_due(pool, 0, seconds * FULL_COST, true) {
                self.collect(host, pool, true)?;
            }
        }
        Ok(is_due)
    }

    fn is_due<T>(&self, pool: &Pool<T>, bytes: usize, seconds: f64, is_full: bool) -> bool {
        let ((lent, _), loans) = (pool.stock(), pool.loans());
        let mark = &mut self.marks.lock()[usize::from(is_full)];
        *mark = (mark.0.min(lent), mark.1.min(loans));
        let allowance =
            pool.budget.min((seconds * self.bytes_per_second) as usize) + if is_full { mark.0 / 2 } else { 0 };
        lent.saturating_add(bytes) > mark.0 + allowance
            || (!is_full && (loans - mark.1) as f64 > seconds * LOANS_PER_SECOND)
    }

    pub fn collect<T>(&self, host: &dyn Host, pool: &Pool<T>, is_full: bool) -> Result<()> {
        host.collect_garbage(is_full)?;
        self.nanoseconds_of_work.store(0, Relaxed);
        self.marks.lock()[..=usize::from(is_full)].fill((pool.stock().0, pool.loans()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::time::Duration;

    use super::*;

    const BUFFER: usize = 128 << 20;

    /// Its garbage is a count of buffers, of which a collection of the young misses `missed` each time.
    struct Forgetful<'a> {
        pool: &'a Pool<()>,
        missed: usize,
        young_and_old: RefCell<[usize; 2]>,
    }

    impl Host for Forgetful<'_> {
        fn unlocked(&self, _: &mut (dyn FnMut() + Send)) -> Result<()> {
            Ok(())
        }

        fn pause(&self, _: Duration, _: &mut (dyn FnMut() + Send)) -> Result<()> {
            Ok(())
        }

        fn collection_seconds(&self) -> f64 {
            1e-4
        }

        fn collect_garbage(&self, is_full: bool) -> Result<()> {
            let [young, old] = self.young_and_old.take();
            let left = if is_full { 0 } else { old + young.min(self.missed) };
            (left..young + old).for_each(|_| self.pool.take_back(BUFFER, None));
            self.young_and_old.replace([0, left]);
            Ok(())
        }
    }

    fn peak_buffers(missed: usize) -> usize {
        let (pool, collector) = (Pool::new(1 << 30, usize::MAX, false), Collector::new(false));
        let host = Forgetful { pool: &pool, missed, young_and_old: Default::default() };
        let allocate = |_| {
            collector.collect_if_due(&host, &pool, BUFFER).unwrap();
            pool.lend_new(BUFFER);
            host.young_and_old.borrow_mut()[0] += 1;
            pool.loans()
        };
        (0..100).map(allocate).max().unwrap()
    }

    #[test]
    fn garbage_stays_within_a_few_buffers_and_what_grew_old_within_the_budget() {
        assert_eq!([0, 1].map(peak_buffers), [5, 13]);
    }
}
