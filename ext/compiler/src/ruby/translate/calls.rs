//! Finds what a call means: one of the compiler's own methods, one of the library's, or a refusal.

use super::control::negated;
use super::kinds::Kind;
use super::memory::LANES;
use super::sequences::counting;
use super::state::{Flow, Stop, Translator, Want};
use super::value::{Closure, Fixed, Group, NIL, Owner, Sequence, Value};
use super::{images, intrinsics, texts};
use crate::ir::Expr;
use crate::operations::Op;
use crate::ruby::signature::{Form, LONGEST_ARRAY, LONGEST_TABLE};
use crate::ruby::syntax::{self, Call, Refusal};
use crate::types::Type;

type Found<'a> = Flow<Option<Value<'a>>>;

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
const PLAIN_MATHS: [Op; 16] = [
    Op::Sqrt,
    Op::Cbrt,
    Op::Exp,
    Op::Expm1,
    Op::Sin,
    Op::Cos,
    Op::Tan,
    Op::Atan,
    Op::Atan2,
    Op::Sinh,
    Op::Cosh,
    Op::Tanh,
    Op::Asinh,
    Op::Hypot,
    Op::Erf,
    Op::Erfc,
];
const NUMBER_METHODS: [&str; 6] = ["to_f", "integer?", "times", "upto", "downto", "step"];
const LIST_METHODS: [&str; 8] = ["size", "each", "map", "select", "reject", "to_a", "each_with_index", "with_index"];

/// What to write in place of the methods that people try first.
const ADVICE: [(&str, &str); 7] = [
    (
        "<< push append pop shift unshift concat insert delete_at clear",
        "An Array in a kernel keeps its size. Make it whole, with Array.new, and assign to its items.",
    ),
    ("to_s inspect chr format sprintf", "A kernel has no Strings. Interpolate the number in what you print or raise."),
    ("rand srand sample shuffle", "Pass random numbers in, from NDArray.random."),
    ("to_r rationalize quo numerator denominator Rational", "A kernel has no Rationals. Use fdiv."),
    ("lambda proc define_method method", "Make a function outside the kernel, with OpenCL.function."),
    ("binding debugger", "To debug a kernel, launch it with interpret: true."),
    ("sort_by uniq digits", "Write it as a loop."),
];

impl<'a> Translator<'a> {
    pub fn call(&mut self, call: &'a Call, want: Want) -> Flow<Value<'a>> {
        let Call { receiver, name, arguments, block } = call;
        let is_library = self.here.scope.function.is_none();
        match (receiver, &**name, &arguments[..]) {
            (Some(operand), "!", []) => return self.value(operand, Want::Truth).map(negated),
            (None, name, _) if texts::METHODS.contains(&name) => return self.text_method(name, arguments),
            (None, "_refuse", [syntax::Node { kind: syntax::Kind::Characters(message), .. }]) if is_library => {
                return self.refuse(message);
            }
            (_, name, _) if name.starts_with('_') && !is_library => return self.refuse_method(None, name),
            _ => {}
        }
        let mut operands = self.operands(receiver.as_ref(), arguments)?;
        let mut subject = receiver.as_ref().map(|_| operands.remove(0));
        if let (Some(Value::Group(group)), "[]", Some(node)) = (&subject, &**name, receiver)
            && subject.as_ref().is_some_and(|it| it.list().is_some())
        {
            let written =
                self.here.scope.code.text.lines.get(node.span.clone()).filter(|text| !is_library && text.len() < 40);
            return self.item_of(group, &operands, written.filter(|it| !it.starts_with('[')).unwrap_or("items"));
        }
        if is_library
            && subject.is_none()
            && !name.starts_with('_')
            && !["Complex", "vector", "block_given?", "loop", "cast"].contains(&&**name)
        {
            subject = self.here.scope.receiver.clone();
        }
        self.with_closure(block.as_ref(), want, |this, closure| this.send(subject, name, operands, closure, want))
    }

    pub fn send(
        &mut self,
        receiver: Option<Value<'a>>,
        name: &str,
        arguments: Vec<Value<'a>>,
        closure: Option<Closure<'a>>,
        want: Want,
    ) -> Flow<Value<'a>> {
        if let Some(Value::Part(part)) = &receiver {
            if let Some(inner) = self.part_of(part, name, &arguments, false)? {
                return Ok(inner);
            }
            if part.record().is_none() || name == "dup" {
                let mut value = self.settled(Value::Part(part.clone()))?;
                if let Value::Part(_) = value {
                    let copy = self.shape_of(&value).map(|shape| self.variables_for(&shape, "copy"))?;
                    return self.put(&copy, &value).map(|()| copy);
                }
                value = self.send(Some(value), name, arguments, closure, want)?;
                return Ok(value);
            }
        }
        let own = match &receiver {
            None => self.global_method(name, &arguments, closure.as_ref())?,
            Some(receiver) => self.own_method(receiver, name, &arguments, closure.as_ref(), want)?,
        };
        if let Some(value) = own {
            return Ok(value);
        }
        let library = self.library;
        let method =
            modules(receiver.as_ref()).iter().find_map(|module| library.names.get(&format!("{module}#{name}")));
        match (method.map(|&method| &library.blocks[method]), &receiver) {
            (Some(method), _) => match method.complaint_about(arguments.len()) {
                Some(complaint) => self.refuse(format!("{name}: {complaint}.")),
                None => self.run_method(
                    method,
                    (receiver.or(Some(Value::Fixed(Fixed::Module("Math")))), arguments),
                    closure,
                    want,
                ),
            },
            (None, Some(sequence @ Value::Sequence(it))) if matches!(**it, Sequence::Mapped(..)) => {
                let array = self.realized(sequence)?;
                self.send(Some(array), name, arguments, closure, want)
            }
            _ => self.refuse_method(receiver.as_ref(), name),
        }
    }

    pub fn refuse_method<T>(&self, receiver: Option<&Value<'a>>, name: &str) -> Flow<T> {
        let all = self.library.names.keys().filter_map(|full| full.split_once('#'));
        let own =
            all.filter(|(module, name)| modules(receiver).iter().any(|it| it == module) && !name.starts_with('_'));
        let mut known: Vec<&str> = own.map(|(_, name)| name).collect();
        match receiver {
            None => intrinsics::names().chain(texts::METHODS).for_each(|name| known.push(name)),
            Some(Value::Fixed(Fixed::Module("Math"))) => known.extend(PLAIN_MATHS.map(|op| op.row().name)),
            Some(Value::Fixed(Fixed::Image(_))) => known.extend(images::METHODS),
            Some(Value::Part(part)) => known.extend(part.record().iter().flat_map(|it| &it.fields).map(|it| &*it.0)),
            Some(value) if value.is_number() => known.extend(NUMBER_METHODS),
            Some(_) => known.extend(LIST_METHODS.iter().filter(|_| modules(receiver).contains(&"Sequences"))),
        }
        known.sort_unstable();
        let advice = ADVICE.iter().find(|row| row.0.split(' ').any(|it| it == name)).map(|row| row.1);
        let message = match receiver {
            _ if known.contains(&name) => format!("{name} cannot take these arguments in a kernel, or needs a block."),
            None => format!(
                "a kernel has no method or variable {name}. {}",
                advice
                    .unwrap_or("Put its value in a local variable outside the block, or make it an OpenCL.function.",)
            ),
            Some(value) => format!(
                "{} has no method {name} in a kernel. {}",
                self.describe(value),
                advice.unwrap_or("docs/ruby-kernels.md lists what it has.",)
            ),
        };
        let misspelling = Some((name.into(), known.into_iter().map(Into::into).collect())).filter(|_| advice.is_none());
        Err(Stop::Refused(Refusal { misspelling, ..self.refusal(message) }.into()))
    }

    fn global_method(&mut self, name: &str, arguments: &[Value<'a>], closure: Option<&Closure<'a>>) -> Found<'a> {
        Ok(Some(match (name, arguments, closure) {
            ("loop", [], Some(closure)) => {
                self.forever(None, |this| this.invoke(closure, Vec::new(), Want::Nothing))?
            }
            ("block_given?", [], _) if self.here.scope.function.is_none() => {
                Value::Truth(self.here.scope.given.is_some())
            }
            ("_unset", [], _) => Value::Fixed(Fixed::Unset),
            ("_real", [Value::Fixed(Fixed::Symbol(name)), operands @ ..], _) => {
                let Some(op) = Op::ALL.iter().find(|op| op.row().name == &**name) else { return Ok(None) };
                self.maths(*op, operands)?
            }
            ("_leading_zeros", [value], _) => {
                Value::number(self.converted(value, Type::Ulong)?.under(Op::Clz).cast(Type::Int), Kind::Counted)
            }
            ("_scaled", [real, exponent], _) => {
                let kind = self.sort_of(real)?.kind;
                let operands = [self.converted(real, kind.ty(self.real))?, self.converted(exponent, Type::Int)?];
                Value::number(Expr::built_in("ldexp", &operands, kind.ty(self.real)), kind)
            }
            ("_rows" | "_array?" | "_chain", [list, rest @ ..], _) => {
                return self.list_method(list, name, rest, closure);
            }
            ("_unsigned?", [value], _) => {
                Value::Truth(value.sort().is_some_and(|sort| !sort.kind.ty(self.real).is_signed()))
            }
            ("_integer", [value], _) => self.to_integer(value)?,
            ("_larger", [one, other], _) => self.arithmetic(Op::Maximum, one, other)?,
            ("_smaller", [one, other], _) => self.arithmetic(Op::Minimum, one, other)?,
            // As an array's sum does, it has 64 bits.
            ("_wide", [value @ Value::Number(number)], _)
                if value.is_integer() && number.sort.kind != Kind::Typed(Type::Ulong) =>
            {
                Value::number(number.expr.clone(), Kind::Counted)
            }
            ("_wide", [value], _) => value.clone(),
            ("_double?", [value], _) => {
                Value::Truth(value.sort().is_some_and(|sort| sort.kind.ty(self.real) == Type::Double))
            }
            ("_fast?", [], _) => Value::Truth(self.request.target.is_fast_math),
            ("_number?", [value], _) => Value::Truth(value.is_number()),
            ("_known?", [value], _) => Value::Truth(value.is_known()),
            ("_is?", [value, Value::Fixed(Fixed::Symbol(module))], _) => {
                Value::Truth(modules(Some(value)).contains(&&**module))
            }
            ("_may_be_empty?", [value], _) => Value::Truth(self.known_length(value).is_none_or(|length| length == 0)),
            ("_send", [receiver, Value::Fixed(Fixed::Symbol(name)), rest @ ..], _) => {
                self.send(Some(receiver.clone()), name, rest.to_vec(), None, Want::Value)?
            }
            _ => {
                return self
                    .plain_maths(name, arguments)?
                    .map_or_else(|| self.intrinsic(name, arguments), |it| Ok(Some(it)));
            }
        }))
    }

    fn own_method(
        &mut self,
        receiver: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
        closure: Option<&Closure<'a>>,
        want: Want,
    ) -> Found<'a> {
        Ok(Some(match (receiver, name, arguments) {
            (_, "nil?", []) => Value::Truth(receiver.is_nil()),
            (_, "!", []) => negated(self.as_wanted(receiver.clone(), Want::Truth)?),
            (Value::Fixed(one), "==", [Value::Fixed(other)]) => Value::Truth(one == other),
            (Value::Fixed(_), "==", [_]) | (_, "==", [Value::Fixed(_)]) => Value::Truth(false),
            (Value::Fixed(Fixed::Function(function)), "call" | "[]" | "yield" | "===", _) => {
                self.call_function(*function, arguments.to_vec(), want)?
            }
            (Value::Fixed(Fixed::Image(image)), ..) => return self.image_method(*image, name, arguments),
            (Value::Fixed(Fixed::Module("Math")), ..) => return self.plain_maths(name, arguments),
            (Value::Fixed(Fixed::Module("Array")), "new", _) => self.new_array(arguments, closure)?,
            (Value::Fixed(_) | Value::Part(_), ..) => return Ok(None),
            (_, "==" | "!=" | "&" | "|" | "^", [other]) if receiver.is_truth() => {
                let other =
                    if name.ends_with('=') { other.clone() } else { self.as_wanted(other.clone(), Want::Truth)? };
                self.logic(name, receiver, &other)?
            }
            _ if receiver.is_truth() => return Ok(None),
            _ if receiver.is_number() => return self.number_method(receiver, name, arguments, closure),
            (Value::Group(Group { form: Form::Complex, items, .. }), "real" | "imaginary", []) => {
                items[usize::from(name != "real")].clone()
            }
            (Value::Group(Group { form: Form::Complex, .. }), ..) => return Ok(None),
            _ => return self.list_method(receiver, name, arguments, closure),
        }))
    }

    fn plain_maths(&mut self, name: &str, arguments: &[Value<'a>]) -> Found<'a> {
        let op = PLAIN_MATHS.iter().find(|op| op.row().name == name && op.row().arity == arguments.len());
        op.map(|op| self.maths(*op, arguments)).transpose()
    }

    fn logic(&mut self, name: &str, one: &Value<'a>, other: &Value<'a>) -> Flow<Value<'a>> {
        let op = match name {
            _ if !other.is_truth() => return Ok(Value::Truth(name == "!=")),
            "&" => Op::And,
            "|" => Op::Or,
            "==" => Op::Equal,
            _ => Op::Unequal,
        };
        Ok(Value::truth(self.expression(one)?.with(op, &self.expression(other)?)))
    }

    fn number_method(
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
            ("to_f", []) => return self.to_real(number).map(Some),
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
    fn lane_by_lane(&mut self, operator: &str, left: &Value<'a>, right: &Value<'a>) -> Flow<Value<'a>> {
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
    fn looped(&mut self, sequence: Value<'a>, receiver: &Value<'a>, closure: Option<&Closure<'a>>) -> Flow<Value<'a>> {
        let Some(closure) = closure else { return Ok(sequence) };
        let mark = self.pass.body.block.len();
        self.each(&sequence, closure)?;
        if let Value::Sequence(_) = receiver { Ok(NIL) } else { self.protected(receiver, mark) }
    }

    fn list_method(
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

    fn new_array(&mut self, arguments: &[Value<'a>], closure: Option<&Closure<'a>>) -> Flow<Value<'a>> {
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

/// The library's modules that have a value's methods, the most particular first.
fn modules(receiver: Option<&Value>) -> &'static [&'static str] {
    let Some(value) = receiver else { return &["Globals", "Maths"] };
    match value {
        _ if value.is_integer() => &["Integers", "Numbers", "Objects"],
        _ if value.is_real() => &["Floats", "Numbers", "Objects"],
        Value::Fixed(Fixed::Module("Math")) => &["Maths"],
        Value::Fixed(Fixed::Module("Integer")) => &["IntegerClass"],
        Value::Fixed(Fixed::Module("Complex")) => &["ComplexClass"],
        Value::Group(group) => match group.form {
            Form::Array => &["Arrays", "Lists", "Sequences", "Objects"],
            Form::Vector => &["Vectors", "Arrays", "Lists", "Sequences", "Objects"],
            Form::Complex => &["Complexes", "Objects"],
            Form::Range { .. } => &["Ranges", "Sequences", "Objects"],
        },
        Value::Memory(_) => &["Memory", "Lists", "Sequences", "Objects"],
        Value::Sequence(_) => &["Sequences"],
        _ => &["Objects"],
    }
}
