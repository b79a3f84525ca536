//! A fill's colour, for a driver that rounds it towards zero.

use opencl_sys::{CL_SNORM_INT8, CL_SNORM_INT16, CL_UNORM_INT8, CL_UNORM_INT16};

/// A colour that comes to the nearest stored values, whichever way it is rounded.
pub(super) fn rounded(colour: [u8; 16], channel_type: u32) -> [u8; 16] {
    let scale = match channel_type {
        CL_UNORM_INT8 => f32::from(u8::MAX),
        CL_UNORM_INT16 => f32::from(u16::MAX),
        CL_SNORM_INT8 => f32::from(i8::MAX),
        CL_SNORM_INT16 => f32::from(i16::MAX),
        _ => return colour,
    };
    let mut adjusted = colour;
    for channel in adjusted.as_chunks_mut().0 {
        let nearest = (f32::from_ne_bytes(*channel) * scale).round_ties_even();
        *channel = ((nearest + 0.25f32.copysign(nearest)) / scale).to_ne_bytes();
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncating_and_rounding_then_agree() {
        let colour = [0.25f32, 0.5, -0.75, 1.0].map(f32::to_ne_bytes).concat().try_into().unwrap();
        let adjusted = rounded(colour, CL_SNORM_INT8);
        let scaled: Vec<_> = adjusted.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes) * 127.0).collect();
        for convert in [f32::trunc, f32::round] {
            assert_eq!(scaled.iter().copied().map(convert).collect::<Vec<_>>(), [32.0, 64.0, -95.0, 127.0]);
        }
    }
}
