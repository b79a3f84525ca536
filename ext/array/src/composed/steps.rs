//! What the compositions share.

use std::ops::Range;

use opencl_rb_compiler::function::Fold;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;

use crate::array::Array;
use crate::elementwise::Operand;
use crate::layout::check_shape;
use crate::number::Number;
use crate::runtime::Session;
use crate::slicing::{Index, slice};

impl Array {
    pub(super) fn rank(&self) -> usize {
        self.shape().len()
    }

    pub(super) fn part(&self, axis: usize, places: Range<usize>) -> Self {
        self.view(self.layout.part(axis, places))
    }

    /// With a new axis of size 1.
    pub(super) fn expanded(&self, axis: usize) -> Result<Self> {
        self.sliced(axis, Index::New)
    }

    /// One place along an axis, which goes.
    pub(super) fn at(&self, axis: usize, place: usize) -> Result<Self> {
        self.sliced(axis, Index::At(place as i128))
    }

    fn sliced(&self, axis: usize, index: Index) -> Result<Self> {
        Ok(self.view(slice(&self.layout, &[vec![Index::Whole; axis], vec![index]].concat())?.0))
    }

    pub(super) fn has_integers(&self) -> bool {
        self.size() > 0 && !self.ty.is_inexact()
    }
}

impl Session<'_> {
    pub(super) fn full(&self, ty: Type, shape: Shape, value: Operand) -> Result<Array> {
        let array = self.empty(ty, check_shape(&shape).map(|()| shape)?)?;
        self.assign(&array, value, None).map(|()| array)
    }

    /// Of `:long`.
    pub(super) fn counting_from(&self, first: i128, count: usize) -> Result<Array> {
        self.sequence(Type::Long, count, Number::Integer(first), Number::Integer(1))
    }

    /// The axes stay, at size 1.
    pub(super) fn folded(&self, op: Op, array: &Array, axes: &[usize]) -> Result<Array> {
        let ty = if op == Op::Add { array.ty.accumulator() } else { array.ty.computed() };
        self.reduce(array, Fold::of(op, ty), axes, true)
    }

    /// Of integers or booleans. It waits.
    pub(super) fn total(&self, op: Op, array: &Array) -> Result<i128> {
        let total = self.first(&self.folded(op, array, &Vec::from_iter(0..array.rank()))?)?;
        Ok(total.ty.wrapped(total.bits.into()))
    }

    pub(super) fn running_sums(&self, array: &Array, is_exclusive: bool) -> Result<Array> {
        self.scan(array, Fold::of(Op::Add, array.ty.accumulator()), None, is_exclusive)
    }

    /// For indices that are known to be in range.
    pub(super) fn taken(&self, array: &Array, indices: &Array, axis: usize) -> Result<Array> {
        Ok(self.take(array, indices, axis, true)?.expect("trusted indices are taken"))
    }
}
