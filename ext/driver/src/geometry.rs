//! The shapes of images and of boxes within buffers, and whether one fits another.

use std::ops::Range;

use opencl_sys::*;

use crate::{Result, refuse};

/// Bytes `offset..offset + length`, if they lie within `size`.
pub fn span(offset: usize, length: usize, size: usize) -> Result<Range<usize>> {
    match offset.checked_add(length) {
        Some(end) if end <= size => Ok(offset..end),
        _ => refuse!(Index, "{length} bytes at offset {offset} pass the end of a buffer of {size} bytes"),
    }
}

/// Whether they share a byte. An empty range shares none.
pub fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}

/// A box in a buffer that is seen as rows and slices. The first of each three counts bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub region: Region,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Rect {
    /// From its first byte to just past its last, if that lies within `size`.
    pub fn span(&self, size: usize) -> Result<Range<usize>> {
        let Some((offset, length)) = self.reach() else { refuse!(Index, "the rectangle does not fit its rows") };
        span(offset, length, size)
    }

    fn reach(&self) -> Option<(usize, usize)> {
        let Region { origin, size } = self.region;
        let offset = |[x, y, z]: [usize; 3]| {
            z.checked_mul(self.slice_pitch)?.checked_add(y.checked_mul(self.row_pitch)?)?.checked_add(x)
        };
        let fits = size[0] > 0
            && origin[0].checked_add(size[0])? <= self.row_pitch
            && size[1].checked_mul(self.row_pitch)? <= self.slice_pitch;
        fits.then_some((offset(origin)?, offset([size[0], size[1].checked_sub(1)?, size[2].checked_sub(1)?])?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

impl Region {
    pub fn count(&self) -> usize {
        self.size.into_iter().fold(1, usize::saturating_mul)
    }

    /// `part`, whose origin counts from this one's.
    pub fn within(&self, part: Self) -> Self {
        Self { origin: [0, 1, 2].map(|axis| self.origin[axis].saturating_add(part.origin[axis])), ..part }
    }

    pub fn meets(&self, other: &Self) -> bool {
        let side = |region: &Self, axis: usize| region.origin[axis]..region.origin[axis] + region.size[axis];
        (0..3).all(|axis| overlap(&side(self, axis), &side(other, axis)))
    }
}

/// An image's kind, format and sides.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub kind: u32,
    pub order: u32,
    pub channel_type: u32,
    pub pixel_size: usize,
    /// As regions count: an array's layers follow its last dimension.
    pub extent: [usize; 3],
}

impl Layout {
    /// The kernel parameter type that takes such an image.
    pub fn type_name(&self) -> &'static str {
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D => "image1d_t",
            CL_MEM_OBJECT_IMAGE1D_BUFFER => "image1d_buffer_t",
            CL_MEM_OBJECT_IMAGE1D_ARRAY => "image1d_array_t",
            CL_MEM_OBJECT_IMAGE2D_ARRAY => "image2d_array_t",
            CL_MEM_OBJECT_IMAGE3D => "image3d_t",
            _ => "image2d_t",
        }
    }

    pub fn bytes(&self) -> Result<usize> {
        let size = self.extent.into_iter().try_fold(self.pixel_size, usize::checked_mul);
        size.map_or_else(|| refuse!(Range, "the image's size overflows"), Ok)
    }

    /// The size of the region's pixels, packed tightly, if it fits.
    pub fn bytes_of(&self, region: Region) -> Result<usize> {
        let Region { origin, size } = region;
        let fits = |axis: usize| {
            size[axis] > 0 && origin[axis].checked_add(size[axis]).is_some_and(|end| end <= self.extent[axis])
        };
        if !(0..3).all(fits) {
            refuse!(Index, "a region of {size:?} at {origin:?} does not fit an image of {:?}", self.extent);
        }
        Ok(region.count() * self.pixel_size)
    }
}

/// The part of a memory object that a transfer covers. On the host it is packed tightly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    Bytes { offset: usize, length: usize },
    Rect(Rect),
    Pixels(Region),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_ends_within_its_buffer() {
        assert_eq!([span(4, 4, 8).ok(), span(8, 0, 8).ok()], [Some(4..8), Some(8..8)]);
        assert!(span(4, 5, 8).is_err() && span(usize::MAX, 2, 8).is_err());
    }

    #[test]
    fn ranges_overlap_exactly_when_they_share_a_byte() {
        let ranges: Vec<_> = (0..5).flat_map(|start| (start..5).map(move |end| start..end)).collect();
        for (first, second) in ranges.iter().flat_map(|first| ranges.iter().map(move |second| (first, second))) {
            assert_eq!(
                overlap(first, second),
                first.clone().any(|byte| second.contains(&byte)),
                "{first:?} {second:?}"
            );
        }
    }

    #[test]
    fn a_rectangle_reaches_to_the_end_of_its_last_row() {
        let span =
            |size| Rect { region: Region { origin: [4, 1, 0], size }, row_pitch: 16, slice_pitch: 64 }.span(64).ok();
        assert_eq!([[8, 2, 1], [16, 2, 1], [8, 2, 2], [8, 2, usize::MAX]].map(span), [Some(20..44), None, None, None]);
    }

    #[test]
    fn regions_meet_only_if_they_do_on_every_axis() {
        let at = |origin| Region { origin, size: [2, 2, 1] };
        assert_eq!([[1, 1, 0], [2, 1, 0], [1, 1, 1]].map(|origin| at([0; 3]).meets(&at(origin))), [true, false, false]);
    }

    #[test]
    fn a_region_must_lie_within_its_image() {
        let layout =
            Layout { kind: CL_MEM_OBJECT_IMAGE2D, order: 0, channel_type: 0, pixel_size: 4, extent: [3, 2, 1] };
        let bytes = |size| layout.bytes_of(Region { origin: [1, 0, 0], size }).ok();
        assert_eq!([[2, 2, 1], [3, 2, 1], [0, 2, 1]].map(bytes), [Some(16), None, None]);
    }
}
