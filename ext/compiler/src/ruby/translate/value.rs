//! What an expression comes to while it is translated, and the shape of a place that can hold that.

use std::rc::Rc;
use std::sync::Arc;

use super::kinds::{Kind, Sort, TRUTH};
use crate::ir::Expr;
use crate::ruby::signature::{Element, Form, Record};
use crate::ruby::syntax::{Block, Code, Span};

/// Names a place, a call or some memory, and stays the same from one pass to the next.
pub type Key = usize;

#[derive(Clone)]
pub enum Value<'a> {
    Truth(bool),
    Integer(i128),
    Real(f64),
    Fixed(Fixed),
    /// Also a truth that only the device knows.
    Number(Number),
    Group(Group<'a>),
    Memory(Memory),
    Part(Rc<Part>),
    Sequence(Rc<Sequence<'a>>),
}

/// What takes no variable, since all of it is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fixed {
    Nil,
    /// The library's start for a variable that it assigns before it reads.
    Unset,
    Symbol(Arc<str>),
    Class(Arc<str>),
    Module(&'static str),
    Function(usize),
    Image(Key),
    Sampler(Key),
    Unusable(Arc<str>),
}

pub const NIL: Value = Value::Fixed(Fixed::Nil);

#[derive(Clone)]
pub struct Number {
    /// Its type may be narrower than its kind's, where the value is known to fit.
    pub expr: Expr,
    pub sort: Sort,
    /// Of a variable of 64 bits: the site that claims all that it is assigned to fit 32.
    pub narrowing: Option<usize>,
}

#[derive(Clone)]
pub struct Group<'a> {
    pub form: Form,
    pub items: Rc<[Value<'a>]>,
    pub owner: Owner,
}

/// Who else would see a change to an Array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Nobody,
    /// By its function and its number there.
    Variable(Option<usize>, usize),
    Others,
}

/// Some memory, or what `depth` indices pick of it.
#[derive(Clone)]
pub struct Memory {
    pub root: Key,
    pub depth: usize,
    /// In units of its own size.
    pub offset: Option<Expr>,
}

/// An element, a field or a lane, as a place in C.
#[derive(Clone)]
pub struct Part {
    pub place: Expr,
    pub element: Element,
    /// What a change would be a change of.
    pub root: Option<Key>,
    /// For a copy of a struct, the place that it was read from.
    pub home: Option<Rc<Part>>,
    /// Whether the place may lie out of range once the work-item has failed.
    pub is_doubtful: bool,
}

/// What yields values, and is never stored.
pub enum Sequence<'a> {
    Count {
        first: Value<'a>,
        last: Value<'a>,
        step: Value<'a>,
        excludes_end: bool,
    },
    Each(Value<'a>),
    /// `map` without its block.
    Mapping(Value<'a>),
    Mapped(Value<'a>, Closure<'a>),
    Selected(Value<'a>, Closure<'a>, bool),
    /// With the first index.
    Indexed(Value<'a>, Value<'a>),
}

#[derive(Clone)]
pub enum Closure<'a> {
    /// With the exit that its `break` takes.
    Block(&'a Block, Rc<Scope<'a>>, usize),
    Symbol(Arc<str>),
    Function(usize),
}

/// One run of a block, a loop's body or a method.
#[derive(Clone)]
pub struct Scope<'a> {
    pub code: &'a Code,
    /// `None` in the library.
    pub function: Option<usize>,
    pub block: usize,
    pub frame: Key,
    pub parent: Option<Rc<Scope<'a>>>,
    /// Where `next`, `break` and `return` lead.
    pub exits: [Option<usize>; 3],
    /// In the library: `self`, the block, and the user's call.
    pub receiver: Option<Value<'a>>,
    pub given: Option<Closure<'a>>,
    pub blame: Option<(&'a Code, Span)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Fixed(Fixed),
    Number(Sort),
    /// With whether anything else may hold it.
    Group(Form, Vec<Shape>, bool),
    /// With its depth.
    Memory(Key, usize),
    Record(Arc<Record>),
}

impl<'a> Value<'a> {
    pub fn number(expr: Expr, sort: impl Into<Sort>) -> Self {
        Self::Number(Number { expr, sort: sort.into(), narrowing: None })
    }

    pub fn truth(expr: Expr) -> Self {
        Self::number(expr, TRUTH)
    }

    pub fn group(form: Form, items: impl IntoIterator<Item = Self>) -> Self {
        Self::Group(Group { form, items: items.into_iter().collect(), owner: Owner::Nobody })
    }

    pub fn array(items: impl IntoIterator<Item = Self>) -> Self {
        Self::group(Form::Array, items)
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Fixed(Fixed::Nil))
    }

    /// Of a number or a truth.
    pub fn sort(&self) -> Option<Sort> {
        Some(match self {
            Self::Truth(_) => TRUTH.into(),
            Self::Integer(value) => Kind::Literal(*value, *value).into(),
            Self::Real(_) => Kind::Loose.into(),
            Self::Number(number) => number.sort,
            _ => return None,
        })
    }

    pub fn is_number(&self) -> bool {
        self.sort().is_some_and(|sort| sort.kind != TRUTH)
    }

    pub fn is_real(&self) -> bool {
        self.sort().is_some_and(|sort| sort.kind.is_real())
    }

    pub fn is_integer(&self) -> bool {
        self.is_number() && !self.is_real()
    }

    pub fn is_truth(&self) -> bool {
        self.sort().is_some_and(|sort| sort.kind == TRUTH)
    }

    pub fn is_known(&self) -> bool {
        self.leaves().all(|leaf| matches!(leaf, Self::Truth(_) | Self::Integer(_) | Self::Real(_)))
    }

    /// Of an Array or a vector.
    pub fn list(&self) -> Option<&Group<'a>> {
        if let Self::Group(group @ Group { form: Form::Array | Form::Vector, .. }) = self { Some(group) } else { None }
    }

    /// What is no group, in order.
    pub fn leaves(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || {
            while let Some(Self::Group(group)) = open.last().copied() {
                open.pop();
                open.extend(group.items.iter().rev());
            }
            open.pop()
        })
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Group(group) if group.form == Form::Array
            && (group.owner != Owner::Nobody || group.items.iter().any(Self::is_shared)))
    }

    /// Gives the Arrays in it that have no owner this one.
    pub fn owned_by(self, owner: Owner) -> Self {
        match self {
            Self::Group(Group { form, items, owner: Owner::Nobody }) => Self::Group(Group {
                form,
                items: items.iter().map(|item| item.clone().owned_by(owner)).collect(),
                owner,
            }),
            other => other,
        }
    }
}

impl Part {
    pub fn record(&self) -> Option<&Arc<Record>> {
        if let Element::Record(record) = &self.element { Some(record) } else { None }
    }

    /// Whether `[]` picks a part of it.
    pub fn is_indexed(&self) -> bool {
        matches!(self.element, Element::Record(_) | Element::Array(..))
    }
}

impl Form {
    /// For the variable of one of its items.
    pub fn item_name(self, whole: &str, at: usize) -> String {
        let suffixes: &[&str] = match self {
            Self::Array => &[],
            Self::Vector => &["x", "y", "z", "w"],
            Self::Complex => &["real", "imaginary"],
            Self::Range { .. } => return ["first", "last"][at.min(1)].into(),
        };
        suffixes.get(at).map_or_else(|| format!("{whole}_{at}"), |suffix| format!("{whole}_{suffix}"))
    }
}
