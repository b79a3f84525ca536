//! A walk through C: its arguments, its conversions, and where its jumps lead.

use crate::c::tree::{Function, Tree};
use crate::c::types::{Integer, Type};
use crate::proof::steps::{Input, Step};
use crate::proof::walk::{self, State, Value};

/// Where a jump may lead, with the states that have gone there.
pub(in crate::c) enum Frame {
    Loop {
        breaks: Option<State>,
        continues: Option<State>,
    },
    Switch {
        breaks: Option<State>,
        entry: State,
    },
    /// The function's result is kept as a variable of that number.
    Call {
        returns: Option<State>,
        result: usize,
        ty: Type,
    },
}

pub(super) type Walk<'a> = walk::Walk<&'a Tree, Frame>;

impl<'a> Walk<'a> {
    pub fn into_kernel(tree: &'a Tree, kernel: &Function) -> Self {
        let mut walk = Self::of(tree);
        for (index, &parameter) in (0..).zip(&kernel.parameters) {
            let value = walk.argument(index, &tree.variables[parameter].ty);
            walk.assign(Some(parameter), value);
        }
        walk
    }

    fn argument(&mut self, index: u32, ty: &Type) -> Value {
        let given = |ty| Step::Input(Input::Argument(index, ty));
        match ty {
            Type::Integer(ty) => Value::Integer(self.values.steady(given(*ty))),
            Type::Sampler(_) => Value::Sampler(self.values.steady(given(Integer::INT))),
            Type::Pointer(..) => {
                Value::Pointer { size: self.values.steps.add(given(Integer::EXACT)), offset: self.values.constant(0) }
            }
            Type::Image(_) => self.sides_of(index),
            _ => Value::Unknown,
        }
    }

    pub fn any(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Integer(ty) => Value::Integer(self.values.any(*ty)),
            Type::Sampler(Some(number)) => Value::Sampler(self.values.constant((*number).into())),
            _ if ty.is_ints() => Value::Lanes(self.any_lanes()),
            _ => Value::Unknown,
        }
    }

    /// C's conversion, explicit or not.
    pub fn convert(&mut self, value: Value, from: &Type, to: &Type) -> Value {
        match (value, from, to) {
            (Value::Integer(term), Type::Integer(from), Type::Integer(to)) => {
                Value::Integer(self.values.converted(term, *from, *to, &self.state.facts))
            }
            (Value::Integer(term), Type::Integer(from), _) if to.is_ints() => {
                Value::Lanes([self.values.converted(term, *from, Integer::INT, &self.state.facts); 3])
            }
            (Value::Lanes(_), ..) if from.is_ints() && to.is_ints() => value,
            (Value::Pointer { .. }, _, Type::Pointer(..))
            | (Value::Lanes(_), Type::Image(_), Type::Image(_))
            | (Value::Sampler(_), _, Type::Sampler(_)) => value,
            _ => self.any(to),
        }
    }
}
