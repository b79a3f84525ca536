//! A channel order and a channel type.

use magnus::{RArray, Value};
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::element::{Element, Scalar};
use opencl_rb_core::refuse;

use crate::check::{self, items};
use crate::fault::Outcome;

/// Each with its code and its number of stored channels.
const ORDERS: [(&str, (u32, usize)); 19] = [
    ("r", (CL_R, 1)),
    ("a", (CL_A, 1)),
    ("rg", (CL_RG, 2)),
    ("ra", (CL_RA, 2)),
    ("rgb", (CL_RGB, 3)),
    ("rgba", (CL_RGBA, 4)),
    ("bgra", (CL_BGRA, 4)),
    ("argb", (CL_ARGB, 4)),
    ("intensity", (CL_INTENSITY, 1)),
    ("luminance", (CL_LUMINANCE, 1)),
    ("rx", (CL_Rx, 2)),
    ("rgx", (CL_RGx, 3)),
    ("rgbx", (CL_RGBx, 4)),
    ("depth", (CL_DEPTH, 1)),
    ("srgb", (CL_sRGB, 3)),
    ("srgbx", (CL_sRGBx, 4)),
    ("srgba", (CL_sRGBA, 4)),
    ("sbgra", (CL_sBGRA, 4)),
    ("abgr", (CL_ABGR, 4)),
];

/// Each with its code, the scalar that stores it, and whether one scalar holds a whole pixel.
const TYPES: [(&str, (u32, Scalar, bool)); 16] = [
    ("snorm_int8", (CL_SNORM_INT8, Scalar::Char, false)),
    ("snorm_int16", (CL_SNORM_INT16, Scalar::Short, false)),
    ("unorm_int8", (CL_UNORM_INT8, Scalar::Uchar, false)),
    ("unorm_int16", (CL_UNORM_INT16, Scalar::Ushort, false)),
    ("unorm_short_565", (CL_UNORM_SHORT_565, Scalar::Ushort, true)),
    ("unorm_short_555", (CL_UNORM_SHORT_555, Scalar::Ushort, true)),
    ("unorm_int_101010", (CL_UNORM_INT_101010, Scalar::Uint, true)),
    ("signed_int8", (CL_SIGNED_INT8, Scalar::Char, false)),
    ("signed_int16", (CL_SIGNED_INT16, Scalar::Short, false)),
    ("signed_int32", (CL_SIGNED_INT32, Scalar::Int, false)),
    ("unsigned_int8", (CL_UNSIGNED_INT8, Scalar::Uchar, false)),
    ("unsigned_int16", (CL_UNSIGNED_INT16, Scalar::Ushort, false)),
    ("unsigned_int32", (CL_UNSIGNED_INT32, Scalar::Uint, false)),
    ("half_float", (CL_HALF_FLOAT, Scalar::Half, false)),
    ("float", (CL_FLOAT, Scalar::Float, false)),
    ("unorm_int_101010_2", (CL_UNORM_INT_101010_2, Scalar::Uint, true)),
];

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub names: [&'static str; 2],
    pub codes: (u32, u32),
    pub scalar: Scalar,
    pub channels: usize,
}

impl Format {
    pub fn of_codes(codes: (u32, u32)) -> Option<Self> {
        let (order, (_, channels)) = ORDERS.into_iter().find(|row| row.1.0 == codes.0)?;
        let (kind, (_, scalar, is_packed)) = TYPES.into_iter().find(|row| row.1.0 == codes.1)?;
        Some(Self { names: [order, kind], codes, scalar, channels: if is_packed { 1 } else { channels } })
    }

    pub fn named([order, kind]: [Value; 2]) -> Outcome<Self> {
        let codes =
            (check::choice(order, &ORDERS, "a channel order")?.0, check::choice(kind, &TYPES, "a channel type")?.0);
        Ok(Self::of_codes(codes).expect("they are from the same tables"))
    }

    pub fn pixel_size(self) -> usize {
        self.channels * self.scalar.size()
    }

    /// As a kernel's `write_image` takes it.
    pub fn colour(self) -> Element {
        let scalar = match self.names[1].split('_').next() {
            Some("signed") => Scalar::Int,
            Some("unsigned") => Scalar::Uint,
            _ => Scalar::Float,
        };
        Element::Numeric { scalar, lanes: 4 }
    }

    /// Pixels may be Arrays of channels.
    pub fn flattened(self, data: Value) -> Outcome<Value> {
        let is_nested = |pixels: &RArray| pixels.entry(0).ok().and_then(RArray::from_value).is_some();
        let Some(pixels) = RArray::from_value(data).filter(is_nested) else { return Ok(data) };
        if let Some(odd) =
            items(pixels).position(|pixel| RArray::from_value(pixel).is_none_or(|it| it.len() != self.channels))
        {
            refuse!(Argument, "pixel {odd} must be an Array of {} channels", self.channels);
        }
        Ok(magnus::value::ReprValue::funcall(pixels, "flatten", (1,))?)
    }
}
