//! Dropped buffers wait here, in bins by size, for the next request.

use std::collections::BTreeMap;
use std::sync::Arc;

use cl3::memory::CL_MEM_READ_WRITE;
use parking_lot::Mutex;

use super::{Allocation, Form, Memory};
use crate::Result;
use crate::context::Context;
use crate::device::Device;
use crate::runtime::driver;

const CPU_BUDGET: usize = 256 << 20;
const BINS_PER_DOUBLING: usize = 8;

pub struct Pool {
    /// How much may be handed out between collections. Twice this may lie idle.
    pub budget: usize,
    /// Oclgrind checks bounds, so it gets exact sizes.
    is_exact: bool,
    shelves: Mutex<Shelves>,
}

#[derive(Default)]
struct Shelves {
    bins: BTreeMap<usize, Vec<Allocation>>,
    idle: usize,
    lent: usize,
}

fn bin_for(size: usize) -> usize {
    let step = size.checked_next_power_of_two().map_or(1, |power| power / (2 * BINS_PER_DOUBLING)).max(256);
    size.checked_next_multiple_of(step).unwrap_or(size)
}

impl Pool {
    pub(crate) fn for_devices(devices: &[Arc<Device>]) -> Self {
        let share =
            |device: &Arc<Device>| (device.global_memory / 8).min(if device.is_cpu { CPU_BUDGET } else { usize::MAX });
        Self {
            budget: devices.iter().map(share).min().unwrap_or(0),
            is_exact: devices.iter().any(|device| device.is_simulator),
            shelves: Mutex::default(),
        }
    }

    /// Bytes in use, and bytes lying idle.
    pub fn stock(&self) -> (usize, usize) {
        let shelves = self.shelves.lock();
        (shelves.lent, shelves.idle)
    }

    pub fn trim(&self) {
        let mut shelves = self.shelves.lock();
        shelves.bins.clear();
        shelves.idle = 0;
    }

    fn bin(&self, size: usize) -> usize {
        if self.is_exact { size } else { bin_for(size) }
    }

    pub(super) fn take_back(&self, bin: usize, allocation: Allocation, is_recyclable: bool) {
        if driver::is_forked() {
            return;
        }
        let mut shelves = self.shelves.lock();
        shelves.lent -= bin;
        if !is_recyclable || bin > 2 * self.budget {
            return;
        }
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

impl Memory {
    /// An idle buffer that fits, if the pool has one.
    pub fn recycled(context: &Arc<Context>, size: usize) -> Option<Arc<Self>> {
        let bin = context.pool.bin(size);
        let mut shelves = context.pool.shelves.lock();
        let allocation = shelves.bins.get_mut(&bin)?.pop()?;
        shelves.idle -= bin;
        drop(shelves);
        let memory = Self::on_loan(context, allocation, size, bin);
        // Its last owner's commands may still be in the home queue.
        if let Some(home) = context.home.get().and_then(std::sync::Weak::upgrade) {
            memory.usage.note(&home, home.serial.load(std::sync::atomic::Ordering::Relaxed));
        }
        Some(memory)
    }

    /// A new buffer that goes to the pool when dropped.
    pub fn pooled(context: &Arc<Context>, size: usize) -> Result<Arc<Self>> {
        let largest = context.devices.iter().map(|device| device.max_allocation).min().unwrap_or(0);
        let bin = context.pool.bin(size).min(largest.max(size));
        Ok(Self::on_loan(context, Allocation::buffer(context, bin, CL_MEM_READ_WRITE)?, size, bin))
    }

    fn on_loan(context: &Arc<Context>, allocation: Allocation, size: usize, bin: usize) -> Arc<Self> {
        context.pool.shelves.lock().lent += bin;
        let mut memory = Self::new(context, allocation, Form::Buffer, size, CL_MEM_READ_WRITE);
        memory.pool_bin = Some(bin);
        Arc::new(memory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_fits_and_wastes_at_most_an_eighth() {
        for size in (2048..1 << 22).step_by(997) {
            assert!((size..=size + size / 8).contains(&bin_for(size)), "{size}");
        }
        assert_eq!(bin_for(usize::MAX), usize::MAX);
    }
}
