//! Picks elements by an array of indices.

use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
use smallvec::smallvec;

use crate::array::Array;
use crate::elementwise::Operand;
use crate::folds::check_axes;
use crate::layout::check_shape;
use crate::node::Node;
use crate::number::Number;
use crate::runtime::Session;

impl Session<'_> {
    /// It is lazy if the indices are known to be in range, or `are_trusted`. Otherwise it runs now, checks them as it
    /// goes, and waits. `None` if one is out of range, or if there is nothing to check them in passing.
    pub fn take(&self, array: &Array, indices: &Array, axis: usize, are_trusted: bool) -> Result<Option<Array>> {
        check_axes(array, &[axis])?;
        if !indices.ty.is_integer() && indices.size() > 0 {
            refuse!(Type, "indices must be integers, not {}", indices.ty);
        }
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
        // Until they are written to, the next use of these indices needs no check.
        if indices.is_whole()? {
            _ = indices.storage.with_stored(|stored| {
                if Some(stored.version) == version && !stored.is_shared {
                    let (least, most) = stored.bounds.unwrap_or(indices.ty.range());
                    stored.bounds = Some((least.max(-side), most.min(side - 1)));
                }
            });
        }
        Ok(Some(Array::of(node)))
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
