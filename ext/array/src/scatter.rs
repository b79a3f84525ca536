//! Writing and adding by index, and counting labels.

use std::fmt::Display;
use std::sync::Arc;

use opencl_rb_compiler::graph::NARROW;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::{Result, refuse};

use crate::algorithms::written::{independent, index_type, source};
use crate::array::Array;
use crate::assign::{assignable, refuse_broadcast_view};
use crate::bins::LOCAL_SUMS;
use crate::bins::suits_bins;
use crate::elementwise::Operand;
use crate::folds::check_axes;
use crate::launch::{Range, Value, launch, provided};
use crate::layout::{Layout, check_shape};
use crate::number::Number;
use crate::runtime::Session;
use crate::take::check_indices;

/// What a CPU's work-item takes of the inner axis.
const CPU_COLUMNS: usize = 256;
/// The values that each place must get, for local sums to pay.
const CROWD: usize = 256;

/// The strides of the outer axes, of `count` axes from `axis` on, and of the inner ones.
fn three_strides(layout: &Layout, axis: usize, count: usize) -> Option<[i64; 3]> {
    let [outer, own, inner] =
        [0..axis, axis..axis + count, axis + count..layout.shape.len()].map(|it| layout.joined_stride(it));
    Some([outer?, own?, inner?])
}

/// Where elements start, and their three strides.
type Walk = (usize, [i64; 3]);

struct Scatter {
    ty: Type,
    adds: bool,
    target: Walk,
    values: (Arc<Memory>, Walk),
    indices: (Arc<Memory>, usize, Type),
    /// The outer axes, the indices, and the inner axes.
    sizes: [usize; 3],
    side: usize,
}

impl Scatter {
    fn part(&self) -> Type {
        if self.adds && self.ty.is_inexact() { self.ty.part() } else { self.ty.part().unsigned() }
    }

    fn goes_in_order(&self, target: &Target) -> bool {
        target.is_cpu() || self.sizes[1] == 1 || (self.adds && self.part().size() == 8 && !target.has_long_atomics)
    }

    fn arguments<'a>(&'a self, memory: &'a Arc<Memory>, winners: &'a Arc<Memory>) -> Vec<Value<'a>> {
        let walk = |(start, [outer, own, inner]): Walk| [start as i64, outer, own, inner].map(Value::long);
        let (index, (indices, first, ty)) = (index_type(shape::count(&self.sizes)), &self.indices);
        [
            &[Value::Writes(memory, self.part())][..],
            &walk(self.target),
            &[Value::Reads(&self.values.0, self.part())],
            &walk(self.values.1),
            &[Value::Reads(indices, *ty), Value::integer(Type::Ulong, *first), Value::Writes(winners, Type::Uint)],
            &self.sizes.map(|size| Value::integer(index, size)),
            &[Value::long(self.side as i64)],
        ]
        .concat()
    }

    /// The last is the one that writes.
    fn kernels(&self, target: &Target, arguments: &[Value]) -> Vec<(Source, Range)> {
        let ([outer, count, inner], part) = (self.sizes, self.part());
        let (total, places) = (outer * count * inner, outer * self.side * inner);
        let columns = usize::from(self.goes_in_order(target)) * if target.is_cpu() { CPU_COLUMNS } else { 1 };
        let fits = |bytes: &usize| places * self.ty.size() <= *bytes && *bytes < target.local_memory;
        let local = LOCAL_SUMS.into_iter().find(fits).filter(|_| self.adds && total / CROWD >= places).unwrap_or(0);
        let macros: [(_, &dyn Display); 11] = [
            ("T", &part),
            ("PARTS", &(self.ty.size() / part.size())),
            ("PICK", &self.indices.2),
            ("INDEX", &index_type(total)),
            ("ADDS", &u8::from(self.adds)),
            ("FLAT", &u8::from(outer * inner == 1)),
            ("COLUMNS", &columns),
            ("REAL", &u8::from(part.is_real())),
            ("WIDE", &u8::from(part.size() == 8)),
            ("PTX", &u8::from(target.takes_ptx && (part.size() == 4 || target.has_tensor_cores))),
            ("LOCAL_SUMS", &(local / part.size())),
        ];
        let files =
            [if self.adds && columns == 0 { include_str!("atomic_add.cl") } else { "" }, include_str!("scatter.cl")];
        let kernel = |label, range| (source(label, &macros, &files, arguments), range);
        let strided = |items| {
            let (groups, size) = independent(items, target);
            (groups.min(target.compute_units * if local > 0 { 6 } else { 64 }), size)
        };
        match columns {
            0 if self.adds => vec![kernel("scatter", strided(total))],
            0 => [("forget", count), ("claim", count), ("scatter", total)].map(|it| kernel(it.0, strided(it.1))).into(),
            1 => vec![kernel("scatter", independent(outer * inner, target))],
            _ => vec![kernel("scatter", (outer * inner.div_ceil(columns), 1))],
        }
    }
}

impl Session<'_> {
    /// Writes to the places that `take` would read, or `adds` to them. Where an index repeats, its last value stays.
    pub fn scatter(&self, target: &Array, indices: &Array, values: Operand, axis: usize, adds: bool) -> Result<()> {
        check_axes(target, &[axis])?;
        refuse_broadcast_view(target)?;
        if adds && target.ty == Type::Bool {
            refuse!(Type, "scatter_add does not apply to bool arrays; cast the array first");
        }
        let sides = target.shape();
        let shape: Shape = [&sides[..axis], indices.shape(), &sides[axis + 1..]].concat().into();
        check_shape(&shape)?;
        let values = match values {
            Operand::Array(array) => self.cast(&assignable(array, target.ty, &shape)?, target.ty)?,
            Operand::Number(number) => self.scalar(number, target.ty)?,
        };
        check_indices(indices)?;
        if adds
            && suits_bins(target, indices.size(), self.target())
            && self.add_through_bins(target, indices, &values, false)?
        {
            return Ok(());
        }
        self.require_within(indices, axis, sides[axis])?;
        if shape.contains(&0) {
            return Ok(());
        }
        // Atomics need 32 bits, and the kernels a target that three strides can walk.
        let work = match target.ty {
            ty if adds && ty.size() < 4 => ty.accumulator(),
            ty => ty,
        };
        if work == target.ty && three_strides(&target.layout, axis, 1).is_some() {
            return self.scatter_checked(target, indices, &values, (&shape, axis), adds);
        }
        let copy = self.copy(&self.cast(target, work)?)?;
        self.scatter_checked(&copy, indices, &self.cast(&values, work)?, (&shape, axis), adds)?;
        self.assign(target, Operand::Array(&copy), None)
    }

    fn scatter_checked(
        &self,
        target: &Array,
        indices: &Array,
        values: &Array,
        (shape, axis): (&[usize], usize),
        adds: bool,
    ) -> Result<()> {
        self.eval(&[target, indices, values])?;
        let memory_of = |array: &Array| self.peek(array)?.get();
        let apart = |array: &Array| match memory_of(array)?.location().0 == memory_of(target)?.location().0 {
            true => self.copy(array),
            false => Ok(array.clone()),
        };
        let (values, rank) = (apart(values)?, indices.shape().len());
        let mut values = values.view(values.layout.broadcast_to(shape)?);
        if three_strides(&values.layout, axis, rank).is_none() {
            values = self.copy(&values)?;
        }
        let strides = |array: &Array, count| three_strides(&array.layout, axis, count).unwrap_or_default();
        let ((picks, first), steps) = (self.in_order(&apart(indices)?)?, strides(&values, rank));
        let (queue, side) = (self.queue()?, target.shape()[axis]);
        // An index's place among them must fit a `uint`.
        for done in (0..indices.size()).step_by(NARROW) {
            let scatter = Scatter {
                ty: target.ty,
                adds,
                target: (target.layout.offset, strides(target, 1)),
                values: (memory_of(&values)?, ((values.layout.offset as i64 + done as i64 * steps[1]) as usize, steps)),
                indices: (picks.clone(), first + done, indices.ty),
                sizes: [
                    shape::count(&shape[..axis]),
                    NARROW.min(indices.size() - done),
                    shape::count(&shape[axis + rank..]),
                ],
                side,
            };
            let winners =
                self.allocate(Type::Uint, if adds || scatter.goes_in_order(self.target()) { 1 } else { side })?;
            let steps = self.fitting_steps(|target| scatter.kernels(target, &scatter.arguments(&winners, &winners)))?;
            self.write_in_place(target, |memory, is_clear| {
                let arguments = scatter.arguments(memory, &winners);
                provided(self.host, is_clear, |host| {
                    steps.iter().try_for_each(|(kernel, range)| launch(&queue, host, kernel, &arguments, *range))
                })
            })?;
        }
        Ok(())
    }

    /// How often each label comes, or the sum of its weights. Without a `size`, there is just room for the greatest.
    pub fn bincount(&self, labels: &Array, weights: Option<&Array>, size: Option<usize>) -> Result<Array> {
        let labels = &if labels.ty == Type::Bool { self.cast(labels, Type::Uchar)? } else { labels.clone() };
        check_indices(labels)?;
        if let Some(weights) = weights.filter(|weights| weights.shape() != labels.shape()) {
            refuse!(Argument, "weights of shape {:?} do not fit labels of shape {:?}", weights.shape(), labels.shape());
        }
        let (bins, stray) = match size {
            Some(size) => (size, self.stray_index(labels, 0..size as i128)?),
            None if labels.size() == 0 => (0, None),
            None => self
                .extremes(labels)
                .map(|(least, most)| ((most + 1).clamp(0, i64::MAX.into()) as usize, (least < 0).then_some(least)))?,
        };
        match stray {
            Some(label @ ..0) => refuse!(Index, "a label cannot be negative ({label})"),
            Some(label) => refuse!(Index, "label {label} is out of range for size: {bins}"),
            None => {}
        }
        let one = Operand::Number(Number::Integer(1));
        let (values, work, ty) = match weights {
            None => (one, if labels.size() < NARROW { Type::Uint } else { Type::Long }, Type::Long),
            Some(weights) if weights.ty.is_inexact() => {
                (weights.into(), weights.ty.promote(self.runtime.real(), Type::Double), weights.ty)
            }
            Some(weights) => (weights.into(), weights.ty.accumulator(), weights.ty.accumulator()),
        };
        let sums = self.zeros(work, [bins][..].into())?;
        if labels.size() > 0 {
            let values = match values {
                Operand::Array(weights) => self.cast(weights, work)?,
                Operand::Number(one) => self.scalar(one, work)?,
            };
            match suits_bins(&sums, labels.size(), self.target()) {
                true => _ = self.add_through_bins(&sums, labels, &values, true)?,
                false => self.scatter_checked(&sums, labels, &values, (labels.shape(), 0), true)?,
            }
        }
        self.cast(&sums, ty)
    }

    /// An array of no axes.
    fn scalar(&self, number: Number, ty: Type) -> Result<Array> {
        let array = self.empty(ty, Shape::new())?;
        self.assign(&array, Operand::Number(number), None).map(|()| array)
    }
}
