//! The arithmetic of integers. Each operation has a form that is right for all values, and sites that allow C's own
//! operator, in 32 bits, where the values are known to suit it.

use super::kinds::Kind;
use super::sites::{constant, raising};
use super::slots::fits_int;
use super::state::{Flow, Translator};
use super::value::Value;
use crate::ir::{Claim, Expr, Operator};
use crate::operations::Op;
use crate::types::Type;

/// A higher power is no product.
pub const MOST_FACTORS: i128 = 4;

pub fn not_negative() -> Claim {
    Claim::Within(0, i64::MAX.into())
}

/// `None` where Ruby would raise, or give what is no Integer of 128 bits.
pub fn folded(op: Op, a: i128, b: i128) -> Option<i128> {
    let floored = || a.checked_rem(b).map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest });
    match op {
        Op::Add => a.checked_add(b),
        Op::Subtract => a.checked_sub(b),
        Op::Multiply => a.checked_mul(b),
        Op::Divide => a.checked_sub(floored()?)?.checked_div(b),
        Op::Modulo => floored(),
        Op::Power => a.checked_pow(b.try_into().ok()?),
        Op::And => Some(a & b),
        Op::Or => Some(a | b),
        Op::Xor => Some(a ^ b),
        Op::ShiftLeft | Op::ShiftRight if (b >= 0) == (op == Op::ShiftRight) => Some(a >> b.unsigned_abs().min(127)),
        Op::ShiftLeft | Op::ShiftRight => a.checked_mul(2i128.checked_pow(b.unsigned_abs().try_into().ok()?)?),
        Op::Minimum => Some(a.min(b)),
        Op::Maximum => Some(a.max(b)),
        _ => None,
    }
}

/// `int` in place of `long`, if the operands allow it.
fn narrowest(ty: Type, operands: [&Expr; 2]) -> Type {
    let are_narrow = operands.iter().all(|operand| Type::Int.holds(operand.ty().scalar.range()));
    if ty == Type::Long && are_narrow { Type::Int } else { ty }
}

impl<'a> Translator<'a> {
    pub fn integer_arithmetic(&mut self, op: Op, kind: Kind, left: &Value<'a>, right: &Value<'a>) -> Flow<Expr> {
        let (ty, known) = (kind.ty(self.real), if let Value::Integer(known) = right { Some(*known) } else { None });
        if let (Op::ShiftLeft | Op::ShiftRight, Some(count @ ..0)) = (op, known) {
            let kind = self.meet(left, &Value::Integer(-count))?;
            return self
                .integer_arithmetic(opposite(op), kind, left, &Value::Integer(-count))
                .map(|it| self.cast(it, ty));
        }
        let is_modular = matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::And | Op::Or | Op::Xor);
        let mut operand = |value: &Value| match self.sort_of(value)?.kind {
            // Only these give the right low bits for a negative number that has wrapped.
            own @ (Kind::Counted | Kind::Literal(..0, _) | Kind::Typed(_))
                if ty == Type::Ulong && !is_modular && own.ty(ty).is_signed() =>
            {
                Ok(self.within_range(self.expression(value)?, ty))
            }
            _ => self.fitted(value, ty),
        };
        let (a, b) = (operand(left)?, operand(right)?);
        Ok(match op {
            Op::Add | Op::Subtract | Op::Multiply => self.ring(op, ty, a, b),
            Op::Divide | Op::Modulo => self.divide(op, ty, (a, b), known),
            Op::ShiftLeft | Op::ShiftRight => self.shift(op, ty, (a, b), known),
            Op::Power => self.power(ty, (a, b), known)?,
            _ => self.row(op, narrowest(ty, [&a, &b]), a, b),
        })
    }

    fn row(&mut self, op: Op, ty: Type, a: Expr, b: Expr) -> Expr {
        self.cast(a, ty).with(op, &self.cast(b, ty))
    }

    fn plain(&mut self, operator: Operator, ty: Type, a: Expr, b: Expr) -> Expr {
        self.cast(a, ty).scalar(operator, self.cast(b, ty))
    }

    fn ring(&mut self, op: Op, ty: Type, a: Expr, b: Expr) -> Expr {
        let wrapping = self.row(op, ty, a.clone(), b.clone());
        if !matches!(ty, Type::Int | Type::Long) {
            return wrapping;
        }
        let (wrapping, is_exact) = self.assume(wrapping, Claim::Exact);
        let (wrapping, is_small) = self.assume(wrapping, fits_int());
        let operator = match op {
            Op::Add => Operator::Add,
            Op::Subtract => Operator::Subtract,
            _ => Operator::Multiply,
        };
        match (is_exact, is_small) {
            (true, true) => self.plain(operator, narrowest(ty, [&a, &b]), a, b),
            (true, false) => self.plain(operator, ty, a, b),
            _ => wrapping,
        }
    }

    fn divide(&mut self, op: Op, ty: Type, (a, mut b): (Expr, Expr), known: Option<i128>) -> Expr {
        if known.is_none_or(|known| known == 0) {
            let is_zero = |divisor: &Expr| divisor.with(Op::Equal, &constant(divisor.ty().scalar, 0));
            b = self.require(b, Claim::Nonzero, raising("ZeroDivisionError", "divided by 0"), is_zero);
        }
        let (a, is_natural) = self.assume(a, Claim::Within(0, u64::MAX.into()));
        let (b, is_positive) = self.assume(b, Claim::Within(1, u64::MAX.into()));
        // Only the least `int` over -1 overflows.
        let ty = if is_positive || is_natural { narrowest(ty, [&a, &b]) } else { ty };
        match (op, known.filter(|known| is_positive && known.count_ones() == 1)) {
            (Op::Divide, _) if is_natural && is_positive => self.plain(Operator::Divide, ty, a, b),
            _ if is_natural && is_positive => self.plain(Operator::Remainder, ty, a, b),
            (Op::Divide, Some(power)) => self.cast(a, ty) >> power.ilog2() as usize,
            (_, Some(power)) => self.plain(Operator::Mask, ty, a, constant(ty, power - 1)),
            _ => self.row(op, ty, a, b),
        }
    }

    /// A negative count shifts the other way, and a large one leaves nothing.
    fn shift(&mut self, op: Op, ty: Type, (a, count): (Expr, Expr), known: Option<i128>) -> Expr {
        let bits = 8 * ty.size() as i128;
        if let (Op::ShiftLeft, Some(count), true) = (op, known.filter(|count| *count < bits - 1), ty.is_signed()) {
            return self.ring(Op::Multiply, ty, a, constant(if count < 31 { Type::Int } else { ty }, 1 << count));
        }
        let (count, is_within) = self.assume(count, Claim::Within(0, bits - 1));
        match op {
            Op::ShiftRight if is_within => {
                let ty = if known.is_some_and(|count| count < 32) { narrowest(ty, [&a, &a]) } else { ty };
                self.cast(a, ty).scalar(Operator::ShiftDown, count)
            }
            _ if is_within && matches!(ty, Type::Uint | Type::Ulong) => {
                self.cast(a, ty).scalar(Operator::ShiftUp, count)
            }
            _ if is_within || known.is_some() || !ty.is_signed() => self.row(op, ty, a, count),
            _ => {
                let (a, count) = (self.pinned("shifted", a), self.pinned("count", count));
                let (a, count) = (self.cast(a, ty), self.cast(count, ty));
                let back = a.with(opposite(op), &count.under(Op::Negate));
                count.with(Op::Less, &constant(ty, 0)).choose(&back, &a.with(op, &count))
            }
        }
    }

    fn power(&mut self, ty: Type, (base, exponent): (Expr, Expr), known: Option<i128>) -> Flow<Expr> {
        Ok(match known {
            Some(..=-1) => return self.refuse("an Integer to a negative power is a Rational. Make the base a Float."),
            Some(count @ 1..=MOST_FACTORS) => {
                let base = self.pinned("base", base);
                (1..count).fold(base.clone(), |product, _| self.ring(Op::Multiply, ty, product, base.clone()))
            }
            _ => {
                let complaint = raising("RangeError", "an Integer to a negative power is a Rational");
                let is_negative = |it: &Expr| it.with(Op::Less, &constant(it.ty().scalar, 0));
                let exponent = self.require(exponent, Claim::Within(0, u64::MAX.into()), complaint, is_negative);
                self.row(Op::Power, ty, base, exponent)
            }
        })
    }
}

fn opposite(shift: Op) -> Op {
    if shift == Op::ShiftLeft { Op::ShiftRight } else { Op::ShiftLeft }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_round_down_and_shift_both_ways() {
        let pairs = [(7, 2), (-7, 2), (7, -2), (-7, -2)];
        assert_eq!(pairs.map(|(a, b)| folded(Op::Divide, a, b)), [3, -4, -4, 3].map(Some));
        assert_eq!(pairs.map(|(a, b)| folded(Op::Modulo, a, b)), [1, 1, -1, -1].map(Some));
        assert_eq!(pairs.map(|(a, b)| folded(Op::ShiftLeft, a, b)), [28, -28, 1, -2].map(Some));
        assert_eq!([folded(Op::Divide, 1, 0), folded(Op::Power, 2, -1), folded(Op::ShiftLeft, 1, 200)], [None; 3]);
    }
}
