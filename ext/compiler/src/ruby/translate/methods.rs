//! The methods of numbers and of lists that the library cannot write in Ruby.

use super::calls::Found;
use super::memory::LANES;
use super::sequences::counting;
use super::state::{Flow, Translator, Want};
use super::value::{Closure, Fixed, Group, NIL, Owner, Sequence, Value};
use crate::operations::Op;
use crate::ruby::signature::{Form, LONGEST_ARRAY, LONGEST_TABLE};

const ARITHMETIC: [Op; 11] = [
    Op::Add,
    Op::Subtract,
    Op::Multiply,
    Op::Divide,
    Op::Modulo,
    Op::Power,
    Op::And,
    Op::Or,
    Op::Xor,
    Op::ShiftLeft,
    Op::ShiftRight,
];
const COMPARISONS: [(&str, Op); 6] = [
    ("<", Op::Less),
    ("<=", Op::AtMost),
    (">", Op::Greater),
    (">=", Op::AtLeast),
    ("==", Op::Equal),
    ("!=", Op::Unequal),
];

impl<'a> Translator<'a> {
    pub fn logic(&mut self, name: &str, one: &Value<'a>, other: &Value<'a>) -> Flow<Value<'a>> {
        let op = match name {
            _ if !other.is_truth() => return Ok(Value::Truth(name == "!=")),
            "&" => Op::And,
            "|" => Op::Or,
            "==" => Op::Equal,
            _ => Op::Unequal,
        };
        Ok(Value::truth(self.expression(one)?.with(op, &self.expression(other)?)))
    }

    pub fn number_method(
        &mut self,
        number: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
        closure: Option<&Closure<'a>>,
    ) -> Found<'a> {
        let (own, whole) = (number.clone(), |value: i128| Value::Integer(value));
        let sequence = match (name, arguments) {
            ("+" | "-" | "*" | "/", [other @ Value::Group(Group { form: Form::Vector, .. })]) => {
                return self.lane_by_lane(name, number, other).map(Some);
            }
            (_, [other @ Value::Group(Group { form: Form::Complex, .. })])
                if ["+", "-", "*", "/", "**", "=="].contains(&name) =>
            {
                return self
                    .send(
                        Some(other.clone()),
                        "_after",
                        vec![own, Value::Fixed(Fixed::Symbol(name.into()))],
                        None,
                        Want::Value,
                    )
                    .map(Some);
            }
            ("==" | "!=", [other]) if !other.is_number() => return Ok((name == "==").then_some(Value::Truth(false))),
            ("-@" | "abs", []) if number.is_real() => {
                return self.signed(if name == "abs" { Op::Abs } else { Op::Negate }, number).map(Some);
            }
            ("to_f", []) => return self.made_real(number).map(Some),
            ("integer?", []) => return Ok(Some(Value::Truth(number.is_integer()))),
            ("times", []) if number.is_integer() => counting(whole(0), own, whole(1), true),
            ("upto" | "downto", [last]) if number.is_integer() => {
                let (rounding, step) = if name == "upto" { ("floor", 1) } else { ("ceil", -1) };
                self.sort_of(last)?;
                counting(
                    own,
                    self.send(Some(last.clone()), rounding, Vec::new(), None, Want::Value)?,
                    whole(step),
                    false,
                )
            }
            ("step", [] | [_] | [_, _]) => counting(
                own,
                arguments.first().cloned().unwrap_or(NIL),
                arguments.get(1).cloned().unwrap_or(whole(1)),
                false,
            ),
            (_, [other]) => {
                return match (
                    ARITHMETIC.iter().find(|op| op.row().name == name),
                    COMPARISONS.iter().find(|row| row.0 == name),
                ) {
                    (Some(op), _) => self.arithmetic(*op, number, other).map(Some),
                    (_, comparison) => comparison.map(|(_, op)| self.compare(*op, number, other)).transpose(),
                };
            }
            _ => return Ok(None),
        };
        self.looped(sequence, number, closure).map(Some)
    }

    /// At least one is a vector. A number goes to every lane.
    pub fn lane_by_lane(&mut self, operator: &str, left: &Value<'a>, right: &Value<'a>) -> Flow<Value<'a>> {
        let count = left.list().or(right.list()).map_or(0, |list| list.items.len());
        let mut lanes = |value: &Value<'a>| match value.list() {
            Some(list) if list.items.len() == count => Ok(list.items.to_vec()),
            _ if value.is_number() => Ok(vec![self.pin(value, "factor"); count]),
            _ => self.refuse(format!(
                "a vector of {count} goes with another or with a number, not with {}.",
                self.describe(value)
            )),
        };
        let pairs = lanes(left)?.into_iter().zip(lanes(right)?);
        let lanes = pairs
            .map(|(one, other)| self.send(Some(one), operator, vec![other], None, Want::Value))
            .collect::<Flow<_>>()?;
        self.vector(lanes)
    }

    /// With a block it is a loop, which gives its receiver.
    pub fn looped(
        &mut self,
        sequence: Value<'a>,
        receiver: &Value<'a>,
        closure: Option<&Closure<'a>>,
    ) -> Flow<Value<'a>> {
        let Some(closure) = closure else { return Ok(sequence) };
        let mark = self.pass.body.block.len();
        self.each(&sequence, closure)?;
        if let Value::Sequence(_) = receiver { Ok(NIL) } else { self.protected(receiver, mark) }
    }

    pub fn list_method(
        &mut self,
        list: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
        closure: Option<&Closure<'a>>,
    ) -> Found<'a> {
        let (own, lazy) = (list.clone(), |sequence| Value::Sequence(std::rc::Rc::new(sequence)));
        if let Value::Group(Group { form: Form::Range { excludes_end }, items, .. }) = list {
            match (name, arguments) {
                ("begin" | "end", []) => return Ok(Some(items[usize::from(name == "end")].clone())),
                ("exclude_end?", []) => return Ok(Some(Value::Truth(*excludes_end))),
                ("step" | "%", [step]) => {
                    return self
                        .looped(
                            counting(items[0].clone(), items[1].clone(), step.clone(), *excludes_end),
                            list,
                            closure,
                        )
                        .map(Some);
                }
                ("each" | "map" | "to_a" | "select", _) if !items[0].is_integer() => {
                    return self.refuse("a Range that is counted through starts at an Integer. For Floats, use step.");
                }
                ("each" | "map" | "to_a" | "select", _) if items[1].is_real() => {
                    return self.refuse("this Range ends at a Float. Use floor or ceil.");
                }
                _ => {}
            }
        }
        Ok(Some(match (list, name, arguments, closure) {
            (Value::Memory(memory), "[]", indices, _) => self.locate(memory, indices, false)?,
            (Value::Memory(memory), "shape", [], _) => {
                Value::array(self.root(memory.root).sides[memory.depth..].to_vec())
            }
            (Value::Memory(memory), "_rows", [], _) => {
                return Ok(self.root(memory.root).sides.get(memory.depth).cloned());
            }
            (Value::Memory(memory), "_array?", [], _) => Value::Truth(self.root(memory.root).sort.is_some()),
            (Value::Group(group), "[]", indices, _) if list.list().is_some() => {
                self.item_of(group, indices, "items")?
            }
            (Value::Group(group), "_rows", [], _) => Value::Integer(group.items.len() as i128),
            (Value::Group(Group { form: Form::Vector, items, .. }), "x" | "y" | "z" | "w", [], _) => {
                return Ok(LANES.iter().position(|lane| *lane == name).and_then(|lane| items.get(lane)).cloned());
            }
            (Value::Group(Group { form: Form::Array, .. }) | Value::Memory(_), "dup" | "clone", [], _)
            | (_, "to_a", [], _) => match list {
                Value::Group(Group { form: Form::Array, owner: Owner::Variable(..) | Owner::Others, .. })
                | Value::Memory(_)
                    if name == "to_a" =>
                {
                    own
                }
                _ => Value::array(self.spread(own)?),
            },
            (Value::Group(group), "_chain", start, Some(closure)) => {
                let mut all = start.iter().chain(&*group.items).cloned();
                let first = all.next().unwrap_or(NIL);
                all.try_fold(first, |result, item| self.invoke(closure, vec![result, item], Want::Value))?
            }
            (Value::Group(Group { form: Form::Vector, .. }), "+" | "-" | "*" | "/", [other], _) => {
                self.lane_by_lane(name, list, other)?
            }
            (_, "each", [], closure) => {
                self.looped(if closure.is_some() { own } else { lazy(Sequence::Each(own)) }, list, closure)?
            }
            (_, "map" | "collect", [], None) => lazy(Sequence::Mapping(own)),
            (_, "map" | "collect", [], Some(closure)) => self.map(own, closure.clone())?,
            (_, "select" | "filter" | "reject", [], Some(closure)) => {
                lazy(Sequence::Selected(own, closure.clone(), name != "reject"))
            }
            (_, "each_with_index", [], _) | (Value::Sequence(_), "with_index", [] | [_], _) => {
                let first = arguments.first().cloned().unwrap_or(Value::Integer(0));
                let (is_mapping, indexed) = (
                    matches!(list, Value::Sequence(it) if matches!(**it, Sequence::Mapping(_))),
                    lazy(Sequence::Indexed(own, first)),
                );
                match closure.filter(|_| is_mapping) {
                    Some(closure) => self.map(indexed, closure.clone())?,
                    None => self.looped(indexed, list, closure)?,
                }
            }
            _ => return Ok(None),
        }))
    }

    pub fn new_array(&mut self, arguments: &[Value<'a>], closure: Option<&Closure<'a>>) -> Flow<Value<'a>> {
        let most = if closure.is_some() { LONGEST_ARRAY } else { LONGEST_TABLE };
        let Some(size) = arguments
            .first()
            .and_then(|it| if let Value::Integer(size) = it { usize::try_from(*size).ok() } else { None })
            .filter(|size| *size <= most)
        else {
            return self.refuse(format!(
                "an Array in a kernel has at most {most} items, and a size that is known before the launch. Write a number or a constant."
            ));
        };
        match (&arguments[1..], closure) {
            ([], Some(closure)) => {
                let all = counting(Value::Integer(0), arguments[0].clone(), Value::Integer(1), true);
                self.realized(&Value::Sequence(Sequence::Mapped(all, closure.clone()).into()))
            }
            ([item], None) if !matches!(item, Value::Memory(_) | Value::Group(Group { form: Form::Array, .. })) => {
                Ok(Value::array(vec![self.steady(item, "item"); size]))
            }
            ([], None) => self.refuse("its items would be nil. Give them a value, as in Array.new(8, 0.0)."),
            _ => self.refuse("its rows would all be one Array. Make each in a block, as in Array.new(2) { [0, 0] }."),
        }
    }
}
