//! The greatest or the least few of each row, with their positions.

use std::fmt::Display;

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use super::keys::keyed_source;
use crate::array::Array;
use crate::elementwise::Operand;
use crate::launch::{Value, launch};
use crate::number::Number;
use crate::runtime::Session;
use crate::slicing::{Index, slice};

/// For more than this, sorting the row is as quick.
const MOST: usize = 64;
/// What a GPU's work-item holds of a piece.
const EACH: usize = 16;

/// The length of a piece, and the work-items that share it.
fn piece(target: &Target, rows: usize, length: usize) -> (usize, usize) {
    if target.is_cpu() {
        return (length.div_ceil((4 * target.compute_units).div_ceil(rows)).clamp(1 << 14, 1 << 30), 1);
    }
    let team = length.div_ceil(EACH).next_power_of_two().clamp(32, 256).min(target.largest_group);
    (team * EACH, team)
}

impl Session<'_> {
    /// The best first, and of equals the earlier. NaN counts as the greatest.
    pub fn topk(&self, array: &Array, axis: usize, wanted: usize, is_largest: bool) -> Result<[Array; 2]> {
        self.by_rows(array, axis, |rows| {
            let length = rows.shape()[rows.shape().len() - 1];
            if wanted > length {
                refuse!(Argument, "cannot take {wanted} of the {length} elements along axis {axis}");
            }
            let selected = if wanted <= MOST && wanted * rows.size() > 0 {
                self.select_best(rows, length, wanted, is_largest)?
            } else {
                None
            };
            selected.map_or_else(|| self.sort_best(rows, length, wanted, is_largest), Ok)
        })
    }

    /// Each round keeps the best of each piece, until one piece is left. `None` where the groups are too small.
    fn select_best(&self, array: &Array, whole: usize, wanted: usize, is_largest: bool) -> Result<Option<[Array; 2]>> {
        let (queue, ty, rows) = (self.queue()?, array.ty, array.size() / whole);
        let ((mut keys, mut start), mut origins, mut length) = (self.in_order(array)?, None, whole);
        loop {
            let values = |[out, out_origins]: [_; 2], span: usize, out_length| {
                let sizes = [start, length, span, length.div_ceil(span), out_length]
                    .map(|size| Value::integer(Type::Ulong, size));
                let settings =
                    [wanted, origins.is_some().into(), is_largest.into()].map(|it| Value::integer(Type::Int, it));
                let read = [Value::Reads(&keys, ty), Value::Reads(origins.as_ref().unwrap_or(&keys), Type::Long)];
                [&[Value::Writes(out, ty), Value::Writes(out_origins, Type::Long)][..], &read, &sizes, &settings]
                    .concat()
            };
            let ((span, team), kernels) = self.fitting(|target| {
                let ((span, team), is_alone) = (piece(target, rows, length), u8::from(target.is_cpu()));
                let macros: [(_, &dyn Display); 3] = [("ALONE", &is_alone), ("MOST", &MOST), ("EACH", &EACH)];
                Ok((
                    (span, team),
                    vec![(
                        keyed_source("topk", ty, &macros, include_str!("topk.cl"), &values([&keys; 2], span, 0)),
                        team,
                    )],
                ))
            })?;
            let pieces = length.div_ceil(span);
            if pieces > 1 && 2 * wanted > span {
                return Ok(None);
            }
            let kept = (pieces - 1) * wanted + wanted.min(length - (pieces - 1) * span);
            let (best, places) = (self.allocate(ty, rows * kept)?, self.allocate(Type::Long, rows * kept)?);
            launch(&queue, self.host, &kernels[0], &values([&best, &places], span, kept), (rows * pieces, team))?;
            if pieces == 1 {
                let mut shape = array.shape().clone();
                shape.last_mut().into_iter().for_each(|side| *side = wanted);
                let places = Array::owning(places, Type::Long, shape.clone(), Some((0, whole as i128 - 1)));
                return Ok(Some([Array::owning(best, ty, shape, None), places]));
            }
            (keys, start, origins, length) = (best, 0, Some(places), kept);
        }
    }

    /// For the largest, the row is sorted backwards and read from its end, which keeps the earlier of equals first.
    fn sort_best(&self, array: &Array, length: usize, wanted: usize, is_largest: bool) -> Result<[Array; 2]> {
        let along = |array: &Array, last, step| {
            slice(&array.layout, &[Index::Rest, Index::Run { first: None, last, excludes_last: true, step }])
                .map(|it| array.view(it.0))
        };
        let turned = |array: &Array| along(array, None, if is_largest { -1 } else { 1 });
        let keys = self.copy(&turned(array)?)?;
        let best = |gives_positions| {
            self.copy(&along(&turned(&self.sort_rows(&keys, gives_positions)?)?, Some(wanted as i128), 1)?)
        };
        let (values, places) = (best(false)?, best(true)?);
        let last = Operand::Number(Number::Integer(length as i128 - 1));
        Ok([values, if is_largest { self.apply(Op::Subtract, &[last, Operand::Array(&places)])? } else { places }])
    }
}
