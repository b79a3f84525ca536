//! Operations on each element: the types that their operands meet in, and their lazy results.

use std::cmp::Ordering;

use opencl_rb_compiler::function::{Function, Snippet};
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::{Op, Typing};
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Error, Result, refuse};
use smallvec::SmallVec;

use crate::array::Array;
use crate::casts::refuse_type;
use crate::layout::broadcast;
use crate::number::{Number, infer};
use crate::runtime::Session;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Array(&'a Array),
    Number(Number),
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array)
    }
}

impl From<f64> for Operand<'_> {
    fn from(real: f64) -> Self {
        Self::Number(Number::Real(real))
    }
}

impl From<i128> for Operand<'_> {
    fn from(integer: i128) -> Self {
        Self::Number(Number::Integer(integer))
    }
}

impl Operand<'static> {
    pub const ZERO: Self = Self::Number(Number::Integer(0));
}

impl<'a> Operand<'a> {
    fn array(&self) -> Option<&'a Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

/// The type's last finite value on one side.
fn extreme(ty: Type, side: Ordering) -> Number {
    let sign = if side.is_gt() { 1.0 } else { -1.0 };
    match ty {
        Type::Float => Number::Real(sign * f64::from(f32::MAX)),
        Type::Double => Number::Real(sign * f64::MAX),
        _ => Number::Integer(if side.is_gt() { ty.range().1 } else { ty.range().0 }),
    }
}

impl Session<'_> {
    /// A number takes the arrays' type, if it is of their kind.
    pub fn common_type(&self, operands: &[Operand]) -> Type {
        let (real, numbers) = (self.runtime.real(), operands.iter().filter_map(Operand::number));
        let of_arrays = operands.iter().filter_map(Operand::array).fold(Type::Bool, |ty, it| ty.promote(it.ty, real));
        match (of_arrays, infer(numbers, real)) {
            (ty, Some(inferred)) if ty.is_inexact() && inferred.is_complex() => ty.complex(),
            (ty, Some(inferred)) if !ty.is_inexact() && (inferred.is_inexact() || ty == Type::Bool) => inferred,
            (ty, _) => ty,
        }
    }

    pub(crate) fn unary(&self, op: Op, array: &Array) -> Result<Array> {
        self.apply(op, &[array.into()])
    }

    pub(crate) fn binary<'a>(&self, op: Op, array: &'a Array, other: impl Into<Operand<'a>>) -> Result<Array> {
        self.apply(op, &[array.into(), other.into()])
    }

    /// At least one operand is an array.
    pub fn apply(&self, op: Op, operands: &[Operand]) -> Result<Array> {
        let mut ty = self.common_type(operands);
        if ty == Type::Half {
            return self.apply_to_halves(op, operands);
        }
        if let Some(result) = self.without_a_common_type(op, operands, ty).transpose() {
            return result;
        }
        match (op, operands) {
            (Op::Divide | Op::Modulo, [_, Operand::Number(Number::Integer(0))]) if !ty.is_inexact() => {
                return Err(Error::ZeroDivision);
            }
            // The commonest power spares the kernel the code for all the others.
            (Op::Power, [Operand::Array(base), Operand::Number(Number::Integer(2) | Number::Real(2.0))])
                if base.ty == ty =>
            {
                return self.apply(Op::Square, &operands[..1]);
            }
            _ if matches!(op.row().typing, Typing::Maths | Typing::Joins) && !ty.is_inexact() => {
                ty = self.runtime.real()
            }
            _ => {}
        }
        if op.form(ty).is_none() {
            return refuse_type(Function::Row(op, ty).name(), ty);
        }
        self.call(Function::Row(op, ty), operands)
    }

    /// Each result is rounded, so that it is the same whether or not it is stored. A number is rounded only for a test.
    fn apply_to_halves(&self, op: Op, operands: &[Operand]) -> Result<Array> {
        let widened = |operand: &Operand| operand.array().map(|array| self.cast(array, Type::Float)).transpose();
        let arrays = operands.iter().map(widened).collect::<Result<Vec<_>>>()?;
        let is_test = op.row().typing == Typing::Tests || op == Op::Nextafter;
        let floats = operands.iter().zip(&arrays).map(|(operand, array)| match (operand, array) {
            (_, Some(array)) => array.into(),
            (Operand::Number(number), _) if is_test => Operand::Number(number.to_half()),
            _ => *operand,
        });
        let result = match (op, &floats.collect::<Vec<_>>()[..]) {
            (Op::Nextafter, &[Operand::Array(from), to]) => self.towards_next_half(from, to)?,
            (_, floats) => self.apply(op, floats)?,
        };
        self.cast_back(result, Type::Half)
    }

    /// Goes a little more than half of the way.
    fn towards_next_half(&self, from: &Array, to: Operand) -> Result<Array> {
        let from = self.binary(Op::Maximum, &self.binary(Op::Minimum, from, 65_536.0)?, -65_536.0)?;
        let step = self.binary(Op::Multiply, &self.unary(Op::Abs, &from)?, 1.001 / 2048.0)?;
        let direction = self.unary(Op::Sign, &self.apply(Op::Subtract, &[to, (&from).into()])?)?;
        self.apply(
            Op::Fma,
            &[(&self.binary(Op::Maximum, &step, 2f64.powi(-24))?).into(), (&direction).into(), (&from).into()],
        )
    }

    /// Comparisons and bounds have an answer even where no type holds both sides.
    fn without_a_common_type(&self, op: Op, operands: &[Operand], ty: Type) -> Result<Option<Array>> {
        let (array, other, is_swapped) = match *operands {
            [Operand::Array(array), other] => (array, other, false),
            [other, Operand::Array(array)] => (array, other, true),
            _ => return Ok(None),
        };
        if ty.is_complex() {
            return Ok(None);
        }
        // Of the array against the other.
        let verdict = |order: Ordering| op.verdict(if is_swapped { order.reverse() } else { order });
        let with = |op, array: &Array, number| {
            self.call(Function::Row(op, ty), &[Operand::Array(array), Operand::Number(number)])
        };
        let both = |op, one: Array, other: Array| self.apply(op, &[Operand::Array(&one), Operand::Array(&other)]);
        let result = match (other, other.number().and_then(|number| number.beyond(ty))) {
            (_, Some(Ordering::Greater)) if op == Op::Minimum => with(op, array, extreme(ty, Ordering::Greater)),
            (_, Some(Ordering::Less)) if op == Op::Maximum => with(op, array, extreme(ty, Ordering::Less)),
            (_, Some(side)) if verdict(side).is_some() => {
                // Only an infinity lies beyond the number.
                let [within, beyond] = if side.is_gt() { [Op::AtMost, Op::Greater] } else { [Op::AtLeast, Op::Less] };
                let test = |op| with(op, array, extreme(ty, side));
                match (verdict(side.reverse()), verdict(side)) {
                    (Some(true), Some(false)) => test(within),
                    (Some(false), Some(true)) => test(beyond),
                    (Some(false), _) => both(Op::And, test(within)?, test(beyond)?),
                    _ => self.apply(Op::Not, &[Operand::Array(&both(Op::And, test(within)?, test(beyond)?)?)]),
                }
            }
            (Operand::Array(other), _) if ty.is_real() && array.ty.is_integer() && other.ty.is_integer() => {
                let (signed, order) =
                    if array.ty.is_signed() { (array, Ordering::Less) } else { (other, Ordering::Greater) };
                let Some(if_negative) = verdict(order) else { return Ok(None) };
                let sign = self.apply(
                    if if_negative { Op::Less } else { Op::AtLeast },
                    &[Operand::Array(signed), Operand::Number(Number::Integer(0))],
                )?;
                both(
                    if if_negative { Op::Or } else { Op::And },
                    sign,
                    self.call(Function::Row(op, Type::Ulong), operands)?,
                )
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    pub fn select(&self, condition: &Array, choices: [Operand; 2]) -> Result<Array> {
        self.call(Function::Select(self.common_type(&choices)), &[Operand::Array(condition), choices[0], choices[1]])
    }

    pub fn call_snippet(&self, snippet: &Snippet, operands: &[Operand]) -> Result<Array> {
        snippet
            .parameters
            .iter()
            .map(|it| it.1)
            .chain([snippet.result])
            .try_for_each(|ty| self.runtime.supported(ty).map(drop))?;
        if operands.len() != snippet.parameters.len() {
            refuse!(
                Argument,
                "wrong number of arguments (given {}, expected {})",
                operands.len(),
                snippet.parameters.len()
            );
        }
        let parameters = snippet.parameters.iter().map(|(name, ty)| (name.clone(), ty.computed())).collect();
        let (result, body, preamble) = (snippet.result.computed(), snippet.body.clone(), snippet.preamble.clone());
        let computed = Function::Snippet(Snippet { body, preamble, parameters, result }.into());
        self.cast_back(self.call(computed, operands)?, snippet.result)
    }

    fn call(&self, function: Function, operands: &[Operand]) -> Result<Array> {
        let (mut shape, mut inputs) = (None::<Shape>, SmallVec::new());
        for (operand, ty) in operands.iter().zip(function.parameters()) {
            inputs.push(match operand {
                Operand::Number(number) => self.number_input(*number, ty)?,
                Operand::Array(array) => {
                    shape = Some(
                        shape.map_or_else(|| Ok(array.shape().clone()), |shape| broadcast(&shape, array.shape()))?,
                    );
                    self.cast_node(array.node()?, ty)?.into()
                }
            });
        }
        let result = (function.result(), shape.unwrap_or_default());
        self.lazy_node(Operation::Map(function), inputs, result, None).map(Array::of)
    }
}
