//! A twin's text: the source's own tokens, with some spans replaced.

use crate::c::tokens::{Span, Token, TokenKind, Tokens};
use crate::c::tree::{Expression, Tree};
use crate::c::types::{Space, Type};

pub const STATE: &str = "opencl_rb_own";
/// The bounds of a null pointer, whose object has the number 0.
pub const NO_MEMORY: &str = "opencl_rb_bounds_of(0, 0, 0, 1)";
pub const ALL_MEMORY: &str = "opencl_rb_bounds_of(0, ~0UL, 0, 1)";

pub type Edits = Vec<(Span, String)>;

/// Memory that a report can name.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub name: String,
    pub kind: ObjectKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ObjectKind {
    Null,
    Buffer,
    LocalArgument,
    Variable,
    /// Of an image, with what it counts.
    Axis(&'static str),
}

pub(super) struct Writer<'a> {
    pub tokens: &'a Tokens,
    pub tree: &'a Tree,
    /// Whether each site is to be checked.
    pub guarded: &'a [bool],
    pub objects: Vec<Object>,
    /// The variables that hold bounds in the function being written.
    pub holders: Vec<String>,
    /// What that function returns.
    pub returns: Type,
    pub names_made: usize,
}

/// Unrolled checks would take long to build, and the macros that such a pragma names are gone.
fn is_kept(token: &Token) -> bool {
    token.kind != TokenKind::Pragma || !["unroll", "clang loop"].iter().any(|hint| token.text.contains(hint))
}

pub fn address_of(pointer: &str, space: Space) -> String {
    format!("(ulong)(size_t)({} const volatile void *)({pointer})", space.qualifier())
}

/// The type that a variable needs to hold the value: no address space, no qualifier, no array.
pub fn type_holding(value: &str) -> String {
    format!("__typeof__((void)0, {value})")
}

pub fn block(statements: &str) -> String {
    format!("(({{ {statements} }}))")
}

pub fn holder_of(variable: usize) -> String {
    format!("opencl_rb_bounds_{variable}")
}

pub fn space_of(pointer: &Type) -> Space {
    pointer.pointee().map(|(space, _)| space).unwrap_or_default()
}

impl Writer<'_> {
    pub fn source(&self, span: Span) -> String {
        self.tokens.render(span, is_kept)
    }

    pub fn edited(&self, span: &Span, mut edits: Edits) -> String {
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut text, mut at) = (String::new(), span.start);
        for (replaced, replacement) in edits {
            text.extend([&self.source(at..replaced.start), &replacement, " "]);
            at = replaced.end;
        }
        text + &self.source(at..span.end)
    }

    /// As the source has it, for where it is not evaluated.
    pub fn original(&self, expression: &Expression) -> String {
        match expression.constant() {
            Some(value) if expression.span.is_empty() => value.to_string(),
            _ => format!("({})", self.source(expression.span.clone())),
        }
    }

    pub fn new_name(&mut self) -> String {
        self.names_made += 1;
        format!("opencl_rb_{}", self.names_made)
    }

    pub fn new_holder(&mut self) -> String {
        let name = self.new_name();
        self.holders.push(name.clone());
        name
    }

    pub fn object(&mut self, name: &str, kind: ObjectKind) -> usize {
        let object = Object { name: name.into(), kind };
        self.objects.iter().position(|known| *known == object).unwrap_or_else(|| {
            self.objects.push(object);
            self.objects.len() - 1
        })
    }

    /// The size of the innermost elements of an object, or 1 where they have none.
    pub fn unit(&self, object: &str, ty: &Type) -> String {
        match (self.tree.records.size_of(ty.innermost().1), ty.innermost()) {
            (Some(size), _) => size.max(1).to_string(),
            (_, (_, Type::Void | Type::Unknown)) => "1".into(),
            (_, (_, Type::Record(record))) if self.tree.records.0[*record].fields.is_none() => "1".into(),
            (_, (rank, _)) => format!("sizeof({object}{})", "[0]".repeat(rank)),
        }
    }
}
