//! What is known at a point of a kernel, and how two paths meet.

use rustc_hash::{FxHashMap, FxHashSet};

use super::interval::Interval;
use super::steps::{Claim, Input, Step, StepId};
use super::values::{Facts, TermId, Values};
use crate::c::operators::Operator;
use crate::c::tree::{Function, Tree};
use crate::c::types::{Integer, Type};

/// A few tenths of a second. Helpers are walked once for each call, which can double the work at each level.
const MOST_EFFORT: usize = 2_000_000;

/// The variable that holds the value of a choice while its branches meet. Those just below hold the results of calls.
pub const CHOSEN: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Integer(TermId),
    /// Into memory of that many bytes.
    Pointer {
        size: StepId,
        offset: TermId,
    },
    /// The first lanes of a vector of `int`, or an image's sides.
    Lanes([TermId; 3]),
    /// With its number.
    Sampler(TermId),
    Unknown,
}

#[derive(Clone)]
pub struct State {
    /// Empty if no work-item gets here.
    pub path: StepId,
    pub variables: FxHashMap<usize, Value>,
    pub facts: Facts,
}

/// Where a jump may lead, with the states that have gone there.
pub enum Frame {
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

pub struct Walk<'a> {
    pub tree: &'a Tree,
    pub values: Values,
    pub state: State,
    pub frames: Vec<Frame>,
    pub claims: Vec<Claim>,
    pub doubted: FxHashSet<usize>,
}

impl<'a> Walk<'a> {
    pub fn into_kernel(tree: &'a Tree, kernel: &Function) -> Self {
        let mut values = Values::default();
        let path = values.steps.fixed(Interval::only(0));
        let state = State { path, variables: FxHashMap::default(), facts: Facts::default() };
        let mut walk =
            Self { tree, values, state, frames: Vec::new(), claims: Vec::new(), doubted: FxHashSet::default() };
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

    pub fn give_up(&mut self) {
        self.values.effort = MOST_EFFORT;
    }

    pub fn has_given_up(&self) -> bool {
        self.values.effort >= MOST_EFFORT
    }

    pub fn interval(&mut self, term: TermId) -> StepId {
        self.values.interval(term, &self.state.facts)
    }

    pub fn arithmetic(&mut self, operator: Operator, ty: Integer, operands: [TermId; 2]) -> TermId {
        self.values.arithmetic(operator, ty, operands, &self.state.facts)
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

    /// Ends the path here, and gives what was known on it.
    pub fn leave(&mut self) -> State {
        let path = self.values.steps.fixed(Interval::EMPTY);
        std::mem::replace(&mut self.state, State { path, variables: FxHashMap::default(), facts: Facts::default() })
    }

    pub fn is_unreachable(&self) -> bool {
        self.values.steps.is_empty(self.state.path)
    }

    pub fn fork(&mut self) -> State {
        self.values.effort += 1 + (self.state.variables.len() + self.state.facts.len()) / 4;
        self.state.clone()
    }

    /// Goes on with what holds on this path and on the other.
    pub fn join(&mut self, other: impl Into<Option<State>>) {
        let Some(other) = other.into().filter(|other| !self.values.steps.is_empty(other.path)) else { return };
        if self.is_unreachable() {
            self.state = other;
            return;
        }
        let (own, values) = (self.leave(), &mut self.values);
        let shared = own.facts.iter().filter_map(|(term, one)| Some((*term, [*one, *other.facts.get(term)?])));
        self.state.facts = shared.map(|(term, facts)| (term, either(values, [&own, &other], facts))).collect();
        for (&variable, &one) in &own.variables {
            let mut join = |terms: [TermId; 2]| {
                let intervals = [values.interval(terms[0], &own.facts), values.interval(terms[1], &other.facts)];
                let joined = either(values, [&own, &other], intervals);
                values.some(joined)
            };
            let joined = match (one, other.variables.get(&variable)) {
                (_, Some(&same)) if same == one => one,
                (Value::Integer(one), Some(&Value::Integer(other))) => Value::Integer(join([one, other])),
                (Value::Pointer { size, offset }, Some(&Value::Pointer { size: other_size, offset: other })) => {
                    let offset = join([offset, other]);
                    Value::Pointer { size: values.steps.add(Step::Join([size, other_size])), offset }
                }
                _ => continue,
            };
            self.state.variables.insert(variable, joined);
        }
        self.state.path = values.steps.add(Step::Join([own.path, other.path]));
    }
}

/// A path that no work-item takes adds nothing.
fn either(values: &mut Values, states: [&State; 2], intervals: [StepId; 2]) -> StepId {
    if intervals[0] == intervals[1] {
        return intervals[0];
    }
    let taken = [0, 1].map(|side| values.steps.add(Step::When([states[side].path, intervals[side]])));
    values.steps.add(Step::Join(taken))
}
