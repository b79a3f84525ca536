//! Convolutions along the last axis, or the last two.

use std::fmt::Display;

use opencl_rb_compiler::graph::NARROW;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use super::written::{independent, source};
use crate::array::Array;
use crate::launch::Value;
use crate::layout::check_shape;
use crate::runtime::Session;

/// So many weights, at most, have their loops unrolled.
const SMALL: usize = 81;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Wherever the two touch.
    Full,
    /// The middle of that, with the array's own sides.
    Same,
    /// Where one lies wholly on the other.
    Valid,
}

impl Mode {
    /// The first of the full result's places that it has, and their count.
    fn span(self, side: usize, weights: usize) -> (usize, usize) {
        match self {
            Self::Full => (0, side + weights - 1),
            Self::Same => ((weights - 1) / 2, side),
            Self::Valid => (side.min(weights) - 1, side.abs_diff(weights) + 1),
        }
    }
}

impl Session<'_> {
    /// There are zeros around the array. Its axes before the weights' are a stack.
    pub fn convolve(&self, array: &Array, weights: &Array, mode: Mode) -> Result<Array> {
        let (sides, own) = (array.shape(), weights.shape());
        let Some(stack) = sides.len().checked_sub(own.len()).filter(|_| matches!(own.len(), 1 | 2)) else {
            refuse!(
                Argument,
                "cannot convolve shape {sides:?} with {own:?}: the weights have one or two of its dimensions"
            )
        };
        let as_two = |sides: &[usize]| [if sides.len() == 2 { sides[0] } else { 1 }, sides[sides.len() - 1]];
        let ([height, width], [tall, wide]) = (as_two(&sides[stack..]), as_two(own));
        if [height, width, tall, wide].contains(&0) {
            refuse!(Argument, "cannot convolve shape {sides:?} with {own:?}: there are no elements");
        }
        if mode == Mode::Valid && (tall > height || wide > width) && (tall < height || wide < width) {
            refuse!(Argument, "for mode: :valid, one of shapes {sides:?} and {own:?} must fit inside the other");
        }
        let ty = array.ty.promote(weights.ty, self.runtime.real());
        if ty.is_complex() {
            return self.by_parts(array, weights, |array, weights| self.convolve(array, weights, mode));
        }
        let ((first_row, rows), (first_column, columns)) = (mode.span(height, tall), mode.span(width, wide));
        let shape: Shape = [&sides[..stack], &[rows, columns][2 - own.len()..]].concat().into();
        check_shape(&shape)?;
        let work = if ty.is_real() { ty.computed() } else { ty.wrapping() };
        let (result, images) = (self.empty(work, shape)?, shape::count(&sides[..stack]));
        let flipped = weights.view((0..own.len()).fold(weights.layout.clone(), |layout, axis| layout.reversed(axis)));
        let factors = self.in_order(&self.cast(&self.lazy_copy(&flipped)?, work)?)?.0;
        let (out, (elements, start)) = (self.in_order(&result)?.0, self.in_order(&self.cast(array, work)?)?);
        let index = if array.size().max(result.size()).max(weights.size()) < NARROW { Type::Int } else { Type::Long };
        self.run_written(|target| {
            let sizes =
                [images, height, width, rows, columns, tall, wide, tall - 1 - first_row, wide - 1 - first_column];
            let mut values = vec![Value::Writes(&out, work), Value::Reads(&elements, work)];
            values.extend([Value::integer(Type::Ulong, start), Value::Reads(&factors, work)]);
            values.extend(sizes.map(|size| Value::integer(index, size)));
            let (lanes, most_rows) = if target.is_cpu() { (8, 4) } else { (1, 8) };
            let (each, is_small) = (if tall > 1 { most_rows } else { 1 }, tall * wide <= SMALL);
            let side = |name: &str, side: usize| if is_small { side.to_string() } else { name.into() };
            let macros: [(_, &dyn Display); 8] = [
                ("T", &work),
                ("VECTOR", &if lanes > 1 { format!("{work}{lanes}") } else { work.to_string() }),
                ("INDEX", &index),
                ("LANES", &lanes),
                ("ROWS", &each),
                ("TALL", &side("tall", tall)),
                ("WIDE", &side("wide", wide)),
                ("UNROLL", &if is_small { "_Pragma(\"unroll\")" } else { "" }),
            ];
            let range = independent(images * rows.div_ceil(each) * columns.div_ceil(lanes), target);
            (source("convolve", &macros, &[include_str!("convolve.cl")], &values), values, range)
        })?;
        self.cast(&result, ty)
    }
}
