//! What is known at a point of a kernel, and how two paths meet.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluation::Proof;
use super::integer::Integer;
use super::interval::Interval;
use super::operators::Operator;
use super::steps::{Claim, Step, StepId};
use super::values::{Facts, TermId, Values};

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

/// `T` is the code that is walked, and `F` a place that its jumps may lead to.
pub struct Walk<T, F> {
    pub tree: T,
    pub values: Values,
    pub state: State,
    pub frames: Vec<F>,
    pub claims: Vec<Claim>,
    pub doubted: FxHashSet<usize>,
}

impl<T, F> Walk<T, F> {
    pub fn of(tree: T) -> Self {
        let mut values = Values::default();
        let path = values.steps.fixed(Interval::only(0));
        let state = State { path, variables: FxHashMap::default(), facts: Facts::default() };
        Self { tree, values, state, frames: Vec::new(), claims: Vec::new(), doubted: FxHashSet::default() }
    }

    /// `sites` says of each whether it is to be proved.
    pub fn proof(&self, sites: &[bool]) -> Proof {
        let is_doubted = |site: usize| self.has_given_up() || self.doubted.contains(&site);
        let claims = self.claims.iter().filter(|claim| sites[claim.site] && !is_doubted(claim.site));
        let doubted = (0..sites.len()).filter(|&site| sites[site] && is_doubted(site));
        Proof::new(&self.values.steps, claims.copied().collect(), doubted.collect())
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
