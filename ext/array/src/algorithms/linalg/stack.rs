//! Matrices to factor, the shapes of their results, and what to say if one fails.

use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Error;
use opencl_rb_linalg::{Failure, Task};

use crate::array::Array;

pub struct Stack {
    pub task: Task,
    pub matrices: Array,
    pub right: Option<Array>,
    /// Of the stack itself.
    pub sides: Shape,
    pub rows: usize,
    pub columns: usize,
    /// The columns of the right side.
    pub width: usize,
}

impl Stack {
    pub fn count(&self) -> usize {
        shape::count(&self.sides)
    }

    /// The columns of Q, or of U.
    pub fn basis(&self) -> usize {
        let is_complete = matches!(self.task, Task::Qr { is_complete: true } | Task::Svd { is_complete: true });
        if is_complete { self.rows } else { self.rows.min(self.columns) }
    }

    pub fn results(&self) -> Vec<(Type, Shape)> {
        let (ty, rows, columns, basis) = (self.matrices.ty, self.rows, self.columns, self.basis());
        let (result, values) = (|ty, own: &[usize]| (ty, [&self.sides[..], own].concat().into()), [columns]);
        let values = result(ty.part(), &values);
        match self.task {
            Task::Solve => vec![result(ty, &[rows, self.width])],
            Task::Determinant => vec![result(ty, &[]), result(ty, &[]), result(ty.part(), &[])],
            Task::Cholesky => vec![result(ty, &[rows, rows])],
            Task::Qr { .. } => vec![result(ty, &[rows, basis]), result(ty, &[basis, columns])],
            Task::SingularValues | Task::Eigenvalues => vec![values],
            Task::Svd { .. } => vec![values, result(ty, &[rows, basis]), result(ty, &[columns, columns])],
            Task::Eigh => vec![values, result(ty, &[rows, rows])],
        }
    }

    /// `number` is the matrix's row-major place in the stack.
    pub fn error(&self, failure: Failure, number: usize) -> Error {
        let strides = shape::row_major(&self.sides);
        let place: Vec<_> =
            self.sides.iter().zip(strides).map(|(side, stride)| number / stride as usize % side).collect();
        let which = if place.is_empty() { "the matrix".into() } else { format!("matrix {place:?} of the stack") };
        match failure {
            Failure::Singular => Error::Singular(format!(
                "{which} is singular, to the precision of {}; lstsq and pinv give a least-squares answer",
                self.matrices.ty
            )),
            Failure::NotPositiveDefinite => Error::Linalg(format!("{which} is not positive definite")),
            Failure::NotFinite => Error::Linalg(format!("{which} holds NaN or an infinity")),
            Failure::NoConvergence => Error::Linalg(format!("the factoring of {which} did not converge")),
        }
    }
}
