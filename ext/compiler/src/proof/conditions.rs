//! What a comparison teaches of its operands.

use super::integer::Integer;
use super::operators::{Operator, Relation};
use super::steps::{Step, StepId};
use super::values::{Term, TermId};
use super::walk::{State, Walk};

/// How far into a term a fact is carried.
const REACH: u8 = 3;

impl<T, F> Walk<T, F> {
    /// Goes on where the relation holds, and gives the state where it does not.
    pub fn split(&mut self, relation: Relation, terms: [TermId; 2]) -> State {
        let before = self.fork();
        self.assume(relation.negated(), terms);
        let otherwise = std::mem::replace(&mut self.state, before);
        self.assume(relation, terms);
        otherwise
    }

    fn assume(&mut self, relation: Relation, [left, right]: [TermId; 2]) {
        let intervals = [self.interval(left), self.interval(right)];
        let steps = &mut self.values.steps;
        let narrowed = steps.add(Step::Narrow(relation, intervals));
        let mirrored = steps.add(Step::Narrow(relation.mirrored(), [intervals[1], intervals[0]]));
        self.state.path = steps.add(Step::When([narrowed, self.state.path]));
        self.learn(left, narrowed, REACH);
        self.learn(right, mirrored, REACH);
    }

    fn learn(&mut self, term: TermId, fact: StepId, reach: u8) {
        let operands = match self.values.term(term) {
            Term::Steady(step) if self.values.steps.known(step).is_some() || self.values.steps.is_argument(step) => {
                return;
            }
            _ if reach == 0 => Vec::new(),
            Term::Converted(ty, operand) => vec![(operand, self.before_conversion(ty, operand, fact))],
            Term::Arithmetic(operator @ (Operator::Add | Operator::Subtract), ty, operands) => {
                self.before_sum(operator, ty, operands, fact).into()
            }
            _ => Vec::new(),
        };
        self.state.facts.insert(term, fact);
        for (operand, fact) in operands {
            self.learn(operand, fact, reach - 1);
        }
    }

    /// A negative number that is converted to an unsigned type at least as wide comes out in its upper half.
    fn before_conversion(&mut self, ty: Integer, operand: TermId, fact: StepId) -> StepId {
        let (before, signed) = (self.interval(operand), Integer { is_signed: true, ..ty });
        let steps = &mut self.values.steps;
        let narrowed = steps.meet(before, fact);
        let if_low = steps.add(Step::IfWithin(signed, [fact, narrowed, before]));
        let if_wrapped =
            if ty.is_signed { before } else { steps.add(Step::IfWithin(signed, [before, if_low, before])) };
        steps.add(Step::IfWithin(ty, [before, narrowed, if_wrapped]))
    }

    /// A sum tells of its operands only if it has not wrapped.
    fn before_sum(
        &mut self,
        operator: Operator,
        ty: Integer,
        terms: [TermId; 2],
        fact: StepId,
    ) -> [(TermId, StepId); 2] {
        let [left, right] = terms.map(|term| self.interval(term));
        let steps = &mut self.values.steps;
        let exact = steps.add(Step::Combine(operator, ty, [left, right]));
        let inverses = match operator {
            Operator::Add => [(Operator::Subtract, [fact, right]), (Operator::Subtract, [fact, left])],
            _ => [(Operator::Add, [fact, right]), (Operator::Subtract, [left, fact])],
        };
        [0, 1].map(|side| {
            let (before, (inverse, operands)) = ([left, right][side], inverses[side]);
            let possible = steps.add(Step::Combine(inverse, ty, operands));
            let narrowed = steps.meet(before, possible);
            (terms[side], steps.add(Step::IfWithin(ty, [exact, narrowed, before])))
        })
    }
}
