//! The values of expressions, and the claims that their accesses make.

use super::walk::Walk;
use crate::c::tree::{self, Expression, Kind, Place, Root, Write};
use crate::c::types::{Integer, Type};
use crate::proof::interval::Interval;
use crate::proof::operators::{Operator, Relation};
use crate::proof::steps::Claim;
use crate::proof::values::TermId;
use crate::proof::walk::{CHOSEN, State, Value};

impl Walk<'_> {
    pub fn value(&mut self, expression: &Expression) -> Value {
        self.values.effort += 1;
        let ty = &expression.ty;
        match &expression.kind {
            _ if self.has_given_up() => Value::Unknown,
            Kind::Constant(value) => Value::Integer(self.values.constant(*value)),
            Kind::Opaque(operands) => {
                operands.iter().for_each(|operand| _ = self.value(operand));
                self.any(ty)
            }
            Kind::Vector(parts) => self.vector(parts, ty),
            Kind::Sequence(list) => list.iter().fold(Value::Unknown, |_, part| self.value(part)),
            Kind::Read(place) => self.read(place, ty),
            Kind::Address(place) => self.address(place),
            Kind::Write(write) => self.write(write, ty),
            Kind::Cast(operand) => self.value_as(operand, ty),
            Kind::Arithmetic(operator, pair) => {
                let values = [self.value(&pair[0]), self.value(&pair[1])];
                self.operate(*operator, values, [&pair[0].ty, &pair[1].ty], ty)
            }
            Kind::Comparison(..) | Kind::Not(_) | Kind::And(_) | Kind::Or(_) if ty.integer().is_some() => {
                let otherwise = self.test(expression);
                self.join(otherwise);
                let truth = self.values.steps.fixed(Interval::between(0, 1));
                Value::Integer(self.values.some(truth))
            }
            // On vectors, or on what may be vectors, both sides may be evaluated whatever the first gives.
            Kind::Comparison(_, pair) | Kind::And(pair) | Kind::Or(pair) => self.perhaps(&pair[0], &pair[1..], ty),
            Kind::Not(operand) => self.perhaps(operand, &[], ty),
            Kind::Choice(parts) => self.choice(parts, ty),
            Kind::Call(call) => self.call(call, ty),
            Kind::Statement(statement) => {
                self.statement(statement);
                Value::Unknown
            }
        }
    }

    pub fn value_as(&mut self, expression: &Expression, ty: &Type) -> Value {
        let value = self.value(expression);
        self.convert(value, &expression.ty, ty)
    }

    fn perhaps(&mut self, first: &Expression, others: &[Expression], ty: &Type) -> Value {
        self.value(first);
        for other in others {
            let skipped = self.fork();
            self.value(other);
            self.join(skipped);
        }
        self.any(ty)
    }

    /// Goes on where the condition, which is no vector, holds. Gives the state where it does not.
    pub fn test(&mut self, condition: &Expression) -> State {
        match &condition.kind {
            Kind::Not(operand) => {
                let otherwise = self.test(operand);
                return std::mem::replace(&mut self.state, otherwise);
            }
            Kind::And(pair) => {
                let (early, late) = (self.test(&pair[0]), self.test(&pair[1]));
                let both = std::mem::replace(&mut self.state, late);
                self.join(early);
                return std::mem::replace(&mut self.state, both);
            }
            Kind::Or(pair) => {
                let otherwise = self.test(&pair[0]);
                let early = std::mem::replace(&mut self.state, otherwise);
                let neither = self.test(&pair[1]);
                self.join(early);
                return neither;
            }
            Kind::Comparison(relation, pair) => {
                let common = pair[0].ty.integer().zip(pair[1].ty.integer()).map(|(left, right)| left.common(right));
                let ty = common.map_or(Type::Unknown, Type::Integer);
                if let (Value::Integer(left), Value::Integer(right)) =
                    (self.value_as(&pair[0], &ty), self.value_as(&pair[1], &ty))
                {
                    return self.split(*relation, [left, right]);
                }
            }
            _ => {
                if let Value::Integer(term) = self.value(condition) {
                    let zero = self.values.constant(0);
                    return self.split(Relation::Unequal, [term, zero]);
                }
            }
        }
        self.fork()
    }

    fn choice(&mut self, [condition, branches @ ..]: &[Expression; 3], ty: &Type) -> Value {
        if matches!(condition.ty, Type::Vector(..) | Type::Unknown) {
            return self.perhaps(condition, branches, ty);
        }
        let mut other = self.test(condition);
        for branch in branches {
            let value = self.value_as(branch, ty);
            self.state.variables.insert(CHOSEN, value);
            std::mem::swap(&mut self.state, &mut other);
        }
        self.join(other);
        self.state.variables.remove(&CHOSEN).unwrap_or_else(|| self.any(ty))
    }

    fn operate(&mut self, operator: Operator, values: [Value; 2], types: [&Type; 2], ty: &Type) -> Value {
        match (values, ty) {
            ([Value::Integer(_), Value::Integer(_)], &Type::Integer(integer)) => {
                match [0, 1].map(|side| self.convert(values[side], types[side], ty)) {
                    [Value::Integer(left), Value::Integer(right)] => {
                        Value::Integer(self.arithmetic(operator, integer, [left, right]))
                    }
                    _ => self.any(ty),
                }
            }
            ([pointer @ Value::Pointer { .. }, count] | [count, pointer], Type::Pointer(_, pointee)) => {
                self.moved(pointer, operator, count, self.tree.records.size_of(pointee))
            }
            _ if ty.is_ints() => self.lane_by_lane(operator, values, types, ty),
            _ => self.any(ty),
        }
    }

    pub fn moved(&mut self, pointer: Value, direction: Operator, count: Value, stride: Option<u64>) -> Value {
        let (Value::Pointer { size, offset }, Some(distance)) = (pointer, self.scaled(count, stride)) else {
            return Value::Unknown;
        };
        Value::Pointer { size, offset: self.arithmetic(direction, Integer::EXACT, [offset, distance]) }
    }

    pub fn scaled(&mut self, count: Value, stride: Option<u64>) -> Option<TermId> {
        let (Value::Integer(count), stride) = (count, self.values.constant(stride?.into())) else { return None };
        Some(self.arithmetic(Operator::Multiply, Integer::EXACT, [count, stride]))
    }

    fn address(&mut self, place: &Place) -> Value {
        let mut pointer = match &place.root {
            Root::Variable(variable) => match self.tree.records.size_of(&self.tree.variables[*variable].ty) {
                Some(size) => Value::Pointer {
                    size: self.values.steps.fixed(Interval::only(size.into())),
                    offset: self.values.constant(0),
                },
                None => Value::Unknown,
            },
            Root::Pointer(pointer) => self.value(pointer),
            Root::Temporary(value) => self.value_as(value, &Type::Unknown),
        };
        for step in &place.steps {
            let (count, stride) = match step {
                tree::Step::Index(index, size) => (self.value(index), *size),
                tree::Step::Field(_, offset) => (Value::Integer(self.values.constant(1)), *offset),
            };
            pointer = self.moved(pointer, Operator::Add, count, stride);
        }
        pointer
    }

    pub fn claim(&mut self, site: usize, pointer: Value, bytes: Option<TermId>) {
        match (pointer, bytes) {
            _ if self.is_unreachable() => {}
            (Value::Pointer { size, offset }, Some(bytes)) => {
                let (offset, bytes) = (self.interval(offset), self.interval(bytes));
                self.claims.push(Claim { site, path: self.state.path, offset, bytes, size });
            }
            _ => _ = self.doubted.insert(site),
        }
    }

    /// The variable that the place is, if its value is followed.
    fn access(&mut self, place: &Place) -> Option<usize> {
        if let Some(variable) = place.variable() {
            return Some(variable).filter(|&variable| !self.tree.variables[variable].escapes);
        }
        let pointer = self.address(place);
        let bytes = self.tree.records.size_of(&place.ty).map(|size| self.values.constant(size.into()));
        self.claim(place.site?, pointer, bytes);
        None
    }

    fn read(&mut self, place: &Place, ty: &Type) -> Value {
        if let (&Root::Variable(variable), [], Some(lane)) = (&place.root, place.steps.as_slice(), place.lane())
            && !self.tree.variables[variable].escapes
            && let Value::Lanes(lanes) = self.held_by(Some(variable), &place.ty)
        {
            return Value::Integer(lanes[lane]);
        }
        let variable = self.access(place);
        self.held_by(variable, ty)
    }

    fn held_by(&mut self, variable: Option<usize>, ty: &Type) -> Value {
        let value =
            variable.and_then(|variable| self.state.variables.get(&variable).copied()).unwrap_or_else(|| self.any(ty));
        self.assign(variable, value)
    }

    pub fn assign(&mut self, variable: Option<usize>, value: Value) -> Value {
        match (variable, value) {
            (Some(variable), Value::Unknown) => _ = self.state.variables.remove(&variable),
            (Some(variable), _) => _ = self.state.variables.insert(variable, value),
            (None, _) => {}
        }
        value
    }

    fn write(&mut self, write: &Write, ty: &Type) -> Value {
        let (operand, variable) = (self.value(&write.value), self.access(&write.place));
        let Some(operator) = write.operator else {
            let value = self.convert(operand, &write.value.ty, ty);
            return self.assign(variable, value);
        };
        let wide = match (ty, &write.value.ty) {
            (Type::Integer(left), Type::Integer(right)) => Type::Integer(operator.result_type(*left, *right)),
            (Type::Integer(_), _) => Type::Unknown,
            _ => ty.clone(),
        };
        let old = self.held_by(variable, ty);
        let new = self.operate(operator, [old, operand], [ty, &write.value.ty], &wide);
        let new = self.convert(new, &wide, ty);
        self.assign(variable, new);
        if write.gives_old_value { old } else { new }
    }
}
