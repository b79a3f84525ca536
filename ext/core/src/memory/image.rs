//! Images: making them, and moving their pixels.

use std::ptr::null_mut;
use std::sync::Arc;

use cl3::memory::*;
use opencl3::types::{cl_image_desc, cl_image_format};

use super::commands::Copy;
use super::host_bytes::{Lent, zeroed};
use super::rect::check_length;
use super::usage::Use;
use super::{Allocation, Charge, Form, Memory};
use crate::context::Context;
use crate::event::Event;
use crate::info::Subject;
use crate::queue::command::{Command, Order, enqueue};
use crate::{Error, Result, refuse};

#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub kind: u32,
    pub order: u32,
    pub channel_type: u32,
    pub pixel_size: usize,
    /// As regions count: an array's layers follow its last dimension.
    pub extent: [usize; 3],
}

#[derive(Clone, Copy)]
pub struct Region {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

/// Channel orders and types, in pairs.
pub fn supported_formats(context: &Context, flags: u64, kind: u32) -> Result<Vec<[u32; 2]>> {
    let mut count = 0;
    cl!(clGetSupportedImageFormats(context.handle.ptr(), flags, kind, 0, null_mut(), &mut count))?;
    let mut formats = vec![[0u32; 2]; count as usize];
    if count > 0 {
        cl!(clGetSupportedImageFormats(
            context.handle.ptr(),
            flags,
            kind,
            count,
            formats.as_mut_ptr().cast(),
            null_mut()
        ))?;
    }
    Ok(formats)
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

    fn description(&self, buffer: Option<&Arc<Memory>>) -> cl_image_desc {
        let [width, second, third] = self.extent;
        let (height, depth, layers) = match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, second),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (second, 0, third),
            CL_MEM_OBJECT_IMAGE2D => (second, 0, 0),
            CL_MEM_OBJECT_IMAGE3D => (second, third, 0),
            _ => (0, 0, 0),
        };
        cl_image_desc {
            image_type: self.kind,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.map_or(null_mut(), |buffer| buffer.raw.0),
        }
    }
}

impl Memory {
    pub fn image(context: &Arc<Context>, layout: Layout, flags: u64, buffer: Option<&Arc<Self>>) -> Result<Arc<Self>> {
        let size = layout.extent.iter().try_fold(layout.pixel_size, |size, &side| size.checked_mul(side));
        let size = size.ok_or_else(|| Error::Range("the image's size overflows".into()))?;
        if let Some(buffer) = buffer {
            context.admit(&buffer.context, "a buffer")?;
            buffer.handle_for("an image")?;
            buffer.span(0, size)?;
        }
        let charge = buffer.is_none().then(|| Charge::new(context, size)).transpose()?;
        let format =
            cl_image_format { image_channel_order: layout.order, image_channel_data_type: layout.channel_type };
        let raw =
            create!(clCreateImage(context.handle.ptr(), flags, &format, &layout.description(buffer), null_mut()))?;
        let image = Self::new(context, Allocation::owning(raw, charge), Form::Image(layout), size, flags);
        if Subject::Image(raw).value::<usize>(CL_IMAGE_ELEMENT_SIZE)? != layout.pixel_size {
            refuse!(Unsupported, "the driver does not store this image format in {} bytes a pixel", layout.pixel_size);
        }
        Ok(match buffer {
            Some(buffer) => image.within(buffer, 0),
            None => Arc::new(image),
        })
    }

    /// The size of the region's pixels, packed tightly.
    fn region_bytes(&self, region: Region) -> Result<usize> {
        let Form::Image(layout) = &self.form else { refuse!(Type, "not an image") };
        let fits = |axis: usize| {
            region.size[axis] > 0
                && region.origin[axis].checked_add(region.size[axis]).is_some_and(|end| end <= layout.extent[axis])
        };
        if !(0..3).all(fits) {
            refuse!(
                Index,
                "a region of {:?} at {:?} does not fit an image of {:?}",
                region.size,
                region.origin,
                layout.extent
            );
        }
        Ok(region.size.iter().product::<usize>() * layout.pixel_size)
    }

    /// For a 1D image over a buffer, that buffer and where `origin` is in it. PoCL crashes in copying
    /// such an image, so its bytes are copied.
    fn place_in_buffer(&self, origin: [usize; 3]) -> Option<(&Arc<Self>, usize)> {
        match &self.form {
            Form::Image(layout) if layout.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER => {
                Some((self.parent.as_ref()?, origin[0] * layout.pixel_size))
            }
            _ => None,
        }
    }

    pub fn read_image(self: &Arc<Self>, order: &Order, region: Region) -> Result<Vec<u8>> {
        Lent::run(order, Use::reading(self), zeroed(self.region_bytes(region)?)?, |place, bytes| {
            enqueue!(
                place,
                clEnqueueReadImage(self.raw.0, 0, region.origin.as_ptr(), region.size.as_ptr(), 0, 0, bytes.cast())
            )
        })
    }

    pub fn write_image(self: &Arc<Self>, order: &Order, region: Region, pixels: Vec<u8>) -> Result<()> {
        check_length(pixels.len(), self.region_bytes(region)?)?;
        Lent::run(order, Use::writing(self), pixels, |place, bytes| {
            enqueue!(
                place,
                clEnqueueWriteImage(self.raw.0, 0, region.origin.as_ptr(), region.size.as_ptr(), 0, 0, bytes.cast())
            )
        })
        .map(drop)
    }

    pub fn fill_image(self: &Arc<Self>, order: &Order, region: Region, colour: [u8; 16]) -> Result<Arc<Event>> {
        // Drivers load the colour as one aligned vector.
        let colour = u128::from_ne_bytes(colour);
        let command = Command {
            label: "fill",
            bytes: self.region_bytes(region)?,
            uses: &[Use::writing(self)],
            ..Command::default()
        };
        order.submit_for_event(command, |place| {
            enqueue!(
                place,
                clEnqueueFillImage(
                    self.raw.0,
                    (&raw const colour).cast(),
                    region.origin.as_ptr(),
                    region.size.as_ptr()
                )
            )
        })
    }

    pub fn copy_image(
        self: &Arc<Self>,
        order: &Order,
        region: Region,
        target: &Arc<Self>,
        to: [usize; 3],
    ) -> Result<Arc<Event>> {
        let bytes = self.region_bytes(region)?;
        target.region_bytes(Region { origin: to, ..region })?;
        if let Some((buffer, offset)) = target.place_in_buffer(to) {
            return self.exchange_with_buffer(order, region, Use::writing(buffer), offset);
        }
        if let Some((buffer, offset)) = self.place_in_buffer(region.origin) {
            return target.exchange_with_buffer(order, Region { origin: to, ..region }, Use::reading(buffer), offset);
        }
        if self.id == target.id && (0..3).all(|axis| region.origin[axis].abs_diff(to[axis]) < region.size[axis]) {
            refuse!(Argument, "the source and target of a copy overlap; copy through `dup`");
        }
        let uses = [Use::reading(self), Use::writing(target)];
        order.submit_for_event(Command { label: "copy", bytes, uses: &uses, ..Command::default() }, |place| {
            enqueue!(
                place,
                clEnqueueCopyImage(self.raw.0, target.raw.0, region.origin.as_ptr(), to.as_ptr(), region.size.as_ptr())
            )
        })
    }

    /// Copies between this image and `used.memory`, a buffer, in the direction that `used.writes` says.
    pub fn exchange_with_buffer(
        self: &Arc<Self>,
        order: &Order,
        region: Region,
        used: Use,
        offset: usize,
    ) -> Result<Arc<Event>> {
        // PoCL crashes when given a sub-buffer here.
        let whole = used.memory.parent.as_deref().unwrap_or(used.memory);
        let (bytes, buffer) = (self.region_bytes(region)?, whole.handle_for("a copy with an image")?);
        if let Some((own, start)) = self.place_in_buffer(region.origin) {
            let copy = match used.writes {
                true => Copy::new(own.clone(), start, used.memory.clone(), offset, bytes),
                false => Copy::new(used.memory.clone(), offset, own.clone(), start, bytes),
            };
            return copy?.start(order);
        }
        let offset = used.memory.span(offset, bytes)?.start;
        let uses = [used, Use { memory: self, writes: !used.writes }];
        let Region { origin, size } = region;
        order.submit_for_event(Command { label: "copy", bytes, uses: &uses, ..Command::default() }, |place| match used
            .writes
        {
            true => enqueue!(
                place,
                clEnqueueCopyImageToBuffer(self.raw.0, buffer.ptr(), origin.as_ptr(), size.as_ptr(), offset)
            ),
            false => enqueue!(
                place,
                clEnqueueCopyBufferToImage(buffer.ptr(), self.raw.0, offset, origin.as_ptr(), size.as_ptr())
            ),
        })
    }
}
