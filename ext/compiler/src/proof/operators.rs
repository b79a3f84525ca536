//! C's operators on integers.

use super::integer::Integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Least,
    Most,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Operator {
    pub fn result_type(self, left: Integer, right: Integer) -> Integer {
        if matches!(self, Self::ShiftLeft | Self::ShiftRight) { left.promoted() } else { left.common(right) }
    }

    /// The result before it wraps. `None` where it is undefined, or where the device cuts a shift's count.
    pub fn apply(self, left: i128, right: i128, ty: Integer) -> Option<i128> {
        let count = u32::try_from(right).ok().filter(|&count| count < ty.bits.into());
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::ShiftLeft => left.checked_mul(1 << count?),
            Self::ShiftRight => Some(left >> count?),
            Self::And => Some(left & right),
            Self::Or => Some(left | right),
            Self::Xor => Some(left ^ right),
            Self::Least => Some(left.min(right)),
            Self::Most => Some(left.max(right)),
        }
    }
}

impl Relation {
    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::AtLeast => Self::Less,
            Self::Greater => Self::AtMost,
        }
    }

    /// With its sides exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::AtLeast => Self::AtMost,
            Self::Greater => Self::Less,
            Self::Equal | Self::Unequal => self,
        }
    }
}
