//! Copies of stored elements: by the driver where they lie in order, and through tiles where they lie transposed.

use std::ops::Range;
use std::sync::Arc;

use opencl_rb_compiler::function::Function;
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::commands::buffer::Copy;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::{Result, refuse};
use smallvec::smallvec;

use super::written::source;
use crate::array::Array;
use crate::launch::Value;
use crate::layout::Layout;
use crate::node::{Leaf, Node};
use crate::runtime::Session;

const SHORTEST_TRANSPOSED: usize = 16;

/// The sides and strides of a stack of matrices whose columns are contiguous.
fn as_transposed(layout: &Layout) -> Option<[(usize, i64); 3]> {
    let mut axes: Vec<_> =
        layout.shape.iter().copied().zip(layout.strides.iter().copied()).filter(|it| it.0 > 1).collect();
    axes.dedup_by(|inner, outer| {
        let joins = outer.1 == inner.1 * inner.0 as i64;
        *outer = if joins { (outer.0 * inner.0, inner.1) } else { *outer };
        joins
    });
    let axes: [_; 3] = [&[(1, 0)][..usize::from(axes.len() == 2)], &axes].concat().try_into().ok()?;
    (axes[1].1 == 1 && axes[1].0.min(axes[2].0) >= SHORTEST_TRANSPOSED).then_some(axes)
}

impl Session<'_> {
    /// Row-major, in a storage of its own. That of a lazy array is lazy.
    pub fn copy(&self, array: &Array) -> Result<Array> {
        loop {
            let node = array.node()?;
            let Some(leaf) = node.leaf().filter(|_| !array.is_lazy()) else { return self.lazy_copy(array) };
            let memory = self.copy_elements(leaf.clone(), array.ty)?;
            // Another thread's write may have come first.
            if node.leaf().is_some_and(|now| now.is_same_place(&leaf)) {
                return Ok(Array::owning(memory, array.ty, array.shape().clone(), node.bounds));
            }
        }
    }

    pub(crate) fn copy_span(&self, memory: &Arc<Memory>, ty: Type, span: Range<usize>) -> Result<Arc<Memory>> {
        if memory.driver.is_svm() && !span.is_empty() {
            return self.copy_by_kernel(
                Leaf::alone(memory.clone(), Layout { offset: span.start, ..Layout::dense([span.len()][..].into()) }),
                ty,
            );
        }
        let (queue, copy) = (self.queue()?, self.allocate(ty, span.len())?);
        if !span.is_empty() {
            Copy::new(memory.clone(), span.start * ty.size(), copy.clone(), 0, copy.size)?
                .run(&Order::on(&queue, self.host))?;
        }
        Ok(copy)
    }

    /// In row-major order.
    pub(crate) fn copy_elements(&self, leaf: Leaf, ty: Type) -> Result<Arc<Memory>> {
        match as_transposed(&leaf.layout) {
            _ if leaf.layout.is_contiguous() => self.copy_span(&leaf.memory, ty, leaf.layout.extent()),
            Some(axes) if !self.target().is_cpu() => self.transpose(&leaf, ty, axes),
            _ => self.copy_by_kernel(leaf, ty),
        }
    }

    fn copy_by_kernel(&self, leaf: Leaf, ty: Type) -> Result<Arc<Memory>> {
        let (shape, copy) = (leaf.layout.shape.clone(), Operation::Map(Function::Row(Op::Copy, ty)));
        let node = Node::lazy(
            copy,
            smallvec![Node::stored(ty, Leaf::alone(leaf.memory, leaf.layout), None).into()],
            ty,
            shape,
            None,
        );
        self.evaluate(std::slice::from_ref(&node))?;
        node.leaf().map_or_else(|| refuse!(Internal, "a copy is lazy after its evaluation"), |leaf| Ok(leaf.memory))
    }

    fn transpose(&self, leaf: &Leaf, ty: Type, [stack, (rows, _), columns]: [(usize, i64); 3]) -> Result<Arc<Memory>> {
        let copy = self.allocate(ty, leaf.layout.size())?;
        self.run_written(|target| {
            let group = target.largest_group.min(256);
            let fits =
                |tile: &usize| tile * (tile + 1) * ty.size() <= target.local_memory.min(17 << 10) && *tile <= group;
            let tile = [64, 32, 16, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
            let (down, across) = (rows.div_ceil(tile), columns.0.div_ceil(tile));
            let numbers = [leaf.layout.offset as i64, rows as i64, columns.0 as i64, stack.1, columns.1];
            let mut values = vec![Value::Writes(&copy, ty), Value::Reads(&leaf.memory, ty)];
            values.extend(numbers.map(Value::long));
            values.extend([down, across].map(|count| Value::integer(Type::Uint, count)));
            let tile_rows = (group / tile).min(tile);
            let macros: [(_, &dyn std::fmt::Display); 3] =
                [("T", &ty.bits().spelling()), ("TILE", &tile), ("TILE_ROWS", &tile_rows)];
            (
                source("transpose", &macros, &[include_str!("transpose.cl")], &values),
                values,
                (stack.0 * down * across, tile * tile_rows),
            )
        })?;
        Ok(copy)
    }
}
