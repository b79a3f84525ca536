//! Factors stacks of matrices: many small ones on the device, a work-item each, and any others on the host.

mod device;
mod host;
mod stack;

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
pub use opencl_rb_linalg::Task;

use crate::array::Array;
use crate::layout::broadcast;
use crate::runtime::Session;
use stack::Stack;

impl Session<'_> {
    /// The task's results, in the matrices' precision. `right` is for `Solve`, and the two stacks broadcast. It waits.
    pub fn factor(&self, task: Task, matrices: &Array, right: Option<&Array>) -> Result<Vec<Array>> {
        let [ref stack @ .., rows, columns] = matrices.shape()[..] else {
            refuse!(Argument, "expected a matrix or a stack of them, not shape {:?}", matrices.shape())
        };
        if rows != columns && !matches!(task, Task::Qr { .. } | Task::SingularValues | Task::Svd { .. }) {
            refuse!(Argument, "expected square matrices, not shape {:?}", matrices.shape());
        }
        if rows < columns && !matches!(task, Task::Qr { .. }) {
            return self.svd_by_transposes(task, matrices);
        }
        let original = right.map_or(matrices.ty, |right| matrices.ty.promote(right.ty, self.runtime.real()));
        let ty = if original.is_inexact() { original.computed() } else { self.runtime.real() };
        let (sides, width) = match right.map(|right| &right.shape()[..]) {
            None => (stack.into(), 0),
            Some([own @ .., height, width]) if *height == rows => (broadcast(stack, own)?, *width),
            Some(other) => refuse!(Argument, "cannot solve shape {:?} for shape {other:?}", matrices.shape()),
        };
        let stacked = |array: &Array, columns| {
            let array = self.cast(array, ty)?;
            array.layout.broadcast_to(&[&sides[..], &[rows, columns]].concat()).map(|layout| array.view(layout))
        };
        let (matrices, right) = (stacked(matrices, columns)?, right.map(|right| stacked(right, width)).transpose()?);
        let stack = Stack { task, matrices, right, sides, rows, columns, width };
        let results = match () {
            () if stack.matrices.size() == 0 => self.factor_nothing(&stack)?,
            () if device::suits(&stack) => self.factor_on_device(&stack)?,
            () => self.factor_on_host(&stack)?,
        };
        results.into_iter().map(|result| self.cast_back(result, original)).collect()
    }

    /// A wide matrix's factors are those of its transpose, transposed and in the other order.
    fn svd_by_transposes(&self, task: Task, matrices: &Array) -> Result<Vec<Array>> {
        let mut results = self.factor(task, &matrices.view(matrices.layout.transposed()), None)?;
        results[1..].reverse();
        for factor in &mut results[1..] {
            *factor = self.lazy_copy(&factor.view(factor.layout.transposed()))?;
        }
        Ok(results)
    }

    /// Of matrices without elements, a determinant is one, and a complete factor is the identity.
    fn factor_nothing(&self, stack: &Stack) -> Result<Vec<Array>> {
        let result = |(ty, shape): (Type, _)| {
            let zeros = self.zeros(ty, shape)?;
            let rank = zeros.shape().len();
            if rank == stack.sides.len() + 2 {
                self.assign(&zeros.view(zeros.layout.diagonal([rank - 2, rank - 1])), 1.0.into(), None)?;
            }
            Ok(zeros)
        };
        let mut results = stack.results().into_iter().map(result).collect::<Result<Vec<_>>>()?;
        for one in results.iter_mut().take(if stack.task == Task::Determinant { 2 } else { 0 }) {
            *one = self.binary(Op::Add, one, 1.0)?;
        }
        Ok(results)
    }
}
