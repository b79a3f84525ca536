//! Norms along axes, which stay at size 1. The elements are scaled first, so that no power overflows or vanishes.

use opencl_rb_compiler::operations::Op::*;
use opencl_rb_core::{Result, refuse};

use crate::algorithms::linalg::Task;
use crate::array::Array;
use crate::elementwise::Operand;
use crate::runtime::Session;

pub enum MatrixOrder {
    Frobenius,
    Nuclear,
    Real(f64),
    Unknown,
}

impl Session<'_> {
    pub fn vector_norms(&self, array: &Array, order: f64, axes: &[usize]) -> Result<Array> {
        let ty =
            if array.ty.is_inexact() { array.ty.computed() } else { self.common_type(&[array.into(), 1.0.into()]) };
        let sizes = self.unary(Abs, &self.cast(array, ty)?)?;
        let extreme = || {
            self.folded(
                if order <= 0.0 {
                    Minimum
                } else if sizes.size() == 0 {
                    Add
                } else {
                    Maximum
                },
                &sizes,
                axes,
            )
        };
        match order {
            0.0 => self.cast(&self.folded(Add, &self.binary(Unequal, &sizes, 0)?, axes)?, sizes.ty),
            1.0 => self.folded(Add, &sizes, axes),
            _ if order.is_infinite() => extreme(),
            _ => {
                let scale = extreme()?;
                let is_usable =
                    self.binary(And, &self.unary(IsFinite, &scale)?, &self.binary(Unequal, &scale, Operand::ZERO)?)?;
                let scale = self.select(&is_usable, [(&scale).into(), 1.into()])?;
                let sums =
                    self.folded(Add, &self.binary(Power, &self.binary(Divide, &sizes, &scale)?, order)?, axes)?;
                let root = if order == 2.0 { self.unary(Sqrt, &sums) } else { self.binary(Power, &sums, 1.0 / order) };
                self.binary(Multiply, &root?, &scale)
            }
        }
    }

    pub fn matrix_norms(&self, array: &Array, order: MatrixOrder) -> Result<Array> {
        let [rows, columns] = [array.rank() - 2, array.rank() - 1];
        let of_values = |order| {
            self.vector_norms(&self.factor(Task::SingularValues, array, None)?[0], order, &[rows])?.expanded(columns)
        };
        let of_sums = |summed, order: f64, other| {
            self.vector_norms(&self.vector_norms(array, 1.0, &[summed])?, order * f64::INFINITY, &[other])
        };
        match order {
            MatrixOrder::Frobenius => self.vector_norms(array, 2.0, &[rows, columns]),
            MatrixOrder::Nuclear => of_values(1.0),
            MatrixOrder::Real(order @ (2.0 | -2.0)) => of_values(order * f64::INFINITY),
            MatrixOrder::Real(order @ (1.0 | -1.0)) => of_sums(rows, order, columns),
            MatrixOrder::Real(order) if order.is_infinite() => of_sums(columns, order, rows),
            _ => refuse!(Argument, "a matrix's norm has the order :fro, :nuc, or 1, 2 or infinity with either sign"),
        }
    }
}
