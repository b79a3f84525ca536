//! Images' sides, the vectors of `int` that hold coordinates, and the claim that a pixel is there.

use super::walk::Walk;
use crate::c::images::{Image, STAYS_WITHIN};
use crate::c::tree::{Call, Expression};
use crate::c::types::{Integer, Type};
use crate::proof::operators::{Operator, Relation};
use crate::proof::steps::{Input, Step};
use crate::proof::values::TermId;
use crate::proof::walk::Value;

impl Walk<'_> {
    pub fn sides_of(&mut self, argument: u32) -> Value {
        Value::Lanes([0, 1, 2].map(|axis| self.values.steady(Step::Input(Input::Side(argument, axis)))))
    }

    /// The value of a function that asks for an image's size.
    pub fn side_asked(name: &str, image: Image, sides: [TermId; 3]) -> Option<Value> {
        let axis = match name.strip_prefix("get_image_")? {
            "dim" => return Some(Value::Lanes(sides)),
            "width" => 0,
            "height" => 1,
            "depth" => 2,
            "array_size" => image.dimensions,
            _ => return None,
        };
        sides.get(axis).copied().map(Value::Integer)
    }

    pub fn any_lanes(&mut self) -> [TermId; 3] {
        [(); 3].map(|()| self.values.any(Integer::INT))
    }

    /// A vector's parts may be vectors themselves, and the lanes from the first of those are unknown.
    pub fn vector(&mut self, parts: &[Expression], ty: &Type) -> Value {
        let values: Vec<_> = parts.iter().map(|part| self.value_as(part, &Type::INT)).collect();
        let Value::Lanes(mut lanes) = self.any(ty) else { return Value::Unknown };
        for ((lane, value), part) in lanes.iter_mut().zip(values).zip(parts) {
            let (Value::Integer(term), Type::Integer(_)) = (value, &part.ty) else { break };
            *lane = term;
        }
        Value::Lanes(lanes)
    }

    pub fn lane_by_lane(&mut self, operator: Operator, values: [Value; 2], types: [&Type; 2], ty: &Type) -> Value {
        match (operator, [0, 1].map(|side| self.convert(values[side], types[side], ty))) {
            (
                Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide,
                [Value::Lanes(left), Value::Lanes(right)],
            ) => Value::Lanes([0, 1, 2].map(|lane| self.arithmetic(operator, Integer::INT, [left[lane], right[lane]]))),
            _ => self.any(ty),
        }
    }

    pub fn touch_pixel(&mut self, call: &Call, site: usize, is_sampled: bool, arguments: &[Value]) {
        let (Type::Image(image), Value::Lanes(sides)) = (&call.arguments[0].ty, arguments[0]) else {
            return self.claim(site, Value::Unknown, None);
        };
        let harmless = match arguments[1] {
            Value::Sampler(sampling) if is_sampled => {
                let [bit, zero] = [STAYS_WITHIN.into(), 0].map(|value| self.values.constant(value));
                let stays_within = self.arithmetic(Operator::And, Integer::INT, [sampling, bit]);
                Some(self.split(Relation::Equal, [stays_within, zero]))
            }
            _ => None,
        };
        let at = 1 + usize::from(is_sampled);
        let coordinates = match self.convert(arguments[at], &call.arguments[at].ty, &Type::ints(4)) {
            Value::Lanes(lanes) => lanes,
            _ => self.any_lanes(),
        };
        for (side, offset) in sides.into_iter().zip(coordinates).take(image.open_axes(is_sampled)) {
            let (size, one) = (self.interval(side), self.values.constant(1));
            self.claim(site, Value::Pointer { size, offset }, Some(one));
        }
        self.join(harmless);
    }
}
