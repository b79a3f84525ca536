//! An image's kind and sides. An array's layers count as one more side.

use magnus::Value;
use magnus::value::ReprValue;
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::geometry::{Layout, Region};
use opencl_rb_core::refuse;

use crate::check::{self, LARGEST_SIZE};
use crate::fault::Outcome;
use crate::rectangles::padded;

/// A code, and the queries that limit the sides.
type Kind = (u32, &'static [u32]);

pub const KINDS: [(&str, Kind); 6] = [
    ("image1d", (CL_MEM_OBJECT_IMAGE1D, &[CL_DEVICE_IMAGE2D_MAX_WIDTH])),
    ("image1d_buffer", (CL_MEM_OBJECT_IMAGE1D_BUFFER, &[CL_DEVICE_IMAGE_MAX_BUFFER_SIZE])),
    ("image1d_array", (CL_MEM_OBJECT_IMAGE1D_ARRAY, &[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE])),
    ("image2d", (CL_MEM_OBJECT_IMAGE2D, &[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT])),
    (
        "image2d_array",
        (
            CL_MEM_OBJECT_IMAGE2D_ARRAY,
            &[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE],
        ),
    ),
    (
        "image3d",
        (
            CL_MEM_OBJECT_IMAGE3D,
            &[CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH],
        ),
    ),
];

pub struct Geometry {
    pub name: &'static str,
    pub code: u32,
    pub sides: Vec<usize>,
    limits: &'static [u32],
}

impl Geometry {
    pub fn new(size: Value, layers: Value, is_over_buffer: bool) -> Outcome<Self> {
        let mut sides = check::sizes(size, "size:")?;
        let (dimensions, is_array) = (sides.len(), layers.to_bool());
        sides.extend(is_array.then(|| check::positive(layers, "each side of an image", LARGEST_SIZE)).transpose()?);
        let suffix = match (is_array, is_over_buffer, dimensions) {
            _ if sides.contains(&0) => refuse!(Argument, "each side of an image must be positive"),
            (true, true, _) | (_, true, 3) => {
                refuse!(Argument, "an image over a buffer has one or two dimensions, and no layers")
            }
            (true, ..) => "_array",
            (_, true, 1) => "_buffer",
            _ => "",
        };
        match KINDS.into_iter().find(|kind| kind.0 == format!("image{dimensions}d{suffix}")) {
            Some((name, (code, limits))) => Ok(Self { name, code, sides, limits }),
            None => refuse!(Argument, "an image array has one or two dimensions"),
        }
    }

    pub fn of(layout: &Layout) -> Option<Self> {
        let (name, (code, limits)) = KINDS.into_iter().find(|kind| kind.1.0 == layout.kind)?;
        Some(Self { name, code, sides: layout.extent[..limits.len()].into(), limits })
    }

    pub fn require_fit(&self, device: &Device) -> Outcome<()> {
        let limits = self.limits.iter().map(|&query| device.info().size(query)).collect::<Result<Vec<_>, _>>()?;
        if self.sides.iter().zip(&limits).any(|(side, limit)| side > limit) {
            refuse!(Argument, "an {} of {:?} exceeds {}'s largest, {limits:?}", self.name, self.sides, device.name);
        }
        Ok(())
    }

    /// By default, zeros.
    pub fn corner(&self, given: Value, name: &str) -> Outcome<Vec<usize>> {
        let list = if given.to_bool() { check::sizes(given, name)? } else { vec![0; self.sides.len()] };
        if list.len() != self.sides.len() {
            refuse!(Argument, "{name} needs {} numbers for this {}, not {list:?}", self.sides.len(), self.name);
        }
        Ok(list)
    }

    /// By default, to the far corner.
    pub fn region(&self, [origin, size]: [Value; 2]) -> Outcome<Region> {
        let (origin, sides) = (self.corner(origin, "origin:")?, &self.sides);
        let rest = || sides.iter().zip(&origin).map(|(side, start)| side.saturating_sub(*start)).collect();
        let size = if size.to_bool() { self.corner(size, "size:")? } else { rest() };
        if (0..sides.len()).any(|axis| size[axis] == 0 || origin[axis] + size[axis] > sides[axis]) {
            refuse!(Index, "a region of {size:?} at {origin:?} does not fit an image of {sides:?}");
        }
        Ok(Region { origin: padded(&origin, 0), size: padded(&size, 1) })
    }
}
