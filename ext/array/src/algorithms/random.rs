//! Philox4x32-10, and the series that make its bits normal without the device's own maths functions.

use std::fmt::Display;

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::{Result, refuse};

use super::written::{independent, source};
use crate::array::Array;
use crate::launch::Value;
use crate::runtime::Session;

/// Horner's rule in `x`.
fn series(ty: Type, coefficients: impl DoubleEndedIterator<Item = f64>) -> String {
    let literal = |number: f64| if ty == Type::Float { format!("{:e}f", number as f32) } else { format!("{number:e}") };
    coefficients.rev().map(literal).reduce(|sum, term| format!("fma({sum}, x, {term})")).unwrap_or_default()
}

/// Of sine if `first` is 1, and of cosine if it is 0.
fn taylor(first: i32, terms: i32) -> impl DoubleEndedIterator<Item = f64> {
    (0..terms).map(move |term| (-1f64).powi(term) / (1..=first + 2 * term).map(f64::from).product::<f64>())
}

impl Session<'_> {
    /// `counter` is the 16-byte block of the seed's stream to start at.
    pub fn random(&self, ty: Type, shape: Shape, is_normal: bool, seed: u64, counter: u128) -> Result<Array> {
        if !ty.is_plain() {
            return self.random_by_floats(ty, shape, is_normal, seed, counter);
        }
        if ty.size() < 4 || (is_normal && !ty.is_real()) {
            refuse!(Type, "there are no such random numbers of type {ty}");
        }
        let array = self.empty(ty, shape)?;
        let (memory, lanes) = (self.in_order(&array)?.0, 16 / ty.size());
        // The terms for the logarithm and for the circle, and Newton's steps for the square root.
        let (log_terms, circle_terms, steps) = if ty == Type::Float { (18, 6, 3) } else { (42, 10, 4) };
        let logarithm = (1..=log_terms).map(|term| (-1f64).powi(term + 1) / f64::from(term));
        let [log, sin, cos] = match is_normal {
            true => [series(ty, logarithm), series(ty, taylor(1, circle_terms)), series(ty, taylor(0, circle_terms))],
            false => Default::default(),
        };
        let macros: [(_, &dyn Display); 9] = [
            ("T", &ty),
            ("LANES", &lanes),
            ("BLOCK", &format!("{ty}{lanes}")),
            ("REAL", &u8::from(ty.is_real())),
            ("NORMAL", &u8::from(is_normal)),
            ("NEWTON_STEPS", &steps),
            ("LOG_SERIES", &log),
            ("SIN_SERIES", &sin),
            ("COS_SERIES", &cos),
        ];
        self.run_written(|target| {
            let numbers = [array.size() as u64, seed, counter as u64, (counter >> 64) as u64];
            let numbers = numbers.map(|bits| Value::Number(Constant { ty: Type::Ulong, bits }));
            let values = [&[Value::Writes(&memory, ty)], &numbers[..]].concat();
            let source =
                source(if is_normal { "normal" } else { "random" }, &macros, &[include_str!("random.cl")], &values);
            (source, values, independent(array.size().div_ceil(lanes), target))
        })?;
        Ok(array)
    }

    fn random_by_floats(&self, ty: Type, shape: Shape, is_normal: bool, seed: u64, counter: u128) -> Result<Array> {
        if ty == Type::Half {
            let floats = self.random(Type::Float, shape, is_normal, seed, counter)?;
            // Rounding to the nearest would reach 1.
            let steps = self.unary(Op::Floor, &self.binary(Op::Multiply, &floats, 2048.0)?)?;
            return self.cast(&if is_normal { floats } else { self.binary(Op::Divide, &steps, 2048.0)? }, ty);
        }
        let parts = self.random(ty.part(), [shape::count(&shape), 2][..].into(), is_normal, seed, counter)?;
        let numbers = Array::owning(self.in_order(&parts)?.0, ty, shape, None);
        if is_normal { self.binary(Op::Multiply, &numbers, 0.5f64.sqrt()) } else { Ok(numbers) }
    }
}
