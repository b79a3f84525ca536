//! Discrete Fourier transforms along one axis.
//!
//! A length with small factors is split into `passes` over memory, each of which transforms short sequences in local
//! memory by stages of `butterflies`. Any other length becomes a convolution of such a length, after Bluestein.

mod butterflies;
mod factors;
mod passes;

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::folds::check_axes;
use crate::layout::{Layout, check_shape};
use crate::runtime::Session;
use butterflies::root_of_unity;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Forward,
    Inverse,
    /// Of reals: the first half, as the rest is its conjugate.
    FromReals,
    /// The inverse of that.
    ToReals,
}

impl Session<'_> {
    /// The signal has `length` places: what is given is cut, or padded with zeros. The sums are multiplied by `scale`.
    pub fn fft(&self, array: &Array, axis: usize, length: usize, kind: Kind, scale: f64) -> Result<Array> {
        check_axes(array, &[axis])?;
        if length == 0 {
            refuse!(
                Argument,
                "a Fourier transform needs at least one point, along axis {axis} of shape {:?}",
                array.shape()
            );
        }
        if kind == Kind::FromReals && array.ty.is_complex() {
            refuse!(Type, "this transform takes reals, not {}; use fft, or take the real part first", array.ty);
        }
        let (array, half) = (self.inexact(array)?, length / 2 + 1);
        let given = self.cast(&array, array.ty.complex())?;
        let whole = match kind {
            Kind::ToReals => self.mirrored(&self.resized(&given, axis, half)?, axis, length)?,
            _ => self.resized(&given, axis, length)?,
        };
        let result = self.transform(&whole, axis, matches!(kind, Kind::Inverse | Kind::ToReals), scale)?;
        match kind {
            Kind::FromReals => self.lazy_copy(&result.view(result.layout.part(axis, 0..half))),
            Kind::ToReals => self.unary(Op::Real, &result),
            _ => Ok(result),
        }
    }

    fn resized(&self, array: &Array, axis: usize, length: usize) -> Result<Array> {
        let side = array.shape()[axis];
        if length <= side {
            return Ok(array.view(array.layout.part(axis, 0..length)));
        }
        self.extended(array, axis, length, Operand::ZERO)
    }

    /// The whole spectrum of `length` reals, from its first half.
    fn mirrored(&self, half: &Array, axis: usize, length: usize) -> Result<Array> {
        let rest = half.view(half.layout.part(axis, 1..1 + length - half.shape()[axis]).reversed(axis));
        self.extended(half, axis, length, (&self.unary(Op::Conj, &rest)?).into())
    }

    fn extended(&self, array: &Array, axis: usize, length: usize, rest: Operand) -> Result<Array> {
        let mut shape = array.shape().clone();
        let side = std::mem::replace(&mut shape[axis], length);
        let whole = self.empty(array.ty, shape)?;
        self.assign(&whole.view(whole.layout.part(axis, 0..side)), array.into(), None)?;
        self.assign(&whole.view(whole.layout.part(axis, side..length)), rest, None).map(|()| whole)
    }

    fn transform(&self, array: &Array, axis: usize, is_inverse: bool, scale: f64) -> Result<Array> {
        let length = array.shape()[axis];
        if length == 1 || array.size() == 0 {
            return self.binary(Op::Multiply, array, scale);
        }
        let Some(primes) = factors::small_primes(length) else {
            let turned = |array: &Array| if is_inverse { self.unary(Op::Conj, array) } else { Ok(array.clone()) };
            return turned(&self.by_convolution(&turned(array)?, axis, scale)?);
        };
        let (inner, given) = (shape::count(&array.shape()[axis + 1..]), self.in_order(array)?);
        let work = passes::Work { ty: array.ty, size: array.size(), primes: &primes, inner, is_inverse, scale };
        Ok(Array::owning(self.run_passes(&work, given)?, array.ty, array.shape().clone(), None))
    }

    /// Since 2jk = j² + k² - (k - j)², the transform is a convolution with a chirp, between two products with it.
    fn by_convolution(&self, array: &Array, axis: usize, scale: f64) -> Result<Array> {
        let (ty, length) = (array.ty, array.shape()[axis]);
        check_shape(&[array.size(), 4])?;
        let room = factors::quick_length(2 * length - 1);
        let chirp = |at: usize| root_of_unity(((at as u128).pow(2) % (2 * length as u128)) as usize, 2 * length);
        let along_axis = |purpose, side: usize, make: &dyn Fn() -> Result<Array>| -> Result<Array> {
            let shape: Shape = (axis..array.shape().len()).map(|at| if at == axis { side } else { 1 }).collect();
            let table = Array::owning(self.table((purpose, ty, vec![length]), make)?, ty, [side][..].into(), None);
            Ok(table.view(Layout::dense(shape)))
        };
        let factors = along_axis("chirp", length, &|| self.tabulate(ty, [length][..].into(), chirp))?;
        let spectrum = along_axis("chirp's spectrum", room, &|| {
            let wrapped = |at: usize| Some(at.min(room - at)).filter(|&gap| gap < length).map_or([0.0; 2], chirp);
            // It is used again and again, so it is worth all the precision that there is.
            let wide = self.tabulate(ty.promote(self.runtime.real(), Type::Double), [room][..].into(), wrapped)?;
            self.cast(&self.transform(&self.unary(Op::Conj, &wide)?, 0, false, 1.0)?, ty)
        })?;
        let padded = self.resized(&self.binary(Op::Multiply, array, &factors)?, axis, room)?;
        let product = self.binary(Op::Multiply, &self.transform(&padded, axis, false, 1.0)?, &spectrum)?;
        let sums = self.transform(&product, axis, true, scale / room as f64)?;
        self.binary(Op::Multiply, &sums.view(sums.layout.part(axis, 0..length)), &factors)
    }
}
