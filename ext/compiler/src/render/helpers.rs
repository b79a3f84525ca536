//! The functions that a kernel's text calls, each written once, and the spelling of types and constants.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::function::{Routine, Snippet};
use crate::ir::{Declaration, Extent, Space, Ty};
use crate::target::Target;
use crate::types::{Constant, Type};

pub struct Helpers<'a> {
    pub target: &'a Target,
    /// By name. Each comes after those that it calls.
    pub definitions: IndexMap<String, String>,
    /// Users' snippets, which are only declared among the definitions.
    pub snippets: Vec<Arc<Snippet>>,
    /// So are their blocks.
    pub routines: Vec<Arc<Routine>>,
}

impl<'a> Helpers<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self { target, definitions: IndexMap::new(), snippets: Vec::new(), routines: Vec::new() }
    }

    /// Gives the function's name. `define` gets that, and runs only for a new one.
    pub fn helper(&mut self, name: String, define: impl FnOnce(&mut Self, &str) -> String) -> String {
        let name = format!("orb_{name}");
        if !self.definitions.contains_key(&name) {
            let definition = define(self, &name);
            self.definitions.insert(name.clone(), definition);
        }
        name
    }
}

/// A scalar boolean is 0 or 1; a vector of them is a mask of ints, each 0 or -1.
pub fn spelled(Ty { scalar, lanes }: Ty) -> String {
    match (scalar, lanes) {
        (_, 1) => scalar.spelling().into(),
        (Type::Bool, _) => format!("int{lanes}"),
        _ => format!("{}{lanes}", scalar.spelling()),
    }
}

pub fn vector_of(scalar: Type, lanes: usize) -> String {
    spelled(Ty { scalar, lanes })
}

/// Every compiler for a CPU is clang, whose own conversion folds away where a library's would be a call.
pub fn converted(vector: &str, to: Type, lanes: usize) -> String {
    format!("__builtin_convertvector({vector}, {})", vector_of(to, lanes))
}

pub fn literal(constant: Constant) -> String {
    let Constant { ty, bits } = constant;
    if ty.is_complex() {
        return format!("(({})({}, 0))", ty.spelling(), literal(Constant { ty: ty.part(), bits }));
    }
    let digits = |real: f64| if ty == Type::Float { format!("{:?}f", real as f32) } else { format!("{real:?}") };
    match constant.as_real() {
        Some(real) if real.is_finite() && real.is_sign_negative() => format!("({})", digits(real)),
        Some(real) if real.is_finite() => digits(real),
        Some(real) if real.is_nan() => format!("({ty})NAN"),
        Some(real) => format!("({ty}){}INFINITY", if real < 0.0 { "-" } else { "" }),
        None => match (ty, ty.wrapped(bits.into())) {
            (Type::Bool, value) => (value != 0).to_string(),
            (Type::Uint, value) => format!("{value}U"),
            (Type::Ulong, value) => format!("{value}UL"),
            (Type::Int | Type::Long, value) if value > ty.range().0 => {
                let digits = format!("{value}{}", if ty == Type::Long { "L" } else { "" });
                if value < 0 { format!("({digits})") } else { digits }
            }
            (Type::Int | Type::Long, _) => format!("{}_MIN", ty.name().to_uppercase()),
            (_, value) => format!("({ty}){value}"),
        },
    }
}

/// With the space after it.
pub fn qualifier(space: Space) -> &'static str {
    ["", "global ", "local ", "constant "][space as usize]
}

pub fn declared(Declaration { variable, type_name, space, extent }: &Declaration) -> String {
    let (name, space) = (&variable.name, qualifier(*space));
    let ty = type_name.as_deref().map_or_else(|| spelled(variable.ty), Into::into);
    match extent {
        Extent::One => format!("{ty} {name}"),
        Extent::Pointer { writes } => format!("{space}{}{ty} *{name}", if *writes { "" } else { "const " }),
        Extent::Array(length) => format!("{space}{ty} {name}[{length}]"),
        Extent::Table(values) => {
            let values: Vec<_> = values.iter().map(|value| unbracketed(&literal(*value)).to_owned()).collect();
            let lines: Vec<_> = values.chunks(8).map(|line| line.join(", ")).collect();
            format!("{space}{ty} {name}[{}] = {{\n  {}\n}}", values.len(), lines.join(",\n  "))
        }
    }
}

/// Without brackets around the whole.
pub fn unbracketed(text: &str) -> &str {
    let mut depth = 0;
    let first_closing = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    if text.starts_with('(') && first_closing == Some(text.len() - 1) { &text[1..text.len() - 1] } else { text }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word(character)).filter(|word| !word.is_empty())
}

/// The text, with whole words replaced.
pub fn substituted(text: &str, replacements: &[(&str, &str)]) -> String {
    let pieces = text.as_bytes().chunk_by(|&one, &other| is_word(one.into()) == is_word(other.into()));
    let pieces = pieces.filter_map(|piece| std::str::from_utf8(piece).ok());
    pieces.map(|piece| replacements.iter().find(|it| it.0 == piece).map_or(piece, |it| it.1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_are_replaced_and_only_once() {
        assert_eq!(substituted("fabs(a) + b", &[("a", "b"), ("b", "a")]), "fabs(b) + a");
    }

    #[test]
    fn the_extremes_have_literals() {
        let constants = [Constant::lowest(Type::Long), Constant::lowest(Type::Float), Constant::real(Type::Float, 0.5)];
        assert_eq!(constants.map(literal), ["LONG_MIN", "(float)-INFINITY", "0.5f"]);
    }
}
