//! Types, numbers, operands and folds, from Ruby.

use std::sync::Arc;

use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use magnus::{Integer, RArray, RClass, Symbol, Value};
use opencl_rb_array::array::Array;
use opencl_rb_array::compiler::function::Snippet;
use opencl_rb_array::compiler::shape::Shape;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::elementwise::Operand;
use opencl_rb_array::number::Number;
use opencl_rb_core::element::Number as Plain;
use opencl_rb_core::refuse;

use super::object::{Home, NdArray};
use crate::check::{self, truth};
use crate::element::{is_number, plain_number};
use crate::fault::Outcome;
use crate::values::text_of;
use crate::values::{FromRuby, describe};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

pub type Given = Wrapped<NdArray>;

/// NumPy's names, and Numo's.
const ALIASES: [(&str, Type); 18] = [
    ("int8", Type::Char),
    ("uint8", Type::Uchar),
    ("int16", Type::Short),
    ("uint16", Type::Ushort),
    ("int32", Type::Int),
    ("uint32", Type::Uint),
    ("int64", Type::Long),
    ("uint64", Type::Ulong),
    ("float16", Type::Half),
    ("float32", Type::Float),
    ("float64", Type::Double),
    ("complex64", Type::Cfloat),
    ("complex128", Type::Cdouble),
    ("bit", Type::Bool),
    ("sfloat", Type::Float),
    ("dfloat", Type::Double),
    ("scomplex", Type::Cfloat),
    ("dcomplex", Type::Cdouble),
];

/// By any of its names, or as Numo's class.
impl FromRuby for Type {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let name = match Symbol::from_value(value) {
            Some(symbol) => symbol.name().unwrap_or_default(),
            None if RClass::from_value(value).is_some() => {
                text_of(value)?.strip_prefix("Numo::").unwrap_or_default().to_lowercase().into()
            }
            None => "".into(),
        };
        let own = Type::ALL.map(|ty| (ty.name(), ty));
        own.iter()
            .chain(&ALIASES)
            .find(|row| row.0 == name)
            .map_or_else(|| check::choice(value, &own, "an array's type"), |row| Ok(row.1))
    }
}

impl FromRuby for Shape {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Vec::from_ruby(value).map(Shape::from_vec)
    }
}

impl FromRuby for Number {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(match (plain_number(value.as_raw()), truth(value), Integer::from_value(value)) {
            (Some(Plain::Integer(number)), ..) => Self::Integer(number),
            (Some(Plain::Real(number)), ..) => Self::Real(number),
            (_, Some(truth), _) => Self::Bool(truth),
            (.., Some(integer)) => {
                integer.to_i128().map(Self::Integer).or_else(|_| value.funcall("fdiv", (1,)).map(Self::Vast))?
            }
            _ if is_number(value) && value.funcall("real?", ())? => match value.funcall::<_, _, f64>("to_f", ())? {
                real if real.is_infinite() && value.funcall("finite?", ())? => Self::Vast(real),
                real => Self::Real(real),
            },
            _ if is_number(value) => {
                let [real, imaginary] =
                    <[Self; 2]>::from_ruby(value.funcall("rect", ())?)?.map(|part| part.fit(Type::Double));
                Self::Complex(f64::from_bits(real?.bits), f64::from_bits(imaginary?.bits))
            }
            _ => refuse!(Type, "expected a number, not {}", describe(value)),
        })
    }
}

/// Its body, its preamble, its parameters' names and types, and its result's type.
impl FromRuby for Snippet {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [body, preamble, names, types, result] = FromRuby::from_ruby(value)?;
        let parameters = Vec::<String>::from_ruby(names)?.into_iter().zip(Vec::from_ruby(types)?).collect();
        Ok(Self {
            body: String::from_ruby(body)?,
            preamble: String::from_ruby(preamble)?,
            parameters,
            result: Type::from_ruby(result)?,
        })
    }
}

/// An operand with a reference of its own to its array, so that it may lie where the GC does not look.
pub enum Owned {
    Array(Array),
    Number(Number),
}

impl Owned {
    /// An Array becomes an array, of `ty` if that is given and it holds numbers.
    #[inline]
    pub fn new(vm: &Vm, home: &Home, value: Value, ty: Option<Type>) -> Outcome<Self> {
        match Given::of(value) {
            Some(given) if Arc::ptr_eq(&given.home.runtime, &home.runtime) => Ok(Self::Array(given.array.clone())),
            Some(_) => refuse!(Argument, "the arrays belong to different contexts"),
            None if is_number(value) || truth(value).is_some() => Number::from_ruby(value).map(Self::Number),
            None if RArray::from_value(value).is_some() => {
                let ty = ty.map(|ty| vm.ruby.to_symbol(ty.name()));
                Self::new(vm, home, vm.ruby.get_inner(home.keeper).funcall("operand", (value, ty))?, None)
            }
            None => refuse!(Type, "an operand is an NDArray, an Array or a number; not {}", describe(value)),
        }
    }

    pub fn all(vm: &Vm, home: &Home, values: RArray) -> Outcome<Vec<Self>> {
        (0..values.len()).map(|at| Self::new(vm, home, values.entry(at as isize)?, None)).collect()
    }

    pub fn array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Array(array) => Operand::Array(array),
            Self::Number(number) => Operand::Number(*number),
        }
    }
}

/// Another array of the same context.
pub fn companion<'a>(own: &Given, other: &'a Given) -> Outcome<&'a Array> {
    if !Arc::ptr_eq(&own.home.runtime, &other.home.runtime) {
        refuse!(Argument, "the arrays belong to different contexts");
    }
    Ok(&other.array)
}

/// An array of this context, from one or from any data.
pub fn array_of(vm: &Vm, home: &Home, data: Value) -> Outcome<Array> {
    Ok(Given::from_ruby(vm.ruby.get_inner(home.keeper).funcall("array", (data,))?)?.array.clone())
}

/// A Ruby value where no axis is left.
pub fn result(vm: &Vm, array: NdArray, keeps_axes: bool) -> Outcome<Value> {
    let (is_item, object) = (!keeps_axes && array.array.shape().is_empty(), vm.ruby.into_value(array));
    Ok(if is_item { object.funcall("item", ())? } else { object })
}
