//! Ways through the statements and expressions that a block is translated into.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use crate::ir::{Block, Callee, Claim, Expr, Statement, Variable};

impl Expr {
    pub(crate) fn operands(&self) -> SmallVec<[&Self; 3]> {
        match self {
            Self::Scalar(_, both) | Self::Item(both) => both.iter().collect(),
            Self::Choice(parts) => parts.iter().collect(),
            Self::Apply(_, list) | Self::Lanes(list) | Self::Call(_, list, _) => list.iter().collect(),
            Self::Claimed(_, claim, value) => match &**claim {
                Claim::Indexes(size) => smallvec![&**value, size],
                _ => smallvec![&**value],
            },
            Self::Lane(only, _)
            | Self::Element(_, only)
            | Self::Not(only)
            | Self::Field(only, ..)
            | Self::AddressOf(only) => {
                smallvec![&**only]
            }
            _ => SmallVec::new(),
        }
    }

    /// Itself and all within it, in no order.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut open: SmallVec<[_; 8]> = smallvec![self];
        std::iter::from_fn(move || open.pop().inspect(|next| open.extend(next.operands())))
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.descendants().filter_map(|part| match part {
            Self::Variable(variable) | Self::Element(variable, _) | Self::Pointee(variable) => Some(variable),
            _ => None,
        })
    }

    pub(crate) fn reads_memory(&self) -> bool {
        self.descendants().any(|part| matches!(part, Self::Element(..) | Self::Field(..) | Self::Call(..)))
    }

    pub(crate) fn has_effects(&self) -> bool {
        self.descendants().any(|part| match part {
            Self::Call(Callee::BuiltIn(name), ..) => name.starts_with("write_") || name.starts_with("orb_"),
            other => matches!(other, Self::Call(..)),
        })
    }
}

impl Statement {
    /// Without those in its blocks.
    pub(crate) fn expressions(&self) -> SmallVec<[&Expr; 3]> {
        match self {
            Self::Assign(target, value) => smallvec![target, value],
            Self::For { first, condition, next, .. } => smallvec![first, condition, next],
            Self::Let(_, only) | Self::Evaluate(only) | Self::While(only, _) | Self::Return(Some(only)) => {
                smallvec![only]
            }
            Self::If { condition, .. } => smallvec![condition],
            _ => SmallVec::new(),
        }
    }

    pub(crate) fn blocks(&self) -> SmallVec<[&Block; 2]> {
        match self {
            Self::If { then, otherwise, .. } => smallvec![then, otherwise],
            Self::For { body, .. } | Self::While(_, body) => smallvec![body],
            _ => SmallVec::new(),
        }
    }

    pub(crate) fn blocks_mut(&mut self) -> SmallVec<[&mut Block; 2]> {
        match self {
            Self::If { then, otherwise, .. } => smallvec![then, otherwise],
            Self::For { body, .. } | Self::While(_, body) => smallvec![body],
            _ => SmallVec::new(),
        }
    }

    pub(crate) fn is_loop(&self) -> bool {
        matches!(self, Self::For { .. } | Self::While(..))
    }

    pub(crate) fn writes_memory(&self) -> bool {
        match self {
            Self::Assign(Expr::Variable(_) | Expr::Pointee(_), value) | Self::Evaluate(value) => value.has_effects(),
            other => matches!(other, Self::Assign(..) | Self::Barrier(_)),
        }
    }
}

/// At any depth, in no order.
pub fn statements(block: &[Statement]) -> impl Iterator<Item = &Statement> {
    let mut open: Vec<_> = block.iter().collect();
    std::iter::from_fn(move || open.pop().inspect(|next| open.extend(next.blocks().into_iter().flatten())))
}

/// Once for each time that it is read or assigned.
pub fn mentioned(block: &[Statement]) -> impl Iterator<Item = &Rc<str>> {
    statements(block).flat_map(Statement::expressions).flat_map(Expr::variables).map(|variable| &variable.name)
}
