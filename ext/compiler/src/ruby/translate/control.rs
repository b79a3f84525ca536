//! Branches, loops and jumps. Every jump is a `goto` here, which `tidy` turns into something better where it can.

use super::sites::constant;
use super::state::{Exit, Flow, Stop, Translator, Want, unless_left};
use super::value::{NIL, Number, Scope, Value};
use crate::ir::{Block, Expr, Statement};
use crate::ruby::syntax::{Jump, Node};
use crate::types::Type;

impl<'a> Translator<'a> {
    pub fn branch(
        &mut self,
        condition: Value<'a>,
        then: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let Value::Number(Number { expr: condition, .. }) = condition else {
            return if matches!(condition, Value::Truth(true)) { then(self) } else { otherwise(self) };
        };
        let name = self.hinted("chosen");
        let ((mut then, yes), (mut otherwise, no)) = (self.nested(then)?, self.nested(otherwise)?);
        let mut result = yes.clone().or(no.clone());
        if let (Some(yes), Some(no)) = (yes, no) {
            let shapes = [self.shape_of(&yes)?, self.shape_of(&no)?];
            let shape = self.join(&shapes[0], &shapes[1], None)?;
            let variables = self.variables_for(&shape, &name);
            let (yes, no) =
                (self.pairs_within(&mut then, &variables, &yes)?, self.pairs_within(&mut otherwise, &variables, &no)?);
            if let (Value::Number(number), [(_, yes)], [(_, no)], true) =
                (&variables, &yes[..], &no[..], then.is_empty() && otherwise.is_empty())
            {
                return Ok(Value::number(choice(&condition, yes, no), number.sort));
            }
            for (block, pairs) in [(&mut then, yes), (&mut otherwise, no)] {
                block.extend(pairs.into_iter().map(|(variable, value)| Statement::Assign(variable, value)));
            }
            result = Some(variables);
        }
        if self.is_study() || !then.is_empty() || !otherwise.is_empty() {
            self.emit(Statement::If { condition, then, otherwise });
        }
        result.ok_or(Stop::Left)
    }

    fn pairs_within(&mut self, block: &mut Block, variables: &Value, value: &Value) -> Flow<Vec<(Expr, Expr)>> {
        let (checks, pairs) = self.nested(|this| this.pairs(variables, value))?;
        block.extend(checks);
        Ok(pairs.unwrap_or_default())
    }

    pub fn conjunction(&mut self, [left, right]: &'a [Node; 2], is_and: bool, want: Want) -> Flow<Value<'a>> {
        let left = self.value(left, if want == Want::Value { want } else { Want::Truth })?;
        if want == Want::Nothing {
            let condition = if is_and { left } else { negated(left) };
            return self.branch(condition, |this| this.value(right, want), |_| Ok(NIL));
        }
        self.short_circuit(left, is_and, |this| this.value(right, want))
    }

    pub fn short_circuit(
        &mut self,
        left: Value<'a>,
        is_and: bool,
        right: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let is_true = !left.is_nil() && !matches!(left, Value::Truth(false));
        match &left {
            Value::Number(_) if left.is_truth() && is_and => self.branch(left, right, |_| Ok(Value::Truth(false))),
            Value::Number(_) if left.is_truth() => self.branch(left, |_| Ok(Value::Truth(true)), right),
            _ if is_true == is_and => {
                self.discard(&left);
                right(self)
            }
            _ => Ok(left),
        }
    }

    /// Runs `write` with an exit, and gives what it or a jump there gives.
    pub fn with_exit(
        &mut self,
        stem: &'static str,
        want: Want,
        write: impl FnOnce(&mut Self, usize) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (key, exit) = (self.new_key(), self.pass.exits.len());
        self.pass.exits.push(Exit { key, want: want.without_place(), stem, label: None, is_return: false });
        let outcome = write(self, exit);
        let Some(label) = self.pass.exits[exit].label.clone() else { return outcome };
        if let Some(value) = unless_left(outcome)? {
            let value = self.as_wanted(value, want.without_place())?;
            self.deliver(exit, &value)?;
        }
        self.emit(Statement::Label(label));
        Ok(self.pass.slots[&key].1.clone())
    }

    /// Gives the exit's variables, with what each is to be assigned.
    pub fn deliveries(&mut self, exit: usize, value: &Value<'a>) -> Flow<Vec<(Expr, Expr)>> {
        let (key, shape) = (self.pass.exits[exit].key, self.shape_of(value)?);
        let shape = self.widen(key, shape, None)?;
        let variables = self.slot(key, shape, "result");
        self.pairs(&variables, value)
    }

    fn deliver(&mut self, exit: usize, value: &Value<'a>) -> Flow<()> {
        self.deliveries(exit, value).map(|pairs| self.assign_together(pairs))
    }

    pub fn leave<T>(&mut self, exit: usize, value: &Value<'a>) -> Flow<T> {
        if self.pass.exits[exit].is_return {
            return self.give_back(exit, value);
        }
        self.deliver(exit, value)?;
        let label = self.pass.exits[exit].label.clone().unwrap_or_else(|| self.own_name(self.pass.exits[exit].stem));
        self.pass.exits[exit].label = Some(label.clone());
        self.emit(Statement::Goto(label));
        Err(Stop::Left)
    }

    pub fn jump<T>(&mut self, jump: Jump, node: &'a Node) -> Flow<T> {
        let Some(exit) = self.here.scope.exits[jump as usize] else {
            return self.refuse("there is no loop here to break out of. Use return.");
        };
        let value = self.value(node, self.pass.exits[exit].want)?;
        self.leave(exit, &value)
    }

    pub fn while_loop(&mut self, [condition, body]: &'a [Node; 2], tests_first: bool, want: Want) -> Flow<Value<'a>> {
        self.with_exit("after_loop", want, |this, exit| {
            let pass = |this: &mut Self| {
                this.with_exit("next_pass", Want::Nothing, |this, next| {
                    let scope = (*this.here.scope).clone();
                    let exits = [Some(next), Some(exit), scope.exits[Jump::Return as usize]];
                    this.within(Scope { exits, ..scope }, |this| this.value(body, Want::Nothing))
                })
            };
            this.with_exit("after_passes", Want::Nothing, |this, end| {
                let test = |this: &mut Self| {
                    let holds = this.value(condition, Want::Truth)?;
                    this.branch(negated(holds), |this| this.leave(end, &NIL), |_| Ok(NIL))
                };
                this.forever(Some(end), |this| {
                    if tests_first { test(this).and_then(|_| pass(this)) } else { pass(this).and_then(|_| test(this)) }
                })
            })
        })
    }

    /// A loop that only a jump ends. If it starts with a test that leads to `end`, just past it, that becomes its condition.
    pub fn forever(&mut self, end: Option<usize>, pass: impl FnOnce(&mut Self) -> Flow<Value<'a>>) -> Flow<Value<'a>> {
        let ((mut body, _), mut condition) = (self.nested(pass)?, constant(Type::Bool, 1));
        if let Some(Statement::If { condition: is_over, then, otherwise }) = body.first()
            && let ([Statement::Goto(label)], []) = (&then[..], &otherwise[..])
            && end.is_some_and(|end| self.pass.exits[end].label.as_ref() == Some(label))
        {
            condition = !is_over.clone();
            body.remove(0);
        }
        let escape = self.escape();
        self.emit(Statement::While(condition, escape.into_iter().chain(body).collect()));
        Err(Stop::Left)
    }
}

pub fn negated(truth: Value) -> Value {
    match truth {
        Value::Number(number) => Value::truth(!number.expr),
        other => Value::Truth(!matches!(other, Value::Truth(true))),
    }
}

fn choice(condition: &Expr, yes: &Expr, no: &Expr) -> Expr {
    let known =
        |arm: &Expr| if let Expr::Constant(it) = arm { (it.ty == Type::Bool).then_some(it.bits != 0) } else { None };
    match (known(yes), known(no)) {
        (Some(true), Some(false)) => condition.clone(),
        (Some(false), Some(true)) => !condition.clone(),
        (_, Some(false)) => condition.and(yes),
        (Some(true), _) => condition.or(no),
        _ => condition.choose(yes, no),
    }
}
