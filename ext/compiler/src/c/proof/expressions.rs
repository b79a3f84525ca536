//! The values of expressions, and the claims that their accesses make.

use super::interval::Interval;
use super::steps::{Claim, Input, Step};
use super::values::TermId;
use super::walk::{Frame, State, Value, Walk};
use crate::c::built_ins::Extent;
use crate::c::operators::{Operator, Relation};
use crate::c::tree::{self, Call, Callee, Expression, Kind, Place, Root, Touch, Write};
use crate::c::types::{Integer, Type};

/// The variable that holds the value of a choice while its branches meet.
const CHOSEN: usize = usize::MAX;
/// Deeper calls are taken for recursion.
const MOST_FRAMES: usize = 200;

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
            _ => self.any(ty),
        }
    }

    fn moved(&mut self, pointer: Value, direction: Operator, count: Value, stride: Option<u64>) -> Value {
        let (Value::Pointer { size, offset }, Some(distance)) = (pointer, self.scaled(count, stride)) else {
            return Value::Unknown;
        };
        Value::Pointer { size, offset: self.arithmetic(direction, Integer::EXACT, [offset, distance]) }
    }

    fn scaled(&mut self, count: Value, stride: Option<u64>) -> Option<TermId> {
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

    fn claim(&mut self, site: usize, pointer: Value, bytes: Option<TermId>) {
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

    fn call(&mut self, call: &Call, ty: &Type) -> Value {
        let arguments: Vec<_> = call.arguments.iter().map(|argument| self.value(argument)).collect();
        call.touches.iter().for_each(|touch| self.touch(call, touch, &arguments));
        match &call.callee {
            Callee::Followed(_) => self.enter(call, &arguments).unwrap_or_else(|| self.any(ty)),
            Callee::BuiltIn(name) => {
                self.built_in(name, call, &arguments, ty).map_or_else(|| self.any(ty), Value::Integer)
            }
            Callee::Unfollowed => self.any(ty),
        }
    }

    fn enter(&mut self, call: &Call, arguments: &[Value]) -> Option<Value> {
        let tree = self.tree;
        let Some(function) = tree.callee(call).filter(|_| self.frames.len() < MOST_FRAMES) else {
            self.give_up();
            return None;
        };
        let (result, outer) = (CHOSEN - 1 - self.frames.len(), std::mem::take(&mut self.state.variables));
        for ((&parameter, &value), argument) in function.parameters.iter().zip(arguments).zip(&call.arguments) {
            let value = self.convert(value, &argument.ty, &tree.variables[parameter].ty);
            self.assign(Some(parameter), value);
        }
        self.frames.push(Frame::Call { returns: None, result, ty: function.returns.clone() });
        self.statement(&function.body);
        if let Some(Frame::Call { returns, .. }) = self.frames.pop() {
            self.join(returns);
        }
        std::mem::replace(&mut self.state.variables, outer).remove(&result)
    }

    fn touch(&mut self, call: &Call, touch: &Touch, arguments: &[Value]) {
        let (mut pointer, one) = (arguments[touch.argument], Value::Integer(self.values.constant(1)));
        let element =
            call.arguments[touch.argument].ty.pointee().and_then(|(_, pointee)| self.tree.records.size_of(pointee));
        // These parameters are unsigned, so a negative number goes far out of range, as it would as an offset.
        let bytes = match touch.extent {
            Extent::Atomic | Extent::Result => self.scaled(one, element),
            Extent::Lanes { count, stride, .. } => {
                pointer =
                    self.moved(pointer, Operator::Add, arguments[touch.argument - 1], element.map(|it| it * stride));
                self.scaled(one, element.map(|it| it * count))
            }
            Extent::Run { is_strided: true } => None,
            Extent::Run { is_strided: false } => {
                let size_type = Type::Integer(Integer { bits: 64, is_signed: false });
                let count = call.arguments.get(2).map(|count| self.convert(arguments[2], &count.ty, &size_type));
                count.and_then(|count| self.scaled(count, element))
            }
        };
        self.claim(touch.site, pointer, bytes);
    }

    fn built_in(&mut self, name: &str, call: &Call, arguments: &[Value], ty: &Type) -> Option<TermId> {
        let term = |value: &Value| if let Value::Integer(term) = value { Some(*term) } else { None };
        let (ty, terms) = (ty.integer()?, arguments.iter().map(term).collect::<Option<Vec<_>>>()?);
        let axis = || u8::try_from(call.arguments.first()?.constant()?).ok();
        let input = match (name, terms.as_slice()) {
            ("min", &[left, right]) => return Some(self.arithmetic(Operator::Least, ty, [left, right])),
            ("max", &[left, right]) => return Some(self.arithmetic(Operator::Most, ty, [left, right])),
            ("clamp", &[value, least, most]) => {
                let raised = self.arithmetic(Operator::Most, ty, [value, least]);
                return Some(self.arithmetic(Operator::Least, ty, [raised, most]));
            }
            ("mul24", &[left, right]) => return Some(self.short_product(ty, [left, right])),
            ("mad24", &[left, right, addend]) => {
                let product = self.short_product(ty, [left, right]);
                return Some(self.arithmetic(Operator::Add, ty, [product, addend]));
            }
            ("get_work_dim", _) => Input::Dimensions,
            ("get_global_id", _) => Input::GlobalId(axis()?),
            ("get_global_size", _) => Input::GlobalSize(axis()?),
            ("get_global_offset", _) => Input::GlobalOffset(axis()?),
            ("get_local_id", _) => Input::LocalId(axis()?),
            ("get_local_size", _) => Input::LocalSize(axis()?),
            ("get_group_id", _) => Input::GroupId(axis()?),
            ("get_num_groups", _) => Input::GroupCount(axis()?),
            _ => return None,
        };
        Some(self.values.steady(Step::Input(input)))
    }

    /// It is the product only of operands that have 24 bits.
    fn short_product(&mut self, ty: Integer, operands: [TermId; 2]) -> TermId {
        let (product, all) =
            (self.arithmetic(Operator::Multiply, ty, operands), self.values.steps.fixed(Interval::of_type(ty)));
        let mut interval = self.interval(product);
        for operand in operands {
            let tested = self.interval(operand);
            interval = self.values.steps.add(Step::IfWithin(Integer { bits: 24, ..ty }, [tested, interval, all]));
        }
        self.values.some(interval)
    }
}
