//! Lazy products of stacks of matrices.

use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
use smallvec::smallvec;

use crate::array::Array;
use crate::layout::{broadcast, check_shape};
use crate::runtime::Session;

impl Session<'_> {
    pub fn matmul(&self, left: &Array, right: &Array) -> Result<Array> {
        let (sides, others) = (left.shape(), right.shape());
        let ([stack @ .., rows, depth], [other_stack @ .., other_depth, columns]) = (&sides[..], &others[..]) else {
            refuse!(Argument, "cannot multiply shapes {sides:?} and {others:?} as matrices")
        };
        if depth != other_depth {
            refuse!(Argument, "cannot multiply shapes {sides:?} and {others:?}: the inner sizes differ");
        }
        let mut shape = broadcast(stack, other_stack)?;
        shape.extend([*rows, *columns]);
        check_shape(&shape)?;
        check_shape(&[opencl_rb_compiler::shape::count(&shape), *depth])?;
        let ty = left.ty.promote(right.ty, self.runtime.real());
        let work = if ty.size() < 4 { Type::Int } else { ty };
        let factors =
            smallvec![self.cast_node(left.node()?, work)?.into(), self.cast_node(right.node()?, work)?.into()];
        self.cast_node(self.lazy_node(Operation::Product, factors, (work, shape), None)?, ty).map(Array::of)
    }
}
