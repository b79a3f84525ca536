//! Lazy products of stacks of matrices.

use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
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
        if ty.is_complex() {
            return self.by_parts(left, right, |left, right| self.matmul(left, right));
        }
        let work = if ty.size() < 4 && ty != Type::Half { Type::Int } else { ty };
        let factors =
            smallvec![self.cast_node(left.node()?, work)?.into(), self.cast_node(right.node()?, work)?.into()];
        self.cast_node(self.lazy_node(Operation::Product, factors, (work.computed(), shape), None)?, ty).map(Array::of)
    }

    /// A product of which either side is complex, from such products of reals.
    pub(crate) fn by_parts(
        &self,
        left: &Array,
        right: &Array,
        multiply: impl Fn(&Array, &Array) -> Result<Array>,
    ) -> Result<Array> {
        let part = left.ty.promote(right.ty, self.runtime.real()).part();
        let parts = |array: &Array| -> Result<_> {
            if !array.ty.is_complex() {
                return Ok((self.cast(array, part)?, None));
            }
            let array = self.cast(array, part.complex())?;
            Ok((self.unary(Op::Real, &array)?, Some(self.unary(Op::Imag, &array)?)))
        };
        let ((a, b), (c, d)) = (parts(left)?, parts(right)?);
        let (real, imaginary) = match (b, d) {
            (Some(b), Some(d)) => (
                self.binary(Op::Subtract, &multiply(&a, &c)?, &multiply(&b, &d)?)?,
                self.binary(Op::Add, &multiply(&a, &d)?, &multiply(&b, &c)?)?,
            ),
            (b, d) => (multiply(&a, &c)?, multiply(b.as_ref().unwrap_or(&a), d.as_ref().unwrap_or(&c))?),
        };
        self.binary(Op::Complex, &real, &imaginary)
    }
}
