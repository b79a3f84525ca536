//! Blocking reads and writes, through two pinned stages: the host copies one while the device
//! moves the other. The driver never sees the caller's memory, so a transfer can be interrupted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::buffer::{Copy, use_of_rect};
use super::image::use_of_pixels;
use super::order::{Command, Order, Use};
use super::pieces::Pieces;
use crate::driver::commands::transfer::{self, Direction};
use crate::driver::geometry::Window;
use crate::driver::system::memory::prefer_huge_pages;
use crate::event::Event;
use crate::host_bytes::HostBytes;
use crate::memory::Memory;
use crate::queue::{Queue, Role};
use crate::runtime::wait::{Host, Unhosted, unlocked};
use crate::{Result, refuse, trace};

const GPU_PIECE: usize = 16 << 20;
/// Small enough to stay in the cache between its two copies.
const CPU_PIECE: usize = 4 << 20;
const STAGES: usize = 2;
/// Copies up to this size keep the host's lock.
const QUICK_COPY: usize = 1 << 20;
/// How long the pipeline runs, and how long it polls, before it looks for interrupts.
const LONGEST_UNLOCKED: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_millis(2);

enum HostSide<'a> {
    Source(&'a [u8]),
    Zeros,
    Target(&'a mut [u8]),
}

/// The window's size on the host, if it lies within the memory.
pub fn length_of(memory: &Arc<Memory>, window: Window) -> Result<usize> {
    use_of(memory, window, false)?;
    transfer::length_of(&memory.driver, window)
}

pub fn read(order: &Order, memory: &Arc<Memory>, window: Window, target: &mut [u8]) -> Result<()> {
    check_length(target.len(), length_of(memory, window)?)?;
    prefer_huge_pages(target);
    run(order, memory, window, HostSide::Target(target))
}

/// Reads the memory's first few bytes. The commands of `next` go behind, so the device is busy while the host waits.
pub fn read_before(
    order: &Order,
    memory: &Arc<Memory>,
    target: &mut [u8],
    next: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (Order { queue, host, .. }, length) = (*order, target.len());
    let stage = memory.context.stages.take(queue, host, length)?;
    queue.conclude(stage.settle(host))?;
    Leg { memory, window: Window::Bytes { offset: 0, length }, bytes: &stage, direction: Direction::ToHost }
        .start(order, false)?;
    next()?;
    queue.conclude(stage.settle(host))?;
    stage.access(host, |staged| staged.copy_out(0, target))?;
    memory.context.stages.give_back(stage);
    queue.end_wait(host, Some(memory.location().0))
}

pub fn write(order: &Order, memory: &Arc<Memory>, window: Window, source: &[u8]) -> Result<()> {
    check_length(source.len(), length_of(memory, window)?)?;
    run(order, memory, window, HostSide::Source(source))
}

pub fn write_zeros(order: &Order, memory: &Arc<Memory>, window: Window) -> Result<()> {
    run(order, memory, window, HostSide::Zeros)
}

fn check_length(given: usize, needed: usize) -> Result<()> {
    if given != needed {
        refuse!(Argument, "got {given} bytes for a region of {needed} bytes");
    }
    Ok(())
}

fn use_of(memory: &Arc<Memory>, window: Window, writes: bool) -> Result<Use<'_>> {
    match window {
        Window::Bytes { offset, length } => Use::part(memory, writes, offset, length),
        Window::Rect(rect) => use_of_rect(memory, &rect, writes),
        Window::Pixels(region) => use_of_pixels((memory, region), writes).map(|(used, _)| used),
    }
}

fn label_of(direction: Direction) -> &'static str {
    if direction == Direction::ToDevice { "write" } else { "read" }
}

/// One command between a window and the first of `bytes`.
pub(super) struct Leg<'a> {
    pub memory: &'a Arc<Memory>,
    pub window: Window,
    pub bytes: &'a HostBytes,
    pub direction: Direction,
}

impl Leg<'_> {
    /// Starts it as a command of the user's.
    pub fn start(&self, order: &Order, is_slow: bool) -> Result<Arc<Event>> {
        let (label, bytes) = (label_of(self.direction), length_of(self.memory, self.window)?);
        let command = Command { label, bytes, is_slow, ..Command::default() };
        match (self.window, self.direction) {
            // The host's bytes cannot be kept for a withheld command, but a device copy of them can.
            (Window::Bytes { offset, length: length @ 1.. }, Direction::ToDevice) if order.must_withhold() => {
                let (relay, window) = (self.memory.scratch(order.host, length)?, Window::Bytes { offset: 0, length });
                let after = &[Leg { memory: &relay, window, ..*self }.submit(order, command)?];
                Copy::new(relay, 0, self.memory.clone(), offset, length)?.start(&Order { after, ..*order })
            }
            _ => self.submit(order, command),
        }
    }

    fn submit(&self, order: &Order, command: Command) -> Result<Arc<Event>> {
        let Self { memory, window, bytes, direction } = *self;
        let uses = [use_of(memory, window, direction == Direction::ToDevice)?];
        let event = order.submit_for_event(Command { uses: &uses, ..command }, |place| {
            transfer::transfer(place, &memory.driver, window, &bytes.memory, direction).map(Some)
        })?;
        bytes.add_pending(event.clone());
        event.driver.flush().map(|()| event)
    }
}

struct Pipeline<'a> {
    queue: &'a Arc<Queue>,
    memory: &'a Arc<Memory>,
    pieces: Pieces,
    host_side: HostSide<'a>,
    direction: Direction,
    stages: Vec<HostBytes>,
    /// Each step waits for a stage, empties it if this is a read, and sets it to its next piece.
    step: usize,
}

fn run<'a>(order: &Order<'a>, memory: &'a Arc<Memory>, window: Window, host_side: HostSide<'a>) -> Result<()> {
    let Order { queue, host, after } = *order;
    let direction = if matches!(host_side, HostSide::Target(_)) { Direction::ToHost } else { Direction::ToDevice };
    let (uses, length) = ([use_of(memory, window, direction == Direction::ToDevice)?], length_of(memory, window)?);
    let is_a_box = !matches!(window, Window::Bytes { .. });
    if !after.is_empty() || trace::is_on() || length == 0 || is_a_box {
        order.clear_the_way(&uses)?;
    }
    order.prepare(&uses)?;
    let pieces = Pieces::new(window, length, if queue.device().is_cpu { CPU_PIECE } else { GPU_PIECE });
    let spare = &memory.context.stages;
    let stages =
        (0..pieces.count().min(STAGES)).map(|_| spare.take(queue, host, pieces.largest())).collect::<Result<_>>()?;
    let start = Instant::now();
    let mut pipeline = Pipeline { queue, memory, pieces, host_side, direction, stages, step: 0 };
    while let Some(stage) = pipeline.next_stage() {
        queue.conclude(stage.settle(host))?;
        if length <= QUICK_COPY { pipeline.advance(host) } else { unlocked(host, || pipeline.advance_while_ready()) }?;
    }
    if trace::is_on() {
        trace::add(label_of(direction), length, Arc::as_ptr(queue).addr(), start, None);
    }
    pipeline.stages.into_iter().for_each(|stage| spare.give_back(stage));
    // A write is no wait for the queue: or making a buffer would raise another's overrun.
    let allocation = memory.location().0;
    match direction {
        Direction::ToHost => queue.end_wait(host, Some(allocation)),
        Direction::ToDevice if matches!(queue.role, Role::Side) => Ok(()),
        Direction::ToDevice => queue.context.end_wait(host, |waiters| waiters.memory.contains(&allocation)),
    }
}

impl Pipeline<'_> {
    fn next_stage(&self) -> Option<&HostBytes> {
        (self.step < self.pieces.count() + self.stages.len()).then(|| &self.stages[self.step % self.stages.len()])
    }

    /// One step. Its stage must have settled.
    fn advance(&mut self, host: &dyn Host) -> Result<()> {
        let stage = &self.stages[self.step % self.stages.len()];
        let arrived = self.step.checked_sub(self.stages.len()).map(|index| self.pieces.get(index).1);
        let next = (self.step < self.pieces.count()).then(|| self.pieces.get(self.step));
        stage.access(host, |staged| match (&mut self.host_side, arrived, &next) {
            (HostSide::Target(target), Some(bytes), _) => staged.copy_out(0, &mut target[bytes]),
            (HostSide::Source(source), _, Some((_, bytes))) => staged.copy_in(0, &source[bytes.clone()]),
            (HostSide::Zeros, None, _) => staged.write(0, self.pieces.largest(), |staged| staged.fill(0)),
            _ => Ok(Some(())),
        })?;
        if let Some((window, _)) = next {
            let leg = Leg { memory: self.memory, window, bytes: stage, direction: self.direction };
            leg.submit(&Order::on(self.queue, host), Command { paces_itself: true, ..Command::default() })?;
        }
        self.step += 1;
        Ok(())
    }

    /// Steps on without the host's lock, which a busy thread would keep for 100 ms each time.
    fn advance_while_ready(&mut self) -> Result<()> {
        let start = Instant::now();
        while let Some(stage) = self.next_stage().filter(|_| start.elapsed() < LONGEST_UNLOCKED) {
            let polling = Instant::now();
            while !stage.is_settled() {
                if polling.elapsed() > LONGEST_POLL {
                    return Ok(());
                }
                std::thread::yield_now();
            }
            self.advance(&Unhosted)?;
        }
        Ok(())
    }
}
