//! Lazy reductions and scans.

use opencl_rb_compiler::function::{Fold, Function};
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
use smallvec::smallvec;

use crate::array::Array;
use crate::casts::refuse_type;
use crate::layout::Layout;
use crate::runtime::Session;

pub fn check_axes(array: &Array, axes: &[usize]) -> Result<()> {
    match axes.iter().find(|&&axis| axis >= array.shape().len()) {
        Some(axis) => refuse!(Index, "axis {axis} is out of range for shape {:?}", array.shape()),
        None => Ok(()),
    }
}

fn check_fold(fold: &Fold) -> Result<()> {
    match fold.combine {
        Function::Row(op, ty) if op.form(ty).is_none() => refuse_type(fold.name(), ty),
        _ => Ok(()),
    }
}

impl Session<'_> {
    /// The array is cast to the fold's type.
    pub fn reduce(&self, array: &Array, fold: Fold, axes: &[usize], keeps_axes: bool) -> Result<Array> {
        check_axes(array, axes)?;
        check_fold(&fold)?;
        let sides = array.shape();
        let length = shape::count(&axes.iter().map(|&axis| sides[axis]).collect::<Shape>());
        if length == 0 && matches!(fold.name(), "min" | "max" | "argmin" | "argmax") {
            refuse!(Argument, "{} of no elements: the shape is {sides:?}", fold.name());
        }
        let kept = |axis: usize| (!axes.contains(&axis)).then_some(sides[axis]);
        let shape = (0..sides.len()).map(|axis| kept(axis).unwrap_or(1)).collect();
        let (ty, bounds) =
            if fold.finds_position { (Type::Long, Some((0, length as i128 - 1))) } else { (fold.ty(), None) };
        let source = self.cast_node(array.node()?, fold.ty())?;
        let result =
            Array::of(self.lazy_node(Operation::Reduce(fold), smallvec![source.into()], (ty, shape), bounds)?);
        Ok(if keeps_axes { result } else { result.view(Layout::dense((0..sides.len()).filter_map(kept).collect())) })
    }

    /// Without an axis, over all elements in row-major order.
    pub fn scan(&self, array: &Array, fold: Fold, axis: Option<usize>, is_exclusive: bool) -> Result<Array> {
        check_axes(array, axis.as_slice())?;
        check_fold(&fold)?;
        let (result, source) = ((fold.ty(), array.shape().clone()), self.cast_node(array.node()?, fold.ty())?);
        self.lazy_node(Operation::Scan { fold, axis, is_exclusive }, smallvec![source.into()], result, None)
            .map(Array::of)
    }
}
