//! What a block is given, as far as its C depends on that.
//!
//! A signature is flat. It starts with the block's `Function`, and ends with the arguments. Each launch also gives
//! *leaves*, the values that the items stand for, in the items' order.

use std::sync::Arc;

use super::syntax::Code;
use crate::ir::Space;
use crate::types::Type;

/// The most numbers in an Array that is passed, or made in a kernel; and in one that is a constant.
pub const LONGEST_ARRAY: usize = 256;
pub const LONGEST_TABLE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Number(Type),
    Vector(Type, usize),
    /// With the type of its parts.
    Complex(Type),
    Record(Arc<Record>),
    /// Within a record.
    Array(Arc<Element>, usize),
    /// With its name.
    Unsupported(Arc<str>),
}

impl Element {
    pub fn of_array(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Number(ty),
            _ if ty.is_complex() => Self::Complex(ty.part()),
            _ => Self::named(ty.name()),
        }
    }

    /// Of a scalar or a vector, such as `float4`.
    pub fn named(name: &str) -> Self {
        let (scalar, lanes) = name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
        match (Type::ALL.into_iter().find(|ty| ty.is_plain() && ty.name() == scalar), lanes.parse()) {
            (Some(ty), _) if lanes.is_empty() => Self::Number(ty),
            (Some(ty), Ok(lanes @ (2 | 3 | 4 | 8 | 16))) if ty != Type::Bool => Self::Vector(ty, lanes),
            _ => Self::Unsupported(name.into()),
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: String,
    /// In C, after those of the structs within it.
    pub declaration: String,
    pub fields: Vec<(String, Element)>,
}

/// What holds other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Array,
    Vector,
    Complex,
    Range { excludes_end: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// Such as `image2d_t`.
    pub type_name: &'static str,
    /// Its layers count as one.
    pub axes: usize,
    /// What its channels are read as: `Float`, `Int` or `Uint`.
    pub channel: Type,
}

/// Equal only to itself.
#[derive(Clone, Debug)]
pub struct Shared(pub Arc<Code>);

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    // Each of these has one leaf.
    /// A Ruby Integer, with the smallest of `int`, `long` and `ulong` that holds it.
    Integer(Type),
    Real,
    /// A value that has a type of its own. `true` and `false` are of this kind.
    Typed(Element),
    Sampler,
    /// Any element of an array that is being mapped.
    Element(Type),
    /// A position along an axis of an array that is being built.
    Position(u8),

    /// Its leaves are itself, and then each of its sides.
    Memory {
        space: Space,
        element: Element,
        rank: usize,
    },
    Image(Image),

    // These have none.
    KnownInteger(i128),
    /// As its bits.
    KnownReal(u64),
    KnownTruth(bool),
    Nil,
    Symbol(Arc<str>),
    /// Of exceptions.
    Class(Arc<str>),
    /// So many values follow.
    Group(Form, usize),
    /// With its `real:`. A value follows for each thing that it takes from outside.
    Function(Shared, Option<Type>),
    /// A function that has come before, by its number among them.
    SameFunction(usize),
    /// With what it is, and what to do about it, as they would follow its name in a sentence.
    Unusable(Arc<str>),
}
