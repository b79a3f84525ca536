//! Ruby values to and from the bytes of an OpenCL type.

use std::ffi::c_long;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Integer, Module, RArray, RClass, RHash, Ruby, Value};
use opencl_rb_core::driver::host_memory::zeroed;
use opencl_rb_core::element::{Element, Field, Number, Record, Scalar};
use opencl_rb_core::refuse;
use rb_sys::{DBL2NUM, FIX2LONG, FIXNUM_P, FLONUM_P, LONG2NUM, NUM2DBL, RB_FLOAT_TYPE_P, VALUE};

use crate::fault::Outcome;
use crate::scratch::Scratch;
use crate::values::{FromRuby, constant, describe, excerpt, suggestion, symbols};
use crate::{check, flonum};

const BATCH: usize = 1024;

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

/// Writes one element: a number, an Array of them for a vector, or a Hash for a struct. Padding is left alone.
#[inline]
pub fn encode(element: &Element, value: Value, out: &mut [u8]) -> Outcome<()> {
    if let Element::Record(record) = element {
        return encode_record(record, value, out);
    }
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
    let (size, count) = (element.size(), array.len());
    let plain =
        if let Element::Record(_) = element { None } else { Some(numeric(element)?).filter(|&(_, lanes)| lanes == 1) };
    let (mut bytes, mut index) = (Scratch::new(element.bytes_for(count)?)?, 0);
    while index < count {
        if let Some((scalar, _)) = plain {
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
            encode_at(element, array.entry(index as isize)?, &mut bytes[index * size..][..size], index)?;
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
                // A Fixnum is narrower than C's long, which on Windows has 32 bits.
                Number::Integer(integer) if (c_long::MIN as i128 / 2..=c_long::MAX as i128 / 2).contains(&integer) => {
                    LONG2NUM(integer as c_long)
                }
                // SAFETY: the caller's promise.
                Number::Integer(integer) if scalar == Scalar::Ulong => unsafe { rb_sys::rb_ull2inum(integer as u64) },
                // SAFETY: as above.
                Number::Integer(integer) => unsafe { rb_sys::rb_ll2inum(integer as i64) },
            };
        }
        // SAFETY: that many values were just set.
        unsafe { rb_sys::rb_ary_cat(array, batch.as_ptr(), (bytes.len() / scalar.size()) as _) };
    }
}

pub fn unpack(ruby: &Ruby, element: &Element, bytes: &[u8]) -> Outcome<RArray> {
    if let Element::Record(record) = element {
        return ruby.ary_try_from_iter(bytes.chunks_exact(record.size).map(|bytes| decode_record(ruby, record, bytes)));
    }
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
        RArray::from_ruby(Value::from_raw(array))
    }
}

/// Takes a lone number for every lane of a vector, and 0 for zeros of any type.
pub fn pattern(element: &Element, value: Value) -> Outcome<Vec<u8>> {
    let (mut bytes, ruby) = (zeroed(element.size())?, Ruby::get_with(value));
    match element.lanes() {
        _ if is_zero(value) => {}
        lanes @ 2.. if is_number(value) => {
            encode(element, ruby.ary_new_from_values(&[value; 16][..lanes]).as_value(), &mut bytes)?
        }
        _ => encode(element, value, &mut bytes)?,
    }
    Ok(bytes)
}

pub fn is_zero(value: Value) -> bool {
    plain_number(value.as_raw()) == Some(Number::Integer(0))
}

fn encode_record(record: &Record, value: Value, out: &mut [u8]) -> Outcome<()> {
    let ruby = &Ruby::get_with(value);
    let has_fields = || -> Outcome<bool> {
        let own: RClass = constant::<RClass>(ruby, "StructType")?.const_get("Value")?;
        Ok(value.is_kind_of(own) || value.is_kind_of(ruby.class_struct()))
    };
    let value = if RHash::from_value(value).is_none() && has_fields()? { value.funcall("to_h", ())? } else { value };
    let given = check::hash(value, format_args!("a {}", record.name))?;
    let of = |field: &Field| given.get(ruby.to_symbol(&field.name));
    if given.len() > record.fields.iter().filter_map(of).count() {
        let known = symbols(ruby, record.fields.iter().map(|field| &field.name));
        let unknown: Value =
            given.funcall::<_, _, RArray>("keys", ())?.funcall::<_, _, RArray>("-", (known,))?.entry(0)?;
        refuse!(Argument, "{} has no field {}{}", record.name, unknown.inspect(), suggestion(unknown, known)?);
    }
    record.fields.iter().try_for_each(|field| {
        let store = |value| {
            encode_rows(&field.element, &field.lengths, value, &mut out[field.offset..][..field.size()], &mut 0)
        };
        of(field)
            .map_or_else(|| refuse!(Argument, "is missing"), store)
            .map_err(|it| it.about(format_args!("{}.{}", record.name, field.name)))
    })
}

/// `index` counts the elements of the whole array.
fn encode_rows(element: &Element, lengths: &[usize], value: Value, out: &mut [u8], index: &mut usize) -> Outcome<()> {
    let Some((&length, inner)) = lengths.split_first() else { return encode(element, value, out) };
    let Some(rows) = RArray::from_value(value).filter(|rows| rows.len() == length) else {
        refuse!(Argument, "takes an Array of {length}, not {}", excerpt(value));
    };
    (0..).zip(out.chunks_exact_mut(out.len() / length)).try_for_each(|(row, out)| match inner {
        [] => encode_at(element, rows.entry(row)?, out, std::mem::replace(index, *index + 1)),
        _ => encode_rows(element, inner, rows.entry(row)?, out, index),
    })
}

fn encode_at(element: &Element, value: Value, out: &mut [u8], index: usize) -> Outcome<()> {
    let colon = if element.scalar().is_some() { "" } else { ":" };
    encode(element, value, out).map_err(|fault| fault.about(format_args!("element {index}{colon}")))
}

fn decode_record(ruby: &Ruby, record: &Record, bytes: &[u8]) -> Outcome<RHash> {
    let values = ruby.hash_new();
    for field in &record.fields {
        let flat = unpack(ruby, &field.element, &bytes[field.offset..][..field.size()])?;
        let whole = field.lengths.iter().rev().try_fold(flat, |items, &length| rows_of(items, length))?;
        values.aset(ruby.to_symbol(&field.name), whole.entry::<Value>(0)?)?;
    }
    Ok(values)
}

pub fn rows_of(items: RArray, length: usize) -> Outcome<RArray> {
    Ok(items.funcall::<_, _, Value>("each_slice", (length,))?.funcall("to_a", ())?)
}
