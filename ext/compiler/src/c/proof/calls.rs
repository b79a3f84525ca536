//! Calls: a helper is walked where it is called, and a built-in function has a known value or reach.

use super::walk::{Frame, Walk};
use crate::c::built_ins::Extent;
use crate::c::tree::{Call, Callee, Touch};
use crate::c::types::{Integer, Type};
use crate::proof::interval::Interval;
use crate::proof::operators::Operator;
use crate::proof::steps::{Input, Step};
use crate::proof::values::TermId;
use crate::proof::walk::{CHOSEN, Value};

/// Deeper calls are taken for recursion.
const MOST_FRAMES: usize = 200;

impl Walk<'_> {
    pub fn call(&mut self, call: &Call, ty: &Type) -> Value {
        let arguments: Vec<_> = call.arguments.iter().map(|argument| self.value(argument)).collect();
        call.touches.iter().for_each(|touch| self.touch(call, touch, &arguments));
        match &call.callee {
            Callee::Followed(_) => self.enter(call, &arguments).unwrap_or_else(|| self.any(ty)),
            Callee::BuiltIn(name) => {
                let value = match (call.arguments.first().map(|it| &it.ty), arguments.as_slice()) {
                    (Some(&Type::Image(image)), &[Value::Lanes(sides)]) => Self::side_asked(name, image, sides),
                    _ => self.built_in(name, call, &arguments, ty).map(Value::Integer),
                };
                value.unwrap_or_else(|| self.any(ty))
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
        let bytes = match touch.extent {
            Extent::Atomic | Extent::Result => self.scaled(one, element),
            Extent::Lanes { count, stride, .. } => {
                pointer =
                    self.moved(pointer, Operator::Add, arguments[touch.argument - 1], element.map(|it| it * stride));
                self.scaled(one, element.map(|it| it * count))
            }
            Extent::Pixel { is_sampled } => return self.touch_pixel(call, touch.site, is_sampled, arguments),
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
