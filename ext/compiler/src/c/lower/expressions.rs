//! Expressions that give values, with their types. What is constant is folded.

use lang_c::ast::{
    BinaryOperator as Binary, BinaryOperatorExpression, CastExpression, ConditionalExpression, Expression as Syntax,
    UnaryOperator as Unary, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::literals;
use super::operators::{assignment_spelled, operator_of, relation_of};
use super::places::{Operand, implied};
use super::scopes::{Lowering, Meaning, Outcome, Qualified};
use crate::c::images::sampling_named;
use crate::c::tokens::Span;
use crate::c::tree::{Expression, Kind, Root, Write};
use crate::c::types::{Integer, Space, Type};
use crate::proof::operators::Operator;

type Typed = (Kind, Type);

fn opaque(ty: Type) -> Typed {
    (Kind::Opaque(Vec::new()), ty)
}

impl Lowering<'_> {
    pub fn expression(&mut self, syntax: &Node<Syntax>) -> Outcome<Expression> {
        self.operand(syntax).map(|operand| self.read(operand))
    }

    /// For an expression that the compiler works out, and that touches no memory.
    pub fn unevaluated(&mut self, syntax: &Node<Syntax>) -> Outcome<Expression> {
        let sites = self.tree.sites.len();
        self.expression(syntax).inspect(|_| self.tree.sites.truncate(sites))
    }

    pub fn unevaluated_type(&mut self, syntax: &Node<Syntax>) -> Outcome<Qualified> {
        let sites = self.tree.sites.len();
        let place = self.operand(syntax).map(|operand| self.place_of(operand))?;
        self.tree.sites.truncate(sites);
        Ok((if place.components.is_empty() { place.ty } else { Type::Unknown }, place.space))
    }

    pub fn size_type(&self) -> Type {
        Type::Integer(Integer { bits: self.address_bits, is_signed: false })
    }

    /// For syntax that is no place.
    pub fn value(&mut self, syntax: &Node<Syntax>) -> Outcome<Expression> {
        let span = self.span(syntax);
        let (kind, ty) = match &syntax.node {
            Syntax::Identifier(name) => match (self.meaning(&name.node.name), name.node.name.as_str()) {
                (Some(Meaning::Enumerator(Some(value))), _) => (Kind::Constant(*value), Type::INT),
                (None, "NULL" | "false") => (Kind::Constant(0), Type::INT),
                (None, "true") => (Kind::Constant(1), Type::INT),
                (_, name) => opaque(sampling_named(name).map_or(Type::Unknown, |number| Type::Sampler(Some(number)))),
            },
            Syntax::Constant(constant) => match literals::integer(&self.tokens[self.span(constant).start]) {
                Some((value, ty)) => (Kind::Constant(value), Type::Integer(ty)),
                None => opaque(Type::Scalar(None)),
            },
            Syntax::StringLiteral(_) => {
                opaque(Type::Pointer(Space::Constant, Type::Integer(Integer { bits: 8, is_signed: true }).into()))
            }
            Syntax::SizeOfTy(name) => self.type_name(&name.node.0.node).map(|(ty, _)| self.size(&ty, &span))?,
            Syntax::SizeOfVal(value) => self.unevaluated_type(&value.node.0).map(|(ty, _)| self.size(&ty, &span))?,
            Syntax::AlignOf(_) | Syntax::OffsetOf(_) => opaque(self.size_type()),
            Syntax::CompoundLiteral(literal) => (
                Kind::Opaque(self.initializer_list(&literal.node.initializer_list)?),
                self.type_name(&literal.node.type_name.node)?.0,
            ),
            Syntax::Cast(cast) => self.cast(&cast.node)?,
            Syntax::Comma(list) => {
                let list = list.iter().map(|part| self.expression(part)).collect::<Outcome<Vec<_>>>()?;
                let ty = list.last().map_or(Type::Void, |last| last.ty.clone());
                (Kind::Sequence(list), ty)
            }
            Syntax::Statement(statement) => (Kind::Statement(self.statement(statement)?.into()), Type::Unknown),
            Syntax::Call(call) => self.call(&call.node, &span)?,
            Syntax::UnaryOperator(unary) => self.unary(&unary.node, &span)?,
            Syntax::BinaryOperator(binary) => self.binary(&binary.node, &span)?,
            Syntax::Conditional(choice) => self.choice(&choice.node)?,
            Syntax::Member(_) | Syntax::GenericSelection(_) | Syntax::VaArg(_) => {
                return self.refuse(syntax, format!("`{}` is not followed", &self.tokens[span.start]));
            }
        };
        Ok(Expression { kind, ty, span })
    }

    fn cast(&mut self, syntax: &CastExpression) -> Outcome<Typed> {
        let (ty, span) = (self.type_name(&syntax.type_name.node)?.0, self.span(&syntax.expression));
        // In `(int4)(a).y` the parentheses make a vector, and what follows them applies to that.
        let is_literal = matches!(ty, Type::Vector(..) | Type::Unknown) && &self.tokens[span.start] == "(";
        let (mut base, mut parts) = (&*syntax.expression, Vec::new());
        while is_literal && self.span(base).end > self.tokens.after_group(span.start) {
            base = match &base.node {
                Syntax::Member(member) => &member.node.expression,
                Syntax::BinaryOperator(subscript) => {
                    parts.insert(0, self.expression(&subscript.node.rhs)?);
                    &subscript.node.lhs
                }
                _ => break,
            };
        }
        let operand = self.expression(base)?;
        // Within a second pair of parentheses, the commas are operators.
        let is_list = is_literal
            && (&self.tokens[span.start + 1] != "(" || self.tokens.after_group(span.start + 1) + 1 < span.end);
        Ok(match (ty.integer(), operand) {
            (_, operand) if operand.span != span => {
                (Kind::Opaque([operand].into_iter().chain(parts).collect()), Type::Unknown)
            }
            (Some(integer), Expression { kind: Kind::Constant(value), .. }) => {
                (Kind::Constant(integer.wrap(value)), ty)
            }
            (_, Expression { kind: Kind::Sequence(parts), .. }) if is_list => (Kind::Vector(parts), ty),
            (_, operand) => (Kind::Cast(operand.into()), ty),
        })
    }

    /// The parser takes `vec_step` for `sizeof`.
    fn size(&self, ty: &Type, span: &Span) -> Typed {
        match self.tree.records.size_of(ty) {
            _ if self.tokens.has(span.clone(), &["vec_step"]) => opaque(Type::Unknown),
            Some(size) => (Kind::Constant(size.into()), self.size_type()),
            None => opaque(self.size_type()),
        }
    }

    fn unary(&mut self, syntax: &UnaryOperatorExpression, span: &Span) -> Outcome<Typed> {
        let operand = self.operand(&syntax.operand)?;
        let (operator, spelling) = match syntax.operator.node {
            Unary::PreIncrement | Unary::PostIncrement => (Operator::Add, "++"),
            Unary::PreDecrement | Unary::PostDecrement => (Operator::Subtract, "--"),
            Unary::Address => return Ok(self.address(operand)),
            Unary::Negate => return Ok(negation(self.read(operand))),
            Unary::Minus => return Ok(arithmetic(Operator::Subtract, [implied(0), self.read(operand)])),
            Unary::Complement => return Ok(arithmetic(Operator::Subtract, [implied(-1), self.read(operand)])),
            Unary::Plus | Unary::Indirection => return Ok(arithmetic(Operator::Add, [implied(0), self.read(operand)])),
        };
        let gives_old_value = matches!(syntax.operator.node, Unary::PostIncrement | Unary::PostDecrement);
        Ok(self.write(operand, (Some(operator), spelling), implied(1), gives_old_value, span))
    }

    fn write(
        &mut self,
        target: Operand,
        (operator, spelling): (Option<Operator>, &'static str),
        value: Expression,
        gives_old_value: bool,
        span: &Span,
    ) -> Typed {
        let mut place = self.place_of(target);
        self.access(&mut place, span);
        if let (&Root::Variable(variable), None) = (&place.root, place.variable()) {
            let variable = &mut self.tree.variables[variable];
            variable.escapes |= matches!(variable.ty, Type::Vector(..));
        }
        let ty = if place.components.is_empty() { place.ty.clone() } else { Type::Unknown };
        (Kind::Write(Write { place, operator, value, gives_old_value, spelling }.into()), ty)
    }

    fn binary(&mut self, syntax: &BinaryOperatorExpression, span: &Span) -> Outcome<Typed> {
        let (left, operator) = (self.operand(&syntax.lhs)?, &syntax.operator.node);
        if let Some(spelling) = assignment_spelled(operator) {
            let value = self.expression(&syntax.rhs)?;
            return Ok(self.write(left, (operator_of(operator), spelling), value, false, span));
        }
        let pair = [self.read(left), self.expression(&syntax.rhs)?];
        let truth = if pair.iter().all(is_scalar) { Type::INT } else { Type::Unknown };
        Ok(match (operator_of(operator), relation_of(operator)) {
            (Some(operator), _) => arithmetic(operator, pair),
            (_, Some(relation)) => (Kind::Comparison(relation, pair.into()), truth),
            _ if *operator == Binary::LogicalAnd => (Kind::And(pair.into()), truth),
            _ => (Kind::Or(pair.into()), truth),
        })
    }

    fn choice(&mut self, syntax: &ConditionalExpression) -> Outcome<Typed> {
        let condition = self.expression(&syntax.condition)?;
        let (yes, no) = (self.expression(&syntax.then_expression)?, self.expression(&syntax.else_expression)?);
        let ty = match (&yes.ty, &no.ty) {
            (Type::Pointer(one, pointee), Type::Pointer(other, second)) if !yes.is_null() && !no.is_null() => {
                let space = if one == other { *one } else { Space::Unnamed };
                Type::Pointer(space, if pointee == second { pointee.clone() } else { Type::Unknown.into() })
            }
            (pointer @ Type::Pointer(..), _) if !yes.is_null() => pointer.clone(),
            (_, pointer @ Type::Pointer(..)) => pointer.clone(),
            (Type::Integer(one), Type::Integer(other)) if is_scalar(&condition) => Type::Integer(one.common(*other)),
            (one @ Type::Record(_), _) => one.clone(),
            _ => Type::Unknown,
        };
        Ok((Kind::Choice([condition, yes, no].into()), ty))
    }
}

fn is_scalar(expression: &Expression) -> bool {
    matches!(expression.ty, Type::Integer(_) | Type::Scalar(_) | Type::Pointer(..))
}

fn negation(operand: Expression) -> Typed {
    let ty = if is_scalar(&operand) { Type::INT } else { Type::Unknown };
    (Kind::Not(operand.into()), ty)
}

fn arithmetic(operator: Operator, pair: [Expression; 2]) -> Typed {
    let ty = match (&pair[0].ty, &pair[1].ty) {
        (Type::Integer(left), Type::Integer(right)) => Type::Integer(operator.result_type(*left, *right)),
        (Type::Sampler(Some(left)), Type::Sampler(Some(right))) if operator == Operator::Or => {
            Type::Sampler(Some(left | right))
        }
        (Type::Pointer(..), Type::Pointer(..)) => Type::Scalar(None),
        (wider @ (Type::Pointer(..) | Type::Vector(..)), _) | (_, wider @ (Type::Pointer(..) | Type::Vector(..))) => {
            wider.clone()
        }
        _ if pair.iter().all(is_scalar) => Type::Scalar(None),
        _ => Type::Unknown,
    };
    let folded = || {
        let (ty, left, right) = (ty.integer()?, pair[0].constant()?, pair[1].constant()?);
        operator.apply(ty.wrap(left), ty.wrap(right), ty).map(|value| ty.wrap(value))
    };
    (folded().map_or_else(|| Kind::Arithmetic(operator, pair.into()), Kind::Constant), ty)
}
