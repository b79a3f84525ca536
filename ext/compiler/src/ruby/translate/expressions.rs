//! Each kind of node, and assignments to any kind of target.

use super::state::{Flow, Translator, Want};
use super::value::{Fixed, NIL, Value};
use crate::ruby::signature::Form;
use crate::ruby::syntax::{Call, Kind, Node, Target, Targets};

/// Nodes in one pass, which unrolled loops multiply. It takes a few tenths of a second.
const MOST_WORK: usize = 400_000;
const DEEPEST: usize = 1000;

/// A target whose receiver and indices have been evaluated.
pub enum Aim<'a> {
    Plain(&'a Target),
    Part(&'a Call, Vec<Value<'a>>),
    Many(&'a Targets, Vec<Aim<'a>>),
}

impl<'a> Translator<'a> {
    pub fn value(&mut self, node: &'a Node, want: Want) -> Flow<Value<'a>> {
        let around = (std::mem::replace(&mut self.here.span, node.span.clone()), self.here.node);
        (self.here.node, self.pass.work, self.pass.depth) = (node.id, self.pass.work + 1, self.pass.depth + 1);
        let outcome = match self.pass.work > MOST_WORK || self.pass.depth > DEEPEST {
            true => self.refuse("this comes to too much code. Keep long Arrays in buffers, and loop over ranges."),
            false => self.evaluate(node, want).and_then(|value| match (&value, &node.kind) {
                // The library hands a sequence on to its helpers.
                (Value::Sequence(_), Kind::Receiver | Kind::Read(_)) => Ok(value),
                _ => self.as_wanted(value, want),
            }),
        };
        (self.here.span, self.here.node) = around;
        self.pass.depth -= 1;
        outcome
    }

    pub fn as_wanted(&mut self, value: Value<'a>, want: Want) -> Flow<Value<'a>> {
        Ok(match want {
            Want::Place => value,
            Want::Value => self.settled(value)?,
            Want::Truth => match self.settled(value)? {
                value if value.is_truth() => value,
                value => {
                    self.discard(&value);
                    Value::Truth(!value.is_nil())
                }
            },
            Want::Nothing => {
                match &value {
                    Value::Sequence(_) => self.run_for_effects(&value)?,
                    Value::Part(part) if self.is_study() => self.discard(&Value::truth(part.place.clone())),
                    _ => self.discard(&value),
                }
                NIL
            }
        })
    }

    fn evaluate(&mut self, node: &'a Node, want: Want) -> Flow<Value<'a>> {
        Ok(match &node.kind {
            Kind::Nil => NIL,
            Kind::Truth(truth) => Value::Truth(*truth),
            Kind::Integer(value) => Value::Integer(*value),
            Kind::Real(value) => Value::Real(*value),
            Kind::Symbol(name) => Value::Fixed(Fixed::Symbol(name.as_str().into())),
            Kind::Module(name) => Value::Fixed(Fixed::Module(name)),
            Kind::Receiver => self.here.scope.receiver.clone().unwrap_or(NIL),
            Kind::Characters(_) | Kind::Interpolation(_) => {
                return self.refuse(
                    "a kernel has no Strings, but for those that it prints or raises. Use a number or a :uchar buffer.",
                );
            }
            Kind::Read(mention) => self.read(*mention)?,
            Kind::Outside(at) => self.outside(*at)?,
            Kind::Assign(target, value) => self.assignment(target, value, want)?,
            Kind::Update(call, operator, value) => self.update(call, operator, value)?,
            Kind::List(items) => Value::array(self.operands(None, items)?),
            Kind::Splat(_) => Value::array(self.operands(None, std::slice::from_ref(node))?),
            Kind::Range(ends, excludes_end) => {
                let ends = self.operands(None, &ends[..])?;
                if let Some(end) = ends.iter().find(|end| !end.is_number() && !end.is_nil()) {
                    return self.refuse(format!("a Range in a kernel is of numbers, not of {}.", self.describe(end)));
                }
                Value::group(Form::Range { excludes_end: *excludes_end }, ends)
            }
            Kind::Sequence(nodes) => {
                let Some((last, others)) = nodes.split_last() else { return Ok(NIL) };
                others.iter().try_for_each(|node| self.value(node, Want::Nothing).map(drop))?;
                self.value(last, want)?
            }
            Kind::If(parts) => {
                let (condition, inner) = (self.value(&parts[0], Want::Truth)?, want.without_place());
                self.branch(condition, |this| this.value(&parts[1], inner), |this| this.value(&parts[2], inner))?
            }
            Kind::And(both) => self.conjunction(both, true, want.without_place())?,
            Kind::Or(both) => self.conjunction(both, false, want.without_place())?,
            Kind::While { parts, tests_first } => self.while_loop(parts, *tests_first, want.without_place())?,
            Kind::Call(call) => self.call(call, want)?,
            Kind::Yield(arguments) => {
                let (arguments, given) = (self.operands(None, arguments)?, self.here.scope.given.clone());
                let Some(closure) = given else { return self.refuse("this needs a block.") };
                self.invoke(&closure, arguments, want.without_place())?
            }
            Kind::Jump(jump, value) => return self.jump(*jump, value),
            Kind::Refused(message) => return self.refuse(message),
        })
    }

    fn outside(&mut self, at: usize) -> Flow<Value<'a>> {
        let (code, function) = (self.here.scope.code, self.here.scope.function);
        match function.map(|function| self.pass.functions[function].outside[at].clone()) {
            Some(Value::Fixed(Fixed::Unusable(why))) => self.refuse(format!("{} {why}", code.outside[at].name())),
            Some(value) => Ok(value),
            None if code.outside[at].name() == "Float::INFINITY" => Ok(Value::Real(f64::INFINITY)),
            // The library's other constants are all that it raises.
            None => Ok(Value::Fixed(Fixed::Class(code.outside[at].name().into()))),
        }
    }

    /// From left to right, with splats spread.
    pub fn operands(&mut self, receiver: Option<&'a Node>, others: &'a [Node]) -> Flow<Vec<Value<'a>>> {
        let mut found = Vec::new();
        if let Some(receiver) = receiver {
            let mut value = self.value(receiver, Want::Place)?;
            if !others.is_empty() && matches!(&value, Value::Part(part) if !part.is_indexed()) {
                value = self.settled(value)?;
            }
            found.push((value, self.pass.body.block.len()));
        }
        for node in others {
            let values = match &node.kind {
                Kind::Splat(list) => self.value(list, Want::Place).and_then(|list| self.spread(list))?,
                _ => vec![self.value(node, Want::Value)?],
            };
            let mark = self.pass.body.block.len();
            found.extend(values.into_iter().map(|value| (value, mark)));
        }
        let end = self.pass.body.block.len();
        for (value, mark) in found.iter_mut().rev().filter(|(_, mark)| *mark < end) {
            *value = self.protected(value, *mark)?;
        }
        Ok(found.into_iter().map(|(value, _)| value).collect())
    }

    fn assignment(&mut self, target: &'a Target, node: &'a Node, want: Want) -> Flow<Value<'a>> {
        if let Some(name) = self.here.scope.code.name_of(target) {
            self.pass.hint = Some(((self.here.scope.frame, node.id), name.into()));
        }
        let aim = self.aim(target, matches!(target, Target::Many(_)) || node.may_assign())?;
        let mut value = self.value(node, Want::Value)?;
        match aim {
            Aim::Plain(Target::Variable(mention)) => return self.assign(*mention, value, false),
            _ if want != Want::Nothing => value = self.steady(&value, "value"),
            _ => {}
        }
        self.fulfil(&aim, value.clone(), false)?;
        Ok(if want == Want::Nothing { NIL } else { value })
    }

    /// Its operands are kept from change, if anything `may_assign` before it is fulfilled.
    pub fn aim(&mut self, target: &'a Target, may_assign: bool) -> Flow<Aim<'a>> {
        Ok(match target {
            Target::Part(call) => Aim::Part(call, self.target_operands(call, may_assign)?),
            Target::Many(targets) => self.aims(targets)?,
            plain => Aim::Plain(plain),
        })
    }

    pub fn aims(&mut self, targets: &'a Targets) -> Flow<Aim<'a>> {
        Ok(Aim::Many(targets, targets.list.iter().map(|target| self.aim(target, true)).collect::<Flow<_>>()?))
    }

    fn target_operands(&mut self, call: &'a Call, may_assign: bool) -> Flow<Vec<Value<'a>>> {
        let Some(receiver) = &call.receiver else { return self.refuse("a kernel has no self to assign to.") };
        let mut operands = vec![self.value(receiver, Want::Place)?];
        operands.extend(self.operands(None, &call.arguments)?);
        for operand in operands.iter_mut().filter(|it| it.list().is_none() && !matches!(it, Value::Part(_))) {
            let reads_memory = matches!(operand, Value::Number(number) if number.expr.reads_memory());
            if may_assign || reads_memory {
                *operand = self.steady(operand, "index");
            }
        }
        Ok(operands)
    }

    pub fn fulfil(&mut self, aim: &Aim<'a>, value: Value<'a>, is_parameter: bool) -> Flow<()> {
        match aim {
            Aim::Plain(Target::Variable(mention)) => self.assign(*mention, value, is_parameter).map(drop),
            Aim::Plain(Target::Refused(node)) => self.value(node, Want::Nothing).map(drop),
            Aim::Plain(_) => {
                self.discard(&value);
                Ok(())
            }
            Aim::Part(call, operands) => self.write(&operands[0], &call.name, &operands[1..], value),
            Aim::Many(targets, aims) => {
                let is_list = value.list().is_some() || matches!(value, Value::Memory(_));
                let values = if is_list { self.spread(value)? } else { vec![value] };
                self.distribute(targets.rest, aims, values, is_parameter)
            }
        }
    }

    pub fn distribute(
        &mut self,
        rest: Option<usize>,
        aims: &[Aim<'a>],
        mut values: Vec<Value<'a>>,
        is_parameter: bool,
    ) -> Flow<()> {
        if let Some(at) = rest {
            values.resize(values.len().max(aims.len() - 1), NIL);
            let taken: Vec<_> = values.drain(at..values.len() - (aims.len() - 1 - at)).collect();
            values.insert(at, Value::array(taken));
        }
        values.resize(values.len().max(aims.len()), NIL);
        values.drain(aims.len()..).collect::<Vec<_>>().iter().for_each(|unused| self.discard(unused));
        let mut changed = Vec::new();
        for (aim, value) in aims.iter().zip(&mut values) {
            let name = if let Aim::Plain(target) = aim { self.here.scope.code.name_of(target) } else { None };
            if changed.contains(&true) {
                *value = self.steady(value, &format!("new_{}", name.unwrap_or("value")));
            }
            changed.push(
                !is_parameter && !matches!(aim, Aim::Plain(target) if self.here.scope.code.is_assigned_once(target)),
            );
        }
        aims.iter().zip(values).try_for_each(|(aim, value)| self.fulfil(aim, value, is_parameter))
    }

    fn update(&mut self, call: &'a Call, operator: &str, node: &'a Node) -> Flow<Value<'a>> {
        let operands = self.target_operands(call, node.may_assign())?;
        let indices: Vec<_> = operands[1..].iter().map(|index| self.pin(index, "index")).collect();
        let place = self.place_to_write(&operands[0], &call.name, &indices)?;
        let old = match &place {
            Some(place) => self.settled(place.clone())?,
            None => self.send(Some(operands[0].clone()), &call.name, indices.clone(), None, Want::Value)?,
        };
        let mark = self.pass.body.block.len();
        let new = match operator {
            "&&" | "||" => self.short_circuit(old, operator == "&&", |this| this.value(node, Want::Value))?,
            _ => {
                let operand = self.value(node, Want::Value)?;
                let old = self.protected(&old, mark)?;
                self.send(Some(old), operator, vec![operand], None, Want::Value)?
            }
        };
        let Some(Value::Part(part)) = place else {
            return self.write(&operands[0], &call.name, &indices, new.clone()).map(|()| new);
        };
        self.store(&part, &new)?;
        Ok(Value::Part(part))
    }
}

impl Want {
    pub fn without_place(self) -> Self {
        if self == Self::Place { Self::Value } else { self }
    }
}
