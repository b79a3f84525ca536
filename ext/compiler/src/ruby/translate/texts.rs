//! Printing and raising. The device sends only the values, and Ruby's own `format` makes the text.

use super::sites::bits_of;
use super::state::{Flow, Translator, Want};
use super::value::{Fixed, Group, NIL, Value};
use crate::faults::{Complaint, Template};
use crate::ir::{Expr, Statement, Variable};
use crate::ruby::signature::Form;
use crate::ruby::syntax::{Kind, Node};
use crate::types::Type;

pub const PAGE: &str = "orb_page";
pub const METHODS: [&str; 7] = ["puts", "print", "p", "pp", "printf", "raise", "fail"];

#[derive(Default)]
struct Text {
    format: String,
    values: Vec<Expr>,
}

impl Text {
    fn template(&self) -> Template {
        Template { format: self.format.clone(), types: self.values.iter().map(|value| value.ty().scalar).collect() }
    }
}

impl<'a> Translator<'a> {
    pub fn text_method(&mut self, name: &str, arguments: &'a [Node]) -> Flow<Value<'a>> {
        let (mut text, mut shown) = (Text::default(), Vec::new());
        match name {
            "raise" | "fail" => return self.raise_with(arguments),
            "printf" => self.formatted(&mut text, arguments)?,
            "puts" if arguments.is_empty() => text.format.push('\n'),
            _ => {
                for node in arguments {
                    shown.extend(self.append(&mut text, node, name)?);
                    if name != "print" && !text.format.ends_with('\n') {
                        text.format.push('\n');
                    }
                }
            }
        }
        self.print(text)?;
        Ok(match (name, &shown[..]) {
            ("p" | "pp", [only]) => only.clone(),
            ("p" | "pp", [_, ..]) => Value::array(shown),
            _ => NIL,
        })
    }

    fn print(&mut self, text: Text) -> Flow<()> {
        self.require_kernel("print")?;
        self.pass.templates.push(text.template());
        self.pass.changes += 1;
        let page = Expr::Variable(Variable { name: PAGE.into(), ty: Type::Uint.into() });
        let (statements, _) = self.nested(|this| {
            let entry = [page.clone(), this.pass.templates.len().into(), text.values.len().into()];
            let start = this.temporary("entry", Expr::built_in("orb_begin_entry", &entry, Type::Uint));
            for (at, value) in text.values.iter().enumerate() {
                let operands = [page.clone(), start.clone(), at.into(), bits_of(value)];
                this.emit(Statement::Evaluate(Expr::built_in("orb_add_to_entry", &operands, Type::Int)));
            }
            Ok(())
        })?;
        statements.into_iter().for_each(|statement| self.emit_guarded(true, statement));
        Ok(())
    }

    fn raise_with<T>(&mut self, arguments: &'a [Node]) -> Flow<T> {
        let (class, message) = match arguments {
            [Node { kind: Kind::Call(call), .. }] if call.name == "new" => {
                (call.receiver.as_ref(), &call.arguments[..])
            }
            [class @ Node { kind: Kind::Outside(_), .. }, message @ ..] => (Some(class), message),
            message => (None, message),
        };
        let class = match class.map(|class| self.value(class, Want::Value)).transpose()? {
            Some(Value::Fixed(Fixed::Class(name))) => name.to_string(),
            Some(other) => {
                return self.refuse(format!(
                    "raise takes a class of exceptions, or a message; not {}.",
                    self.describe(&other)
                ));
            }
            None => "RuntimeError".into(),
        };
        let mut text = Text::default();
        match message {
            [] => text.format = if arguments.is_empty() { "unhandled exception".into() } else { class.clone() },
            [message] => _ = self.append(&mut text, message, "print")?,
            _ => return self.refuse("raise takes a class and a message, and no more."),
        }
        if text.values.len() > 2 {
            return self.refuse("a message that is raised holds at most two numbers. Print the others first.");
        }
        self.raise(Complaint::Raise { class, message: text.template() }, &text.values)
    }

    fn formatted(&mut self, text: &mut Text, arguments: &'a [Node]) -> Flow<()> {
        let [Node { kind: Kind::Characters(format), .. }, values @ ..] = arguments else {
            return self.refuse("a format is a plain String, written here, with the values after it.");
        };
        text.format += format;
        let values = self.operands(None, values)?;
        values.iter().try_for_each(|value| self.add_value(text, value))
    }

    /// As the method would show it. Gives its value, unless it is text.
    fn append(&mut self, text: &mut Text, node: &'a Node, method: &str) -> Flow<Option<Value<'a>>> {
        let is_inspected = method.ends_with('p');
        match &node.kind {
            Kind::Characters(characters) if is_inspected => {
                text.format += &format!("{characters:?}").replace('%', "%%")
            }
            Kind::Characters(characters) => text.format += &characters.replace('%', "%%"),
            Kind::Interpolation(parts) => {
                text.format += if is_inspected { "\"" } else { "" };
                parts.iter().try_for_each(|part| self.append(text, part, "print").map(drop))?;
                text.format += if is_inspected { "\"" } else { "" };
            }
            Kind::Sequence(only) if only.len() == 1 => return self.append(text, &only[0], method),
            Kind::Call(call) if call.receiver.is_none() && ["format", "sprintf"].contains(&&*call.name) => {
                self.formatted(text, &call.arguments)?;
            }
            _ => {
                let value = self.value(node, Want::Value)?;
                let value = self.steady(&value, "shown");
                self.show(text, &value, method)?;
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn show(&mut self, text: &mut Text, value: &Value<'a>, method: &str) -> Flow<()> {
        let (opening, separator, closing) = match value {
            Value::Fixed(Fixed::Nil) if method.ends_with('p') => ("nil", "", ""),
            Value::Fixed(Fixed::Nil) => ("", "", ""),
            Value::Fixed(Fixed::Symbol(name)) => {
                (if method.ends_with('p') { ":" } else { "" }, "", &*name.replace('%', "%%"))
            }
            Value::Group(Group { form: Form::Array | Form::Vector, .. }) | Value::Memory(_) if method == "puts" => {
                ("", "\n", "")
            }
            Value::Group(Group { form: Form::Array, .. }) | Value::Memory(_) => ("[", ", ", "]"),
            Value::Group(Group { form: Form::Vector, .. }) => ("vector(", ", ", ")"),
            _ => {
                text.format += "%s";
                return self.add_value(text, value);
            }
        };
        text.format += opening;
        let items = if separator.is_empty() { Vec::new() } else { self.spread(value.clone())? };
        for (at, item) in items.iter().enumerate() {
            text.format += if at > 0 { separator } else { "" };
            self.show(text, item, if method == "puts" { method } else { "p" })?;
        }
        text.format += closing;
        Ok(())
    }

    fn add_value(&mut self, text: &mut Text, value: &Value<'a>) -> Flow<()> {
        let Some(sort) = value.sort() else {
            return self.refuse(format!(
                "a kernel shows numbers, and Arrays of them; not {}. Show its parts.",
                self.describe(value)
            ));
        };
        let value = match sort.kind == super::kinds::Kind::Loose {
            true => self.converted(value, self.request.target.real())?,
            false => self.expression(value)?,
        };
        text.values.push(self.steadied("shown", value));
        Ok(())
    }
}
