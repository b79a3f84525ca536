//! Subscripts, dereferences and fields, as a root and the steps from it.

use lang_c::ast::{BinaryOperator, Expression as Syntax, MemberExpression, MemberOperator, UnaryOperator};
use lang_c::span::Node;

use super::scopes::{Lowering, Meaning, Outcome};
use crate::c::tokens::Span;
use crate::c::tree::{Expression, Kind, Place, Root, Step};
use crate::c::types::{Space, Type};

/// An expression that has yet to be read, if it is a place.
pub enum Operand {
    Place(Place, Span),
    Value(Expression),
}

impl Operand {
    fn ty(&self) -> &Type {
        match self {
            Self::Place(place, _) if !place.components.is_empty() => &Type::Unknown,
            Self::Place(Place { ty, .. }, _) | Self::Value(Expression { ty, .. }) => ty,
        }
    }
}

pub fn implied(value: i128) -> Expression {
    Expression { kind: Kind::Constant(value), ty: Type::INT, span: 0..0 }
}

fn place_at(root: Root, ty: Type, space: Space) -> Place {
    Place { root, steps: Vec::new(), components: String::new(), ty, space, site: None }
}

impl Lowering<'_> {
    pub fn operand(&mut self, syntax: &Node<Syntax>) -> Outcome<Operand> {
        self.deeper(syntax, |this| {
            let place = match &syntax.node {
                Syntax::Identifier(name) => match this.meaning(&name.node.name) {
                    Some(&Meaning::Variable(number)) => {
                        let variable = &this.tree.variables[number];
                        place_at(Root::Variable(number), variable.ty.clone(), variable.space)
                    }
                    _ => return this.value(syntax).map(Operand::Value),
                },
                Syntax::Member(member) => this.member(&member.node)?,
                Syntax::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Indirection => {
                    let pointer = this.operand(&unary.node.operand)?;
                    this.indexed(pointer, implied(0))
                }
                Syntax::BinaryOperator(binary) if binary.node.operator.node == BinaryOperator::Index => {
                    let (mut base, mut index) = (this.operand(&binary.node.lhs)?, this.operand(&binary.node.rhs)?);
                    if matches!(index.ty(), Type::Pointer(..) | Type::Array(..)) {
                        std::mem::swap(&mut base, &mut index);
                    }
                    let index = this.read(index);
                    this.indexed(base, index)
                }
                _ => return this.value(syntax).map(Operand::Value),
            };
            Ok(Operand::Place(place, this.span(syntax)))
        })
    }

    pub fn place_of(&mut self, operand: Operand) -> Place {
        match operand {
            Operand::Place(place, _) => place,
            Operand::Value(value) => {
                let ty = value.ty.clone();
                place_at(Root::Temporary(value), ty, Space::Unnamed)
            }
        }
    }

    fn indexed(&mut self, base: Operand, index: Expression) -> Place {
        let (mut place, element) = match base.ty().clone() {
            Type::Array(element, _) | Type::Vector(element, _) => (self.place_of(base), (*element).clone()),
            Type::Pointer(space, element) => {
                (place_at(Root::Pointer(self.read(base)), Type::Unknown, space), (*element).clone())
            }
            _ => (place_at(Root::Temporary(self.read(base)), Type::Unknown, Space::Unnamed), Type::Unknown),
        };
        place.steps.push(Step::Index(index, self.tree.records.size_of(&element)));
        Place { ty: element, ..place }
    }

    fn member(&mut self, syntax: &MemberExpression) -> Outcome<Place> {
        let (base, name) = (self.operand(&syntax.expression)?, &syntax.identifier.node.name);
        let mut place = match syntax.operator.node {
            MemberOperator::Direct => self.place_of(base),
            MemberOperator::Indirect => self.indexed(base, implied(0)),
        };
        match place.ty {
            Type::Record(record) => {
                let (ty, offset) = self.tree.records.field(record, name).unwrap_or((Type::Unknown, None));
                place.steps.push(Step::Field(name.clone(), offset));
                place.ty = ty;
            }
            _ => place.components.extend([".", name]),
        }
        Ok(place)
    }

    /// What C does with a place wherever it needs a value.
    pub fn read(&mut self, operand: Operand) -> Expression {
        let ty = operand.ty().clone();
        let (mut place, span) = match operand {
            Operand::Place(place, span) => (place, span),
            Operand::Value(value) => return value,
        };
        if let Type::Array(element, _) = ty {
            return Expression { ty: Type::Pointer(place.space, element), kind: Kind::Address(place.into()), span };
        }
        if let Some(value) = place.variable().and_then(|variable| self.tree.variables[variable].constant) {
            return Expression { kind: Kind::Constant(value), ty, span };
        }
        self.access(&mut place, &span);
        let ty = if place.ty.is_ints() && place.lane().is_some() { Type::INT } else { ty };
        Expression { kind: Kind::Read(place.into()), ty, span }
    }

    pub fn access(&mut self, place: &mut Place, span: &Span) {
        if place.indices().next().is_some() {
            let is_unnamed = matches!(place.root, Root::Temporary(_));
            place.site =
                Some(self.add_site(span, is_unnamed.then(|| "what it indexes is no variable or pointer".into())));
        }
    }

    pub fn address(&mut self, operand: Operand) -> (Kind, Type) {
        let place = self.place_of(operand);
        if let Root::Variable(variable) = place.root {
            self.tree.variables[variable].escapes = true;
        }
        let ty = Type::Pointer(place.space, place.ty.clone().into());
        (Kind::Address(place.into()), ty)
    }
}
