//! The paths through statements. A loop's body is walked once, for any pass.

use indexmap::IndexMap;

use super::walk::{Frame, Walk};
use crate::c::runaway::may_run_away;
use crate::c::tree::{Expression, Kind, Loop, Node, Statement, Write};
use crate::c::types::Type;
use crate::proof::operators::Operator;
use crate::proof::steps::{Step, StepId};
use crate::proof::walk::{State, Value};

impl Walk<'_> {
    pub fn statement(&mut self, statement: &Statement) {
        match statement {
            _ if self.has_given_up() => {}
            Statement::Evaluate(expression) => _ = self.value(expression),
            Statement::Declare(variable, value) => {
                let value =
                    value.as_ref().map_or(Value::Unknown, |it| self.value_as(it, &self.tree.variables[*variable].ty));
                self.assign(Some(*variable), value);
            }
            Statement::Block(list) => list.iter().for_each(|statement| self.statement(statement)),
            Statement::If(condition, branches) => {
                let otherwise = self.test(condition);
                self.statement(&branches[0]);
                let taken = std::mem::replace(&mut self.state, otherwise);
                self.statement(&branches[1]);
                self.join(taken);
            }
            Statement::Loop(repeated) => self.repeat(repeated),
            Statement::Switch(value, body) => self.switch(value, body),
            Statement::Case => match self.frames.last() {
                Some(Frame::Switch { entry, .. }) => self.join(entry.clone()),
                _ => self.give_up(),
            },
            Statement::Break => self.jump(|frame| match frame {
                Frame::Loop { breaks, .. } | Frame::Switch { breaks, .. } => Some(breaks),
                Frame::Call { .. } => None,
            }),
            Statement::Continue => {
                self.jump(|frame| if let Frame::Loop { continues, .. } = frame { Some(continues) } else { None })
            }
            Statement::Return(value) => self.give_back(value.as_ref()),
            Statement::Goto => self.give_up(),
        }
    }

    /// Takes the path to the innermost frame that has a place for it. Without one, the kernel has ended.
    fn jump(&mut self, place: impl Fn(&mut Frame) -> Option<&mut Option<State>>) {
        let earlier = self.frames.iter_mut().rev().find_map(&place).and_then(Option::take);
        self.join(earlier);
        let state = self.leave();
        if let Some(arrivals) = self.frames.iter_mut().rev().find_map(&place) {
            *arrivals = Some(state);
        }
    }

    fn give_back(&mut self, value: Option<&Expression>) {
        let caller = self.frames.iter().rev().find_map(|frame| match frame {
            Frame::Call { result, ty, .. } => Some((*result, ty.clone())),
            _ => None,
        });
        let (result, ty) = caller.unzip();
        let value = value.map_or(Value::Unknown, |value| self.value_as(value, &ty.unwrap_or(Type::Void)));
        self.state.variables.clear();
        self.assign(result, value);
        self.jump(|frame| if let Frame::Call { returns, .. } = frame { Some(returns) } else { None });
    }

    fn switch(&mut self, value: &Expression, body: &Statement) {
        self.value(value);
        let entry = self.leave();
        self.frames.push(Frame::Switch { breaks: None, entry });
        self.statement(body);
        if let Some(Frame::Switch { breaks, entry }) = self.frames.pop() {
            self.join(breaks);
            self.join(entry);
        }
    }

    fn repeat(&mut self, repeated: &Loop) {
        let (drifts, mut exit) = (self.loosen(repeated), None);
        if repeated.tests_first {
            exit = repeated.condition.as_ref().map(|condition| self.test(condition));
        }
        let breaks = may_run_away(self.tree, repeated).then(|| self.fork());
        self.frames.push(Frame::Loop { breaks, continues: None });
        self.statement(&repeated.body);
        let Some(Frame::Loop { breaks, continues }) = self.frames.pop() else { return };
        self.join(continues);
        repeated.step.iter().for_each(|step| _ = self.value(step));
        if !repeated.tests_first {
            exit = repeated.condition.as_ref().map(|condition| self.test(condition));
        }
        for (variable, drift) in drifts {
            let value = self
                .state
                .variables
                .get(&variable)
                .copied()
                .unwrap_or_else(|| self.any(&self.tree.variables[variable].ty));
            if let Value::Integer(term) = value {
                let next = self.interval(term);
                let next = self.values.steps.add(Step::When([self.state.path, next]));
                self.values.steps.next_values.insert(drift, next);
            }
        }
        self.leave();
        self.join(exit);
        self.join(breaks);
    }

    /// Forgets what the loop may change, but for the start of each variable that seems to move one way.
    fn loosen(&mut self, repeated: &Loop) -> Vec<(usize, StepId)> {
        let mut directions = IndexMap::new();
        for (variable, write) in repeated.parts().flat_map(Node::assignments) {
            let (rises, known) = (rises(variable, write), directions.entry(variable).or_insert(rises(variable, write)));
            *known = known.filter(|_| *known == rises);
        }
        let mut drifts = Vec::new();
        for (variable, rises) in directions {
            let start = self.state.variables.remove(&variable);
            if let (Some(Value::Integer(start)), Some(rises), Type::Integer(ty)) =
                (start, rises, &self.tree.variables[variable].ty)
            {
                let (start, number) = ([self.interval(start)], self.values.steps.list.len() as u32);
                let drift = self.values.steps.add(Step::Drift { ty: *ty, rises, number, start });
                self.state.variables.insert(variable, Value::Integer(self.values.some(drift)));
                drifts.push((variable, drift));
            }
        }
        drifts
    }
}

/// A guess, from how the assignment is written.
fn rises(variable: usize, write: &Write) -> Option<bool> {
    let is_itself = |operand: &Expression| operand.place().is_some_and(|place| place.variable() == Some(variable));
    let operator = match &write.value.kind {
        Kind::Arithmetic(operator, pair) if write.operator.is_none() && pair.iter().any(is_itself) => *operator,
        _ => write.operator?,
    };
    match operator {
        Operator::Add | Operator::Multiply | Operator::ShiftLeft => Some(true),
        Operator::Subtract | Operator::Divide | Operator::ShiftRight => Some(false),
        _ => None,
    }
}
