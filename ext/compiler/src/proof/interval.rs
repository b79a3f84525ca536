//! All the values that an integer may have, as the least and the most.

use super::integer::Integer;
use super::operators::{Operator, Relation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub least: i128,
    pub most: i128,
}

impl Interval {
    /// Of a value on a path that no work-item takes.
    pub const EMPTY: Self = Self { least: 1, most: 0 };

    #[inline]
    pub fn between(least: i128, most: i128) -> Self {
        if least <= most { Self { least, most } } else { Self::EMPTY }
    }

    #[inline]
    pub fn only(value: i128) -> Self {
        Self { least: value, most: value }
    }

    #[inline]
    pub fn of_type(ty: Integer) -> Self {
        Self { least: ty.least(), most: ty.most() }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.least > self.most
    }

    #[inline]
    pub fn is_within(self, other: Self) -> bool {
        self.is_empty() || (other.least <= self.least && self.most <= other.most)
    }

    pub fn join(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self { least: self.least.min(other.least), most: self.most.max(other.most) },
        }
    }

    /// Once it is stored in that type.
    #[inline]
    pub fn wrapped(self, ty: Integer) -> Self {
        match Self::of_type(ty) {
            all if self.is_within(all) => self,
            _ if self.least == self.most => Self::only(ty.wrap(self.least)),
            all => all,
        }
    }

    /// Those of its values that stand so to one of the other's.
    #[inline]
    pub fn narrowed(self, relation: Relation, other: Self) -> Self {
        let Self { least, most } = self;
        match relation {
            _ if other.is_empty() => Self::EMPTY,
            Relation::Less => Self::between(least, most.min(other.most.saturating_sub(1))),
            Relation::AtMost => Self::between(least, most.min(other.most)),
            Relation::Equal => Self::between(least.max(other.least), most.min(other.most)),
            Relation::AtLeast => Self::between(least.max(other.least), most),
            Relation::Greater => Self::between(least.max(other.least.saturating_add(1)), most),
            Relation::Unequal if other.least < other.most => self,
            Relation::Unequal => {
                Self::between(least + i128::from(least == other.least), most - i128::from(most == other.least))
            }
        }
    }

    /// The results before they wrap, for operands of that type.
    #[inline]
    pub fn combined(self, operator: Operator, other: Self, ty: Integer) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::EMPTY;
        }
        self.bound(operator, other, ty).unwrap_or(Self::of_type(Integer::BEYOND_ALL))
    }

    #[inline]
    fn bound(self, operator: Operator, other: Self, ty: Integer) -> Option<Self> {
        let apply = |left, right| operator.apply(left, right, ty);
        let are_natural = self.least >= 0 && other.least >= 0;
        Some(match operator {
            Operator::Add | Operator::Least | Operator::Most => {
                Self { least: apply(self.least, other.least)?, most: apply(self.most, other.most)? }
            }
            Operator::Multiply | Operator::ShiftLeft if are_natural => {
                Self { least: apply(self.least, other.least)?, most: apply(self.most, other.most)? }
            }
            Operator::Subtract => Self { least: apply(self.least, other.most)?, most: apply(self.most, other.least)? },
            _ if self.least == self.most && other.least == other.most => Self::only(apply(self.least, other.least)?),
            Operator::Divide | Operator::Remainder if other.least <= 0 => return None,
            Operator::Multiply | Operator::Divide | Operator::ShiftLeft | Operator::ShiftRight => {
                let corner = |left, right| apply(left, right).map(Self::only);
                let side = |left| Some(corner(left, other.least)?.join(corner(left, other.most)?));
                side(self.least)?.join(side(self.most)?)
            }
            Operator::Remainder => {
                Self { least: self.least.clamp(1 - other.most, 0), most: self.most.clamp(0, other.most - 1) }
            }
            Operator::And => {
                Self { least: 0, most: [self, other].iter().filter(|it| it.least >= 0).map(|it| it.most).min()? }
            }
            Operator::Or | Operator::Xor if are_natural => {
                Self { least: 0, most: ((self.most | other.most) as u128 + 1).next_power_of_two() as i128 - 1 }
            }
            Operator::Or | Operator::Xor => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_of_every_operator_lies_in_its_interval() {
        use Operator::*;
        let intervals: Vec<_> =
            (-4..=5).flat_map(|least| (least..=5).map(move |most| Interval { least, most })).collect();
        for operator in [Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, And, Or, Xor, Least, Most] {
            for (&left, &right) in intervals.iter().flat_map(|left| intervals.iter().map(move |right| (left, right))) {
                let found = left.combined(operator, right, Integer::INT);
                for (a, b) in (left.least..=left.most).flat_map(|a| (right.least..=right.most).map(move |b| (a, b))) {
                    let result =
                        operator.apply(a, b, Integer::INT).map_or(Interval::of_type(Integer::INT), Interval::only);
                    assert!(result.is_within(found), "{a} {operator:?} {b} is outside {found:?}");
                }
            }
        }
    }
}
