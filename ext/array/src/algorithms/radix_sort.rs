//! A stable sort of long rows, a digit at a time: count the digits in each tile, scan the counts, scatter.

use std::fmt::Display;
use std::sync::Arc;

use opencl_rb_compiler::function::Fold;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_core::memory::Memory;

use super::keys::keyed_source;
use super::written::index_type;
use crate::array::Array;
use crate::launch::{Value, launch};
use crate::runtime::Session;

/// The keys of each of a GPU's work-items.
const ITEMS: usize = 16;

struct Design {
    file: &'static str,
    digit_bits: usize,
    team: usize,
    tile: usize,
}

fn design(target: &Target, count: usize) -> Design {
    if target.is_cpu() {
        let tile = (count / (4 * target.compute_units)).max(4096);
        return Design { file: include_str!("radix_cpu.cl"), digit_bits: 8, team: 1, tile };
    }
    let (file, digit_bits, team) = match target.takes_ptx && target.largest_group >= 256 {
        true => (include_str!("radix_nvidia.cl"), 8, 256),
        false => (include_str!("radix_gpu.cl"), 4, target.largest_group.min(128)),
    };
    Design { file, digit_bits, team, tile: team * ITEMS }
}

/// Keys, and their positions. Where none are wanted, any buffer stands in.
type Pair<'a> = [&'a Arc<Memory>; 2];

impl Session<'_> {
    /// Gives the keys, or their positions in their rows, with the type of those.
    pub(crate) fn radix_sort(
        &self,
        (memory, start): (Arc<Memory>, usize),
        ty: Type,
        count: usize,
        length: usize,
        gives_positions: bool,
    ) -> Result<(Arc<Memory>, Type)> {
        // A write between a count and its scatter would send keys out of bounds, so it sorts a copy.
        let mut keys = [self.copy_span(&memory, ty, start..start + count)?, self.allocate(ty, count)?];
        drop(memory);
        let (queue, index) = (self.queue()?, index_type(count.max(count / length * 256)));
        let room = if gives_positions { count } else { 1 };
        let mut positions = [self.allocate(index, room)?, self.allocate(index, room)?];
        let sizes = |design: &Design, shift| {
            let sizes = [length, design.tile, length.div_ceil(design.tile)].map(|size| Value::integer(index, size));
            [&sizes[..], &[Value::integer(Type::Uint, shift)]].concat()
        };
        fn counting<'a>(
            counts: &'a Arc<Memory>,
            from: Pair<'a>,
            [ty, index]: [Type; 2],
            sizes: &[Value<'a>],
        ) -> Vec<Value<'a>> {
            [&[Value::Writes(counts, index), Value::Reads(from[0], ty)], sizes].concat()
        }
        fn scattering<'a>(
            to: Pair<'a>,
            from: Pair<'a>,
            starts: &'a Arc<Memory>,
            [ty, index]: [Type; 2],
            sizes: &[Value<'a>],
        ) -> Vec<Value<'a>> {
            let buffers = [
                Value::Writes(to[0], ty),
                Value::Writes(to[1], index),
                Value::Reads(from[0], ty),
                Value::Reads(from[1], index),
            ];
            [&buffers[..], &[Value::Reads(starts, index)], sizes].concat()
        }
        let (design, kernels) = self.fitting(|target| {
            let (design, any) = (design(target, count), [&keys[0]; 2]);
            let (digits, has_positions, sizes) = (1 << design.digit_bits, u8::from(gives_positions), sizes(&design, 0));
            let macros: [(_, &dyn Display); 5] = [
                ("INDEX", &index),
                ("POSITIONS", &has_positions),
                ("DIGITS", &digits),
                ("TEAM", &design.team),
                ("ITEMS", &ITEMS),
            ];
            let kernels = [
                ("sort_count", counting(any[0], any, [ty, index], &sizes)),
                ("sort_scatter", scattering(any, any, any[0], [ty, index], &sizes)),
            ];
            let sources =
                kernels.map(|(label, values)| (keyed_source(label, ty, &macros, design.file, &values), design.team));
            Ok((design, sources.into()))
        })?;
        let range = (count / length * length.div_ceil(design.tile), design.team);
        for shift in (0..8 * ty.size()).step_by(design.digit_bits) {
            let (counts, sizes) = (self.allocate(index, range.0 << design.digit_bits)?, sizes(&design, shift));
            let [from, to] = [0, 1].map(|side| [&keys[side], &positions[side]]);
            launch(&queue, self.host, &kernels[0], &counting(&counts, from, [ty, index], &sizes), range)?;
            let counts = Array::owning(counts, index, [range.0 << design.digit_bits][..].into(), None);
            let starts = self.in_order(&self.scan(&counts, Fold::of(Op::Add, index), None, true)?)?.0;
            launch(&queue, self.host, &kernels[1], &scattering(to, from, &starts, [ty, index], &sizes), range)?;
            keys.reverse();
            positions.reverse();
        }
        Ok(if gives_positions { (positions[0].clone(), index) } else { (keys[0].clone(), ty) })
    }
}
