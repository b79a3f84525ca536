//! Whole batches of Floats at once, without a branch, so that the compiler can vectorise.
//!
//! A flonum is a double's bits rotated left by three, with two of the exponent's replaced by a tag.

use rb_sys::VALUE;

const TAG_MASK: u64 = 3;
const TAG: u64 = 2;
const ZERO: u64 = 0x8000_0000_0000_0002;

/// Whether every value was a flonum, and fitted a float.
pub fn to_floats(values: &[VALUE], out: &mut [[u8; 4]]) -> bool {
    let mut misfits = 0;
    for (&value, out) in values.iter().zip(out) {
        let bits = ((2 - (value >> 63)) | (value & !TAG_MASK)).rotate_right(3);
        // Zero's own code decodes to 2^-255, which narrows to zero as well.
        let narrow = (f64::from_bits(bits) as f32).to_bits();
        misfits |= ((value & TAG_MASK) ^ TAG) as u32 | u32::from(narrow << 1 == 0xFF00_0000);
        *out = narrow.to_le_bytes();
    }
    misfits == 0
}

/// Whether every float has a flonum. Negative zero, the infinities and NaN have none.
pub fn from_floats(floats: &[[u8; 4]], out: &mut [VALUE]) -> bool {
    let mut misfits = false;
    for (&bytes, out) in floats.iter().zip(out) {
        let bits = u32::from_le_bytes(bytes);
        misfits |= (bits == 0x8000_0000) | (bits & 0x7F80_0000 == 0x7F80_0000);
        let flonum = f64::from(f32::from_bits(bits)).to_bits().rotate_left(3) & !TAG_MASK | TAG;
        *out = if bits == 0 { ZERO } else { flonum };
    }
    !misfits
}
