//! Decides when dropped buffers are worth a collection, so that the pool gets them back.
//!
//! The host's collector knows nothing of the pool. A collection is due once the device would have spent longer
//! on filling the new memory than the host spends on the collection, so the garbage stays small and cheap.

use std::time::Instant;

use parking_lot::Mutex;

use crate::Result;
use crate::pool::Pool;
use crate::runtime::wait::Host;

/// The new bytes that pay for a second of collecting. A GPU works on meanwhile, and a CPU cannot.
const GPU_BYTES_PER_SECOND: f64 = 3e12;
const CPU_BYTES_PER_SECOND: f64 = 1.5e11;
/// The same for buffers, however small.
const LOANS_PER_SECOND: f64 = 1e7;
/// What a collection of the young, and a full one, take in a small program.
const LEAST_SECONDS: [f64; 2] = [1e-4, 2e-3];
/// One slow collection says little, so the estimate rises only by steps.
const STEEPEST_RISE: f64 = 1.1;

/// For a kind of collection: what it takes, and the bytes and buffers that were in use after the last.
#[derive(Clone, Copy)]
struct Record {
    seconds: f64,
    lent: usize,
    loans: usize,
}

pub struct Collector {
    bytes_per_second: f64,
    /// The young, then the full.
    records: Mutex<[Record; 2]>,
}

impl Collector {
    pub(crate) fn new(is_cpu: bool) -> Self {
        let records = LEAST_SECONDS.map(|seconds| Record { seconds, lent: 0, loans: 0 }).into();
        Self { bytes_per_second: if is_cpu { CPU_BYTES_PER_SECOND } else { GPU_BYTES_PER_SECOND }, records }
    }

    /// Whether copying this much takes about as long as finding out that nobody wants it.
    pub fn is_cheaper_than_copying(&self, bytes: usize) -> bool {
        4.0 * bytes as f64 >= self.records.lock()[0].seconds * self.bytes_per_second
    }

    /// For a request that the pool cannot serve. Says whether anything was collected.
    pub fn collect_if_due<T>(&self, host: &dyn Host, pool: &Pool<T>, bytes: usize) -> Result<bool> {
        let is_due = self.is_due(pool, bytes, false);
        if is_due {
            self.collect(host, pool, false)?;
            // What an old object held at a collection of the young now needs a full one.
            if self.is_due(pool, 0, true) {
                self.collect(host, pool, true)?;
            }
        }
        Ok(is_due)
    }

    fn is_due<T>(&self, pool: &Pool<T>, bytes: usize, is_full: bool) -> bool {
        let ((lent, _), loans) = (pool.stock(), pool.loans());
        let record = &mut self.records.lock()[usize::from(is_full)];
        (record.lent, record.loans) = (record.lent.min(lent), record.loans.min(loans));
        let allowance = pool.budget.min((record.seconds * self.bytes_per_second) as usize);
        let slack = if is_full { record.lent / 2 } else { 0 };
        let has_many = (loans - record.loans) as f64 > record.seconds * LOANS_PER_SECOND;
        lent.saturating_add(bytes) > record.lent + allowance + slack || (has_many && !is_full)
    }

    pub fn collect<T>(&self, host: &dyn Host, pool: &Pool<T>, is_full: bool) -> Result<()> {
        let (began, kind) = (Instant::now(), usize::from(is_full));
        host.collect_garbage(is_full)?;
        let (taken, lent, loans) = (began.elapsed().as_secs_f64(), pool.stock().0, pool.loans());
        let mut records = self.records.lock();
        records[kind].seconds = taken.clamp(LEAST_SECONDS[kind], records[kind].seconds * STEEPEST_RISE);
        records[..=kind].iter_mut().for_each(|record| (record.lent, record.loans) = (lent, loans));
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
        assert_eq!([0, 1].map(peak_buffers), [2, 10]);
    }
}
