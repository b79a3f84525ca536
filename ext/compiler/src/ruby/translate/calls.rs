//! Finds what a call means: one of the compiler's own methods, one of the library's, or a refusal.

use super::control::negated;
use super::kinds::Kind;
use super::state::{Flow, Stop, Translator, Want};
use super::value::{Closure, Fixed, Group, Sequence, Value};
use super::{images, intrinsics, texts};
use crate::ir::Expr;
use crate::operations::Op;
use crate::ruby::signature::Form;
use crate::ruby::syntax::{self, Call, Refusal};
use crate::types::Type;

pub type Found<'a> = Flow<Option<Value<'a>>>;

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
            ("_integer", [value], _) => self.made_integer(value)?,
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
