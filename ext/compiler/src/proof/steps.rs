//! The steps that a launch evaluates, each of which gives an interval from earlier ones.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::integer::Integer;
use super::interval::Interval;
use super::operators::{Operator, Relation};

pub type StepId = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    /// An integer's value, the size of memory in bytes, or a sampler's number.
    Argument(u32, Integer),
    /// Of an image, along an axis.
    Side(u32, u8),
    Dimensions,
    GlobalId(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    LocalId(u8),
    LocalSize(u8),
    GroupId(u8),
    GroupCount(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Fixed(Interval),
    Input(Input),
    Combine(Operator, Integer, [StepId; 2]),
    Wrap(Integer, [StepId; 1]),
    Narrow(Relation, [StepId; 2]),
    Join([StepId; 2]),
    /// The second, unless the first is empty.
    When([StepId; 2]),
    /// The second if the first lies within the type, or else the third.
    IfWithin(Integer, [StepId; 3]),
    /// A loop's variable, presumed to move one way from its start. `Steps::next_values` puts that to the test.
    Drift {
        ty: Integer,
        rises: bool,
        number: u32,
        start: [StepId; 1],
    },
}

impl Step {
    pub fn operands(&mut self) -> &mut [StepId] {
        match self {
            Self::Fixed(_) | Self::Input(_) => &mut [],
            Self::Wrap(_, operands) | Self::Drift { start: operands, .. } => operands,
            Self::Combine(_, _, operands) | Self::Narrow(_, operands) | Self::Join(operands) | Self::When(operands) => {
                operands
            }
            Self::IfWithin(_, operands) => operands,
        }
    }

    /// `None` for what only a launch can tell.
    #[inline(always)]
    pub fn compute(&self, earlier: impl Fn(StepId) -> Interval) -> Option<Interval> {
        Some(match *self {
            Self::Fixed(interval) => interval,
            Self::Combine(operator, ty, [left, right]) => earlier(left).combined(operator, earlier(right), ty),
            Self::Wrap(ty, [operand]) => earlier(operand).wrapped(ty),
            Self::Narrow(relation, [left, right]) => earlier(left).narrowed(relation, earlier(right)),
            Self::Join([left, right]) => earlier(left).join(earlier(right)),
            Self::When([gate, _]) if earlier(gate).is_empty() => Interval::EMPTY,
            Self::When([_, operand]) => earlier(operand),
            Self::IfWithin(ty, [tested, yes, no]) => {
                earlier(if earlier(tested).is_within(Interval::of_type(ty)) { yes } else { no })
            }
            Self::Input(_) | Self::Drift { .. } => return None,
        })
    }
}

/// That `bytes` from any of the `offset`s lie within `size`, unless `path` is empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Claim {
    pub site: usize,
    pub path: StepId,
    pub offset: StepId,
    pub bytes: StepId,
    pub size: StepId,
}

#[derive(Default)]
pub struct Steps {
    pub list: IndexSet<Step, FxBuildHasher>,
    /// For each drift, the variable's values at the end of a pass.
    pub next_values: FxHashMap<StepId, StepId>,
}

impl Steps {
    pub fn fixed(&mut self, interval: Interval) -> StepId {
        self.list.insert_full(Step::Fixed(interval)).0 as StepId
    }

    pub fn known(&self, step: StepId) -> Option<Interval> {
        if let Step::Fixed(interval) = self.list[step as usize] { Some(interval) } else { None }
    }

    /// Such a step has one value, so nothing narrows it.
    pub fn is_argument(&self, step: StepId) -> bool {
        matches!(self.list[step as usize], Step::Input(Input::Argument(..) | Input::Side(..)))
    }

    pub fn is_empty(&self, step: StepId) -> bool {
        self.known(step).is_some_and(Interval::is_empty)
    }

    pub fn meet(&mut self, one: StepId, other: StepId) -> StepId {
        match self.list[other as usize] {
            Step::Narrow(_, [wider, _]) if wider == one => other,
            _ => self.add(Step::Narrow(Relation::Equal, [one, other])),
        }
    }

    /// Works out now whatever does not depend on the launch.
    pub fn add(&mut self, mut step: Step) -> StepId {
        if step.operands().iter().all(|&operand| self.known(operand).is_some())
            && let Some(interval) = step.compute(|operand| self.known(operand).unwrap_or(Interval::EMPTY))
        {
            return self.fixed(interval);
        }
        match step {
            Step::When([gate, _]) if self.is_empty(gate) => gate,
            Step::When([gate, operand]) if self.known(gate).is_some() || gate == operand => operand,
            Step::Join([left, right]) | Step::Narrow(Relation::Equal, [left, right]) if left == right => left,
            Step::Join([empty, other]) | Step::Join([other, empty]) if self.is_empty(empty) => other,
            Step::Combine(Operator::Add, _, [zero, other]) | Step::Combine(Operator::Add, _, [other, zero])
                if self.known(zero) == Some(Interval::only(0)) =>
            {
                other
            }
            _ => self.list.insert_full(step).0 as StepId,
        }
    }
}
