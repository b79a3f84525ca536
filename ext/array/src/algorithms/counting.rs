//! The positions of true elements, and histograms.

use opencl_rb_compiler::function::Fold;
use opencl_rb_compiler::graph::NARROW;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use super::written::{independent, index_type, source};
use crate::array::Array;
use crate::elementwise::Operand;
use crate::launch::Value;
use crate::layout::Layout;
use crate::runtime::Session;

/// Bins that a work-group counts in local memory.
const LOCAL_BINS: usize = 2048;

impl Session<'_> {
    /// The row-major positions of the true or nonzero elements. It waits for their count.
    pub fn nonzero(&self, array: &Array) -> Result<Array> {
        let (size, index) = (array.size(), index_type(array.size()));
        let ranks = self.scan(&self.cast(array, Type::Bool)?, Fold::of(Op::Add, index), None, false)?;
        let last = |offset| self.first(&ranks.view(Layout { offset, ..Layout::dense(Default::default()) }));
        let count = size.checked_sub(1).map(last).transpose()?.map_or(0, |count| count.bits as usize);
        let ranks = self.in_order(&ranks)?.0;
        let positions = self.allocate(Type::Long, count)?;
        if count > 0 {
            self.run_written(|target| {
                let values = vec![
                    Value::Writes(&positions, Type::Long),
                    Value::Reads(&ranks, index),
                    Value::integer(index, size),
                ];
                (
                    source("nonzero", &[("INDEX", &index)], &[include_str!("nonzero.cl")], &values),
                    values,
                    independent(size, target),
                )
            })?;
        }
        Ok(Array::owning(positions, Type::Long, [count][..].into(), Some((0, size as i128 - 1))))
    }

    /// NumPy's edges, to the bit: each is a product and then a sum, in floats if `is_narrow` and else in doubles.
    pub fn bin_edges(&self, ty: Type, [low, high]: [f64; 2], bins: usize, is_narrow: bool) -> Result<Array> {
        let edge = |at: usize| match at == bins {
            true => high,
            false if is_narrow => f64::from(at as f32 * ((high as f32 - low as f32) / bins as f32) + low as f32),
            false => at as f64 * ((high - low) / bins as f64) + low,
        };
        self.tabulate(ty, [bins + 1][..].into(), |at| [edge(at), 0.0])
    }

    /// Counts reals between rising edges of their type. The last bin includes its upper edge.
    pub fn histogram(&self, array: &Array, edges: &Array) -> Result<Array> {
        if array.ty != edges.ty || !array.ty.is_real() || edges.size() < 2 {
            refuse!(Argument, "a histogram takes reals, and two or more edges of their type");
        }
        let (ty, bins, (memory, start), edges) = (array.ty, edges.size() - 1, self.in_order(array)?, self.copy(edges)?);
        let (edges, mut total) = (self.in_order(&edges)?.0, self.zeros(Type::Long, [bins][..].into())?);
        // The device counts in 32 bits.
        for first in (0..array.size()).step_by(NARROW) {
            let (counts, size) = (self.zeros(Type::Uint, [bins][..].into())?, NARROW.min(array.size() - first));
            let tally = self.in_order(&counts)?.0;
            self.run_written(|target| {
                let values = vec![
                    Value::Writes(&tally, Type::Uint),
                    Value::Reads(&memory, ty),
                    Value::integer(Type::Ulong, start + first),
                    Value::integer(Type::Uint, size),
                    Value::Reads(&edges, ty),
                    Value::integer(Type::Int, bins),
                ];
                let (local_bins, is_alone) =
                    (if bins <= LOCAL_BINS { LOCAL_BINS } else { 0 }, usize::from(target.is_cpu()));
                let macros: [(_, &dyn std::fmt::Display); 3] =
                    [("T", &ty), ("LOCAL_BINS", &local_bins), ("ALONE", &is_alone)];
                let (groups, group) = independent(size, target);
                let range = (groups.min(8 * target.compute_units), if target.is_cpu() { 1 } else { group });
                (source("histogram", &macros, &[include_str!("histogram.cl")], &values), values, range)
            })?;
            total = self.apply(Op::Add, &[Operand::Array(&total), Operand::Array(&counts)])?;
        }
        Ok(total)
    }
}
