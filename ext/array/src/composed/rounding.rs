//! Rounds to decimal places.

use opencl_rb_compiler::operations::Op::{self, *};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;

use crate::array::Array;
use crate::runtime::Session;

impl Session<'_> {
    /// Negative `digits` are for tens, hundreds and so on.
    pub fn round_to(&self, array: &Array, digits: i32) -> Result<Array> {
        match array.ty {
            ty if ty.is_complex() => {
                let [real, imaginary] = [Real, Imag].map(|part| self.round_to(&self.unary(part, array)?, digits));
                self.binary(Complex, &real?, &imaginary?)
            }
            ty if ty.is_real() => self.cast(&self.round_reals(&self.cast(array, ty.computed())?, digits)?, ty),
            _ if digits > 0 => self.unary(Round, array),
            ty => match 10i128.checked_pow(digits.unsigned_abs()).filter(|&unit| unit <= 2 * ty.range().1) {
                Some(unit) => self.cast(&self.round_integers(array, unit)?, ty),
                None => self.binary(Multiply, array, 0),
            },
        }
    }

    /// A power of ten may overflow where its product would not, so a large one is applied in two steps.
    fn round_reals(&self, array: &Array, digits: i32) -> Result<Array> {
        let first = digits.unsigned_abs().min(array.ty.largest().log10() as u32);
        let exponents = [first, (digits.unsigned_abs() - first).min(first)].into_iter().filter(|&it| it > 0);
        let powers: Vec<f64> = exponents.filter_map(|exponent| format!("1e{exponent}").parse().ok()).collect();
        let scaled =
            |op: Op, start: Array| powers.iter().try_fold(start, |value, &power| self.binary(op, &value, power));
        let ((up, down), size) =
            (if digits > 0 { (Multiply, Divide) } else { (Divide, Multiply) }, self.unary(Abs, array)?);
        let whole = self.unary(Round, &scaled(up, size.clone())?)?;
        // The product may have fallen just short of a half that the number itself reaches.
        let is_short = self.binary(AtMost, &scaled(down, self.binary(Add, &whole, 0.5)?)?, &size)?;
        let rounded = self.binary(Copysign, &scaled(down, self.binary(Add, &whole, &is_short)?)?, array)?;
        self.select(&self.binary(Less, &whole, 0.5 / array.ty.epsilon())?, [(&rounded).into(), array.into()])
    }

    fn round_integers(&self, array: &Array, unit: i128) -> Result<Array> {
        let is_negative = self.unary(SignBit, array)?;
        let signed = |bits: &Array| self.select(&is_negative, [(&self.unary(Negate, bits)?).into(), bits.into()]);
        let size = signed(&self.cast(array, Type::Ulong)?)?;
        let rest = if unit < 1 << 64 { self.binary(Modulo, &size, unit)? } else { size.clone() };
        let carry =
            self.binary(Multiply, &self.cast(&self.binary(AtLeast, &rest, unit / 2)?, Type::Ulong)?, unit % (1 << 64))?;
        signed(&self.binary(Add, &self.binary(Subtract, &size, &rest)?, &carry)?)
    }
}
