//! C's types, as far as addresses and indices depend on them.

use std::sync::Arc;

use super::images::Image;
pub(super) use crate::proof::integer::Integer;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Space {
    /// Private, or from OpenCL C 2 generic.
    #[default]
    Unnamed,
    Private,
    Global,
    Constant,
    Local,
}

impl Space {
    pub fn named(word: &str) -> Option<Self> {
        Some(match word.strip_prefix("__").unwrap_or(word) {
            "generic" => Self::Unnamed,
            "private" => Self::Private,
            "global" => Self::Global,
            "constant" => Self::Constant,
            "local" => Self::Local,
            _ => return None,
        })
    }

    pub fn qualifier(self) -> &'static str {
        ["", "__private", "__global", "__constant", "__local"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Integer(Integer),
    /// A real, a truth or an enumeration, with its size where OpenCL C fixes that.
    Scalar(Option<u64>),
    Vector(Arc<Type>, u64),
    Pointer(Space, Arc<Type>),
    Array(Arc<Type>, Length),
    Record(usize),
    /// With what it returns.
    Function(Arc<Type>),
    Void,
    Image(Image),
    /// With its number, unless it is a parameter.
    Sampler(Option<u64>),
    /// Events and the like, and what most built-in functions return.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    Known(u64),
    KnownToDriver,
    Missing,
}

const KEYWORDS: &str = "const volatile restrict __restrict static extern inline typedef struct union enum signed \
                        unsigned void char short int long float double sizeof __attribute__";
pub(super) const OPAQUE_TYPES: &str = "image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t image2d_depth_t \
    image2d_array_depth_t image3d_t sampler_t event_t clk_event_t queue_t ndrange_t reserve_id_t cl_mem_fence_flags \
    memory_order memory_scope atomic_flag atomic_intptr_t atomic_uintptr_t atomic_size_t atomic_ptrdiff_t";
pub(super) const SCALAR_TYPES: &str = "bool half uchar ushort uint ulong size_t ptrdiff_t intptr_t uintptr_t \
    atomic_int atomic_uint atomic_long atomic_ulong atomic_float atomic_double";
pub(super) const LANE_TYPES: &str = "char uchar short ushort int uint long ulong half float double";
pub(super) const LANE_COUNTS: [u64; 5] = [2, 3, 4, 8, 16];

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The qualifiers that OpenCL adds to C, other than address spaces.
pub(super) fn is_access_or_kernel(word: &str) -> bool {
    lists("kernel read_only write_only read_write", word.strip_prefix("__").unwrap_or(word))
}

/// Whether a declaration that uses the word does not declare it.
pub(super) fn is_reserved(word: &str) -> bool {
    lists(KEYWORDS, word)
        || is_access_or_kernel(word)
        || Space::named(word).is_some()
        || (lists(OPAQUE_TYPES, word) && word.starts_with("image"))
        || (Type::built_in(word, 64).is_some() && !word.ends_with("_t"))
}

impl Type {
    pub const INT: Self = Self::Integer(Integer::INT);

    pub fn built_in(name: &str, address_bits: u8) -> Option<Self> {
        let integer = |bits, is_signed| Self::Integer(Integer { bits, is_signed });
        Some(match name {
            "char" | "uchar" => integer(8, name == "char"),
            "short" | "ushort" => integer(16, name == "short"),
            "int" | "uint" => integer(32, name == "int"),
            "long" | "ulong" => integer(64, name == "long"),
            "size_t" | "uintptr_t" => integer(address_bits, false),
            "ptrdiff_t" | "intptr_t" => integer(address_bits, true),
            "bool" => Self::Scalar(None),
            "half" => Self::Scalar(Some(2)),
            "float" | "atomic_float" | "atomic_int" | "atomic_uint" => Self::Scalar(Some(4)),
            "double" | "atomic_double" | "atomic_long" | "atomic_ulong" => Self::Scalar(Some(8)),
            "sampler_t" => Self::Sampler(None),
            _ if name.starts_with("image") && lists(OPAQUE_TYPES, name) => Self::Image(Image::of_type(name)?),
            _ => {
                let (lane, count) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
                let count =
                    count.parse().ok().filter(|count| LANE_COUNTS.contains(count) && lists(LANE_TYPES, lane))?;
                Self::Vector(Self::built_in(lane, address_bits)?.into(), count)
            }
        })
    }

    pub fn ints(count: u64) -> Self {
        Self::Vector(Self::INT.into(), count)
    }

    pub fn is_ints(&self) -> bool {
        matches!(self, Self::Vector(lane, _) if **lane == Self::INT)
    }

    /// Whether a twin keeps bounds beside a parameter of this type.
    pub fn has_bounds(&self) -> bool {
        matches!(self, Self::Pointer(..) | Self::Image(_) | Self::Sampler(_))
    }

    pub fn integer(&self) -> Option<Integer> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    pub fn pointee(&self) -> Option<(Space, &Self)> {
        if let Self::Pointer(space, pointee) = self { Some((*space, pointee)) } else { None }
    }

    pub fn is_pointer(&self) -> bool {
        self.pointee().is_some()
    }

    /// How many subscripts lead to an element that is no array, and that element.
    pub fn innermost(&self) -> (usize, &Self) {
        let Self::Array(element, _) = self else { return (0, self) };
        let (rank, innermost) = element.innermost();
        (rank + 1, innermost)
    }
}

#[derive(Default)]
pub(super) struct Record {
    pub name: Option<String>,
    pub is_union: bool,
    /// `None` until it is defined.
    pub fields: Option<Vec<Field>>,
    /// Its size and alignment, unless attributes or pragmas have a say.
    pub layout: Option<(u64, u64)>,
}

pub(super) struct Field {
    /// A struct within may have none.
    pub name: Option<String>,
    pub ty: Type,
    pub offset: Option<u64>,
}

#[derive(Default)]
pub(super) struct Records(pub Vec<Record>);

impl Records {
    pub fn size_of(&self, ty: &Type) -> Option<u64> {
        self.layout_of(ty).map(|(size, _)| size)
    }

    /// Size and alignment.
    pub fn layout_of(&self, ty: &Type) -> Option<(u64, u64)> {
        let size = match ty {
            Type::Integer(integer) => u64::from(integer.bits / 8),
            Type::Scalar(size) => (*size)?,
            Type::Vector(lane, count) => self.size_of(lane)? * count.next_power_of_two(),
            Type::Array(element, Length::Known(length)) => {
                let (size, alignment) = self.layout_of(element)?;
                return Some((size.checked_mul(*length)?, alignment));
            }
            Type::Record(record) => return self.0[*record].layout,
            _ => return None,
        };
        Some((size, size))
    }

    /// The type and offset of a field, which may be in a nameless struct within.
    pub fn field(&self, record: usize, name: &str) -> Option<(Type, Option<u64>)> {
        self.0[record].fields.iter().flatten().find_map(|field| match (&field.name, &field.ty) {
            (Some(own), ty) if own == name => Some((ty.clone(), field.offset)),
            (None, Type::Record(inner)) => {
                let (ty, offset) = self.field(*inner, name)?;
                Some((ty, offset.zip(field.offset).map(|(inner, outer)| inner + outer)))
            }
            _ => None,
        })
    }

    /// Gives each field the offset that OpenCL C's rules give it.
    pub fn lay_out(&self, fields: &mut [Field], is_union: bool) -> Option<(u64, u64)> {
        let (mut end, mut widest) = (0u64, 1);
        for field in fields {
            let (size, alignment) = self.layout_of(&field.ty)?;
            let offset = if is_union { 0 } else { end.checked_next_multiple_of(alignment)? };
            (field.offset, end, widest) = (Some(offset), end.max(offset.checked_add(size)?), widest.max(alignment));
        }
        Some((end.checked_next_multiple_of(widest)?, widest))
    }
}
