//! What follows from a singular value decomposition without the values that are only rounding error. A `tolerance` is
//! the part of the greatest up to which they count as zero.

use opencl_rb_compiler::operations::Op::*;
use opencl_rb_core::Result;

use crate::algorithms::linalg::Task;
use crate::array::Array;
use crate::elementwise::Operand;
use crate::runtime::Session;

struct Inverted {
    values: Array,
    /// Their reciprocals, or zeros.
    scales: Array,
    /// The adjoints of the two factors.
    left: Array,
    right: Array,
}

impl Session<'_> {
    /// With the epsilon of halves, a long side would leave no value standing.
    fn decomposed(&self, task: Task, matrix: &Array) -> Result<Vec<Array>> {
        self.factor(task, &self.cast(matrix, matrix.ty.computed())?, None)
    }

    fn significant(&self, values: &Array, matrix: &Array, tolerance: Option<f64>) -> Result<Array> {
        let (last, longer) = (values.rank() - 1, matrix.shape().iter().rev().take(2).copied().fold(0, usize::max));
        let greatest = values.part(last, 0..values.shape()[last].min(1));
        self.binary(
            Greater,
            values,
            &self.binary(Multiply, &greatest, tolerance.unwrap_or(longer as f64 * values.ty.epsilon()))?,
        )
    }

    fn inverted(&self, matrix: &Array, tolerance: Option<f64>) -> Result<Inverted> {
        let factors = self.decomposed(Task::Svd { is_complete: false }, matrix)?;
        let (values, adjoint) = (factors[0].clone(), |it: &Array| self.unary(Conj, &it.view(it.layout.transposed())));
        let reciprocals = self.unary(Reciprocal, &values)?;
        let scales =
            self.select(&self.significant(&values, matrix, tolerance)?, [(&reciprocals).into(), Operand::ZERO])?;
        Ok(Inverted { values, scales, left: adjoint(&factors[1])?, right: adjoint(&factors[2])? })
    }

    /// The axis goes.
    fn summed_from_end(&self, array: &Array, from_end: usize) -> Result<Array> {
        self.folded(Add, array, &[array.rank() - from_end])?.at(array.rank() - from_end, 0)
    }

    pub fn matrix_rank(&self, matrix: &Array, tolerance: Option<f64>) -> Result<Array> {
        self.summed_from_end(
            &self.significant(&self.decomposed(Task::SingularValues, matrix)?[0], matrix, tolerance)?,
            1,
        )
    }

    pub fn pseudo_inverse(&self, matrix: &Array, tolerance: Option<f64>) -> Result<Array> {
        let Inverted { scales, left, right, .. } = self.inverted(matrix, tolerance)?;
        self.matmul(&self.binary(Multiply, &right, &scales.expanded(scales.rank() - 1)?)?, &left)
    }

    /// The solution, the squared size of what is left of each column, the rank, and the singular values.
    pub fn least_squares(&self, matrix: &Array, sides: &Array, tolerance: Option<f64>) -> Result<[Array; 4]> {
        let Inverted { values, scales, left, right } = self.inverted(matrix, tolerance)?;
        let columns = if sides.rank() == 1 { sides.expanded(1)? } else { sides.clone() };
        let solution = self.matmul(
            &right,
            &self.binary(Multiply, &self.matmul(&left, &columns)?, &scales.expanded(scales.rank())?)?,
        )?;
        let rest = self.binary(Subtract, &columns, &self.matmul(matrix, &solution)?)?;
        let squares = self.unary(Real, &self.binary(Multiply, &rest, &self.unary(Conj, &rest)?)?)?;
        let rank = self.summed_from_end(&self.binary(Unequal, &scales, Operand::ZERO)?, 1)?;
        Ok([
            if sides.rank() == 1 { solution.at(solution.rank() - 1, 0)? } else { solution },
            self.summed_from_end(&squares, 2)?,
            rank,
            values,
        ])
    }
}
