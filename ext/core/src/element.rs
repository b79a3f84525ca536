//! OpenCL C's value types, and the exact conversion of numbers to and from their bytes.

use std::fmt;
use std::sync::Arc;

use half::f16;

use crate::{Result, refuse};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

const SCALARS: [(Scalar, &str, usize); 11] = [
    (Scalar::Char, "char", 1),
    (Scalar::Uchar, "uchar", 1),
    (Scalar::Short, "short", 2),
    (Scalar::Ushort, "ushort", 2),
    (Scalar::Int, "int", 4),
    (Scalar::Uint, "uint", 4),
    (Scalar::Long, "long", 8),
    (Scalar::Ulong, "ulong", 8),
    (Scalar::Half, "half", 2),
    (Scalar::Float, "float", 4),
    (Scalar::Double, "double", 8),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Real(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(out, "{value}"),
            Self::Real(value) => write!(out, "{value:?}"),
        }
    }
}

impl Scalar {
    pub fn all() -> impl Iterator<Item = Self> {
        SCALARS.into_iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    #[inline(always)]
    pub const fn size(self) -> usize {
        SCALARS[self as usize].2
    }

    #[inline(always)]
    pub fn is_real(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    #[inline(always)]
    pub(crate) fn integer_range(self) -> (i128, i128) {
        let bits = 8 * self.size();
        match self {
            Self::Char | Self::Short | Self::Int | Self::Long => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }

    /// The number's bits in this type, or `None` where it does not fit.
    #[inline(always)]
    pub fn bits_of(self, number: Number) -> Option<u64> {
        match (self, number) {
            (Self::Double, Number::Real(value)) => Some(value.to_bits()),
            (Self::Double, Number::Integer(value)) => Some((value as f64).to_bits()),
            (Self::Float, Number::Real(value)) => {
                let narrow = value as f32;
                (narrow.is_finite() || !value.is_finite()).then_some(narrow.to_bits().into())
            }
            (Self::Float, Number::Integer(value)) => Some((value as f32).to_bits().into()),
            (Self::Half, Number::Real(value)) => half_bits(value),
            (Self::Half, Number::Integer(value)) => half_bits(value as f64),
            (_, Number::Real(_)) => None,
            (_, Number::Integer(value)) => {
                let (least, most) = self.integer_range();
                (least..=most).contains(&value).then_some(value as u64)
            }
        }
    }

    #[inline(always)]
    pub fn encode(self, number: Number, out: &mut [u8]) -> Result<()> {
        match self.bits_of(number) {
            Some(bits) => out.copy_from_slice(&bits.to_le_bytes()[..self.size()]),
            None => return self.refuse_number(number, &number.to_string()),
        }
        Ok(())
    }

    #[cold]
    pub fn refuse_number(self, number: Number, shown: &str) -> Result<()> {
        let name = self.name();
        if self.is_real() {
            refuse!(Range, "got {shown}, which is too large for {name}");
        }
        if let Number::Real(_) = number {
            refuse!(Type, "got the Float {shown}, but {name} takes Integers; round it first");
        }
        let (least, most) = self.integer_range();
        refuse!(Range, "got {shown}, which is outside {name}'s range {least}..{most}")
    }

    #[inline(always)]
    pub fn decode(self, bytes: &[u8]) -> Number {
        let mut word = [0; 8];
        word[..self.size()].copy_from_slice(bytes);
        let bits = u64::from_le_bytes(word);
        match self {
            Self::Char => Number::Integer((bits as i8).into()),
            Self::Short => Number::Integer((bits as i16).into()),
            Self::Int => Number::Integer((bits as i32).into()),
            Self::Long => Number::Integer((bits as i64).into()),
            Self::Uchar | Self::Ushort | Self::Uint | Self::Ulong => Number::Integer(bits.into()),
            Self::Half => Number::Real(f16::from_bits(bits as u16).to_f64()),
            Self::Float => Number::Real(f32::from_bits(bits as u32).into()),
            Self::Double => Number::Real(f64::from_bits(bits)),
        }
    }
}

fn half_bits(value: f64) -> Option<u64> {
    // The half crate narrows through f32. Rounding that step to odd keeps the two roundings
    // from disagreeing with a single one.
    let mut narrow = value as f32;
    if narrow.is_finite() && f64::from(narrow) != value && narrow.to_bits() & 1 == 0 {
        narrow = if f64::from(narrow) < value { narrow.next_up() } else { narrow.next_down() };
    }
    let half = f16::from_f32(narrow);
    (half.is_finite() || !value.is_finite()).then_some(half.to_bits().into())
}

/// What a buffer holds, or a parameter takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Void,
    Numeric { scalar: Scalar, lanes: usize },
    Record(Arc<Record>),
}

/// A struct. Only `Record::new` makes one.
#[derive(Debug)]
pub struct Record {
    pub name: String,
    pub fields: Vec<Field>,
    pub size: usize,
    pub alignment: usize,
    /// Equal where the names and the layouts are.
    pub id: u64,
    /// With those of the structs within it, which can double at each level.
    pub(crate) field_count: usize,
    pub(crate) depth: usize,
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub element: Element,
    /// Of a fixed array, outermost first.
    pub lengths: Vec<usize>,
    pub offset: usize,
}

impl Element {
    pub fn parse(name: &str) -> Option<Self> {
        if name == "void" {
            return Some(Self::Void);
        }
        let base = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let lanes = match &name[base.len()..] {
            "" => 1,
            digits @ ("2" | "3" | "4" | "8" | "16") => digits.parse().ok()?,
            _ => return None,
        };
        SCALARS.iter().find(|row| row.1 == base).map(|row| Self::Numeric { scalar: row.0, lanes })
    }

    /// In bytes. Three lanes take the room of four.
    #[inline]
    pub fn size(&self) -> usize {
        match self {
            Self::Void => 1,
            Self::Numeric { scalar, lanes } => scalar.size() * lanes.next_power_of_two(),
            Self::Record(record) => record.size,
        }
    }

    pub fn alignment(&self) -> usize {
        if let Self::Record(record) = self { record.alignment } else { self.size() }
    }

    /// That of each lane.
    pub fn scalar(&self) -> Option<Scalar> {
        if let Self::Numeric { scalar, .. } = self { Some(*scalar) } else { None }
    }

    pub fn lanes(&self) -> usize {
        if let Self::Numeric { lanes, .. } = self { *lanes } else { 1 }
    }

    pub fn bytes_for(&self, count: usize) -> Result<usize> {
        let bytes = count.checked_mul(self.size()).filter(|&bytes| isize::try_from(bytes).is_ok());
        bytes.map_or_else(|| refuse!(Range, "{count} {self} elements: the size overflows 64 bits"), Ok)
    }

    pub fn count_in(&self, bytes: usize) -> Result<usize> {
        if !bytes.is_multiple_of(self.size()) {
            refuse!(
                Argument,
                "{bytes} bytes are not a whole number of {self} elements, which take {} each",
                self.size()
            );
        }
        Ok(bytes / self.size())
    }
}

impl From<Scalar> for Element {
    fn from(scalar: Scalar) -> Self {
        Self::Numeric { scalar, lanes: 1 }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Numeric { scalar, lanes: 1 } => out.write_str(scalar.name()),
            Self::Numeric { scalar, lanes } => write!(out, "{}{lanes}", scalar.name()),
            Self::Record(record) => out.write_str(&record.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_parse_to_their_sizes() {
        let sizes = ["uchar", "half2", "float3", "double16", "float5", "real"]
            .map(|name| Element::parse(name).map(|element| element.size()));
        assert_eq!(sizes, [Some(1), Some(4), Some(16), Some(128), None, None]);
    }

    #[test]
    fn integers_keep_their_limits_and_refuse_more() {
        for (scalar, ..) in SCALARS.into_iter().filter(|row| !row.0.is_real()) {
            let (least, most) = scalar.integer_range();
            let mut bytes = vec![0; scalar.size()];
            for (limit, beyond) in [(least, least - 1), (most, most + 1)] {
                scalar.encode(Number::Integer(limit), &mut bytes).unwrap();
                assert_eq!(scalar.decode(&bytes), Number::Integer(limit));
                assert_eq!(scalar.bits_of(Number::Integer(beyond)), None);
            }
        }
    }

    #[test]
    fn a_half_is_rounded_once() {
        let just_over_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(half_bits(just_over_a_tie), Some(0x3C01));
        assert_eq!(half_bits(65_520.0), None);
    }
}
