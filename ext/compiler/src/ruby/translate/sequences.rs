//! Loops over ranges, Arrays, memory and what `map` and its relatives make of them.

use super::control::negated;
use super::kinds::Kind;
use super::sites::{constant, raising};
use super::state::{Flow, Translator, Want};
use super::value::{Closure, Group, NIL, Sequence, Value};
use crate::ir::{Claim, Expr, Statement, Unroll, Variable};
use crate::operations::Op;
use crate::ruby::passes::versions::{Counting, versioned};
use crate::ruby::signature::{Form, LONGEST_ARRAY};
use crate::types::Type;

/// A longer `map` is a loop if it can be, and so is a walk through a longer table.
const MOST_UNROLLED: usize = 16;
/// A counter that stays within this cannot overflow.
const FARTHEST: i128 = (1 << 62) - 1;

type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Translator<'a>, Value<'a>) -> Flow<()>;

pub fn counting<'a>(first: Value<'a>, last: Value<'a>, step: Value<'a>, excludes_end: bool) -> Value<'a> {
    Value::Sequence(Sequence::Count { first, last, step, excludes_end }.into())
}

fn as_sequence<'a>(value: &Value<'a>) -> Value<'a> {
    match value {
        Value::Group(Group { form: Form::Range { excludes_end }, items, .. }) => {
            counting(items[0].clone(), items[1].clone(), Value::Integer(1), *excludes_end)
        }
        other => other.clone(),
    }
}

fn closures<'a>(value: &Value<'a>) -> Vec<Closure<'a>> {
    let Value::Sequence(sequence) = value else { return Vec::new() };
    match &**sequence {
        Sequence::Count { .. } => Vec::new(),
        Sequence::Each(source) | Sequence::Mapping(source) | Sequence::Indexed(source, _) => closures(source),
        Sequence::Mapped(source, closure) | Sequence::Selected(source, closure, _) => {
            [closures(source), vec![closure.clone()]].concat()
        }
    }
}

/// Whether the user's block behind it assigns to variables around it.
fn assigns_outside(closure: &Closure) -> bool {
    match closure {
        Closure::Block(_, scope, _) if scope.function.is_none() => scope.given.as_ref().is_some_and(assigns_outside),
        Closure::Block(block, ..) => block.assigns_outside,
        _ => false,
    }
}

impl<'a> Translator<'a> {
    pub fn known_length(&self, value: &Value<'a>) -> Option<usize> {
        match as_sequence(value) {
            Value::Group(group) => Some(group.items.len()),
            Value::Memory(memory) => match self.root(memory.root).sides.get(memory.depth)? {
                Value::Integer(side) => Some(*side as usize),
                _ => None,
            },
            Value::Sequence(sequence) => match &*sequence {
                &Sequence::Count {
                    first: Value::Integer(first),
                    last: Value::Integer(last),
                    step: Value::Integer(step),
                    excludes_end,
                } => {
                    let reach = last.checked_sub(first)?.checked_mul(step.signum())? - i128::from(excludes_end);
                    if reach < 0 { Some(0) } else { usize::try_from(reach.checked_div(step.abs())? + 1).ok() }
                }
                Sequence::Count { .. } | Sequence::Selected(..) => None,
                Sequence::Each(it) | Sequence::Mapping(it) | Sequence::Mapped(it, _) | Sequence::Indexed(it, _) => {
                    self.known_length(it)
                }
            },
            _ => None,
        }
    }

    /// The items of a sequence of a known length.
    pub fn unrolled(&mut self, value: &Value<'a>, most: usize) -> Flow<Vec<Value<'a>>> {
        let Some(length) = self.known_length(value).filter(|length| *length <= most) else {
            return self.refuse(format!(
                "an Array in a kernel has at most {most} items, and a size that is known before the launch. \
                 Go straight on to sum, min, max or each, or write to a buffer."
            ));
        };
        let at = |at: usize| Value::Integer(at as i128);
        match as_sequence(value) {
            Value::Memory(memory) => {
                (0..length).map(|it| self.locate(&memory, &[at(it)], false).and_then(|it| self.settled(it))).collect()
            }
            Value::Sequence(sequence) => match &*sequence {
                Sequence::Count { first: Value::Integer(first), step: Value::Integer(step), .. } => {
                    Ok((0..length).map(|at| Value::Integer(first + at as i128 * step)).collect())
                }
                Sequence::Mapped(source, closure) => {
                    let mut results = Vec::new();
                    for item in self.each_unrolled(source, length)? {
                        let result =
                            self.settled(item).and_then(|item| self.invoke(closure, vec![item], Want::Value))?;
                        results.push(self.steady(&result, "item"));
                    }
                    Ok(results)
                }
                Sequence::Indexed(source, first) => {
                    let items = self.unrolled(source, most)?.into_iter().enumerate();
                    items
                        .map(|(it, item)| Ok(Value::array([item, self.arithmetic(Op::Add, first, &at(it))?])))
                        .collect()
                }
                Sequence::Each(source) | Sequence::Mapping(source) => self.unrolled(source, most),
                _ => Ok(Vec::new()),
            },
            other => Ok(other.list().map(|list| list.items.to_vec()).unwrap_or_default()),
        }
    }

    /// The same, with memory left unread, since a block may write to it.
    fn each_unrolled(&mut self, value: &Value<'a>, length: usize) -> Flow<Vec<Value<'a>>> {
        match value {
            Value::Memory(memory) => {
                (0..length).map(|at| self.locate(memory, &[Value::Integer(at as i128)], false)).collect()
            }
            _ => self.unrolled(value, length).map(|items| items.iter().map(|item| self.steady(item, "item")).collect()),
        }
    }

    pub fn realized(&mut self, value: &Value<'a>) -> Flow<Value<'a>> {
        match value {
            Value::Sequence(it) if matches!(**it, Sequence::Mapped(..) | Sequence::Selected(..)) => {
                self.unrolled(value, LONGEST_ARRAY).map(Value::array)
            }
            _ => self.refuse("a kernel cannot keep an Enumerator. Give it a block, or go on to sum, map or to_a."),
        }
    }

    pub fn run_for_effects(&mut self, value: &Value<'a>) -> Flow<()> {
        match closures(value).is_empty() {
            true => Ok(()),
            false => self.iterate(value, "at", &mut |this, item| this.as_wanted(item, Want::Nothing).map(drop)),
        }
    }

    pub fn map(&mut self, source: Value<'a>, closure: Closure<'a>) -> Flow<Value<'a>> {
        let is_short = self.known_length(&source).is_some_and(|length| length <= MOST_UNROLLED)
            || source.list().is_some_and(|it| it.form == Form::Vector);
        let form = source.list().map_or(Form::Array, |list| list.form);
        let mapped = Value::Sequence(Sequence::Mapped(source, closure).into());
        if !is_short {
            return Ok(mapped);
        }
        let items = self.unrolled(&mapped, LONGEST_ARRAY)?;
        if form == Form::Vector { self.vector(items) } else { Ok(Value::array(items)) }
    }

    pub fn each(&mut self, source: &Value<'a>, closure: &Closure<'a>) -> Flow<()> {
        let (stages, changes) = (closures(source), self.pass.changes);
        let name = stages.iter().chain([closure]).next().and_then(|first| self.parameter_name(first)).unwrap_or("at");
        let is_indexed = matches!(source, Value::Sequence(it) if matches!(**it, Sequence::Indexed(..)));
        self.iterate(source, name, &mut |this, item| {
            let is_users = matches!(closure, Closure::Block(_, scope, _) if scope.function.is_some());
            let arguments = if is_indexed && is_users { this.spread(item)? } else { vec![item] };
            this.invoke(closure, arguments, Want::Nothing).map(drop)
        })?;
        // Ruby runs each block of a chain to its end before the next.
        let blocks = stages.len() + usize::from(self.parameter_name(closure).is_some());
        if blocks > 1 && (self.pass.changes > changes || stages.iter().chain([closure]).any(assigns_outside)) {
            return self.refuse(
                "these blocks run in one loop, so none may change memory or a variable around it. Make them one block.",
            );
        }
        Ok(())
    }

    fn iterate(&mut self, value: &Value<'a>, name: &str, visit: Visit<'_, 'a>) -> Flow<()> {
        let zero = Value::Integer(0);
        match &as_sequence(value) {
            Value::Group(group) if group.items.len() > MOST_UNROLLED && value.is_known() => {
                let all = counting(zero, Value::Integer(group.items.len() as i128), Value::Integer(1), true);
                self.iterate(&all, "at", &mut |this, at| {
                    let item = this.item_of(group, &[at], "table").and_then(|item| this.settled(item))?;
                    visit(this, item)
                })
            }
            Value::Group(group) => {
                let items: Vec<_> = group.items.iter().map(|item| self.steady(item, "item")).collect();
                items.into_iter().try_for_each(|item| visit(self, item))
            }
            Value::Memory(memory) => {
                let Value::Memory(memory) = self.steady(&Value::Memory(memory.clone()), "row") else { return Ok(()) };
                let Some(side) = self.root(memory.root).sides.get(memory.depth).cloned() else {
                    return self.refuse_method(Some(value), "each");
                };
                self.iterate(&counting(zero, side, Value::Integer(1), true), "at", &mut |this, at| {
                    let item = this.locate(&memory, &[at], false).and_then(|item| this.settled(item))?;
                    visit(this, item)
                })
            }
            Value::Sequence(sequence) => match &**sequence {
                Sequence::Count { first, last, step, excludes_end } => {
                    self.count([first, last, step], *excludes_end, name, visit)
                }
                Sequence::Each(source) | Sequence::Mapping(source) => self.iterate(source, name, visit),
                Sequence::Mapped(source, closure) => self.iterate(source, name, &mut |this, item| {
                    let result = this.invoke(closure, vec![item], Want::Value)?;
                    visit(this, result)
                }),
                Sequence::Selected(source, closure, keeps) => self.iterate(source, name, &mut |this, item| {
                    let item = this.steady(&item, "item");
                    let holds = this.invoke(closure, vec![item.clone()], Want::Truth)?;
                    let holds = if *keeps { holds } else { negated(holds) };
                    this.branch(holds, |this| visit(this, item).map(|()| NIL), |_| Ok(NIL)).map(drop)
                }),
                Sequence::Indexed(source, first) => self.with_indices(source, first, name, visit),
            },
            _ => self.refuse_method(Some(value), "each"),
        }
    }

    fn with_indices(&mut self, source: &Value<'a>, first: &Value<'a>, name: &str, visit: Visit<'_, 'a>) -> Flow<()> {
        let (first, zero, one) = (self.steady(first, "first"), Value::Integer(0), Value::Integer(1));
        if let Value::Sequence(sequence) = source
            && let Sequence::Each(inner) | Sequence::Mapping(inner) = &**sequence
        {
            return self.with_indices(inner, &first, name, visit);
        }
        let side = match source {
            Value::Group(group)
                if source.list().is_some() && (group.items.len() <= MOST_UNROLLED || !source.is_known()) =>
            {
                let indexed = Value::Sequence(Sequence::Indexed(self.steady(source, "item"), first).into());
                return self.unrolled(&indexed, usize::MAX)?.into_iter().try_for_each(|pair| visit(self, pair));
            }
            Value::Memory(_) => Some(self.send(Some(source.clone()), "_rows", Vec::new(), None, Want::Value)?),
            _ => source.list().map(|list| Value::Integer(list.items.len() as i128)),
        };
        if let Some(side) = side {
            let source = self.steady(source, "row");
            return self.iterate(&counting(zero, side, one, true), "at", &mut |this, at| {
                let item = this
                    .send(Some(source.clone()), "[]", vec![at.clone()], None, Want::Value)
                    .and_then(|it| this.settled(it))?;
                let index = this.arithmetic(Op::Add, &first, &at)?;
                visit(this, Value::array([item, index]))
            });
        }
        let counter = Value::Number(self.number_variable(Kind::Counted.into(), "count"));
        self.put(&counter, &first)?;
        self.iterate(source, name, &mut |this, item| {
            let index = Value::number(this.temporary("index", this.expression(&counter)?), Kind::Counted);
            let next = this.arithmetic(Op::Add, &counter, &one)?;
            this.put(&counter, &next)?;
            visit(this, Value::array([item, index]))
        })
    }

    fn count(
        &mut self,
        [first, last, step]: [&Value<'a>; 3],
        excludes_end: bool,
        name: &str,
        visit: Visit<'_, 'a>,
    ) -> Flow<()> {
        let ends = [first, last, step];
        if ends.iter().any(|it| it.is_real()) {
            return self.count_reals(ends, excludes_end, visit);
        }
        let is_plain = matches!(step, Value::Integer(1 | -1)) && (excludes_end || last.is_nil());
        let first = self.bound(first, true)?;
        let first = if self.expression(&first)?.reads_memory() { self.steady(&first, "first") } else { first };
        let (last, step) = (if last.is_nil() { NIL } else { self.bound(last, is_plain)? }, self.bound(step, false)?);
        let (last, mut step) = (self.steady(&last, "last"), self.steady(&step, "stride"));
        if !matches!(step, Value::Integer(known) if known != 0) {
            let is_zero = |step: &Expr| step.with(Op::Equal, &constant(step.ty().scalar, 0));
            let checked = self.require(
                self.expression(&step)?,
                Claim::Nonzero,
                raising("ArgumentError", "step can't be 0"),
                is_zero,
            );
            step = Value::number(checked, Kind::Counted);
        }
        let mut counter = self.number_variable(Kind::Counted.into(), name);
        let Expr::Variable(variable) = counter.expr.clone() else { return Ok(()) };
        self.pass.body.declarations.shift_remove(&variable.name);
        let (start, own) = (self.narrowed(&counter, &first)?, Value::number(counter.expr.clone(), Kind::Counted));
        let mut condition = self.is_not_past(&own, &last, &step, excludes_end)?;
        if self.outlives_faults() && !matches!(step, Value::Integer(1.. | ..=-1)) {
            let stride = self.expression(&step)?;
            condition = stride.with(Op::Unequal, &constant(stride.ty().scalar, 0)).and(&condition);
        }
        let next = match step {
            Value::Integer(known @ ..0) => self.arithmetic(Op::Subtract, &own, &Value::Integer(-known))?,
            _ => self.arithmetic(Op::Add, &own, &step)?,
        };
        let next = self.narrowed(&counter, &next)?;
        counter.narrowing = None;
        let checks = self.pass.body.checks.len();
        let (body, _) = self.nested(|this| visit(this, Value::Number(counter)))?;
        let repeated =
            Statement::For { variable, first: start, condition, next, unroll: Unroll::AsTheDriverLikes, body };
        if matches!(step, Value::Integer(1..)) && !last.is_nil() && self.pass.body.checks.len() > checks {
            let (end, checks) = (self.expression(&last)?, self.pass.body.checks.split_off(checks));
            let loads_ahead = self.loads_ahead();
            let spare = &mut |name: &str, like: &Variable| {
                let is_struct = self.pass.body.declarations.get(&like.name).is_some_and(|it| it.type_name.is_some());
                (!is_struct).then(|| self.variable(name, like.ty))
            };
            let loops =
                versioned(repeated, Counting { end, is_reached: !excludes_end, checks: &checks, loads_ahead, spare });
            loops.into_iter().for_each(|statement| self.emit(statement));
        } else {
            self.emit(repeated);
        }
        Ok(())
    }

    /// An end or a step of a loop. Unless it `is_plain`, the counter may go past it, and so it must leave room.
    fn bound(&mut self, value: &Value<'a>, is_plain: bool) -> Flow<Value<'a>> {
        let (ty, most) = (self.sort_of(value)?.kind.ty(self.real), if is_plain { i64::MAX.into() } else { FARTHEST });
        if ty.size() < 8
            || (is_plain && ty == Type::Long)
            || matches!(value, Value::Integer(known) if known.abs() <= most)
        {
            return Ok(value.clone());
        }
        let complaint = raising("RangeError", "a loop's end is too large to count to");
        let checked = self.require(self.expression(value)?, Claim::Within(-most, most), complaint, |end| {
            let end = end.cast(ty);
            let is_above = end.with(Op::Greater, &constant(ty, most));
            if ty.is_signed() { is_above.or(&end.with(Op::Less, &constant(ty, -most))) } else { is_above }
        });
        Ok(Value::number(if ty == Type::Ulong { checked.cast(Type::Long) } else { checked }, Kind::Counted))
    }

    fn is_not_past(
        &mut self,
        counter: &Value<'a>,
        last: &Value<'a>,
        step: &Value<'a>,
        excludes_end: bool,
    ) -> Flow<Expr> {
        if last.is_nil() {
            return Ok(constant(Type::Bool, 1));
        }
        let [rising, falling] = if excludes_end { [Op::Less, Op::Greater] } else { [Op::AtMost, Op::AtLeast] };
        let mut test =
            |op, one: &Value<'a>, other: &Value<'a>| self.compare(op, one, other).and_then(|it| self.expression(&it));
        let (rising, falling) = (test(rising, counter, last)?, test(falling, counter, last)?);
        if let Value::Integer(step) = step {
            return Ok(if *step > 0 { rising } else { falling });
        }
        let (step, is_positive) = self.assume(self.expression(step)?, Claim::Within(1, u64::MAX.into()));
        Ok(if is_positive {
            rising
        } else {
            step.with(Op::Greater, &constant(step.ty().scalar, 0)).choose(&rising, &falling)
        })
    }

    /// Ruby works out how many steps there are, and multiplies.
    fn count_reals(&mut self, ends: [&Value<'a>; 3], excludes_end: bool, visit: Visit<'_, 'a>) -> Flow<()> {
        let mut arguments = Vec::new();
        for end in ends {
            let real = if end.is_nil() { Value::Real(f64::NAN) } else { self.made_real(end)? };
            arguments.push(self.steady(&real, "end"));
        }
        arguments.push(Value::Truth(excludes_end));
        let count = match ends[1].is_nil() {
            true => NIL,
            false => self.send(None, "_count_of_steps", arguments.clone(), None, Want::Value)?,
        };
        self.count([&Value::Integer(0), &count, &Value::Integer(1)], true, "at", &mut |this, at| {
            let item = this.send(None, "_real_step", [arguments.clone(), vec![at]].concat(), None, Want::Value)?;
            visit(this, item)
        })
    }
}
