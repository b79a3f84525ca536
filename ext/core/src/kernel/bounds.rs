//! Each argument as the one number that a proof and a twin know it by.

use super::signature::Argument;
use crate::driver::memory::Form;

/// An image's number holds each of its sides less one, the width lowest, in so many bits. No device has longer sides.
pub const SIDE_BITS: [u32; 3] = [31, 18, 15];
/// The bits of a sampler's number.
pub const STAYS_WITHIN: u64 = 1;
pub const NORMALIZED: u64 = 2;

/// The bytes behind a pointer, an image's sides, or how a sampler reads.
pub(super) fn bounds_of(argument: &Argument) -> Option<u64> {
    match argument {
        Argument::Memory(memory) => match memory.driver.form() {
            Form::Buffer | Form::Svm => Some(memory.size as u64),
            Form::Image(layout) => {
                let sides = layout.extent.into_iter().zip(SIDE_BITS).rev();
                Some(sides.fold(0, |number, (side, bits)| number << bits | ((side as u64).min(1 << bits) - 1)))
            }
            Form::Pipe { .. } => None,
        },
        Argument::Sampler(sampler) => {
            Some(u64::from(!sampler.may_stray) * STAYS_WITHIN + u64::from(sampler.is_normalized) * NORMALIZED)
        }
        Argument::Local(size) => Some(*size as u64),
        Argument::Null => Some(0),
        _ => None,
    }
}

pub(super) fn number_of(argument: &Argument) -> u64 {
    match argument {
        Argument::Value(bytes) => bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        _ => bounds_of(argument).unwrap_or(0),
    }
}
