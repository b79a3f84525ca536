//! The types of numbers, and which one two of them meet in. As among arrays, a number that comes from Ruby takes the
//! type of what it meets.

use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// From memory, or from a cast.
    Typed(Type),
    /// One of some written Integers, with the least and the greatest.
    Literal(i128, i128),
    /// An Integer that was passed, and that fits an `int`.
    Given,
    /// An id, a size, or a result of Ruby's Integers alone. It has 64 bits.
    Counted,
    /// One of Ruby's Floats.
    Loose,
}

/// Whether Ruby would have an Integer there. For a real, that decides whether `/` would round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Whole {
    Never,
    OnlyZero,
    Perhaps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    pub kind: Kind,
    pub whole: Whole,
}

use Kind::*;

pub const TRUTH: Kind = Typed(Type::Bool);

/// The smallest of the usual types that holds them.
pub fn usual(range: (i128, i128)) -> Option<Type> {
    [Type::Int, Type::Long, Type::Ulong].into_iter().find(|ty| ty.holds(range))
}

impl From<Kind> for Sort {
    fn from(kind: Kind) -> Self {
        let whole = match kind {
            Literal(0, 0) => Whole::OnlyZero,
            _ if kind.is_real() => Whole::Never,
            _ => Whole::Perhaps,
        };
        Self { kind, whole }
    }
}

impl Kind {
    pub fn is_real(self) -> bool {
        self == Loose || matches!(self, Typed(ty) if ty.is_real())
    }

    /// `real` is that of Floats which meet no array.
    pub fn ty(self, real: Type) -> Type {
        match self {
            Typed(ty) => ty,
            Literal(least, most) => usual((least, most)).unwrap_or(Type::Ulong),
            Given => Type::Int,
            Counted => Type::Long,
            Loose => real,
        }
    }

    /// For arithmetic. `None` for a signed number with a `ulong`, which no integer holds together.
    pub fn meet(self, other: Self, real: Type) -> Option<Self> {
        let either_way = |one, other| match (one, other) {
            (Typed(one), Typed(other)) => {
                let met = one.promote(other, Type::Double);
                Some((!met.is_real() || one.is_real() || other.is_real()).then_some(Typed(met)))
            }
            (Typed(ty), _) if ty.is_real() => Some(Some(one)),
            (Typed(_), Loose) => Some(Some(Typed(real))),
            (Typed(Type::Ulong), _) | (Typed(_), Given) => Some(Some(one)),
            (Typed(ty), Literal(least, most)) if ty.holds((least, most)) => Some(Some(one)),
            (Loose, Loose | Literal(..) | Given | Counted) => Some(Some(Loose)),
            (_, Literal(least, most)) if !Type::Long.holds((least, most)) => Some(Some(Typed(Type::Ulong))),
            (Typed(ty), Literal(..)) => Some(Some(Typed(ty.promote(other.ty(real), real)))),
            _ => None,
        };
        either_way(self, other).or_else(|| either_way(other, self)).unwrap_or(Some(Counted))
    }

    /// For a place that holds either. A variable that starts as a literal is at least an `int`.
    pub fn join(self, other: Self, real: Type, is_variable: bool) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (TRUTH, _) | (_, TRUTH) => None,
            (Literal(a, b), Literal(c, d)) => usual((a.min(c), b.max(d))).map(|_| Literal(a.min(c), b.max(d))),
            (Given, Literal(least, most)) | (Literal(least, most), Given) if Type::Int.holds((least, most)) => {
                Some(Given)
            }
            (Typed(Type::Ulong), Literal(least, _)) | (Literal(least, _), Typed(Type::Ulong)) if least < 0 => None,
            (Typed(ty), Given) | (Given, Typed(ty)) if ty.is_integer() && ty != Type::Ulong => {
                Some(Typed(ty.promote(Type::Int, real)))
            }
            (Typed(ty), literal @ Literal(..)) | (literal @ Literal(..), Typed(ty)) if is_variable && ty.size() < 4 => {
                Typed(Type::Int).meet(literal, real)
            }
            _ => self.meet(other, real),
        }
    }

    pub fn describe(self) -> String {
        match self {
            TRUTH => "true or false".into(),
            Typed(Type::Int) => "an int".into(),
            Typed(ty) => format!("a {ty}"),
            Loose => "a Float".into(),
            _ => "an Integer".into(),
        }
    }
}

impl Sort {
    pub fn join(self, other: Self, real: Type, is_variable: bool) -> Option<Self> {
        Some(Self { kind: self.kind.join(other.kind, real, is_variable)?, whole: self.whole.max(other.whole) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Type::{Double, Float, Int, Uchar, Ulong};

    #[test]
    fn a_number_from_ruby_takes_the_type_that_it_meets_if_that_holds_it() {
        let met = |one: Kind, other| {
            assert_eq!(one.meet(other, Double), other.meet(one, Double));
            one.meet(other, Double)
        };
        assert_eq!([met(Typed(Float), Loose), met(Typed(Int), Loose)], [Some(Typed(Float)), Some(Typed(Double))]);
        assert_eq!([255, 256].map(|it| met(Typed(Uchar), Literal(it, it))), [Some(Typed(Uchar)), Some(Typed(Int))]);
        assert_eq!([met(Typed(Int), Counted), met(Given, Given)], [Some(Counted); 2]);
        assert_eq!([met(Typed(Ulong), Counted), met(Typed(Ulong), Typed(Int))], [Some(Typed(Ulong)), None]);
    }

    #[test]
    fn a_sum_of_bytes_that_starts_at_zero_is_an_int() {
        let joined = [true, false].map(|is_variable| Literal(0, 0).join(Typed(Uchar), Double, is_variable));
        assert_eq!(joined, [Some(Typed(Int)), Some(Typed(Uchar))]);
    }
}
