//! Conversions, comparisons, and the arithmetic of reals. Constants are worked out here, as Ruby would.

use super::integers::{MOST_FACTORS, folded, not_negative};
use super::kinds::{Kind, Sort, TRUTH, Whole, usual};
use super::sites::{constant, raising};
use super::state::{Flow, Purpose, Translator};
use super::value::Value;
use crate::function::Function;
use crate::ir::{Claim, Expr};
use crate::operations::Op;
use crate::types::{Constant, Type};

fn known_real(value: &Value) -> Option<f64> {
    match value {
        Value::Integer(value) => Some(*value as f64),
        Value::Real(value) => Some(*value),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub fn cast(&mut self, expression: Expr, to: Type) -> Expr {
        match &expression {
            Expr::Constant(known) => match known.as_real() {
                None if to != Type::Bool => {
                    return constant(
                        to,
                        if to.is_real() { known.ty } else { to }.wrapped(known.ty.wrapped(known.bits.into())),
                    );
                }
                Some(real) if to.is_real() => return Expr::Constant(Constant::real(to, real)),
                _ => {}
            },
            Expr::Variable(variable) if to == Type::Double => {
                if let Some(&leaf) = self.pass.floats.get(&variable.name) {
                    self.pass.has_widened |= self.findings.doubles.insert(leaf);
                }
            }
            _ => {}
        }
        expression.cast(to)
    }

    pub fn sort_of(&self, value: &Value) -> Flow<Sort> {
        match value.sort() {
            Some(sort) if sort.kind != TRUTH => Ok(sort),
            Some(_) => self.refuse("true or false is no number. Write `condition ? 1 : 0`."),
            None if value.is_nil() => self.refuse("this is nil, where a number is needed. Give it a value first."),
            None => self.refuse(format!("a number is needed here, and this is {}.", self.describe(value))),
        }
    }

    /// A number or a truth, in a type that holds it.
    pub fn expression(&self, value: &Value) -> Flow<Expr> {
        Ok(match value {
            Value::Number(number) => number.expr.clone(),
            Value::Truth(truth) => constant(Type::Bool, (*truth).into()),
            Value::Real(real) => Expr::Constant(Constant::real(self.request.target.real(), *real)),
            Value::Integer(value) => match usual((*value, *value)) {
                Some(ty) => constant(ty, *value),
                None => return self.refuse(format!("{value} has more than 64 bits. Write it as a Float.")),
            },
            other => return self.sort_of(other).map(|_| 0.into()),
        })
    }

    /// An integer that does not fit wraps.
    pub fn converted(&mut self, value: &Value, to: Type) -> Flow<Expr> {
        Ok(match known_real(value).filter(|_| to.is_real()) {
            Some(real) => Expr::Constant(Constant::real(to, real)),
            None => self.cast(self.expression(value)?, to),
        })
    }

    /// For use as that type. An integer stays as narrow as it is, and one that was passed must fit.
    pub fn fitted(&mut self, value: &Value, to: Type) -> Flow<Expr> {
        if !to.is_integer() {
            return self.converted(value, to);
        }
        let expression = self.expression(value)?;
        if value.sort().is_some_and(|sort| sort.kind == Kind::Given) && !to.holds(Type::Int.range()) {
            return Ok(self.within_range(expression, to));
        }
        Ok(if to.holds(expression.ty().scalar.range()) { expression } else { self.cast(expression, to) })
    }

    /// For a signed integer from Ruby.
    pub fn within_range(&mut self, value: Expr, to: Type) -> Expr {
        let (least, most) = to.range();
        let complaint = raising("RangeError", &format!("an Integer is out of range for the {to} that it meets"));
        let checked = self.require(value, Claim::Within(least, most), complaint, |value| {
            let ty = value.ty().scalar;
            let is_below = value.with(Op::Less, &constant(ty, least));
            if most < ty.range().1 { is_below.or(&value.with(Op::Greater, &constant(ty, most))) } else { is_below }
        });
        self.cast(checked, to)
    }

    pub fn meet(&self, left: &Value, right: &Value) -> Flow<Kind> {
        let [one, other] = [self.sort_of(left)?.kind, self.sort_of(right)?.kind];
        one.meet(other, self.real).map_or_else(
            || {
                self.refuse(format!(
                    "no integer holds both {} and {}. Cast one, as in cast(:long, value).",
                    one.describe(),
                    other.describe()
                ))
            },
            Ok,
        )
    }

    pub fn arithmetic(&mut self, op: Op, left: &Value<'a>, right: &Value<'a>) -> Flow<Value<'a>> {
        if let (Value::Integer(left), Value::Integer(right)) = (left, right)
            && let Some(value) = folded(op, *left, *right)
        {
            return Ok(Value::Integer(value));
        }
        let kind = self.meet(left, right)?;
        if !kind.is_real() {
            return Ok(Value::number(self.integer_arithmetic(op, kind, left, right)?, kind));
        }
        if let (Some(a), Some(b)) = (known_real(left), known_real(right)) {
            match op {
                Op::Add => return Ok(Value::Real(a + b)),
                Op::Subtract => return Ok(Value::Real(a - b)),
                Op::Multiply => return Ok(Value::Real(a * b)),
                Op::Divide => return Ok(Value::Real(a / b)),
                Op::Power if a >= 0.0 || b.fract() == 0.0 => return Ok(Value::Real(a.powf(b))),
                _ => {}
            }
        }
        let (ty, wholes) = (kind.ty(self.real), [self.sort_of(left)?.whole, self.sort_of(right)?.whole]);
        let whole = match op {
            _ if op.form(ty).is_none() => {
                return self.refuse(format!(
                    "{} is for integers, and this is {}. Use to_i first.",
                    op.row().name,
                    kind.describe()
                ));
            }
            _ if wholes.contains(&Whole::Never) => Whole::Never,
            Op::Divide if wholes[0] == Whole::Perhaps => {
                return self.refuse(
                    "this may be an Integer or a Float, and / would round only the Integer. \
                     Write its Integers as Floats, as in 1.0, or use fdiv.",
                );
            }
            Op::Multiply | Op::Divide => wholes[0].min(wholes[1]),
            Op::Power => Whole::Perhaps,
            _ => wholes[0].max(wholes[1]),
        };
        let (a, b) = (self.converted(left, ty)?, self.converted(right, ty)?);
        let result = match (op, &a, &b) {
            (Op::Power, ..) => self.real_power(a, right, b),
            // As Ruby's own `max` and `min` do, a NaN stays only if it comes first.
            (Op::Maximum | Op::Minimum, ..) => {
                let (a, b) = (self.pinned("one", a), self.pinned("other", b));
                b.with(if op == Op::Maximum { Op::Greater } else { Op::Less }, &a).choose(&b, &a)
            }
            // The same for every dividend. Mesa takes a division by a constant zero to be undefined.
            (Op::Divide, ..) if known_real(right) == Some(0.0) => {
                a.with(Op::Multiply, &Expr::Constant(Constant::real(ty, known_real(right).map_or(0.0, f64::recip))))
            }
            (Op::Divide, _, Expr::Apply(Function::Row(Op::Sqrt, _), root)) if self.request.target.is_fast_math => {
                let inverse = root[0].under(Op::Rsqrt);
                if known_real(left) == Some(1.0) { inverse } else { a.with(Op::Multiply, &inverse) }
            }
            _ => a.with(op, &b),
        };
        Ok(Value::number(result, Sort { kind, whole }))
    }

    fn real_power(&mut self, base: Expr, exponent: &Value, power: Expr) -> Expr {
        let known = known_real(exponent).filter(|known| known.fract() == 0.0);
        if let Some(count @ 1..=MOST_FACTORS) = known.map(|known| known as i128) {
            let base = self.pinned("base", base);
            return (1..count).fold(base.clone(), |product, _| product.with(Op::Multiply, &base));
        }
        if known.is_some() || exponent.is_integer() {
            return base.with(Op::Pow, &power);
        }
        let power = self.pinned("exponent", power);
        let complaint = raising("Math::DomainError", "a negative number to a fractional power is a Complex");
        let base = self.require(base, not_negative(), complaint, |base| {
            base.with(Op::Less, &constant(base.ty().scalar, 0)).and(&power.under(Op::Floor).with(Op::Less, &power))
        });
        base.with(Op::Pow, &power)
    }

    /// An operation of the arrays' table on reals, which integers are turned into.
    pub fn maths(&mut self, op: Op, operands: &[Value<'a>]) -> Flow<Value<'a>> {
        let mut kind = Kind::Loose;
        for operand in operands.iter() {
            let own = Some(self.sort_of(operand)?.kind).filter(|own| own.is_real());
            kind = own.and_then(|own| kind.meet(own, self.real)).unwrap_or(kind);
        }
        let ty = kind.ty(self.real);
        let mut operands = operands.iter().map(|operand| self.converted(operand, ty)).collect::<Flow<Vec<_>>>()?;
        if op == Op::Sqrt {
            let complaint = raising("Math::DomainError", "Numerical argument is out of domain - \"sqrt\"");
            operands[0] =
                self.require(operands[0].clone(), not_negative(), complaint, |it| it.with(Op::Less, &constant(ty, 0)));
        }
        let function = Function::Row(op, ty);
        let sort = if function.result() == Type::Bool { TRUTH } else { kind };
        Ok(Value::number(Expr::apply(function, &operands), sort))
    }

    /// `-` or `abs` of a real.
    pub fn signed(&mut self, op: Op, value: &Value<'a>) -> Flow<Value<'a>> {
        if let Value::Real(real) = value {
            return Ok(Value::Real(if op == Op::Abs { real.abs() } else { -real }));
        }
        let sort = self.sort_of(value)?;
        Ok(Value::number(self.converted(value, sort.kind.ty(self.real))?.under(op), sort))
    }

    pub fn made_real(&mut self, value: &Value<'a>) -> Flow<Value<'a>> {
        let kind = self.sort_of(value)?.kind;
        Ok(match known_real(value) {
            Some(real) => Value::Real(real),
            None if kind.is_real() => Value::number(self.expression(value)?, kind),
            None => Value::number(self.converted(value, self.real)?, Kind::Loose),
        })
    }

    /// Of a real that has no fraction.
    pub fn made_integer(&mut self, value: &Value<'a>) -> Flow<Value<'a>> {
        let real = self.converted(value, self.sort_of(value)?.kind.ty(self.real))?;
        let limit = Expr::Constant(Constant::real(real.ty().scalar, 2f64.powi(63)));
        let complaint = raising("FloatDomainError", "a Float that is NaN, infinite or beyond 64 bits has no Integer");
        let real =
            self.require(real, Claim::Within(1, 0), complaint, |real| !real.under(Op::Abs).with(Op::Less, &limit));
        // After the check, the cast need not saturate.
        let is_plain = !self.is_study() && self.request.purpose == Purpose::Kernel && !self.outlives_faults();
        let integer = if is_plain { Expr::built_in("(long)", &[real], Type::Long) } else { real.cast(Type::Long) };
        Ok(Value::number(integer, Kind::Counted))
    }

    pub fn compare(&mut self, op: Op, left: &Value<'a>, right: &Value<'a>) -> Flow<Value<'a>> {
        let order = match (left, right) {
            (Value::Integer(left), Value::Integer(right)) => Some(Some(left.cmp(right))),
            _ => known_real(left).zip(known_real(right)).map(|(left, right)| left.partial_cmp(&right)),
        };
        if let Some(order) = order {
            return Ok(Value::Truth(order.map_or(op == Op::Unequal, |order| op.verdict(order) == Some(true))));
        }
        if self.sort_of(left)?.kind.is_real() || self.sort_of(right)?.kind.is_real() {
            let ty = self.meet(left, right)?.ty(self.real);
            return Ok(Value::truth(self.converted(left, ty)?.with(op, &self.converted(right, ty)?)));
        }
        let (mut a, mut b) = (self.expression(left)?, self.expression(right)?);
        for (own, value, other) in [(&mut a, left, self.expression(right)?), (&mut b, right, self.expression(left)?)] {
            if let (Value::Integer(known), ty @ (Type::Uint | Type::Ulong)) = (value, other.ty().scalar)
                && ty.holds((*known, *known))
            {
                *own = constant(ty, *known);
            }
        }
        let (first, second) = (a.ty().scalar, b.ty().scalar);
        let ty = first.promote(second, Type::Double);
        if ty.is_integer() {
            let ty = if ty.size() < 4 { Type::Int } else { ty };
            return Ok(Value::truth(self.cast(a, ty).with(op, &self.cast(b, ty))));
        }
        // One is a ulong, and the other may be negative.
        let (a, b) = (self.pinned("one", a), self.pinned("other", b));
        let (signed, order) =
            if first.is_signed() { (&a, std::cmp::Ordering::Less) } else { (&b, std::cmp::Ordering::Greater) };
        let is_negative = signed.with(Op::Less, &constant(signed.ty().scalar, 0));
        let plain = a.cast(Type::Ulong).with(op, &b.cast(Type::Ulong));
        Ok(Value::truth(if op.verdict(order) == Some(true) {
            is_negative.or(&plain)
        } else {
            (!is_negative).and(&plain)
        }))
    }
}
