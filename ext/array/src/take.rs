//! Picks elements by an array of indices.

use std::ops::Range;

use opencl_rb_compiler::function::Fold;
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
use smallvec::{SmallVec, smallvec};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::folds::check_axes;
use crate::layout::{broadcast, check_shape};
use crate::node::{Bounds, Node};
use crate::number::Number;
use crate::runtime::Session;

pub(crate) fn check_indices(indices: &Array) -> Result<()> {
    if !indices.ty.is_integer() && indices.size() > 0 {
        refuse!(Type, "indices must be integers, not {}", indices.ty);
    }
    Ok(())
}

impl Session<'_> {
    /// It is lazy if the indices are known to be in range, or `are_trusted`. Otherwise it runs now, checks them as it
    /// goes, and waits. `None` if one is out of range, or if there is nothing to check them in passing.
    pub fn take(&self, array: &Array, indices: &Array, axis: usize, are_trusted: bool) -> Result<Option<Array>> {
        check_axes(array, &[axis])?;
        check_indices(indices)?;
        let (sides, side) = (array.shape(), array.shape()[axis] as i128);
        let shape: Shape = sides[..axis].iter().chain(indices.shape()).chain(&sides[axis + 1..]).copied().collect();
        check_shape(&shape)?;
        let version = indices.storage.with_stored(|stored| stored.version).ok();
        let (source, picks) = (array.node()?, self.as_signed(indices)?);
        let is_known = are_trusted
            || indices.size() == 0
            || picks.bounds.is_some_and(|(least, most)| -side <= least && most < side);
        if indices.size() > 0 && (side == 0 || (!is_known && shape.contains(&0))) {
            return Ok(None);
        }
        let (bounds, take) = (source.bounds, Operation::Take { axis, is_checked: !is_known });
        let inputs = smallvec![source.into(), picks.into()];
        if is_known {
            return self.lazy_node(take, inputs, (array.ty, shape), bounds).map(|node| Some(Array::of(node)));
        }
        let node = Node::lazy(take, inputs, array.ty, shape, bounds);
        if !self.evaluate(std::slice::from_ref(&node))? {
            return Ok(None);
        }
        self.remember_bounds(indices, version, (-side, side - 1))?;
        Ok(Some(Array::of(node)))
    }

    /// Until they are written to, the next use of these indices needs no check.
    pub(crate) fn remember_bounds(&self, indices: &Array, version: Option<u64>, bounds: Bounds) -> Result<()> {
        if indices.is_whole()? {
            _ = indices.storage.with_stored(|stored| {
                if Some(stored.version) == version && !stored.is_shared {
                    let (least, most) = stored.bounds.unwrap_or(indices.ty.range());
                    stored.bounds = Some((least.max(bounds.0), most.min(bounds.1)));
                }
            });
        }
        Ok(())
    }

    /// The least and the greatest of some integers. It waits.
    pub(crate) fn extremes(&self, indices: &Array) -> Result<Bounds> {
        self.eval(&[indices])?;
        let version = indices.storage.with_stored(|stored| stored.version).ok();
        let axes: Vec<_> = (0..indices.shape().len()).collect();
        let [least, most] =
            [Op::Minimum, Op::Maximum].map(|op| self.reduce(indices, Fold::of(op, indices.ty), &axes, false));
        let (least, most, value) = (least?, most?, |array| self.first(array).map(|it| it.ty.wrapped(it.bits.into())));
        self.eval(&[&least, &most])?;
        let bounds = (value(&least)?, value(&most)?);
        self.remember_bounds(indices, version, bounds).map(|()| bounds)
    }

    /// An index outside `allowed`, if there is one. It waits, unless their bounds are known.
    pub(crate) fn stray_index(&self, indices: &Array, allowed: Range<i128>) -> Result<Option<i128>> {
        check_indices(indices)?;
        let stray = |(least, most): Bounds| [least, most].into_iter().find(|index| !allowed.contains(index));
        if indices.size() == 0 || stray(indices.node()?.bounds.unwrap_or(indices.ty.range())).is_none() {
            return Ok(None);
        }
        self.eval(&[indices])?;
        let version = indices.storage.with_stored(|stored| stored.version).ok();
        let beyond = |op, bound| self.binary(op, indices, Operand::Number(Number::Integer(bound)));
        let strays = self.binary(Op::Or, &beyond(Op::Less, allowed.start)?, &beyond(Op::AtLeast, allowed.end)?)?;
        let axes: Vec<_> = (0..indices.shape().len()).collect();
        match self.first(&self.reduce(&strays, Fold::of(Op::Or, Type::Bool), &axes, false)?)?.bits {
            0 => self.remember_bounds(indices, version, (allowed.start, allowed.end - 1)).map(|()| None),
            _ => self.extremes(indices).map(stray),
        }
    }

    pub(crate) fn require_within(&self, indices: &Array, axis: usize, side: usize) -> Result<()> {
        match self.stray_index(indices, -(side as i128)..side as i128)? {
            Some(stray) => refuse!(Index, "index {stray} is out of range for axis {axis} of size {side}"),
            None => Ok(()),
        }
    }

    /// Each element from its own place along the axis. The other axes broadcast.
    pub fn take_along_axis(&self, array: &Array, indices: &Array, axis: usize) -> Result<Array> {
        check_axes(array, &[axis])?;
        let (mut others, side) = (array.shape().clone(), array.shape()[axis]);
        others[axis] = 1;
        if indices.shape().len() != others.len() || broadcast(&others, indices.shape()).is_err() {
            refuse!(
                Argument,
                "indices of shape {:?} do not fit shape {:?} along axis {axis}",
                indices.shape(),
                array.shape()
            );
        }
        self.require_within(indices, axis, side)?;
        let (indices, size) = (self.cast(indices, Type::Long)?, Operand::Number(Number::Integer(side as i128)));
        let forward = self.binary(Op::Add, &indices, size)?;
        let mut places =
            self.select(&self.binary(Op::Less, &indices, Operand::ZERO)?, [(&forward).into(), (&indices).into()])?;
        let strides = shape::row_major(array.shape());
        let times = |places: &Array, axis: usize| {
            self.binary(Op::Multiply, places, Operand::Number(Number::Integer(strides[axis].into())))
        };
        places = times(&places, axis)?;
        for other in (0..others.len()).filter(|&other| others[other] != 1) {
            let sides = (other..others.len()).map(|at| if at == other { others[at] } else { 1 }).collect();
            let along = Array::of(self.lazy_node(Operation::Position, SmallVec::new(), (Type::Long, sides), None)?);
            places = self.binary(Op::Add, &places, &times(&along, other)?)?;
        }
        let taken = self.take(&self.reshape(array, smallvec![array.size()])?, &places, 0, true)?;
        taken.map_or_else(|| refuse!(Internal, "checked indices are out of range"), Ok)
    }

    /// As `int` or `long`, in which none that is out of range wraps into it.
    fn as_signed(&self, indices: &Array) -> Result<std::sync::Arc<Node>> {
        let (node, greatest) = (indices.node()?, i128::from(i64::MAX));
        if indices.ty == Type::Ulong && node.bounds.is_none_or(|(_, most)| most > greatest) {
            let capped =
                self.apply(Op::Minimum, &[Operand::Array(indices), Operand::Number(Number::Integer(greatest))])?;
            return self.cast_node(capped.node()?, Type::Long);
        }
        self.cast_node(node, if indices.ty.size() < 4 || indices.ty == Type::Int { Type::Int } else { Type::Long })
    }
}
