//! Numo::NArray, for users who have loaded it.

use magnus::rb_sys::{AsRawId, AsRawValue, FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{RArray, RClass, RModule, RString, Ruby, Value};
use opencl_rb_core::refuse;
use rb_sys::VALUE;

use crate::fault::Outcome;
use crate::values::text_of;
use crate::vm::Vm;

/// Only arrays have the complex ones.
const CLASSES: [(&str, &str); 12] = [
    ("char", "Int8"),
    ("uchar", "UInt8"),
    ("short", "Int16"),
    ("ushort", "UInt16"),
    ("int", "Int32"),
    ("uint", "UInt32"),
    ("long", "Int64"),
    ("ulong", "UInt64"),
    ("float", "SFloat"),
    ("double", "DFloat"),
    ("cfloat", "SComplex"),
    ("cdouble", "DComplex"),
];
const PIECE: usize = 4 << 20;

/// It runs no Ruby, and so never loads Numo.
fn class(ruby: &Ruby, name: &str) -> Option<RClass> {
    fn loaded(scope: Value, name: &str) -> Option<Value> {
        let (scope, id) = (scope.as_raw(), Ruby::get_with(scope).intern(name).as_raw());
        // SAFETY: the scope is a module, and the constant is read only if it is there.
        unsafe {
            let is_there = rb_sys::rb_const_defined_at(scope, id) != 0
                && rb_sys::rb_autoload_p(scope, id) == rb_sys::Qnil as VALUE;
            is_there.then(|| protect(|| rb_sys::rb_const_get_at(scope, id)).ok().map(|raw| Value::from_raw(raw)))?
        }
    }
    let numo = RModule::from_value(loaded(ruby.class_object().as_value(), "Numo")?)?;
    RClass::from_value(loaded(numo.as_value(), name)?)
}

/// Like any `Value` it must stay on the stack.
#[derive(Clone, Copy)]
pub struct NArray(Value);

impl NArray {
    pub fn of(value: Value) -> Option<Self> {
        Some(Self(value)).filter(|array| array.is("NArray"))
    }

    fn is(self, name: &str) -> bool {
        class(&Ruby::get_with(self.0), name).is_some_and(|class| self.0.is_kind_of(class))
    }

    pub fn is_of_bits(self) -> bool {
        self.is("Bit")
    }

    /// Of the type that holds its elements.
    pub fn type_name(self) -> Option<&'static str> {
        if self.is_of_bits() { Some("uchar") } else { CLASSES.iter().find(|row| self.is(row.1)).map(|row| row.0) }
    }

    pub fn refuse<T>(self) -> Outcome<T> {
        refuse!(Type, "{} has no OpenCL type; cast it to one such as Numo::SFloat", self.0.class())
    }

    pub fn size(self) -> Outcome<usize> {
        Ok(self.0.funcall("size", ())?)
    }

    /// The elements in row-major order, as a String that nobody else has.
    pub fn bytes(self) -> Outcome<RString> {
        let ruby = Ruby::get_with(self.0);
        Ok(match class(&ruby, "UInt8").filter(|_| self.is_of_bits()) {
            _ if self.size()? == 0 => ruby.str_from_slice(&[]),
            Some(bytes) => bytes.funcall::<_, _, Value>("cast", (self.0,))?.funcall("to_binary", ())?,
            None => self.0.funcall("to_binary", ())?,
        })
    }

    /// Numo gives its bytes only as a copy, and small ones stay in the cache.
    pub fn each_piece(self, width: usize, mut take: impl FnMut(RString, usize) -> Outcome<()>) -> Outcome<()> {
        let (size, step) = (self.size()?, PIECE / width);
        if size <= step || self.is_of_bits() || !self.0.funcall("contiguous?", ())? {
            return take(self.bytes()?, 0);
        }
        let flat: Value = self.0.funcall("flatten", ())?;
        (0..size).step_by(step).try_for_each(|start| {
            let piece =
                Self(flat.funcall("[]", (Ruby::get_with(flat).range_new(start, size.min(start + step), true)?,))?)
                    .bytes()?;
            take(piece, start * width)?;
            Ok(piece.funcall::<_, _, Value>("clear", ()).map(drop)?)
        })
    }
}

fn to_numo(vm: &Vm, type_name: Value, shape: RArray, bytes: RString) -> Outcome<Value> {
    let type_name = text_of(type_name)?;
    if class(vm.ruby, "NArray").is_none() {
        refuse!(Internal, "to_numo needs Numo: require \"numo/narray\" first");
    }
    let Some(class) = CLASSES.iter().find(|row| row.0 == type_name).and_then(|row| class(vm.ruby, row.1)) else {
        refuse!(Type, "Numo has no type for {type_name}");
    };
    // Numo shares a frozen String's bytes until the first write.
    bytes.freeze();
    Ok(if bytes.is_empty() {
        class
            .funcall("new", &*shape.to_vec::<usize>()?.iter().map(|&side| vm.ruby.into_value(side)).collect::<Vec<_>>())
    } else {
        class.funcall("from_binary", (bytes, shape))
    }?)
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => to_numo(type_name, shape, bytes));
    Ok(())
}
