//! Method arguments, from Ruby, and what messages say of them.

use std::time::Duration;

use magnus::value::ReprValue;
use magnus::{Exception, Module, RArray, RClass, RHash, RModule, RString, Ruby, TryConvert, TypedData, Value, kwargs};
use opencl_rb_core::driver::host_memory::copied;
use opencl_rb_core::{Error, refuse};

use crate::fault::Outcome;
use crate::wrapped::Wrapped;

pub trait FromRuby: Sized {
    fn from_ruby(value: Value) -> Outcome<Self>;
}

macro_rules! as_magnus_does {
    ($($type:ty),*) => {$(
        impl FromRuby for $type {
            #[inline]
            fn from_ruby(value: Value) -> Outcome<Self> {
                Ok(TryConvert::try_convert(value)?)
            }
        }
    )*};
}
as_magnus_does!(Value, RArray, RHash, RString, String, bool, i32, u32, i64, u64, isize, usize, f64);

/// What a message calls a value that does not fit.
pub fn describe(value: Value) -> String {
    if value.is_nil() {
        return "nil".into();
    }
    with_article(&value.class().inspect())
}

/// Its `to_s`. Unlike `Display`, which is for messages, this loses no interrupt.
pub fn text_of(value: Value) -> Outcome<String> {
    let string = value.to_r_string()?;
    // SAFETY: copied before any Ruby runs.
    Ok(String::from_utf8_lossy(unsafe { string.as_slice() }).into_owned())
}

pub fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['A', 'E', 'I', 'O', 'U']) { "an" } else { "a" })
}

/// The size of an Array with Arrays in it. Hashing or showing one may take longer than any program runs.
pub fn nested_size(value: Value) -> Option<usize> {
    let array = RArray::from_value(value)?;
    // SAFETY: no Ruby runs while the slice is held.
    unsafe { array.as_slice() }.iter().any(|&item| RArray::from_value(item).is_some()).then(|| array.len())
}

/// How a message shows a value.
pub fn excerpt(value: Value) -> String {
    nested_size(value).map_or_else(
        || value.inspect().chars().take(200).collect(),
        |size| format!("an Array of {size}, with Arrays in it"),
    )
}

/// One of the gem's, private or not.
pub fn constant<T: TryConvert>(ruby: &Ruby, name: &str) -> Result<T, magnus::Error> {
    ruby.class_object().const_get::<_, RModule>("OpenCL")?.const_get(name)
}

/// The line to add to a message about a word that is none of the known ones, if it is near one.
pub fn suggestion(word: Value, known: RArray) -> Result<String, magnus::Error> {
    let ruby = &Ruby::get_with(word);
    let checker = ruby
        .class_object()
        .const_get::<_, RModule>("DidYouMean")
        .and_then(|it| it.const_get::<_, RClass>("SpellChecker"));
    let Some(checker) = checker.ok().filter(|_| nested_size(word).is_none()) else { return Ok(String::new()) };
    let checker: Value = checker.funcall("new", (kwargs!(ruby, "dictionary" => known),))?;
    let guess: Option<Value> = checker.funcall::<_, _, RArray>("correct", (word.to_string(),))?.entry(0)?;
    Ok(guess.map_or(String::new(), |guess| format!("\nDid you mean?  {}", guess.inspect())))
}

pub fn symbols(ruby: &Ruby, names: impl IntoIterator<Item = impl AsRef<str>>) -> RArray {
    ruby.ary_from_iter(names.into_iter().map(|name| ruby.to_symbol(name)))
}

pub fn key_error(
    ruby: &Ruby,
    message: &str,
    (receiver, key): (Option<Value>, Value),
    known: &[String],
) -> Result<magnus::Error, magnus::Error> {
    let message = [message, &suggestion(key, ruby.ary_from_iter(known.iter().map(String::as_str)))?].concat();
    let details = kwargs!(ruby, "receiver" => receiver, "key" => key);
    Ok(ruby.exception_key_error().funcall::<_, _, Exception>("new", (message, details))?.into())
}

impl<T: TypedData> FromRuby for Wrapped<T> {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        Self::of(value).map_or_else(|| refuse!(Type, "got {} in place of an OpenCL object", describe(value)), Ok)
    }
}

impl<T: FromRuby> FromRuby for Option<T> {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        if value.is_nil() { Ok(None) } else { T::from_ruby(value).map(Some) }
    }
}

/// `nil` is an empty list.
impl<T: FromRuby> FromRuby for Vec<T> {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        Option::<RArray>::from_ruby(value)?.map_or(Ok(Vec::new()), |array| {
            (0..array.len()).map(|index| T::from_ruby(array.entry(index as isize)?)).collect()
        })
    }
}

impl<T: FromRuby, const N: usize> FromRuby for [T; N] {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Vec::from_ruby(value)?.try_into().map_err(|_| Error::Argument(format!("expected {N} values")).into())
    }
}

/// A copy of a String's bytes, safe to use without the GVL.
pub struct Binary(pub Vec<u8>);

impl FromRuby for Binary {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let string = RString::from_ruby(value)?;
        // SAFETY: copied before any Ruby runs.
        Ok(Self(copied(unsafe { string.as_slice() })?))
    }
}

impl FromRuby for Duration {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(Self::try_from_secs_f64(f64::try_convert(value)?.max(0.0)).unwrap_or(Self::MAX))
    }
}
