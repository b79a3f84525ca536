//! Where an array's elements lie in its storage.

use std::ops::Range;

use opencl_rb_compiler::graph::Placement;
use opencl_rb_compiler::shape::{self, Shape, Strides};
use opencl_rb_core::{Result, refuse};
use smallvec::SmallVec;

pub const MOST_DIMENSIONS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    pub offset: usize,
}

/// Sides and their strides, the longest stride first.
pub type Steps = SmallVec<[(usize, usize); 4]>;

pub fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MOST_DIMENSIONS {
        refuse!(Argument, "an array has at most {MOST_DIMENSIONS} dimensions");
    }
    let mut sides = shape.iter().filter(|&&side| side > 0);
    if sides.try_fold(1i64, |count, &side| count.checked_mul(side.try_into().ok()?)).is_none() {
        refuse!(Range, "the size of shape {shape:?} overflows 64 bits");
    }
    Ok(())
}

pub fn broadcast(first: &[usize], second: &[usize]) -> Result<Shape> {
    if first == second {
        return Ok(first.into());
    }
    let (longer, shorter) = if first.len() >= second.len() { (first, second) } else { (second, first) };
    let mut shape = Shape::from(longer);
    for (side, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        match *side {
            1 => *side = other,
            own if own == other || other == 1 => {}
            _ => refuse!(Argument, "shapes {first:?} and {second:?} do not broadcast together"),
        }
    }
    check_shape(&shape).map(|()| shape)
}

impl Layout {
    pub fn dense(shape: Shape) -> Self {
        Self { strides: shape::row_major(&shape), shape, offset: 0 }
    }

    pub fn size(&self) -> usize {
        shape::count(&self.shape)
    }

    pub fn is_contiguous(&self) -> bool {
        shape::is_row_major(&self.shape, &self.strides)
    }

    /// Whether two of its elements are one in memory.
    pub fn repeats(&self) -> bool {
        self.size() > 0 && self.shape.iter().zip(&self.strides).any(|(&side, &stride)| side > 1 && stride == 0)
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        let (shape, strides) = order.iter().map(|&axis| (self.shape[axis], self.strides[axis])).unzip();
        Self { shape, strides, offset: self.offset }
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        if broadcast(&self.shape, shape)?[..] != *shape {
            refuse!(Argument, "shape {:?} does not broadcast to {shape:?}", self.shape);
        }
        Ok(Self {
            strides: shape::broadcast_strides(&self.shape, &self.strides, shape),
            shape: shape.into(),
            offset: self.offset,
        })
    }

    /// These places of one axis.
    pub fn part(&self, axis: usize, places: Range<usize>) -> Self {
        let mut part = self.clone();
        part.shape[axis] = places.len();
        let offset = self.offset as i64 + places.start as i64 * self.strides[axis];
        Self { offset: if part.size() == 0 { 0 } else { offset as usize }, ..part }
    }

    pub fn reversed(&self, axis: usize) -> Self {
        let mut reversed =
            Self { offset: self.part(axis, self.shape[axis].max(1) - 1..self.shape[axis]).offset, ..self.clone() };
        reversed.strides[axis] *= -1;
        reversed
    }

    /// With its last two axes swapped.
    pub fn transposed(&self) -> Self {
        let rank = self.shape.len();
        self.permuted(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Shape>())
    }

    /// Where the places along two axes are equal. That axis comes last.
    pub fn diagonal(&self, axes: [usize; 2]) -> Self {
        let others: Shape = (0..self.shape.len()).filter(|axis| !axes.contains(axis)).collect();
        let mut diagonal = self.permuted(&others);
        diagonal.shape.push(self.shape[axes[0]].min(self.shape[axes[1]]));
        diagonal.strides.push(self.strides[axes[0]] + self.strides[axes[1]]);
        diagonal
    }

    /// The one stride that walks through these axes in row-major order, if there is one.
    pub fn joined_stride(&self, axes: Range<usize>) -> Option<i64> {
        let mut long = axes.rev().filter(|&axis| self.shape[axis] > 1).peekable();
        let stride = long.peek().map_or(0, |&axis| self.strides[axis]);
        long.try_fold(stride, |next, axis| (self.strides[axis] == next).then(|| next * self.shape[axis] as i64))
            .map(|_| stride)
    }

    /// As the compiler's key has it: a side of one has no stride to tell plans apart by.
    pub fn placement(&self) -> Placement {
        let strides = shape::broadcast_strides(&self.shape, &self.strides, &self.shape);
        Placement { strides, is_aligned: self.offset.is_multiple_of(4) }
    }

    /// From its first element in memory to just past its last.
    pub fn extent(&self) -> Range<usize> {
        if self.size() == 0 {
            return 0..0;
        }
        let reaches = || self.shape.iter().zip(&self.strides).map(|(&side, stride)| (side as i64 - 1) * stride);
        let first = self.offset - reaches().filter(|reach| *reach < 0).sum::<i64>().unsigned_abs() as usize;
        first..first + reaches().map(i64::abs).sum::<i64>() as usize + 1
    }

    /// The same elements in memory's order, each once, with neighbouring axes joined where they can be.
    pub fn steps(&self) -> Steps {
        let axes = self.shape.iter().zip(&self.strides).map(|(&side, stride)| (side, stride.unsigned_abs() as usize));
        let mut steps: Steps = axes.filter(|&(side, stride)| side > 1 && stride > 0).collect();
        steps.sort_by_key(|step| std::cmp::Reverse(step.1));
        steps.dedup_by(|inner, outer| {
            let joins = outer.1 == inner.0 * inner.1;
            if joins {
                *outer = (outer.0 * inner.0, inner.1);
            }
            joins
        });
        steps
    }

    /// The count of distinct elements.
    pub fn reach(&self) -> usize {
        if self.size() == 0 { 0 } else { self.steps().iter().map(|step| step.0).product() }
    }

    /// False only if the two share no element.
    pub fn may_meet(&self, other: &Self) -> bool {
        let (own, others) = (self.extent(), other.extent());
        if own.start.max(others.start) >= own.end.min(others.end) {
            return false;
        }
        // Seen in rows of one of their strides, they may keep to different columns.
        let steps = [self.steps(), other.steps()];
        !steps.iter().flatten().any(|&(_, pitch)| {
            let width = |steps: &Steps| {
                steps.iter().filter(|it| it.1 % pitch != 0).map(|it| (it.0 - 1) * it.1).sum::<usize>() + 1
            };
            let gap = (others.start % pitch + pitch - own.start % pitch) % pitch;
            width(&steps[0]) <= gap && gap + width(&steps[1]) <= pitch
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn layout(axes: &[(usize, i64)], offset: usize) -> Layout {
        Layout { shape: axes.iter().map(|it| it.0).collect(), strides: axes.iter().map(|it| it.1).collect(), offset }
    }

    fn places(layout: &Layout) -> HashSet<i64> {
        let along = |places: HashSet<i64>, (&side, &stride): (&usize, &i64)| {
            places.iter().flat_map(|place| (0..side as i64).map(move |at| place + at * stride)).collect()
        };
        layout.shape.iter().zip(&layout.strides).fold([layout.offset as i64].into(), along)
    }

    #[test]
    fn layouts_that_are_said_to_be_apart_are() {
        let axes = [(1, 5), (2, 1), (3, 2), (2, -3), (3, 6), (2, 12), (2, 0), (0, 1)];
        let all: Vec<_> = axes
            .iter()
            .flat_map(|&one| axes.map(|other| [one, other]))
            .flat_map(|it| (6..11).map(move |at| layout(&it, at)))
            .collect();
        let pairs = all.iter().flat_map(|one| all.iter().map(move |other| (one, other)));
        let apart: Vec<_> = pairs.filter(|(one, other)| !one.may_meet(other)).collect();
        assert!(apart.len() > 10_000 && apart.iter().all(|(one, other)| places(one).is_disjoint(&places(other))));
    }

    #[test]
    fn columns_and_colours_of_a_chessboard_are_apart() {
        assert!(!layout(&[(100, 100)], 3).may_meet(&layout(&[(100, 100), (3, 1)], 0)));
        assert!(!layout(&[(50, 200), (50, 2)], 0).may_meet(&layout(&[(50, 200), (50, 2)], 1)));
        assert!(layout(&[(100, 100)], 3).may_meet(&layout(&[(100, 1)], 500)));
    }

    #[test]
    fn a_shape_is_refused_for_its_rank_or_its_size() {
        assert!(
            check_shape(&[1; 33]).is_err()
                && check_shape(&[1 << 32, 0, 1 << 32]).is_err()
                && check_shape(&[1; 32]).is_ok()
        );
        assert_eq!(broadcast(&[3, 1], &[0]).unwrap()[..], [3, 0]);
    }
}
