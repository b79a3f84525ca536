//! Rectangular transfers: a box of bytes within a buffer seen as rows and slices.

use std::sync::Arc;

use super::Memory;
use super::host_bytes::{Lent, zeroed};
use super::usage::{Use, overlap};
use crate::event::Event;
use crate::queue::command::{Command, Order, enqueue};
use crate::runtime::handle::Raw;
use crate::{Result, refuse};

/// The first of each three counts bytes; the others count rows and slices.
#[derive(Clone, Copy)]
pub struct Rect {
    pub origin: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

const CORNER: [usize; 3] = [0; 3];

impl Rect {
    /// The offset of the first byte, and the distance to just past the last.
    fn reach(&self, region: [usize; 3]) -> Option<(usize, usize)> {
        let offset = |[x, y, z]: [usize; 3]| {
            z.checked_mul(self.slice_pitch)?.checked_add(y.checked_mul(self.row_pitch)?)?.checked_add(x)
        };
        let fits = self.origin[0].checked_add(region[0])? <= self.row_pitch
            && region[1].checked_mul(self.row_pitch)? <= self.slice_pitch;
        fits.then_some((
            offset(self.origin)?,
            offset([region[0], region[1].checked_sub(1)?, region[2].checked_sub(1)?])?,
        ))
    }

    /// PoCL crashes in copying a sub-buffer's rectangle, so it gets the whole buffer's.
    fn placed_in(mut self, memory: &Memory) -> (Raw, Self) {
        let Some(whole) = memory.parent.as_ref().filter(|_| memory.context.devices[0].is_pocl) else {
            return (memory.raw, self);
        };
        self.origin[0] += memory.origin;
        (whole.raw, self)
    }

    fn span(&self, memory: &Memory, region: [usize; 3]) -> Result<std::ops::Range<usize>> {
        memory.handle_for("a rectangular transfer")?;
        let Some((offset, length)) = self.reach(region) else { refuse!(Index, "the rectangle does not fit its rows") };
        memory.span(offset, length)
    }
}

impl Memory {
    pub fn read_rect(self: &Arc<Self>, order: &Order, rect: Rect, region: [usize; 3]) -> Result<Vec<u8>> {
        rect.span(self, region)?;
        Lent::run(order, Use::reading(self), zeroed(region.iter().product())?, |place, bytes| {
            enqueue!(
                place,
                clEnqueueReadBufferRect(
                    self.raw.0,
                    0,
                    rect.origin.as_ptr(),
                    CORNER.as_ptr(),
                    region.as_ptr(),
                    rect.row_pitch,
                    rect.slice_pitch,
                    region[0],
                    region[0] * region[1],
                    bytes.cast()
                )
            )
        })
    }

    pub fn write_rect(self: &Arc<Self>, order: &Order, rect: Rect, region: [usize; 3], source: Vec<u8>) -> Result<()> {
        rect.span(self, region)?;
        check_length(source.len(), region.iter().product())?;
        Lent::run(order, Use::writing(self), source, |place, bytes| {
            enqueue!(
                place,
                clEnqueueWriteBufferRect(
                    self.raw.0,
                    0,
                    rect.origin.as_ptr(),
                    CORNER.as_ptr(),
                    region.as_ptr(),
                    rect.row_pitch,
                    rect.slice_pitch,
                    region[0],
                    region[0] * region[1],
                    bytes.cast()
                )
            )
        })
        .map(drop)
    }

    pub fn copy_rect(
        self: &Arc<Self>,
        order: &Order,
        from: Rect,
        target: &Arc<Self>,
        to: Rect,
        region: [usize; 3],
    ) -> Result<Arc<Event>> {
        let spans = (from.span(self, region)?, to.span(target, region)?);
        if self.usage.id == target.usage.id && overlap(&spans.0, &spans.1) {
            refuse!(Argument, "the source and target of a copy share rows of one buffer; copy through `dup`");
        }
        let uses = [Use::reading(self), Use::writing(target)];
        let ((source, from), (target, to)) = (from.placed_in(self), to.placed_in(target));
        order.submit_for_event(
            Command { label: "copy", bytes: region.iter().product(), uses: &uses, ..Command::default() },
            |place| {
                enqueue!(
                    place,
                    clEnqueueCopyBufferRect(
                        source.ptr(),
                        target.ptr(),
                        from.origin.as_ptr(),
                        to.origin.as_ptr(),
                        region.as_ptr(),
                        from.row_pitch,
                        from.slice_pitch,
                        to.row_pitch,
                        to.slice_pitch
                    )
                )
            },
        )
    }
}

pub(super) fn check_length(given: usize, needed: usize) -> Result<()> {
    if given != needed {
        refuse!(Argument, "got {given} bytes for a region of {needed} bytes");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectangle_reaches_to_the_end_of_its_last_row() {
        let rect = Rect { origin: [4, 1, 0], row_pitch: 16, slice_pitch: 64 };
        assert_eq!(rect.reach([8, 2, 1]), Some((20, 24)));
        assert_eq!(rect.reach([16, 2, 1]), None);
        assert_eq!(rect.reach([8, 2, usize::MAX]), None);
    }
}
