//! Puts more places around an array.

use opencl_rb_compiler::operations::Op::*;
use opencl_rb_compiler::shape::Shape;
use opencl_rb_core::{Result, refuse};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::layout::check_shape;
use crate::runtime::Session;

/// Which places inside a side those outside it repeat.
#[derive(Clone, Copy)]
pub enum Source {
    Edge,
    Wrap,
    Reflect,
    Symmetric,
}

/// For each axis, the places before and after.
type Widths = [[usize; 2]];

fn padded_shape(array: &Array, widths: &Widths) -> Result<Shape> {
    let shape: Shape =
        array.shape().iter().zip(widths).map(|(side, [before, after])| side.saturating_add(before + after)).collect();
    check_shape(&shape).map(|()| shape)
}

impl Session<'_> {
    pub fn pad_with(&self, array: &Array, widths: &Widths, value: Operand) -> Result<Array> {
        let padded = self.full(array.ty, padded_shape(array, widths)?, value)?;
        let inner = |part: Array, (axis, [before, _]): (usize, &[usize; 2])| {
            part.part(axis, *before..before + array.shape()[axis])
        };
        self.assign(&widths.iter().enumerate().fold(padded.clone(), inner), array.into(), None).map(|()| padded)
    }

    pub fn pad_from(&self, array: &Array, widths: &Widths, source: Source) -> Result<Array> {
        let shape = padded_shape(array, widths)?;
        (0..array.rank()).try_fold(array.clone(), |padded, axis| {
            let places = self.counting_from(-(widths[axis][0] as i128), shape[axis])?;
            match array.shape()[axis] {
                0 if shape[axis] > 0 => refuse!(Argument, "axis {axis} has no elements to repeat"),
                0 => self.taken(&padded, &places, axis),
                side => self.taken(&padded, &self.inside(&places, side as i128, source)?, axis),
            }
        })
    }

    fn inside(&self, places: &Array, side: i128, source: Source) -> Result<Array> {
        let from = |number: i128, array: &Array| self.apply(Subtract, &[number.into(), array.into()]);
        match source {
            Source::Edge => self.binary(Minimum, &self.binary(Maximum, places, 0)?, side - 1),
            Source::Wrap => self.binary(Modulo, places, side),
            Source::Reflect => {
                let in_period = self.binary(Modulo, places, (2 * (side - 1)).max(1))?;
                from(side - 1, &self.unary(Abs, &self.binary(Subtract, &in_period, side - 1)?)?)
            }
            Source::Symmetric => self.binary(
                Minimum,
                &self.binary(Modulo, places, 2 * side)?,
                &self.binary(Modulo, &from(-1, places)?, 2 * side)?,
            ),
        }
    }
}
