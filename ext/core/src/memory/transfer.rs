//! Blocking reads and writes, through two pinned stages: the host copies one while the device
//! moves the other. The driver never sees the caller's memory, so a transfer can be interrupted.

use std::ops::Range;
use std::slice::from_raw_parts_mut;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::mapping::Mapping;
use super::usage::Use;
use super::{Memory, parallel_copy};
use crate::Result;
use crate::queue::command::Order;
use crate::queue::{Queue, trace};
use crate::runtime::host::{Host, Unhosted, unlocked};

const GPU_CHUNK: usize = 16 << 20;
/// Small enough to stay in the cache between its two copies.
const CPU_CHUNK: usize = 4 << 20;
const SMALLEST_STAGE: usize = 64 << 10;
const STAGES: usize = 2;
/// Copies up to this size keep the host's lock.
const QUICK_COPY: usize = 1 << 20;
/// How long the pipeline runs, and how long it polls, before it looks for interrupts.
const STINT: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_millis(2);

enum HostSide<'a> {
    Source(&'a [u8]),
    Target(&'a mut [u8]),
}

struct Pipeline<'a> {
    queue: &'a Arc<Queue>,
    used: Use<'a>,
    offset: usize,
    length: usize,
    chunk: usize,
    host_side: HostSide<'a>,
    stages: Vec<Arc<Mapping>>,
    /// Each step waits for a stage, empties it if this is a read, and sets it to its next chunk.
    step: usize,
}

impl Memory {
    pub fn read(self: &Arc<Self>, order: &Order, offset: usize, target: &mut [u8]) -> Result<()> {
        parallel_copy::prefer_huge_pages(target);
        transfer(order, Use::reading(self), offset, target.len(), HostSide::Target(target))
    }

    pub fn write(self: &Arc<Self>, order: &Order, offset: usize, source: &[u8]) -> Result<()> {
        transfer(order, Use::writing(self), offset, source.len(), HostSide::Source(source))
    }
}

fn transfer(order: &Order, used: Use, offset: usize, length: usize, host_side: HostSide) -> Result<()> {
    let Order { queue, host, after } = *order;
    used.memory.span(offset, length)?;
    if !after.is_empty() || trace::is_on() || length == 0 {
        order.clear_the_way(&[used])?;
    }
    let chunk = if queue.device().is_cpu { CPU_CHUNK } else { GPU_CHUNK };
    let stages = (0..length.div_ceil(chunk).min(STAGES))
        .map(|_| borrow_stage(queue, host, length.min(chunk)))
        .collect::<Result<_>>()?;
    order.prepare(&[used])?;
    let start = Instant::now();
    let mut pipeline = Pipeline { queue, used, offset, length, chunk, host_side, stages, step: 0 };
    while let Some(stage) = pipeline.next_stage() {
        order.conclude(stage.settle(host))?;
        if length <= QUICK_COPY { pipeline.advance(host) } else { unlocked(host, || pipeline.run_a_stint()) }?;
    }
    if trace::is_on() {
        trace::add_transfer(if used.writes { "write" } else { "read" }, length, queue, start);
    }
    return_stages(queue, pipeline.stages);
    Ok(())
}

impl Pipeline<'_> {
    fn chunks(&self) -> usize {
        self.length.div_ceil(self.chunk)
    }

    fn range(&self, index: usize) -> Range<usize> {
        index * self.chunk..self.length.min((index + 1) * self.chunk)
    }

    fn next_stage(&self) -> Option<Arc<Mapping>> {
        (self.step < self.chunks() + self.stages.len()).then(|| self.stages[self.step % self.stages.len()].clone())
    }

    /// One step. Its stage must have settled.
    fn advance(&mut self, host: &dyn Host) -> Result<()> {
        let stage = &self.stages[self.step % self.stages.len()];
        // SAFETY: the stage is ours alone, and no command is using it.
        let staged = unsafe { from_raw_parts_mut(stage.pointer(0, stage.length)?, stage.length) };
        let arrived = self.step.checked_sub(self.stages.len()).map(|index| self.range(index));
        let next = (self.step < self.chunks()).then(|| self.range(self.step));
        match (&mut self.host_side, arrived, &next) {
            (HostSide::Target(target), Some(range), _) => {
                parallel_copy::copy(&mut target[range.clone()], &staged[..range.len()])
            }
            (HostSide::Source(source), _, Some(range)) => {
                parallel_copy::copy(&mut staged[..range.len()], &source[range.clone()])
            }
            _ => {}
        }
        if let Some(range) = next {
            stage.transfer(&Order::on(self.queue, host), self.used, self.offset + range.start, range.len(), "")?;
        }
        self.step += 1;
        Ok(())
    }

    /// Steps on without the host's lock, which a busy thread would keep for 100 ms each time.
    fn run_a_stint(&mut self) -> Result<()> {
        let start = Instant::now();
        while let Some(stage) = self.next_stage().filter(|_| start.elapsed() < STINT) {
            let polling = Instant::now();
            while !stage.is_settled() {
                if polling.elapsed() > PATIENCE {
                    return Ok(());
                }
                std::thread::yield_now();
            }
            self.advance(&Unhosted)?;
        }
        Ok(())
    }
}

fn borrow_stage(queue: &Arc<Queue>, host: &dyn Host, length: usize) -> Result<Arc<Mapping>> {
    let spare = queue.stages.lock().pop_if(|stage| stage.length >= length);
    spare.map_or_else(|| Mapping::pinned(queue, host, length.max(SMALLEST_STAGE).next_power_of_two()), Ok)
}

fn return_stages(queue: &Queue, returned: Vec<Arc<Mapping>>) {
    let mut stages = queue.stages.lock();
    stages.extend(returned);
    stages.sort_by_key(|stage| stage.length);
    let surplus = stages.len().saturating_sub(STAGES);
    stages.drain(..surplus);
}
