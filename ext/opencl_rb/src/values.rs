//! Method arguments, from Ruby.

use std::ffi::CString;
use std::time::Duration;

use magnus::value::ReprValue;
use magnus::{RArray, RString, TryConvert, TypedData, Value};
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
as_magnus_does!(Value, RArray, RString, String, bool, i32, u32, i64, u64, isize, usize, f64);

/// What a message calls a value that does not fit.
pub fn describe(value: Value) -> String {
    if value.is_nil() {
        return "nil".into();
    }
    let class = value.class().inspect();
    format!("{} {class}", if class.starts_with(['A', 'E', 'I', 'O', 'U']) { "an" } else { "a" })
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

impl FromRuby for CString {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Self::new(Binary::from_ruby(value)?.0)
            .or_else(|error| refuse!(Argument, "a string holds a NUL at byte {}", error.nul_position()))
    }
}

impl FromRuby for Duration {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(Self::try_from_secs_f64(f64::try_convert(value)?.max(0.0)).unwrap_or(Self::MAX))
    }
}
