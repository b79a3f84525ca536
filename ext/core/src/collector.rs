//! Decides when dropped buffers are worth a collection, so that the pool gets them back.
//!
//! The host's collector knows nothing of the pool. A collection is due once the device has been given several times
//! as much work as the collection takes, so the garbage stays both small and cheap.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;

use crate::Result;
use crate::pool::Pool;
use crate::queue::Queue;
use crate::runtime::wait::{Host, await_turn};

/// The device's seconds of work that pay for a second of collecting. A CPU cannot work on meanwhile. A GPU can, so it
/// gets the least that keeps it busy.
const GPU_PATIENCE: RangeInclusive<f64> = 2.5..=12.0;
const CPU_PATIENCE: RangeInclusive<f64> = 20.0..=20.0;
/// Work of which nothing is known is taken to fill new memory at this rate.
const GPU_BYTES_PER_SECOND: f64 = 3e12;
const CPU_BYTES_PER_SECOND: f64 = 1e10;
/// The new buffers, however small, that pay for a second of collecting.
const LOANS_PER_SECOND: f64 = 2e6;
/// Less garbage than this is left until there are many buffers.
const WORTH_COLLECTING: usize = 4 << 20;
/// How many collections of the young a full one costs.
const FULL_COST: f64 = 10.0;
/// The collections of the young beside which a full one hardly counts.
const YOUNG_PER_FULL: usize = 80;
/// Collections that take less of the time than this are not what keeps a device waiting.
const NOTICEABLE_SHARE: f64 = 0.1;

pub struct Collector {
    limits: RangeInclusive<f64>,
    patience: Mutex<f64>,
    /// Since the last collection.
    nanoseconds_of_work: AtomicU64,
    bytes_per_second: f64,
    /// After the last collection, and after the last full one.
    marks: Mutex<[Mark; 2]>,
}

/// What was in use, and when.
#[derive(Clone, Copy)]
struct Mark {
    bytes: usize,
    loans: usize,
    time: Instant,
    /// All so far.
    collections: usize,
}

impl Collector {
    pub(crate) fn new(is_cpu: bool) -> Self {
        let (limits, bytes_per_second) =
            if is_cpu { (CPU_PATIENCE, CPU_BYTES_PER_SECOND) } else { (GPU_PATIENCE, GPU_BYTES_PER_SECOND) };
        let marks = Mutex::new([Mark { bytes: 0, loans: 0, time: Instant::now(), collections: 0 }; 2]);
        Self { patience: Mutex::new(*limits.start()), limits, nanoseconds_of_work: 0.into(), bytes_per_second, marks }
    }

    pub fn note_work(&self, seconds: f64) {
        self.nanoseconds_of_work.fetch_add((seconds * 1e9) as u64, Relaxed);
    }

    /// For when memory has become dearer than time.
    pub(crate) fn lose_patience(&self) {
        *self.patience.lock() = *self.limits.start();
    }

    /// Whether copying this much takes about as long as finding out that nobody wants it.
    pub fn is_cheaper_than_copying(&self, host: &dyn Host, bytes: usize) -> bool {
        bytes > 0 && 4.0 * bytes as f64 >= host.collection_seconds() * self.limits.start() * self.bytes_per_second
    }

    /// For a request that the pool cannot serve. Says whether anything was collected.
    pub fn collect_if_due<T>(
        &self,
        host: &dyn Host,
        pool: &Pool<T>,
        bytes: usize,
        queue: Option<&Queue>,
    ) -> Result<bool> {
        let seconds = host.collection_seconds();
        let [last, last_full] = *self.marks.lock();
        let is_full_paid_for = last.collections.saturating_sub(last_full.collections) >= YOUNG_PER_FULL;
        let is_paid_for = self.nanoseconds_of_work.load(Relaxed) as f64 / 1e9 >= *self.patience.lock() * seconds;
        let has_grown_past = |mark: usize, more| pool.stock().0.saturating_add(more) >= mark + WORTH_COLLECTING;
        if !(self.is_due(pool, bytes, seconds, false) || (is_paid_for && has_grown_past(last.bytes, bytes))) {
            return Ok(false);
        }
        match queue.filter(|_| self.limits.start() < self.limits.end()) {
            Some(queue) => self.collect_watching(host, pool, queue)?,
            None => self.collect(host, pool, false)?,
        }
        // What an old object held at a collection of the young now needs a full one.
        if self.is_due(pool, 0, seconds * FULL_COST, true)
            || (is_full_paid_for && has_grown_past(last_full.bytes * 2, 0))
        {
            self.collect(host, pool, true)?;
        }
        Ok(true)
    }

    /// Collects the young, and learns from whether the queue had work enough to last.
    fn collect_watching<T>(&self, host: &dyn Host, pool: &Pool<T>, queue: &Queue) -> Result<()> {
        await_turn(host, None)?;
        let (work, previous) = (queue.marker()?, self.marks.lock()[0].time);
        queue.flush()?;
        let began = Instant::now();
        self.collect(host, pool, false)?;
        let share = began.elapsed().div_duration_f64(previous.elapsed());
        self.adapt(share > NOTICEABLE_SHARE && work.has_ended());
        Ok(())
    }

    fn adapt(&self, kept_device_waiting: bool) {
        let mut patience = self.patience.lock();
        let factor = if kept_device_waiting { 1.2 } else { 0.99 };
        *patience = (*patience * factor).clamp(*self.limits.start(), *self.limits.end());
    }

    fn is_due<T>(&self, pool: &Pool<T>, bytes: usize, seconds: f64, is_full: bool) -> bool {
        let ((lent, _), loans) = (pool.stock(), pool.loans());
        let mark = &mut self.marks.lock()[usize::from(is_full)];
        (mark.bytes, mark.loans) = (mark.bytes.min(lent), mark.loans.min(loans));
        let paying_bytes = (seconds * *self.patience.lock() * self.bytes_per_second) as usize;
        let allowance = pool.budget.min(paying_bytes) + if is_full { mark.bytes / 2 } else { 0 };
        lent.saturating_add(bytes) > mark.bytes + allowance
            || (!is_full && (loans - mark.loans) as f64 > seconds * LOANS_PER_SECOND)
    }

    pub fn collect<T>(&self, host: &dyn Host, pool: &Pool<T>, is_full: bool) -> Result<()> {
        let made = usize::from(host.collect_garbage(is_full)?);
        self.nanoseconds_of_work.store(0, Relaxed);
        let (bytes, loans, mut marks) = (pool.stock().0, pool.loans(), self.marks.lock());
        let mark = Mark { bytes, loans, time: Instant::now(), collections: marks[0].collections + made };
        marks[..=usize::from(is_full)].fill(mark);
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

        fn collect_garbage(&self, is_full: bool) -> Result<bool> {
            let [young, old] = self.young_and_old.take();
            let left = if is_full { 0 } else { old + young.min(self.missed) };
            (left..young + old).for_each(|_| self.pool.take_back(BUFFER, None));
            self.young_and_old.replace([0, left]);
            Ok(true)
        }
    }

    /// Over a hundred allocations, each of which `before` precedes.
    fn peak_buffers(budget: usize, missed: usize, before: impl Fn(&Collector)) -> usize {
        let (pool, collector) = (Pool::new(budget, usize::MAX, false), Collector::new(false));
        let host = Forgetful { pool: &pool, missed, young_and_old: Default::default() };
        let allocate = |_| {
            before(&collector);
            collector.collect_if_due(&host, &pool, BUFFER, None).unwrap();
            pool.lend_new(BUFFER);
            host.young_and_old.borrow_mut()[0] += 1;
            pool.loans()
        };
        (0..100).map(allocate).max().unwrap()
    }

    #[test]
    fn garbage_stays_within_a_few_buffers_and_what_grew_old_within_the_budget() {
        let peak = |missed| peak_buffers(1 << 30, missed, |_| ());
        assert_eq!([0, 1].map(peak), [5, 13]);
    }

    #[test]
    fn what_grew_old_goes_in_time_however_large_the_budget() {
        let peak = |more| peak_buffers(1 << 40, 1, |collector| collector.marks.lock()[0].collections += more);
        assert_eq!([0, YOUNG_PER_FULL].map(peak), [24, 5]);
    }

    #[test]
    fn a_device_that_waits_for_collections_gets_fewer_up_to_a_limit() {
        let peak = |waits| peak_buffers(1 << 40, 0, |collector| collector.adapt(waits));
        assert_eq!([false, true].map(peak), [5, 26]);
    }
}
