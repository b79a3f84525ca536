//! A function of scalars, with its types settled.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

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
}

impl Function {
    pub fn parameters(&self) -> SmallVec<[Type; 4]> {
        match *self {
            Self::Row(op, ty) => smallvec![ty; op.row().arity],
            Self::Cast { from, .. } => smallvec![from],
            Self::Select(ty) => smallvec![Type::Bool, ty, ty],
            Self::Snippet(ref snippet) => snippet.parameters.iter().map(|parameter| parameter.1).collect(),
        }
    }

    pub fn result(&self) -> Type {
        match *self {
            Self::Row(op, _) if op.row().typing == Typing::Tests => Type::Bool,
            Self::Row(_, ty) | Self::Select(ty) | Self::Cast { to: ty, .. } => ty,
            Self::Snippet(ref snippet) => snippet.result,
        }
    }

    /// In additions.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Row(op, _) => op.row().cost,
            Self::Cast { .. } | Self::Select(_) => 1,
            Self::Snippet(_) => 20,
        }
    }

    /// What a user calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Row(Op::Copy, _) => "copy",
            Self::Row(op, _) => op.row().name,
            Self::Cast { .. } => "cast",
            Self::Select(_) => "where",
            Self::Snippet(_) => "snippet",
        }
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
        matches!(self.combine, Function::Row(Op::Add, ty) if ty.is_real())
    }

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
