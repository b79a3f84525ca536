//! Commands on images that stay on the device.

use std::sync::Arc;

use opencl_sys::{CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE};

use super::buffer::{self, At};
use super::colour;
use crate::Result;
use crate::geometry::{Layout, Region};
use crate::memory::Memory;
use crate::queue::{Enqueued, Place, enqueue};

/// An image, and a region of it.
pub type Pixels<'a> = (&'a Arc<Memory>, Region);

/// Gives the region's size in bytes.
fn check(place: Place, (image, region): Pixels) -> Result<usize> {
    place.queue.context.admit(&image.context, "memory")?;
    image.layout()?.bytes_of(region)
}

fn if_unretained(image: &Arc<Memory>) -> Option<Arc<Memory>> {
    image.is_unretained().then(|| image.clone())
}

/// For a 1D image over a buffer, the region's start in that buffer. PoCL crashes in copying such an image.
pub fn as_bytes((image, region): Pixels<'_>) -> Option<At<'_>> {
    let layout = image.layout().ok().filter(|layout| layout.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER)?;
    Some((image.backing()?, region.origin[0] * layout.pixel_size))
}

fn is_mishandled_array((image, _): Pixels) -> bool {
    image.context.quirks.copies_1d_arrays_only_by_rows
        && image.layout().is_ok_and(|layout| layout.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY)
}

/// A new 2D image that the region fills, and all of it as a region.
fn flat_stand_in((image, region): Pixels) -> Result<(Arc<Memory>, Region)> {
    let layout = Layout { kind: CL_MEM_OBJECT_IMAGE2D, extent: region.size, ..*image.layout()? };
    Ok((Memory::image(&image.context, layout, CL_MEM_READ_WRITE, None)?, Region { origin: [0; 3], ..region }))
}

fn row((image, region): Pixels<'_>, index: usize) -> Pixels<'_> {
    (image, region.within(Region { origin: [0, index, 0], size: [region.size[0], 1, 1] }))
}

pub fn fill(place: Place, pixels: Pixels, colour: [u8; 16]) -> Enqueued {
    check(place, pixels)?;
    let (image, Region { origin, size }) = pixels;
    let truncates = image.context.quirks.truncates_fill_colours;
    // Drivers load the colour as one aligned vector.
    let colour =
        u128::from_ne_bytes(if truncates { colour::rounded(colour, image.layout()?.channel_type) } else { colour });
    // SAFETY: the region lies within the image. The driver copies the colour, which has the largest size.
    place.keeping(if_unretained(image), |place| unsafe {
        enqueue!(place, clEnqueueFillImage(image.raw.ptr(), (&raw const colour).cast(), origin.as_ptr(), size.as_ptr()))
    })
}

pub fn copy(place: Place, from: Pixels, target: &Arc<Memory>, corner: [usize; 3]) -> Enqueued {
    let (source, Region { origin, size }) = from;
    let to = (target, Region { origin: corner, size });
    let length = check(place, from)?;
    check(place, to)?;
    if let Some(bytes) = as_bytes(to) {
        return copy_to_buffer(place, from, bytes);
    }
    if let Some(bytes) = as_bytes(from) {
        return copy_from_buffer(place, bytes, to);
    }
    let (quirks, kinds) = (&source.context.quirks, [source.layout()?.kind, target.layout()?.kind]);
    if quirks.miscopies_square_boxes && source.backing().or(target.backing()).is_some()
        || quirks.miscopies_1d_arrays && kinds[0] != kinds[1] && kinds.contains(&CL_MEM_OBJECT_IMAGE1D_ARRAY)
    {
        return relay(place, from, length, |place, packed| copy_from_buffer(place, packed, to));
    }
    if kinds[0] != kinds[1] && size[1] > 1 && (is_mishandled_array(from) || is_mishandled_array(to)) {
        return place.in_steps(size[1], |place, index| copy(place, row(from, index), target, row(to, index).1.origin));
    }
    let kept = if_unretained(source).or(if_unretained(target)).map(|_| [source.clone(), target.clone()]);
    // SAFETY: the region lies within both, and each array has three sides.
    place.keeping(kept, |place| unsafe {
        enqueue!(
            place,
            clEnqueueCopyImage(source.raw.ptr(), target.raw.ptr(), origin.as_ptr(), corner.as_ptr(), size.as_ptr())
        )
    })
}

/// Packs the pixels into a new buffer, for `onward` to take them from.
fn relay(place: Place, from: Pixels, length: usize, onward: impl Fn(Place, At) -> Enqueued) -> Enqueued {
    let packed = Memory::buffer(&place.queue.context, length, CL_MEM_READ_WRITE)?;
    place.in_steps(2, |place, step| match step {
        0 => copy_to_buffer(place, from, (&packed, 0)),
        _ => onward(place, (&packed, 0)),
    })
}

/// Gives the size in bytes.
fn check_with_buffer(place: Place, pixels: Pixels, (buffer, offset): At) -> Result<usize> {
    let length = check(place, pixels)?;
    buffer.check_ordinary(&place.queue.context, "a copy with an image")?;
    buffer.span(offset, length).map(|_| length)
}

pub fn copy_to_buffer(place: Place, from: Pixels, to: At) -> Enqueued {
    let length = check_with_buffer(place, from, to)?;
    if let Some(bytes) = as_bytes(from) {
        return buffer::copy(place, bytes, to, length);
    }
    if is_mishandled_array(from) {
        let (flat, all) = flat_stand_in(from)?;
        return place.in_steps(2, |place, step| match step {
            0 => copy(place, from, &flat, all.origin),
            _ => copy_to_buffer(place, (&flat, all), to),
        });
    }
    // PoCL crashes on a sub-buffer here, and Rusticl adds its offset twice.
    let ((image, Region { origin, size }), (whole, start)) = (from, to.0.whole());
    if image.context.quirks.scales_image_copy_offsets && start + to.1 > 0 {
        return relay(place, from, length, |place, packed| buffer::copy(place, packed, to, length));
    }
    // SAFETY: the region lies within the image, and its bytes within the buffer.
    place.keeping(if_unretained(image), |place| unsafe {
        enqueue!(
            place,
            clEnqueueCopyImageToBuffer(image.raw.ptr(), whole.ptr(), origin.as_ptr(), size.as_ptr(), start + to.1)
        )
    })
}

pub fn copy_from_buffer(place: Place, from: At, to: Pixels) -> Enqueued {
    let length = check_with_buffer(place, to, from)?;
    if let Some(bytes) = as_bytes(to) {
        return buffer::copy(place, from, bytes, length);
    }
    if is_mishandled_array(to) {
        let (flat, all) = flat_stand_in(to)?;
        return place.in_steps(2, |place, step| match step {
            0 => copy_from_buffer(place, from, (&flat, all)),
            _ => copy(place, (&flat, all), to.0, to.1.origin),
        });
    }
    let ((image, Region { origin, size }), (whole, start)) = (to, from.0.whole());
    // SAFETY: as in `copy_to_buffer`.
    place.keeping(if_unretained(image), |place| unsafe {
        enqueue!(
            place,
            clEnqueueCopyBufferToImage(whole.ptr(), image.raw.ptr(), start + from.1, origin.as_ptr(), size.as_ptr())
        )
    })
}
