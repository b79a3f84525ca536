//! Commands on buffers that stay on the device: fill, copy and migrate.

use std::sync::Arc;

use super::order::{Command, Order, Use};
use crate::driver::commands::buffer;
use crate::driver::constants::CL_COMMAND_COPY_BUFFER;
use crate::driver::geometry::Rect;
use crate::driver::queue::{Enqueued, Place};
use crate::event::Event;
use crate::memory::Memory;
use crate::{Result, refuse};

#[derive(Clone)]
pub struct Fill {
    memory: Arc<Memory>,
    pattern: Vec<u8>,
    offset: usize,
    length: usize,
}

impl Fill {
    pub fn new(memory: Arc<Memory>, pattern: Vec<u8>, offset: usize, length: usize) -> Result<Self> {
        memory.span(offset, length)?;
        buffer::check_pattern(&pattern, offset, length)?;
        Ok(Self { memory, pattern, offset, length })
    }

    pub(crate) fn uses(&self) -> Result<[Use<'_>; 1]> {
        Ok([Use::part(&self.memory, true, self.offset, self.length)?])
    }

    pub fn run(&self, order: &Order) -> Result<()> {
        let command = Command { label: "fill", bytes: self.length, uses: &self.uses()?, ..Command::default() };
        let fill = self.clone();
        order.submit_cancellable(command, move |place| fill.enqueue(place)).map(drop)
    }

    pub(crate) fn enqueue(&self, place: Place) -> Enqueued {
        buffer::fill(place, &self.memory.driver, &self.pattern, self.offset, self.length)
    }
}

#[derive(Clone)]
pub struct Copy {
    source: Arc<Memory>,
    target: Arc<Memory>,
    from: usize,
    to: usize,
    length: usize,
}

impl Copy {
    pub fn new(source: Arc<Memory>, from: usize, target: Arc<Memory>, to: usize, length: usize) -> Result<Self> {
        let copy = Self { source, target, from, to, length };
        refuse_overlap(&copy.uses()?)?;
        buffer::check_alike(&copy.source.driver, &copy.target.driver)?;
        Ok(copy)
    }

    pub(crate) fn uses(&self) -> Result<[Use<'_>; 2]> {
        Ok([
            Use::part(&self.source, false, self.from, self.length)?,
            Use::part(&self.target, true, self.to, self.length)?,
        ])
    }

    pub fn run(&self, order: &Order) -> Result<()> {
        self.submit(order, false).map(drop)
    }

    pub(super) fn start(&self, order: &Order) -> Result<Arc<Event>> {
        let Some(event) = self.submit(order, true)? else { refuse!(Internal, "a copy gave no event") };
        event.driver.flush().map(|()| event)
    }

    fn submit(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        let (uses, bytes, command_type, copy) = (&self.uses()?, self.length, CL_COMMAND_COPY_BUFFER, self.clone());
        let command = Command { label: "copy", bytes, uses, wants_event, command_type, ..Command::default() };
        order.submit_cancellable(command, move |place| copy.enqueue(place))
    }

    pub(crate) fn enqueue(&self, place: Place) -> Enqueued {
        buffer::copy(place, (&self.source.driver, self.from), (&self.target.driver, self.to), self.length)
    }
}

pub(super) fn refuse_overlap([source, target]: &[Use; 2]) -> Result<()> {
    if source.meets(target) {
        refuse!(Argument, "the source and target of a copy overlap; copy through `dup`");
    }
    Ok(())
}

/// A rectangle's claim on its buffer, from its first byte to its last.
pub(super) fn use_of_rect<'a>(memory: &'a Arc<Memory>, rect: &Rect, writes: bool) -> Result<Use<'a>> {
    memory.driver.check_ordinary(&memory.context.driver, "a rectangular transfer")?;
    rect.span(memory.size).and_then(|bytes| Use::part(memory, writes, bytes.start, bytes.len()))
}

pub fn copy_rect(
    order: &Order,
    (source, from): (&Arc<Memory>, Rect),
    (target, to): (&Arc<Memory>, Rect),
) -> Result<()> {
    let uses = [use_of_rect(source, &from, false)?, use_of_rect(target, &to, true)?];
    if uses[0].meets(&uses[1]) {
        refuse!(Argument, "the source and target of a copy share rows of one buffer; copy through `dup`");
    }
    let command = Command { label: "copy", bytes: from.region.count(), uses: &uses, ..Command::default() };
    let (source, target) = (source.driver.clone(), target.driver.clone());
    order.submit_cancellable(command, move |place| buffer::copy_rect(place, (&source, from), (&target, to))).map(drop)
}

/// GPU drivers allocate at first use. Touching new memory makes a failure show now.
pub fn commit(order: &Order, memory: &Arc<Memory>) -> Result<()> {
    if order.queue.device().is_cpu {
        Ok(())
    } else {
        Fill::new(memory.clone(), vec![0], 0, memory.size.min(1))?.run(order)
    }
}

pub fn migrate(order: &Order, memory: &Arc<Memory>, to_host: bool) -> Result<Arc<Event>> {
    let uses = [Use::whole(memory, false)];
    let command = Command { label: "migrate", bytes: memory.size, uses: &uses, is_slow: true, ..Command::default() };
    order.submit_for_event(command, |place| buffer::migrate(place, &memory.driver, to_host))
}
