//! A function of scalars, with its types settled.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::faults::Fault;
use crate::operations::{Op, Typing};
use crate::types::{Constant, Type};

/// A user's OpenCL C: an expression, or statements that return.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Snippet {
    pub body: String,
    pub preamble: String,
    pub parameters: Vec<(String, Type)>,
    pub result: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Value(Type),
    /// A whole array, in row-major order.
    Memory(Type),
}

/// A block of Ruby, as C that needs nothing else.
#[derive(Debug, PartialEq, Eq)]
pub struct Routine {
    /// A hash of its text and its faults.
    pub id: u32,
    pub name: String,
    pub declaration: String,
    pub text: String,
    pub slots: Vec<Slot>,
    pub result: Type,
    pub cost: u32,
    /// If it has any, it also takes the address of a `ulong4`, for a fault's number and its details.
    pub faults: Vec<Fault>,
    pub has_loops: bool,
}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// With its operands' type.
    Row(Op, Type),
    Cast {
        from: Type,
        to: Type,
    },
    /// A boolean, and two choices of this type.
    Select(Type),
    Snippet(Arc<Snippet>),
    Routine(Arc<Routine>),
    /// Gives its second operand, and has the routine's fault of this number where its first is true.
    Guard(Arc<Routine>, u32, Type),
}

impl Function {
    #[inline]
    pub fn parameters(&self) -> SmallVec<[Type; 4]> {
        match *self {
            Self::Row(op, ty) => smallvec![ty; op.row().arity],
            Self::Cast { from, .. } => smallvec![from],
            Self::Select(ty) => smallvec![Type::Bool, ty, ty],
            Self::Snippet(ref snippet) => snippet.parameters.iter().map(|parameter| parameter.1).collect(),
            Self::Routine(ref routine) => {
                routine.slots.iter().map(|&(Slot::Value(ty) | Slot::Memory(ty))| ty).collect()
            }
            Self::Guard(.., ty) => smallvec![Type::Bool, ty],
        }
    }

    #[inline]
    pub fn result(&self) -> Type {
        match *self {
            Self::Row(op, ty) => match op.row().typing {
                Typing::Tests => Type::Bool,
                Typing::Measures => ty.part(),
                Typing::Joins => ty.complex(),
                Typing::Keeps | Typing::Maths => ty,
            },
            Self::Select(ty) | Self::Cast { to: ty, .. } | Self::Guard(.., ty) => ty,
            Self::Routine(ref routine) => routine.result.storage(),
            Self::Snippet(ref snippet) => snippet.result,
        }
    }

    /// In additions.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Row(op, ty) => op.row().cost * if ty.is_complex() { 4 } else { 1 },
            Self::Cast { .. } | Self::Select(_) | Self::Guard(..) => 1,
            Self::Routine(routine) => routine.cost,
            Self::Snippet(_) => 20,
        }
    }

    /// What a user calls it.
    #[inline]
    pub fn name(&self) -> &'static str {
        match self {
            Self::Row(Op::Copy, _) => "copy",
            Self::Row(Op::Complex, _) => "complex",
            Self::Row(op, _) => op.row().name,
            Self::Cast { .. } => "cast",
            Self::Select(_) => "where",
            Self::Snippet(_) => "snippet",
            Self::Routine(_) => "block",
            Self::Guard(..) => "check",
        }
    }

    /// The block that it is, or is a part of.
    pub fn routine(&self) -> Option<&Arc<Routine>> {
        if let Self::Routine(routine) | Self::Guard(routine, ..) = self { Some(routine) } else { None }
    }

    /// Whether it takes this operand whole, from memory.
    pub fn takes_whole(&self, operand: usize) -> bool {
        matches!(self, Self::Routine(routine) if matches!(routine.slots[operand], Slot::Memory(_)))
    }

    #[inline]
    pub fn may_fail(&self) -> bool {
        self.routine().is_some_and(|routine| !routine.faults.is_empty())
    }

    /// Whether it could fail, or never end, for a value that is no element's.
    pub fn needs_real_elements(&self) -> bool {
        self.may_fail() || self.routine().is_some_and(|routine| routine.has_loops)
    }
}

/// How a reduction or a scan joins values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fold {
    /// If it finds a position: whether its first operand displaces its second.
    pub combine: Function,
    pub identity: Constant,
    pub finds_position: bool,
}

impl Fold {
    /// For an associative operation, or for one of the two searches.
    pub fn of(op: Op, ty: Type) -> Self {
        let identity = match op {
            _ if ty.is_complex() => Constant::integer(ty, (op == Op::Multiply).into()),
            Op::Minimum | Op::Undercuts => Constant::highest(ty),
            Op::Maximum | Op::Outdoes => Constant::lowest(ty),
            _ => Constant::integer(ty, matches!(op, Op::Multiply | Op::And).into()),
        };
        Self { combine: Function::Row(op, ty), identity, finds_position: matches!(op, Op::Undercuts | Op::Outdoes) }
    }

    /// The type of the values that it joins.
    pub fn ty(&self) -> Type {
        self.identity.ty
    }

    /// Whether its rounding errors would pile up in a long loop.
    pub fn is_real_sum(&self) -> bool {
        matches!(self.combine, Function::Row(Op::Add, ty) if ty.is_inexact())
    }

    #[inline]
    pub fn name(&self) -> &'static str {
        match self.combine {
            Function::Row(Op::Add, _) => "sum",
            Function::Row(Op::Multiply, _) => "prod",
            Function::Row(Op::Minimum, _) => "min",
            Function::Row(Op::Maximum, _) => "max",
            Function::Row(Op::Undercuts, _) => "argmin",
            Function::Row(Op::Outdoes, _) => "argmax",
            Function::Row(Op::Or, _) => "any?",
            Function::Row(Op::And, _) => "all?",
            _ => "reduction",
        }
    }
}
