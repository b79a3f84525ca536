//! Adds many values by index to a vector that is too long for local memory, without a global atomic for each.

use std::fmt::Display;
use std::sync::Arc;

use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer::read_before;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::runtime::wait::Host;

use crate::algorithms::written::{independent, source};
use crate::array::Array;
use crate::launch::{Range, Value, launch, provided};
use crate::runtime::Session;

/// With more, each bin gets too little of a tile for dealing to pay.
const BINS: usize = 128;
/// The classes, in bytes, of a target so small that each group adds up all of it, and needs no bins.
pub(crate) const LOCAL_SUMS: [usize; 2] = [8 << 10, 32 << 10];
/// Up to this length, a vector's sums fit local memory whole.
const SHORT: usize = LOCAL_SUMS[1] / size_of::<u32>();
/// Fewer values, in all or for each place, do not repay the second pass.
const FEWEST: usize = 1 << 23;
const FEWEST_EACH: usize = 12;
/// The values that are dealt at a time, which bounds the bins' memory.
const PIECE: usize = 1 << 25;

/// What local memory allows: the places of a bin, a group's size, and the values that each work-item deals.
fn limits(target: &Target) -> [usize; 3] {
    let [widest, group, each] = if target.local_memory >= 48 << 10 { [8 << 10, 512, 10] } else { [4 << 10, 256, 8] };
    [widest, target.largest_group.min(group), each]
}

pub(crate) fn suits_bins(vector: &Array, count: usize, target: &Target) -> bool {
    let has_room = !target.is_cpu() && target.local_memory >= 32 << 10;
    let fits = vector.shape().len() == 1 && (SHORT + 1..=BINS * limits(target)[0]).contains(&vector.size());
    has_room && fits && vector.ty.size() == 4 && count >= FEWEST.max(FEWEST_EACH * vector.size())
}

struct Bins<'a> {
    vector: &'a Array,
    /// Integers are added as `uint`, which wraps.
    ty: Type,
    /// Each with its first element. The values also have a step.
    values: (Arc<Memory>, usize, i64),
    indices: (Arc<Memory>, usize, Type),
    count: usize,
    /// A bin's places, and the values that it has room for.
    width: usize,
    room: usize,
    dealt: Arc<Memory>,
    places: Arc<Memory>,
    /// They reach the vector only once every index has been checked.
    sums: Arc<Memory>,
}

impl Bins<'_> {
    fn piece_after(&self, done: usize) -> usize {
        PIECE.min(self.count - done)
    }

    fn arguments<'a>(&'a self, done: usize, filled: &'a Arc<Memory>, vector: &'a Arc<Memory>) -> Vec<Value<'a>> {
        let ((values, first, step), (indices, first_index, pick)) = (&self.values, &self.indices);
        let sizes = [self.piece_after(done), self.vector.size(), self.width.ilog2() as usize, self.room];
        [
            &[Value::Writes(&self.sums, self.ty), Value::Writes(filled, Type::Uint)][..],
            &[Value::Writes(&self.dealt, Type::Uint), Value::Writes(&self.places, Type::Ushort)],
            &[Value::Writes(vector, self.ty)],
            &[self.vector.layout.offset as i64, self.vector.layout.strides[0]].map(Value::long),
            &[Value::Reads(values, self.ty), Value::long(*first as i64 + done as i64 * step), Value::long(*step)],
            &[Value::Reads(indices, *pick), Value::integer(Type::Ulong, first_index + done)],
            &sizes.map(|size| Value::integer(Type::Uint, size)),
        ]
        .concat()
    }

    fn kernels(&self, done: usize, target: &Target) -> [(Source, Range); 3] {
        let ([widest, group, each], pick) = (limits(target), self.indices.2);
        let macros: [(_, &dyn Display); 10] = [
            ("T", &self.ty),
            ("PICK", &pick),
            ("SIGNED", &u8::from(pick.is_signed())),
            ("BINS", &BINS),
            ("WIDEST", &widest),
            ("GROUP", &group),
            ("EACH", &each),
            ("REAL", &u8::from(self.ty.is_real())),
            ("WIDE", &0),
            ("PTX", &u8::from(target.takes_ptx)),
        ];
        let files = [include_str!("atomic_add.cl"), include_str!("bins.cl")];
        let (arguments, bins) = (self.arguments(done, &self.sums, &self.sums), self.vector.size().div_ceil(self.width));
        [
            ("deal", (self.piece_after(done).div_ceil(group * each), group)),
            ("add_up", (bins * (4 * target.compute_units / bins).max(1), group)),
            ("merge", independent(self.vector.size(), target)),
        ]
        .map(|(label, range)| (source(label, &macros, &files, &arguments), range))
    }
}

impl Session<'_> {
    /// Checks the indices in passing, unless they `are_trusted`. False if one is out of range, and nothing has changed.
    pub(crate) fn add_through_bins(
        &self,
        vector: &Array,
        indices: &Array,
        values: &Array,
        are_trusted: bool,
    ) -> Result<bool> {
        self.eval(&[vector, indices, values])?;
        let (side, version) = (vector.size() as i128, indices.storage.with_stored(|stored| stored.version).ok());
        let is_known = are_trusted || indices.node()?.bounds.is_some_and(|(least, most)| -side <= least && most < side);
        let (queue, bins) = (self.queue()?, self.bins(vector, indices, values)?);
        for done in (0..bins.count).step_by(PIECE) {
            let filled = self.peek(&self.zeros(Type::Uint, [1 + BINS][..].into())?)?.get()?;
            let steps = self.fitting_steps(|target| bins.kernels(done, target).into())?;
            let run = |step: usize, host: &dyn Host, memory: &Arc<Memory>| {
                launch(&queue, host, &steps[step].0, &bins.arguments(done, &filled, memory), steps[step].1)
            };
            run(0, self.host, &bins.sums)?;
            let (add_up, mut strays) = (|| run(1, self.host, &bins.sums), [0; 4]);
            if is_known { add_up() } else { read_before(&Order::on(&queue, self.host), &filled, &mut strays, add_up) }?;
            if strays != [0; 4] {
                return Ok(false);
            }
            if done + PIECE >= bins.count {
                self.remember_bounds(indices, version.filter(|_| !is_known), (-side, side - 1))?;
                self.write_in_place(vector, |memory, is_clear| {
                    provided(self.host, is_clear, |host| run(2, host, memory))
                })?;
            }
        }
        Ok(true)
    }

    fn bins<'a>(&self, vector: &'a Array, indices: &Array, values: &Array) -> Result<Bins<'a>> {
        let values = values.view(values.layout.broadcast_to(indices.shape())?);
        let (values, step) = match values.layout.joined_stride(0..indices.shape().len()) {
            Some(step) => (values, step),
            None => (self.copy(&values)?, 1),
        };
        let (side, count, (picks, first_index)) = (vector.size(), indices.size(), self.in_order(indices)?);
        let width = side.div_ceil(BINS).next_power_of_two();
        let even_share = count.min(PIECE) * width / side;
        let room = (even_share + even_share / 8).next_multiple_of(64);
        let ty = if vector.ty.is_real() { vector.ty } else { Type::Uint };
        Ok(Bins {
            vector,
            ty,
            values: (self.peek(&values)?.get()?, values.layout.offset, step),
            indices: (picks, first_index, indices.ty),
            count,
            width,
            room,
            dealt: self.allocate(Type::Uint, side.div_ceil(width) * room)?,
            places: self.allocate(Type::Ushort, side.div_ceil(width) * room)?,
            sums: self.peek(&self.zeros(ty, [side][..].into())?)?.get()?,
        })
    }
}
