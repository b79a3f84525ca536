//! Commands on images that stay on the device.

use std::sync::Arc;

use super::buffer::refuse_overlap;
use super::order::{Command, Order, Use};
use crate::driver::commands::image;
use crate::driver::geometry::Region;
use crate::driver::queue::{Enqueued, Place};
use crate::memory::Memory;
use crate::{Result, refuse};

/// An image, and a region of it.
pub type Pixels<'a> = (&'a Arc<Memory>, Region);

/// The region's claim on its memory, and its size when packed tightly.
pub(super) fn use_of_pixels((memory, region): Pixels<'_>, writes: bool) -> Result<(Use<'_>, usize)> {
    let layout = memory.driver.layout()?;
    let packed = layout.bytes_of(region)?;
    let offset = |[x, y, z]: [usize; 3]| ((z * layout.extent[1] + y) * layout.extent[0] + x) * layout.pixel_size;
    let [width, height, depth] = region.size;
    Ok((Use::part(memory, writes, offset(region.origin), offset([width, height - 1, depth - 1]))?, packed))
}

fn run(
    order: &Order,
    label: &str,
    bytes: usize,
    uses: &[Use],
    enqueue: impl FnOnce(Place) -> Enqueued + Send + 'static,
) -> Result<()> {
    order.submit_cancellable(Command { label, bytes, uses, ..Command::default() }, enqueue).map(drop)
}

pub fn fill(order: &Order, pixels: Pixels, colour: [u8; 16]) -> Result<()> {
    let (used, bytes) = use_of_pixels(pixels, true)?;
    let (image, region) = (pixels.0.driver.clone(), pixels.1);
    run(order, "fill", bytes, &[used], move |place| image::fill(place, (&image, region), colour))
}

pub fn copy(order: &Order, from: Pixels, target: &Arc<Memory>, corner: [usize; 3]) -> Result<()> {
    let ((source, region), to) = (from, Region { origin: corner, ..from.1 });
    let ((read, bytes), (written, _)) = (use_of_pixels(from, false)?, use_of_pixels((target, to), true)?);
    let uses = [read, written];
    if !Arc::ptr_eq(source, target) {
        refuse_overlap(&uses)?;
    } else if region.meets(&to) {
        refuse!(Argument, "the source and target of a copy overlap; copy through `dup`");
    }
    let (source, target) = (source.driver.clone(), target.driver.clone());
    run(order, "copy", bytes, &uses, move |place| image::copy(place, (&source, region), &target, corner))
}

/// Copies between an image and tightly packed pixels at `offset` in a buffer.
pub fn exchange(order: &Order, pixels: Pixels, buffer: &Arc<Memory>, offset: usize, to_buffer: bool) -> Result<()> {
    let (used, bytes) = use_of_pixels(pixels, !to_buffer)?;
    let uses = [used, Use::part(buffer, to_buffer, offset, bytes)?];
    refuse_overlap(&uses)?;
    buffer.driver.check_ordinary(&buffer.context.driver, "a copy with an image")?;
    let (image, region, buffer) = (pixels.0.driver.clone(), pixels.1, buffer.driver.clone());
    run(order, "copy", bytes, &uses, move |place| match to_buffer {
        true => image::copy_to_buffer(place, (&image, region), (&buffer, offset)),
        false => image::copy_from_buffer(place, (&buffer, offset), (&image, region)),
    })
}
