//! Joins arrays, and repeats an array's parts.

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::layout::check_shape;
use crate::runtime::Session;

impl Session<'_> {
    pub fn concatenate(&self, parts: &[&Array], axis: usize) -> Result<Array> {
        let mut shape = parts[0].shape().clone();
        let fits = |part: &Array| {
            part.rank() == shape.len() && (0..shape.len()).all(|it| it == axis || part.shape()[it] == shape[it])
        };
        if let Some(odd) = parts.iter().find(|part| !fits(part)) {
            refuse!(Argument, "cannot concatenate shapes {shape:?} and {:?} along axis {axis}", odd.shape());
        }
        shape[axis] = parts.iter().map(|part| part.shape()[axis]).fold(0, usize::saturating_add);
        check_shape(&shape)?;
        let whole =
            self.empty(self.common_type(&Vec::from_iter(parts.iter().map(|&part| Operand::from(part)))), shape)?;
        let mut end = 0;
        for &part in parts {
            end += part.shape()[axis];
            self.assign(&whole.part(axis, end - part.shape()[axis]..end), part.into(), None)?;
        }
        Ok(whole)
    }

    /// Repeats a whole axis, or with `is_by_place` each of its places.
    pub fn stretch(&self, array: &Array, axis: usize, count: usize, is_by_place: bool) -> Result<Array> {
        let (new, mut shape) = (axis + usize::from(is_by_place), array.shape().clone());
        let mut sides = shape.clone();
        sides.insert(new, count);
        check_shape(&sides)?;
        shape[axis] = shape[axis].saturating_mul(count);
        self.reshape(&self.copy(&array.view(array.expanded(new)?.layout.broadcast_to(&sides)?))?, shape)
    }

    /// Repeats each place as often as its own count says.
    pub fn repeat(&self, array: &Array, axis: usize, counts: &Array) -> Result<Array> {
        let side = array.shape()[axis];
        if !matches!(counts.shape()[..], [] | [1]) && counts.shape()[..] != [side] {
            refuse!(Argument, "{} counts do not fit {side} places", counts.size());
        }
        if counts.size() > 0 {
            self.require_counts(counts, side)?;
        }
        let counts = self.cast(counts, Type::Long)?;
        let ends = self.running_sums(&counts.view(counts.layout.broadcast_to(&[side])?), false)?;
        let total = if side == 0 { 0 } else { self.first(&ends.at(0, side - 1)?)?.bits as usize };
        self.taken(array, &self.searchsorted(&ends, &self.counting_from(0, total)?, true)?, axis)
    }

    fn require_counts(&self, counts: &Array, side: usize) -> Result<()> {
        if !counts.ty.is_integer() {
            refuse!(Type, "counts must be integers, not {}", counts.ty);
        }
        match (self.total(Op::Minimum, counts)?, self.total(Op::Maximum, counts)?.saturating_mul(side as i128)) {
            (least @ ..0, _) => refuse!(Argument, "a count cannot be negative ({least})"),
            (_, most) if most > i64::MAX.into() => refuse!(Range, "the repeats overflow 64 bits ({most})"),
            _ => Ok(()),
        }
    }
}
