//! The host's numbers, and the types that they take among arrays.

use std::cmp::Ordering;

use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::element::{Number as Plain, Scalar};
use opencl_rb_core::{Result, refuse};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    /// An integer past 128 bits, as near as a double comes.
    Vast(f64),
    Real(f64),
    Complex(f64, f64),
}

impl std::fmt::Display for Number {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Bool(value) => write!(out, "{value}"),
            Self::Integer(value) => write!(out, "{value}"),
            Self::Vast(value) | Self::Real(value) => write!(out, "{value:?}"),
            Self::Complex(real, imaginary) => write!(out, "({real:?}{imaginary:+?}i)"),
        }
    }
}

impl Number {
    /// That of a half is a float, which is yet to be rounded.
    pub fn fit(self, ty: Type) -> Result<Constant> {
        match self {
            Self::Bool(value) => Ok(Constant::integer(ty.computed(), value.into())),
            _ if ty == Type::Bool => refuse!(Type, "{self} is not true or false"),
            Self::Complex(real, 0.0) if ty.is_complex() => Self::Real(real).fit(ty),
            Self::Complex(..) if ty.is_complex() => refuse!(Type, "expected a real number, not {self}"),
            Self::Complex(..) => refuse!(Type, "{self} does not fit a {ty} array; cast the array to a complex type"),
            Self::Real(_) if !ty.is_inexact() => {
                refuse!(Type, "{self} does not fit a {ty} array; round it, or cast the array")
            }
            _ if self.beyond(ty).is_some() => {
                refuse!(Range, "{self} is out of range for {ty}; cast the array to a wider type")
            }
            Self::Integer(value) => Ok(Constant::integer(ty.computed(), value)),
            Self::Vast(value) | Self::Real(value) => Ok(Constant::real(ty.computed(), value)),
        }
    }

    /// The real and the imaginary, for a complex type.
    pub fn parts(self, ty: Type) -> Result<[Constant; 2]> {
        let [real, imaginary] = match self {
            Self::Complex(real, imaginary) => [real, imaginary].map(Self::Real),
            _ => [self, Self::Integer(0)],
        };
        Ok([real.fit(ty.part())?, imaginary.fit(ty.part())?])
    }

    /// The nearest half, if there is one.
    pub fn to_half(self) -> Self {
        let (Self::Real(value), half) = (self.to_real(), Scalar::Half) else { return self };
        match half.bits_of(Plain::Real(value)).map(|bits| half.decode(&bits.to_le_bytes()[..2])) {
            Some(Plain::Real(rounded)) => Self::Real(rounded),
            _ => self,
        }
    }

    fn to_real(self) -> Self {
        if let Self::Integer(value) = self { Self::Real(value as f64) } else { self }
    }

    /// On which side of the type's finite range it lies, if outside.
    pub fn beyond(self, ty: Type) -> Option<Ordering> {
        let overflows = |value: f64| match ty.part() {
            Type::Half => value.abs() >= 65_520.0,
            Type::Float => (value as f32).is_infinite(),
            _ => value.is_infinite(),
        };
        match if ty.is_inexact() { self.to_real() } else { self } {
            Self::Integer(value) if ty.is_integer() && !(ty.range().0..=ty.range().1).contains(&value) => {
                Some(value.cmp(&0))
            }
            Self::Vast(value) if !ty.is_inexact() || overflows(value) => value.partial_cmp(&0.0),
            Self::Real(value) if ty.is_inexact() && value.is_finite() && overflows(value) => value.partial_cmp(&0.0),
            _ => None,
        }
    }
}

/// The smallest of the usual types that holds them all. `None` if there is nothing but booleans.
pub fn infer(numbers: impl Iterator<Item = Number> + Clone, real: Type) -> Option<Type> {
    let numbers = numbers.filter(|number| !matches!(number, Number::Bool(_)));
    numbers.clone().next()?;
    if numbers.clone().any(|number| matches!(number, Number::Complex(..))) {
        return Some(real.complex());
    }
    if numbers.clone().any(|number| matches!(number, Number::Real(_))) {
        return Some(real);
    }
    let holds_all = |ty: &Type| numbers.clone().all(|number| number.beyond(*ty).is_none());
    Some([Type::Int, Type::Long, Type::Ulong].into_iter().find(holds_all).unwrap_or(Type::Long))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_fits_or_says_why_not() {
        let refusal = |number: Number, ty| number.fit(ty).unwrap_err().to_string();
        assert!(refusal(Number::Integer(256), Type::Uchar).starts_with("256 is out of range for uchar"));
        assert!(refusal(Number::Real(1e300), Type::Float).starts_with("1e300 is out of range"));
        assert!(refusal(Number::Real(1.0), Type::Int).contains("round it"));
        assert_eq!(Number::Real(f64::INFINITY).fit(Type::Float), Ok(Constant::highest(Type::Float)));
        assert_eq!(Number::Integer(-1).beyond(Type::Ulong), Some(Ordering::Less));
    }

    #[test]
    fn integers_take_the_smallest_usual_type() {
        let inferred = [1, 1 << 40, 1 << 63, 1 << 64].map(|it| infer([Number::Integer(it)].into_iter(), Type::Float));
        assert_eq!(inferred, [Type::Int, Type::Long, Type::Ulong, Type::Long].map(Some));
    }
}
