//! Has each work-item factor one small matrix, in its private memory.

use std::fmt::Display;

use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_linalg::{Failure, Task};

use super::stack::Stack;
use crate::algorithms::written::source;
use crate::array::Array;
use crate::launch::Value;
use crate::runtime::Session;

const LONGEST_SIDE: usize = 16;
/// Fewer are done on the host in less time than a launch and its wait take.
const FEWEST: usize = 16;
/// The kernels number them so.
const FAILURES: [Failure; 4] =
    [Failure::Singular, Failure::NotPositiveDefinite, Failure::NotFinite, Failure::NoConvergence];
/// The first failure is reported in 32 bits: its matrix's number, and its kind.
const MOST: usize = u32::MAX as usize / FAILURES.len();

pub fn suits(stack: &Stack) -> bool {
    stack.rows.max(stack.columns) <= LONGEST_SIDE && (FEWEST..MOST).contains(&stack.count())
}

impl Session<'_> {
    pub(super) fn factor_on_device(&self, stack: &Stack) -> Result<Vec<Array>> {
        let results =
            stack.results().into_iter().map(|(ty, shape)| self.empty(ty, shape)).collect::<Result<Vec<_>>>()?;
        let outputs = results.iter().map(|it| Ok((self.in_order(it)?.0, it.ty))).collect::<Result<Vec<_>>>()?;
        let (ty, report, matrices) =
            (stack.matrices.ty, self.zeros(Type::Uint, Default::default())?, self.in_order(&stack.matrices)?);
        let right = stack
            .right
            .as_ref()
            .filter(|right| right.size() > 0)
            .map_or(Ok(matrices.clone()), |it| self.in_order(it))?;
        let flag = self.in_order(&report)?.0;
        let (label, has_vectors, file) = match stack.task {
            Task::Solve => ("solve", false, include_str!("elimination.cl")),
            Task::Determinant => ("det", false, include_str!("elimination.cl")),
            Task::Cholesky => ("cholesky", false, include_str!("elimination.cl")),
            Task::Qr { .. } => ("qr", true, include_str!("orthogonal.cl")),
            Task::SingularValues | Task::Svd { .. } => ("svd", results.len() > 1, include_str!("orthogonal.cl")),
            Task::Eigenvalues | Task::Eigh => ("eigh", results.len() > 1, include_str!("orthogonal.cl")),
        };
        self.run_written(|target| {
            let mut values: Vec<_> = outputs.iter().map(|(memory, ty)| Value::Writes(memory, *ty)).collect();
            values.push(Value::Writes(&flag, Type::Uint));
            for (memory, start) in [&matrices, &right] {
                values.extend([Value::Reads(memory, ty), Value::integer(Type::Ulong, *start)]);
            }
            values.extend([stack.count(), stack.width].map(|number| Value::integer(Type::Ulong, number)));
            let macros: [(_, &dyn Display); 9] = [
                (&*label.to_uppercase(), &1),
                ("T", &ty.spelling()),
                ("R", &ty.part()),
                ("COMPLEX", &u8::from(ty.is_complex())),
                ("EPSILON", &if ty.part() == Type::Float { "FLT_EPSILON" } else { "DBL_EPSILON" }),
                ("ROWS", &stack.rows),
                ("COLUMNS", &stack.columns),
                ("BASIS", &stack.basis()),
                ("VECTORS", &u8::from(has_vectors)),
            ];
            // A CPU keeps all of a group's private memory on one stack.
            let group = target.largest_group.min(if target.is_cpu() { 8 } else { 64 });
            (
                source(label, &macros, &[include_str!("elements.cl"), file], &values),
                values,
                (stack.count().div_ceil(group), group),
            )
        })?;
        match if stack.task == Task::Determinant { 0 } else { self.first(&report)?.bits as u32 } {
            0 => Ok(results),
            found => Err(stack.error(FAILURES[!found as usize % FAILURES.len()], !found as usize / FAILURES.len())),
        }
    }
}
