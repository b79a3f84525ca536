//! `Native::Check`: checks of what users pass in. In Ruby, each gives the value that passed.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::{Qfalse, Qtrue, ReprValue};
use magnus::{Fixnum, Integer, Module, RArray, RHash, RModule, RString, Range, Ruby, Symbol, Value};
use opencl_rb_builds::text::utf8;
use opencl_rb_core::driver::system::paths;
use opencl_rb_core::refuse;

use crate::fault::Outcome;
use crate::values::{self, Binary, FromRuby, describe, excerpt, nested_size, suggestion, symbols, with_article};
use crate::vm::Vm;

pub const LARGEST_SIZE: usize = isize::MAX as usize;
/// Of a list with Arrays in it.
pub const LONGEST_LIST: usize = 1 << 22;
const DEEPEST_LIST: usize = 32;

fn wrong<T>(value: Value, wanted: &str, name: impl Display) -> Outcome<T> {
    refuse!(Type, "{name} must be {}, not {}", with_article(wanted), describe(value))
}

/// Defines a check for one of Ruby's own classes.
macro_rules! kinds {
    ($($function:ident: $type:ty = $class:literal),+) => {$(
        pub fn $function(value: Value, name: impl Display) -> Outcome<$type> {
            <$type>::from_value(value).map_or_else(|| wrong(value, $class, name), Ok)
        }
    )+};
}
kinds!(array: RArray = "Array", hash: RHash = "Hash", integer: Integer = "Integer", bytes: RString = "String");

/// For one of the gem's classes.
pub fn ours(value: Value, class: &str, name: impl Display) -> Outcome<Value> {
    instance(value, values::constant(&Ruby::get_with(value), class)?, name)
}

pub fn instance(value: Value, class: Value, name: impl Display) -> Outcome<Value> {
    // SAFETY: anything but a class or a module raises, inside the protection.
    let is_one = protect(|| unsafe { rb_sys::rb_obj_is_kind_of(value.as_raw(), class.as_raw()) })?;
    if is_one == rb_sys::Qtrue as rb_sys::VALUE { Ok(value) } else { wrong(value, &class.inspect(), name) }
}

/// One that is too large for any use becomes the nearest that fits.
pub fn saturated(value: Value, name: impl Display) -> Outcome<i128> {
    let limit = |_| Ok(if value.funcall("negative?", ())? { i128::MIN / 2 } else { i128::MAX / 2 });
    integer(value, name)?.to_i128().map(|number| number.clamp(i128::MIN / 2, i128::MAX / 2)).or_else(limit)
}

#[inline]
pub fn size(value: Value, name: impl Display) -> Outcome<usize> {
    if let Some(Ok(size)) = Fixnum::from_value(value).map(|size| usize::try_from(size.to_i64())) {
        return Ok(size);
    }
    match saturated(value, &name)? {
        ..0 => refuse!(Argument, "{name} cannot be negative ({value})"),
        size if size > LARGEST_SIZE as i128 => refuse!(Range, "{name} overflows 64 bits ({value})"),
        size => Ok(size as usize),
    }
}

pub fn positive(value: Value, name: impl Display, most: usize) -> Outcome<usize> {
    match size(value, &name)? {
        0 => refuse!(Argument, "{name} must be positive"),
        size if size > most => refuse!(Range, "{name} is at most {most}, not {size}"),
        size => Ok(size),
    }
}

pub fn truth(value: Value) -> Option<bool> {
    Qtrue::from_value(value).map(|_| true).or(Qfalse::from_value(value).map(|_| false))
}

pub fn checked(value: Value) -> Outcome<Option<bool>> {
    if !value.is_nil() && truth(value).is_none() {
        refuse!(Type, "checked: takes true, false or nil, not {}", describe(value));
    }
    Ok(truth(value))
}

/// Each item, as the Array has it when its turn comes.
pub fn items(array: RArray) -> impl Iterator<Item = Value> {
    (0..).take_while(move |&index| index < array.len()).filter_map(move |index| array.entry(index as isize).ok())
}

/// A value, or Arrays of them, as one Array. Arrays that share their rows can be far longer than they look.
pub fn list(value: Value, name: impl Display) -> Outcome<RArray> {
    if nested_size(value).is_some() && flat_size(value, &name, &mut HashMap::new(), 1)? > LONGEST_LIST {
        refuse!(Argument, "{name} has more than {LONGEST_LIST} items");
    }
    Ok(Ruby::get_with(value).ary_new_from_values(&[value]).funcall("flatten", ())?)
}

fn flat_size(
    value: Value,
    name: &dyn Display,
    known: &mut HashMap<rb_sys::VALUE, usize>,
    depth: usize,
) -> Outcome<usize> {
    let Some(array) = RArray::from_value(value) else { return Ok(0) };
    if depth > DEEPEST_LIST {
        refuse!(Argument, "{name} is nested more than {DEEPEST_LIST} deep, or holds itself");
    }
    if let Some(&size) = known.get(&value.as_raw()) {
        return Ok(size);
    }
    let add = |size: usize, item| flat_size(item, name, known, depth + 1).map(|inner| size.saturating_add(inner));
    let size = items(array).try_fold(array.len(), add)?;
    known.insert(value.as_raw(), size);
    Ok(size)
}

/// One to three, from an Integer or an Array.
pub fn sizes(value: Value, name: impl Display) -> Outcome<Vec<usize>> {
    match RArray::from_value(value) {
        None => Ok(vec![size(value, name)?]),
        Some(sides) if (1..=3).contains(&sides.len()) => items(sides).map(|side| size(side, &name)).collect(),
        Some(sides) => refuse!(Argument, "{name} needs 1 to 3 sizes, not {}", sides.len()),
    }
}

/// The count of elements from `offset`: as given, or all the rest.
pub fn span(offset: usize, count: Option<usize>, total: usize, noun: &str) -> opencl_rb_core::Result<usize> {
    let count = count.unwrap_or(total.saturating_sub(offset));
    if offset.saturating_add(count) > total {
        refuse!(Index, "{count} elements at offset {offset} pass the end of a {noun} of {total}");
    }
    Ok(count)
}

/// The bytes of a String or a Symbol, which need not be valid UTF-8.
pub fn string(value: Value, name: impl Display) -> Outcome<Vec<u8>> {
    let mut text = bytes(if Symbol::from_value(value).is_some() { value.funcall("name", ())? } else { value }, &name)?;
    if !text.funcall::<_, _, Value>("encoding", ())?.funcall("ascii_compatible?", ())? {
        text = text.funcall("encode", ("UTF-8",))?;
    }
    let Binary(bytes) = Binary::from_ruby(text.as_value())?;
    if bytes.contains(&0) {
        refuse!(Argument, "{name} holds a NUL: {}", text.inspect().chars().take(80).collect::<String>());
    }
    Ok(bytes)
}

pub fn text(value: Value, name: impl Display) -> Outcome<String> {
    string(value, name).map(|bytes| utf8(&bytes))
}

fn path_bytes(value: Value, name: impl Display) -> Outcome<Vec<u8>> {
    let path = bytes(if value.respond_to("to_path", false)? { value.funcall("to_path", ())? } else { value }, &name)?;
    // SAFETY: it takes a String, and gives one.
    string(unsafe { Value::from_raw(protect(|| rb_sys::rb_str_encode_ospath(path.as_raw()))?) }, name)
}

pub fn path(value: Value, name: impl Display) -> Outcome<PathBuf> {
    path_bytes(value, name).map(|bytes| paths::from_bytes(&bytes))
}

pub fn is_real(value: Value) -> Outcome<bool> {
    Ok(value.is_kind_of(Ruby::get_with(value).class_numeric()) && value.funcall("real?", ())?)
}

fn seconds(_: &Vm, value: Option<Value>) -> Outcome<Option<f64>> {
    let Some(value) = value else { return Ok(None) };
    if !is_real(value)? {
        refuse!(Type, "timeout: must be seconds, not {}", describe(value));
    }
    if !value.funcall(">=", (0,))? {
        refuse!(Argument, "timeout: must be zero or more, not {value}");
    }
    Ok(Some(value.funcall("to_f", ())?))
}

pub fn timeout(vm: &Vm, value: Option<Value>) -> Outcome<Option<Duration>> {
    Ok(seconds(vm, value)?.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)))
}

fn not_among<T>(value: Value, known: RArray, name: impl Display) -> Outcome<T> {
    let listed = Vec::from_iter(items(known).map(|key| key.inspect())).join(", ");
    refuse!(Argument, "{name} must be one of {listed}; not {}{}", excerpt(value), suggestion(value, known)?)
}

/// What a table holds for a Symbol.
pub fn choice<T: Copy>(value: Value, table: &[(&str, T)], name: impl Display) -> Outcome<T> {
    let given = Symbol::from_value(value).and_then(|symbol| symbol.name().ok());
    let found = table.iter().find(|(key, _)| given.as_deref() == Some(key)).map(|row| Ok(row.1));
    found.unwrap_or_else(|| not_among(value, symbols(&Ruby::get_with(value), table.iter().map(|row| row.0)), name))
}

/// For the keywords that a method has collected in `**unknown`.
fn no_keywords(vm: &Vm, unknown: RHash, receiver: Value, method: Value, subject: Option<Value>) -> Outcome<()> {
    if unknown.is_empty() {
        return Ok(());
    }
    let (given, known): (RArray, _) = (unknown.funcall("keys", ())?, vm.ruby.ary_new());
    for parameter in items(receiver.funcall::<_, _, Value>("method", (method,))?.funcall("parameters", ())?) {
        let parameter = RArray::from_ruby(parameter)?;
        if ["key", "keyreq"].contains(&&*parameter.entry::<Symbol>(0)?.name()?) {
            known.push(parameter.entry::<Value>(1)?)?;
        }
    }
    let listed = Vec::from_iter(items(given).map(|key| key.inspect())).join(", ");
    let (subject, guess) = (subject.unwrap_or(method), suggestion(given.entry(0)?, known)?);
    refuse!(Argument, "{subject}: unknown keyword {listed} (known: {}){guess}", known.join(", ")?)
}

/// An Array's index, or its start and count, or a Range: as an offset and, but for one element, a count.
fn index(_: &Vm, index: Value, count: Option<Value>, total: usize) -> Outcome<(usize, Option<usize>)> {
    let position = |index: Value, may_be_end: bool| -> Outcome<usize> {
        let given = saturated(index, "an index")?;
        match usize::try_from(if given < 0 { given + total as i128 } else { given }) {
            Ok(position) if position < total + usize::from(may_be_end) => Ok(position),
            _ => refuse!(Index, "index {index} is outside {total} elements"),
        }
    };
    let Some(range) = Range::from_value(index) else {
        return Ok((position(index, count.is_some())?, count.map(|count| size(count, "a count")).transpose()?));
    };
    let first = range.beg::<Option<Value>>()?.map_or(Ok(0), |index| position(index, true))?;
    let past =
        range.end::<Option<Value>>()?.map(|end| position(end, range.excl()).map(|at| at + usize::from(!range.excl())));
    Ok((first, Some(past.unwrap_or(Ok(total))?.saturating_sub(first))))
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    fn in_utf8(witness: Value, bytes: Vec<u8>) -> RString {
        let ruby = Ruby::get_with(witness);
        ruby.enc_str_new(bytes, ruby.utf8_encoding())
    }
    let module = native.define_module("Check")?;
    expose!(module => seconds(value) as "timeout", no_keywords(unknown, receiver, method, subject), index(given, count, total));
    functions! { module, _ =>
        "instance" (value: Value, class: Value, name: Value) -> Value { instance(value, class, name) }
        "size" (value: Value, name: Value) -> usize { size(value, name) }
        "positive" (value: Value, name: Value, most: Option<usize>) -> usize { positive(value, name, most.unwrap_or(LARGEST_SIZE)) }
        "checked" (value: Value) -> Option<bool> { checked(value) }
        "list" (value: Value, name: Value) -> RArray { list(value, name) }
        "sizes" (value: Value, name: Value) -> Vec<usize> { sizes(value, name) }
        "string" (value: Value, name: Value) -> RString { Ok(in_utf8(value, string(value, name)?)) }
        "path" (value: Value, name: Value) -> RString { Ok(in_utf8(value, path_bytes(value, name)?)) }
        "suggestion" (word: Value, known: RArray) -> String { Ok(suggestion(word, known)?) }
        "excerpt" (value: Value) -> String { Ok(excerpt(value)) }
        "describe" (value: Value) -> String { Ok(describe(value)) }
        "span" (offset: Value, count: Option<Value>, total: usize, noun: Option<String>) -> usize {
            let offset = size(offset, "offset:")?;
            Ok(span(offset, count.map(|count| size(count, "size:")).transpose()?, total, noun.as_deref().unwrap_or("buffer"))?)
        }
        "choice" (value: Value, table: RHash, name: Value) -> Value {
            let found = if nested_size(value).is_some() { None } else { table.get(value) };
            found.map_or_else(|| not_among(value, table.funcall("keys", ())?, name), Ok)
        }
    }
    Ok(())
}
