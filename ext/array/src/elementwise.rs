//! Operations on each element: the types that their operands meet in, and their lazy results.

use std::cmp::Ordering;
use std::sync::Arc;

use opencl_rb_compiler::function::{Function, Snippet};
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::{Op, Typing};
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Error, Result, refuse};
use smallvec::{SmallVec, smallvec};

use crate::array::Array;
use crate::layout::broadcast;
use crate::node::{Input, Node};
use crate::number::{Number, infer};
use crate::runtime::Session;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Array(&'a Array),
    Number(Number),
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
        match of_arrays {
            ty if ty.is_real() => ty,
            ty => infer(numbers, real).filter(|inferred| inferred.is_real() || ty == Type::Bool).unwrap_or(ty),
        }
    }

    /// At least one operand is an array.
    pub fn apply(&self, op: Op, operands: &[Operand]) -> Result<Array> {
        let mut ty = self.common_type(operands);
        if let Some(result) = self.without_a_common_type(op, operands, ty).transpose() {
            return result;
        }
        match (op, operands) {
            (Op::Divide | Op::Modulo, [_, Operand::Number(Number::Integer(0))]) if !ty.is_real() => {
                return Err(Error::ZeroDivision);
            }
            // The commonest power spares the kernel the code for all the others.
            (Op::Power, [Operand::Array(base), Operand::Number(Number::Integer(2) | Number::Real(2.0))])
                if base.ty == ty =>
            {
                return self.apply(Op::Square, &operands[..1]);
            }
            _ if op.row().typing == Typing::Maths && !ty.is_real() => ty = self.runtime.real(),
            _ => {}
        }
        if op.form(ty).is_none() {
            refuse!(Type, "{} does not apply to {ty} arrays; cast the array first", op.row().name);
        }
        self.call(Function::Row(op, ty), operands)
    }

    /// Comparisons and bounds have an answer even where no type holds both sides.
    fn without_a_common_type(&self, op: Op, operands: &[Operand], ty: Type) -> Result<Option<Array>> {
        let (array, other, is_swapped) = match *operands {
            [Operand::Array(array), other] => (array, other, false),
            [other, Operand::Array(array)] => (array, other, true),
            _ => return Ok(None),
        };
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

    pub fn cast(&self, array: &Array, to: Type) -> Result<Array> {
        match array.ty == to {
            true => Ok(array.clone()),
            false => self.cast_node(array.node()?, self.runtime.supported(to)?).map(Array::of),
        }
    }

    pub fn select(&self, condition: &Array, choices: [Operand; 2]) -> Result<Array> {
        self.call(Function::Select(self.common_type(&choices)), &[Operand::Array(condition), choices[0], choices[1]])
    }

    pub fn call_snippet(&self, snippet: Arc<Snippet>, operands: &[Operand]) -> Result<Array> {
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
        self.call(Function::Snippet(snippet), operands)
    }

    pub(crate) fn cast_node(&self, node: Arc<Node>, to: Type) -> Result<Arc<Node>> {
        if node.ty == to {
            return Ok(node);
        }
        let fits = |(least, most): &(i128, i128)| to.is_integer() && to.range().0 <= *least && *most <= to.range().1;
        let bounds = node.bounds.or(node.ty.is_integer().then(|| node.ty.range())).filter(fits);
        let (cast, shape) = (Operation::Map(Function::Cast { from: node.ty, to }), node.shape.clone());
        self.lazy_node(cast, smallvec![node.into()], (to, shape), bounds)
    }

    fn call(&self, function: Function, operands: &[Operand]) -> Result<Array> {
        let (mut shape, mut inputs) = (None::<Shape>, SmallVec::new());
        for (operand, ty) in operands.iter().zip(function.parameters()) {
            inputs.push(match operand {
                Operand::Number(number) => Input::Number(number.fit(ty)?),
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
