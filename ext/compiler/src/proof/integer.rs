//! An integer type, as its bits and its sign.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub bits: u8,
    pub is_signed: bool,
}

impl Integer {
    pub const INT: Self = Self { bits: 32, is_signed: true };
    pub const UINT: Self = Self { bits: 32, is_signed: false };
    /// Wide enough that no offset in bytes wraps.
    pub const EXACT: Self = Self { bits: 120, is_signed: true };
    /// For a result that nothing is known of: it lies within no other type.
    pub const BEYOND_ALL: Self = Self { bits: 121, is_signed: true };

    pub fn least(self) -> i128 {
        if self.is_signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn most(self) -> i128 {
        (1 << (self.bits - u8::from(self.is_signed))) - 1
    }

    pub fn holds_all_of(self, other: Self) -> bool {
        self.least() <= other.least() && other.most() <= self.most()
    }

    pub fn wrap(self, value: i128) -> i128 {
        (value.wrapping_sub(self.least()) & ((1 << self.bits) - 1)) + self.least()
    }

    pub fn promoted(self) -> Self {
        if self.bits < 32 { Self::INT } else { self }
    }

    /// C's usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |it| (it.bits, !it.is_signed))
    }
}
