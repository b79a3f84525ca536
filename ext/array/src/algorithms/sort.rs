//! Stable sorts of rows, with NaN last. Short rows are sorted in local memory.

use std::fmt::Display;
use std::sync::Arc;

use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_core::memory::Memory;

use super::keys::keyed_source;
use crate::array::Array;
use crate::launch::{Range, Value, launch};
use crate::runtime::Session;

/// What a GPU's work-item holds of a row.
const EACH: usize = 8;
/// Beyond this a CPU's radix sort does less work.
const LONGEST_CPU_ROW: usize = 1024;
/// Roughly, on one compute unit.
const GPU_SECONDS_PER_KEY: f64 = 0.8e-9;
const CPU_SECONDS_PER_KEY: f64 = 4e-9;

struct ShortRows<'a> {
    ty: Type,
    gives_positions: bool,
    out: &'a Arc<Memory>,
    keys: &'a (Arc<Memory>, usize),
    rows: usize,
    length: usize,
}

impl<'a> ShortRows<'a> {
    /// `None` if they are too long for this target.
    fn design(&self, target: &Target) -> Option<(Source, Vec<Value<'a>>, Range)> {
        let (order, positions) = (self.ty.wrapping(), u8::from(self.gives_positions));
        let result = if self.gives_positions { Type::Long } else { self.ty.unsigned() };
        let common: [(_, &dyn Display); 3] = [("ORDER", &order), ("RESULT", &result), ("POSITIONS", &positions)];
        let entry = order.size() * (1 + usize::from(self.gives_positions));
        let values = |last| {
            let sizes =
                [(Type::Ulong, self.keys.1), (Type::Ulong, self.rows), (Type::Int, self.length), (Type::Int, last)];
            let buffers = [Value::Writes(self.out, result), Value::Reads(&self.keys.0, self.ty)];
            buffers.into_iter().chain(sizes.map(|(ty, size)| Value::integer(ty, size))).collect::<Vec<_>>()
        };
        if target.is_cpu() {
            let longest = LONGEST_CPU_ROW.min(target.local_memory / (8 * entry) - 1);
            let each = self.rows.div_ceil(8 * target.compute_units).next_multiple_of(8).min(1 << 30);
            let (orders, masks, values) = (format!("{order}8"), format!("{}8", order.signed()), values(each));
            let macros = [&common[..], &[("ORDERS", &orders), ("MASKS", &masks), ("LONGEST", &longest)]].concat();
            let source = keyed_source("sort", self.ty, &macros, include_str!("rows_cpu.cl"), &values);
            return (self.length <= longest).then(|| (source, values, (self.rows.div_ceil(each), 1)));
        }
        let group = target.largest_group.min(256).min(1 << (target.local_memory / ((EACH + 1) * entry + 4)).ilog2());
        let team = self.length.div_ceil(EACH).next_power_of_two();
        let (shuffles, size, values) =
            (u8::from(target.takes_ptx && group >= 32), self.ty.size(), values(team.ilog2() as usize));
        let macros =
            [&common[..], &[("KEY_BYTES", &size), ("EACH", &EACH), ("GROUP", &group), ("SHUFFLES", &shuffles)]]
                .concat();
        let source = keyed_source("sort", self.ty, &macros, include_str!("rows_gpu.cl"), &values);
        (team <= group).then(|| (source, values, (self.rows.div_ceil(group / team), group)))
    }
}

impl Session<'_> {
    /// The sorted elements, or with `gives_positions` where along the axis each came from.
    pub fn sort(&self, array: &Array, axis: usize, gives_positions: bool) -> Result<Array> {
        self.by_rows(array, axis, |rows| Ok([self.sort_rows(rows, gives_positions)?])).map(|[sorted]| sorted)
    }

    pub(crate) fn sort_rows(&self, array: &Array, gives_positions: bool) -> Result<Array> {
        let (length, shape) = (array.shape().last().copied().unwrap_or(1), array.shape().clone());
        let (ty, bounds) = if gives_positions { (Type::Long, Some((0, length as i128 - 1))) } else { (array.ty, None) };
        if array.size() == 0 {
            return self.empty(ty, shape);
        }
        let (queue, keys) = (self.queue()?, self.in_order(array)?);
        if length <= LONGEST_CPU_ROW.max(256 * EACH) {
            let out = self.allocate(ty, array.size())?;
            let rows = ShortRows {
                ty: array.ty,
                gives_positions,
                out: &out,
                keys: &keys,
                rows: array.size() / length,
                length,
            };
            let (launching, kernels) = self.fitting(|target| {
                Ok(rows.design(target).map_or((None, Vec::new()), |(source, values, range)| {
                    (Some((values, range)), vec![(source, range.1)])
                }))
            })?;
            if let Some((values, range)) = launching {
                launch(&queue, self.host, &kernels[0], &values, range)?;
                let each = if self.target().is_cpu() { CPU_SECONDS_PER_KEY } else { GPU_SECONDS_PER_KEY };
                self.context()?.collector.note_work(array.size() as f64 * each / self.target().compute_units as f64);
                return Ok(Array::owning(out.clone(), ty, shape, bounds));
            }
        }
        let (memory, own_type) = self.radix_sort(keys, array.ty, array.size(), length, gives_positions)?;
        self.cast(&Array::owning(memory, own_type, shape, bounds), ty)
    }
}
