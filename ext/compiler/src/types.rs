//! The types of elements, and which one two of them meet in.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Float,
    Double,
    /// Only ever stored, moved and cast: it is computed as a float.
    Half,
    Cfloat,
    Cdouble,
}

use Type::*;

impl Type {
    pub const ALL: [Self; 14] =
        [Bool, Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Float, Double, Half, Cfloat, Cdouble];

    pub fn name(self) -> &'static str {
        const NAMES: [&str; Type::ALL.len()] = [
            "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "half",
            "cfloat", "cdouble",
        ];
        NAMES[self as usize]
    }

    /// The type that holds it in OpenCL C.
    pub fn spelling(self) -> &'static str {
        match self {
            Half => "ushort",
            Cfloat => "float2",
            Cdouble => "double2",
            _ => self.storage().name(),
        }
    }

    pub fn size(self) -> usize {
        [1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 2, 8, 16][self as usize]
    }

    pub fn is_real(self) -> bool {
        matches!(self, Half | Float | Double)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Cfloat | Cdouble)
    }

    pub fn is_inexact(self) -> bool {
        self.is_real() || self.is_complex()
    }

    pub fn is_integer(self) -> bool {
        self != Bool && !self.is_inexact()
    }

    /// Whether C computes with it, and a `Constant` holds any value of it.
    pub fn is_plain(self) -> bool {
        self != Half && !self.is_complex()
    }

    /// What operations on it are computed in.
    pub fn computed(self) -> Self {
        if self == Half { Float } else { self }
    }

    /// Of a complex number's real part. Any other is its own.
    pub fn part(self) -> Self {
        match self {
            Cfloat => Float,
            Cdouble => Double,
            _ => self,
        }
    }

    /// The complex type of a real one's precision.
    pub fn complex(self) -> Self {
        if self.part() == Double { Cdouble } else { Cfloat }
    }

    /// A type of its size that moves its bits unchanged.
    pub fn bits(self) -> Self {
        if self == Cdouble { self } else { self.unsigned() }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// What memory holds it as.
    pub fn storage(self) -> Self {
        if self == Bool { Uchar } else { self }
    }

    /// The signed integer of its size.
    pub fn signed(self) -> Self {
        [Char, Short, Int, Long][self.size().ilog2() as usize]
    }

    /// The unsigned integer of its size.
    pub fn unsigned(self) -> Self {
        [Uchar, Ushort, Uint, Ulong][self.size().ilog2() as usize]
    }

    /// Arithmetic in it wraps, where C's signed or promoted arithmetic would be undefined.
    pub fn wrapping(self) -> Self {
        if self.size() == 8 { Ulong } else { Uint }
    }

    /// What sums and products of it are kept in.
    pub fn accumulator(self) -> Self {
        match self {
            _ if self.is_inexact() => self.computed(),
            Uchar | Ushort | Uint | Ulong => Ulong,
            _ => Long,
        }
    }

    /// Of a real, or of a complex number's parts: the bits of a fraction, and the greatest exponent.
    pub fn precision(self) -> (i32, i32) {
        match self.part() {
            Half => (10, 15),
            Float => (23, 127),
            _ => (52, 1023),
        }
    }

    pub fn epsilon(self) -> f64 {
        0.5f64.powi(self.precision().0)
    }

    pub fn largest(self) -> f64 {
        (2.0 - self.epsilon()) * 2f64.powi(self.precision().1)
    }

    /// The least and the greatest value of an integer or a boolean.
    pub fn range(self) -> (i128, i128) {
        let bits = if self == Bool { 1 } else { 8 * self.size() };
        if self.is_signed() { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
    }

    pub fn holds(self, (least, most): (i128, i128)) -> bool {
        self.range().0 <= least && most <= self.range().1
    }

    /// What an integer comes to once it is stored in this type.
    pub fn wrapped(self, value: i128) -> i128 {
        let (least, most) = self.range();
        (value.wrapping_sub(least) & (most - least)) + least
    }

    /// `real` is the device's widest, for integers that no integer type holds together.
    #[inline]
    pub fn promote(self, other: Self, real: Self) -> Self {
        let needed = |it: Self| it.size() * if it.is_signed() { 1 } else { 2 };
        match (self, other) {
            (Bool, it) | (it, Bool) => it,
            _ if self.is_complex() || other.is_complex() => self.part().promote(other.part(), real).complex(),
            (Double, _) | (_, Double) => Double,
            (Half, Half | Char | Uchar) | (Char | Uchar, Half) => Half,
            (Float | Half, _) | (_, Float | Half) => Float,
            _ if self.is_signed() == other.is_signed() => std::cmp::max_by_key(self, other, |it| it.size()),
            _ => [Short, Int, Long].into_iter().find(|it| it.size() >= needed(self).max(needed(other))).unwrap_or(real),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// A number of a type, as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    /// An integer's are extended to 64. A complex number has its real part's, and no imaginary part.
    pub bits: u64,
}

impl Constant {
    #[inline]
    pub fn integer(ty: Type, value: i128) -> Self {
        match ty {
            Float => Self { ty, bits: (value as f32).to_bits().into() },
            Double => Self::real(ty, value as f64),
            Cfloat | Cdouble => Self { ty, ..Self::integer(ty.part(), value) },
            _ => Self { ty, bits: value as u64 },
        }
    }

    #[inline]
    pub fn real(ty: Type, value: f64) -> Self {
        Self { ty, bits: if ty.part() == Float { (value as f32).to_bits().into() } else { value.to_bits() } }
    }

    pub fn lowest(ty: Type) -> Self {
        if ty.is_real() { Self::real(ty, f64::NEG_INFINITY) } else { Self::integer(ty, ty.range().0) }
    }

    pub fn highest(ty: Type) -> Self {
        if ty.is_real() { Self::real(ty, f64::INFINITY) } else { Self::integer(ty, ty.range().1) }
    }

    /// `None` for an integer.
    #[inline]
    pub fn as_real(self) -> Option<f64> {
        match self.ty {
            Float => Some(f32::from_bits(self.bits as u32).into()),
            Double => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_integers_meet_in_a_type_that_holds_both_or_in_the_devices_real() {
        for (one, other) in Type::ALL.into_iter().flat_map(|one| Type::ALL.map(|other| (one, other))) {
            let met = one.promote(other, Float);
            assert_eq!(met, other.promote(one, Float));
            if met.is_integer() {
                assert!([one, other].iter().all(|it| met.range().0 <= it.range().0 && it.range().1 <= met.range().1));
            }
        }
        assert_eq!([Double, Float].map(|real| Char.promote(Ulong, real)), [Double, Float]);
        assert_eq!([Char.promote(Uchar, Double), Long.promote(Float, Double)], [Short, Float]);
        assert_eq!([Uchar, Short, Cfloat].map(|it| it.promote(Half, Double)), [Half, Float, Cfloat]);
        assert_eq!([Long, Double].map(|it| it.promote(Cfloat, Double)), [Cfloat, Cdouble]);
    }
}
