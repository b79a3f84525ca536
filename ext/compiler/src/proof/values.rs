//! Integers as terms, so that a condition on one narrows every other that is made of it, whenever that was computed.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::integer::Integer;
use super::interval::Interval;
use super::operators::Operator;
use super::steps::{Step, StepId, Steps};

/// A deeper term is taken as a whole, with the interval that it has then.
const DEEPEST: u8 = 24;

pub type TermId = u32;

/// What the conditions on a path say of terms.
pub type Facts = FxHashMap<TermId, StepId>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Term {
    /// The same value wherever a work-item meets it.
    Steady(StepId),
    /// Some value in the interval. The number tells it from others.
    Some(StepId, u32),
    Arithmetic(Operator, Integer, [TermId; 2]),
    Converted(Integer, TermId),
}

#[derive(Default)]
pub struct Values {
    pub steps: Steps,
    terms: IndexSet<Term, FxBuildHasher>,
    depths: Vec<u8>,
    /// How much has been done, which a walk keeps within a limit.
    pub effort: usize,
}

impl Values {
    pub fn term(&self, term: TermId) -> Term {
        self.terms[term as usize]
    }

    fn intern(&mut self, term: Term, depth: u8) -> TermId {
        let (id, is_new) = self.terms.insert_full(term);
        self.depths.extend(is_new.then_some(depth));
        id as TermId
    }

    pub fn steady(&mut self, step: Step) -> TermId {
        let step = self.steps.add(step);
        self.intern(Term::Steady(step), 0)
    }

    pub fn constant(&mut self, value: i128) -> TermId {
        self.steady(Step::Fixed(Interval::only(value)))
    }

    pub fn some(&mut self, interval: StepId) -> TermId {
        self.intern(Term::Some(interval, self.terms.len() as u32), 0)
    }

    pub fn any(&mut self, ty: Integer) -> TermId {
        let all = self.steps.fixed(Interval::of_type(ty));
        self.some(all)
    }

    pub fn arithmetic(&mut self, operator: Operator, ty: Integer, operands: [TermId; 2], facts: &Facts) -> TermId {
        self.compound(Term::Arithmetic(operator, ty, operands), &operands, facts)
    }

    pub fn converted(&mut self, term: TermId, from: Integer, to: Integer, facts: &Facts) -> TermId {
        if to.holds_all_of(from) { term } else { self.compound(Term::Converted(to, term), &[term], facts) }
    }

    fn compound(&mut self, term: Term, operands: &[TermId], facts: &Facts) -> TermId {
        let depth = 1 + operands.iter().map(|&operand| self.depths[operand as usize]).max().unwrap_or(0);
        let term = self.intern(term, depth);
        if depth < DEEPEST {
            return term;
        }
        let interval = self.interval(term, facts);
        self.some(interval)
    }

    pub fn interval(&mut self, term: TermId, facts: &Facts) -> StepId {
        self.remembered_interval(term, facts, &mut Facts::default())
    }

    fn remembered_interval(&mut self, term: TermId, facts: &Facts, done: &mut Facts) -> StepId {
        if let Some(&step) = done.get(&term) {
            return step;
        }
        self.effort += 1;
        let mut wrapped = |this: &mut Self, ty, operator, operands: &[TermId]| {
            let operands: Vec<_> = operands.iter().map(|&it| this.remembered_interval(it, facts, done)).collect();
            let exact = match (operator, operands.as_slice()) {
                (Some(operator), &[left, right]) => this.steps.add(Step::Combine(operator, ty, [left, right])),
                _ => operands[0],
            };
            if ty == Integer::EXACT { exact } else { this.steps.add(Step::Wrap(ty, [exact])) }
        };
        let step = match (self.term(term), facts.get(&term)) {
            (Term::Steady(_) | Term::Some(..), Some(&fact)) => fact,
            (Term::Steady(step) | Term::Some(step, _), None) => step,
            (Term::Arithmetic(operator, ty, operands), fact) => {
                let computed = wrapped(self, ty, Some(operator), &operands);
                fact.map_or(computed, |&fact| self.steps.meet(computed, fact))
            }
            (Term::Converted(ty, operand), fact) => {
                let computed = wrapped(self, ty, None, &[operand]);
                fact.map_or(computed, |&fact| self.steps.meet(computed, fact))
            }
        };
        done.insert(term, step);
        step
    }
}
