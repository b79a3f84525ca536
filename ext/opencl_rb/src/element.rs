//! `Native::Element`: Ruby numbers to and from the bytes of an OpenCL type.

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Integer, Module, RArray, RModule, RString, Ruby, Value};
use opencl_rb_core::element::{Element, Number, Scalar};
use opencl_rb_core::refuse;
use rb_sys::{DBL2NUM, FIX2LONG, FIXNUM_P, FLONUM_P, LONG2NUM, NUM2DBL, RB_FLOAT_TYPE_P, ULONG2NUM, VALUE};

use crate::fault::Outcome;
use crate::flonum;
use crate::scratch::Scratch;
use crate::strings::string_of;
use crate::values::{Binary, FromRuby, describe};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

const BATCH: usize = 1024;

#[magnus::wrap(class = "OpenCL::Native::Element", free_immediately)]
pub struct NativeElement(pub Element);

/// Repeats `$body` with `$scalar` a constant, so that each type gets a loop of its own.
macro_rules! specialised {
    ($scalar:ident, $body:expr) => {
        specialised!($scalar, $body, Char Uchar Short Ushort Int Uint Long Ulong Half Float Double)
    };
    ($scalar:ident, $body:expr, $($variant:ident)*) => {
        match $scalar {
            $(Scalar::$variant => {
                let $scalar = Scalar::$variant;
                $body
            })*
        }
    };
}

/// A number that can be read without running Ruby.
#[inline(always)]
pub fn plain_number(raw: VALUE) -> Option<Number> {
    // SAFETY: each conversion follows the check of its type.
    unsafe {
        if FIXNUM_P(raw) {
            Some(Number::Integer(FIX2LONG(raw).into()))
        } else {
            (FLONUM_P(raw) || RB_FLOAT_TYPE_P(raw)).then(|| Number::Real(NUM2DBL(raw)))
        }
    }
}

#[inline]
pub fn is_number(value: Value) -> bool {
    plain_number(value.as_raw()).is_some() || value.is_kind_of(Ruby::get_with(value).class_numeric())
}

#[inline]
fn encode_scalar(scalar: Scalar, value: Value, out: &mut [u8]) -> Outcome<()> {
    let number = plain_number(value.as_raw()).map_or_else(|| unusual_number(scalar, value), Ok)?;
    Ok(scalar.encode(number, out)?)
}

#[cold]
fn unusual_number(scalar: Scalar, value: Value) -> Outcome<Number> {
    let integer = Integer::from_value(value);
    if let Some(Ok(exact)) = integer.map(Integer::to_i128) {
        return Ok(Number::Integer(exact));
    }
    if integer.is_none() && !(scalar.is_real() && is_number(value) && value.funcall("real?", ())?) {
        refuse!(
            Type,
            "got {}, but {} takes {}",
            describe(value),
            scalar.name(),
            if scalar.is_real() { "real numbers" } else { "Integers" }
        );
    }
    let real: f64 = value.funcall("to_f", ())?;
    if !scalar.is_real() || (real.is_infinite() && value.funcall("finite?", ())?) {
        scalar.refuse_number(Number::Integer(i128::MAX), &value.inspect())?;
    }
    Ok(Number::Real(real))
}

/// Writes one element: a number, or an Array of them for a vector.
#[inline]
pub fn encode(element: &Element, value: Value, out: &mut [u8]) -> Outcome<()> {
    let (scalar, lanes) = numeric(element)?;
    if lanes == 1 {
        return encode_scalar(scalar, value, out);
    }
    match RArray::from_value(value) {
        Some(array) if array.len() == lanes => (0..lanes as isize)
            .zip(out.chunks_exact_mut(scalar.size()))
            .try_for_each(|(lane, out)| encode_scalar(scalar, array.entry(lane)?, out)),
        Some(array) => refuse!(Argument, "got {} numbers, but {element} takes {lanes}", array.len()),
        None => refuse!(Type, "got {}, but {element} takes an Array of {lanes} numbers", describe(value)),
    }
}

#[inline]
fn numeric(element: &Element) -> Outcome<(Scalar, usize)> {
    match element {
        Element::Numeric { scalar, lanes } => Ok((*scalar, *lanes)),
        _ => refuse!(Type, "{element} has no Ruby values; use Strings, or give the buffer a type with `as`"),
    }
}

/// Encodes leading plain numbers that fit, and says how many that was.
#[inline(always)]
fn encode_run(scalar: Scalar, values: &[Value], out: &mut [u8]) -> usize {
    for (index, (value, out)) in values.iter().zip(out.chunks_exact_mut(scalar.size())).enumerate() {
        match plain_number(value.as_raw()).and_then(|number| scalar.bits_of(number)) {
            Some(bits) => out.copy_from_slice(&bits.to_le_bytes()[..scalar.size()]),
            None => return index,
        }
    }
    values.len()
}

pub fn pack(element: &Element, array: RArray) -> Outcome<Scratch> {
    let ((scalar, lanes), size, count) = (numeric(element)?, element.size(), array.len());
    let (mut bytes, mut index) = (Scratch::new(count * size)?, 0);
    while index < count {
        if lanes == 1 {
            // SAFETY: no Ruby runs while the slice is held.
            let values = unsafe { array.as_slice() }.get(index..count).unwrap_or_default();
            if scalar == Scalar::Float && !values.is_empty() {
                // SAFETY: a `Value` is a `VALUE`.
                let batch = unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), values.len().min(BATCH)) };
                if flonum::to_floats(batch, bytes[index * size..].as_chunks_mut().0) {
                    index += batch.len();
                    continue;
                }
            }
            index += specialised!(scalar, encode_run(scalar, values, &mut bytes[index * size..]));
        }
        if index < count {
            bytes[index * size..][..size].fill(0);
            encode(element, array.entry(index as isize)?, &mut bytes[index * size..][..size])
                .map_err(|fault| fault.map(|error| error.about(format_args!("element {index}"))))?;
            index += 1;
        }
    }
    Ok(bytes)
}

/// # Safety
/// Needs the GVL, and may jump when Ruby runs out of memory.
#[inline(always)]
unsafe fn append(array: VALUE, scalar: Scalar, bytes: &[u8]) {
    // On the stack, where the GC sees the values that are not immediates.
    let mut batch = [0; BATCH];
    for bytes in bytes.chunks(batch.len() * scalar.size()) {
        let is_done = scalar == Scalar::Float && flonum::from_floats(bytes.as_chunks().0, &mut batch);
        for (slot, bytes) in
            batch.iter_mut().zip(bytes.chunks_exact(scalar.size())).take(if is_done { 0 } else { BATCH })
        {
            *slot = match scalar.decode(bytes) {
                Number::Real(real) => DBL2NUM(real),
                Number::Integer(integer) if scalar == Scalar::Ulong => ULONG2NUM(integer as u64),
                Number::Integer(integer) => LONG2NUM(integer as i64),
            };
        }
        // SAFETY: that many values were just set.
        unsafe { rb_sys::rb_ary_cat(array, batch.as_ptr(), (bytes.len() / scalar.size()) as _) };
    }
}

pub fn unpack(element: &Element, bytes: &[u8]) -> Outcome<Value> {
    let (scalar, lanes) = numeric(element)?;
    // SAFETY: called with the GVL and protected; nothing inside needs dropping.
    unsafe {
        let array = protect(|| {
            let array = rb_sys::rb_ary_new_capa((bytes.len() / element.size()) as _);
            if lanes == 1 {
                specialised!(scalar, append(array, scalar, bytes));
                return array;
            }
            for vector in bytes.chunks_exact(element.size()) {
                let inner = rb_sys::rb_ary_new_capa(lanes as _);
                rb_sys::rb_ary_push(array, inner);
                append(inner, scalar, &vector[..lanes * scalar.size()]);
            }
            array
        })?;
        Ok(Value::from_raw(array))
    }
}

impl NativeElement {
    fn size(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.0.size())
    }

    fn pack(&self, _: &Vm, array: RArray) -> Outcome<Value> {
        string_of(&pack(&self.0, array)?)
    }

    fn pack_one(&self, vm: &Vm, value: Value) -> Outcome<RString> {
        let mut bytes = vec![0; self.0.size()];
        encode(&self.0, value, &mut bytes)?;
        Ok(vm.ruby.str_from_slice(&bytes))
    }

    fn unpack(&self, _: &Vm, bytes: Binary) -> Outcome<Value> {
        unpack(&self.0, &bytes.0[..bytes.0.len() / self.0.size() * self.0.size()])
    }
}

impl FromRuby for Element {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(Wrapped::<NativeElement>::from_ruby(value)?.0.clone())
    }
}

fn named(_: &Vm, name: String) -> Outcome<Option<NativeElement>> {
    Ok(Element::parse(&name).map(NativeElement))
}

fn record(_: &Vm, name: String, size: usize, layout: u64) -> Outcome<NativeElement> {
    Ok(NativeElement(Element::Record { name, size, layout }))
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Element", ruby.class_object())?;
    expose!(class => named(name), record(name, size, layout));
    expose!(class, NativeElement: size(), pack(array), pack_one(value), unpack(bytes));
    Ok(())
}
