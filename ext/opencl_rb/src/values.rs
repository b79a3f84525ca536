//! Method arguments, from Ruby.

use std::ffi::CString;
use std::sync::Arc;
use std::time::Duration;

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{LazyId, ReprValue};
use magnus::{RArray, RString, Ruby, TryConvert, TypedData, Value};
use opencl_rb_core::event::Event;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::queue::command::Order;
use opencl_rb_core::{Error, refuse};
use rb_sys::{RB_TYPE_P, RTYPEDDATA_GET_DATA, RTYPEDDATA_P, RTYPEDDATA_TYPE, ruby_value_type};

use crate::boundary::Outcome;
use crate::vm::Vm;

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
as_magnus_does!(Value, RArray, RString, String, bool, i32, u32, u64, isize, usize);

/// The wrapped `T`, if `value` is one. It lives as long as `value`, which the caller must keep.
#[inline]
pub fn peek<'a, T: TypedData>(value: Value) -> Option<&'a T> {
    let raw = value.as_raw();
    // SAFETY: each step checks what the next relies on. magnus's own way costs a setjmp.
    unsafe {
        let is_one = RB_TYPE_P(raw, ruby_value_type::RUBY_T_DATA)
            && RTYPEDDATA_P(raw)
            && std::ptr::addr_eq(RTYPEDDATA_TYPE(raw), T::data_type());
        is_one.then(|| &*RTYPEDDATA_GET_DATA(raw).cast::<T>())
    }
}

/// `witness` is any Ruby value, to show that this is a Ruby thread.
#[inline]
pub fn raw_id(name: &LazyId, witness: Value) -> rb_sys::ID {
    magnus::rb_sys::AsRawId::as_raw(LazyId::get_inner_with(name, &Ruby::get_with(witness)))
}

/// The handle that one of the gem's Ruby objects keeps in `@native`.
#[inline]
pub fn native_of(object: Value) -> Option<Value> {
    static NATIVE: LazyId = LazyId::new("@native");
    let id = raw_id(&NATIVE, object);
    // SAFETY: reading an instance variable of a plain object never raises.
    unsafe {
        RB_TYPE_P(object.as_raw(), ruby_value_type::RUBY_T_OBJECT)
            .then(|| Value::from_raw(rb_sys::rb_attr_get(object.as_raw(), id)))
    }
}

/// What a message calls a value that does not fit.
pub fn describe(value: Value) -> String {
    if value.is_nil() {
        return "nil".into();
    }
    let class = value.class().inspect();
    format!("{} {class}", if class.starts_with(['A', 'E', 'I', 'O', 'U']) { "an" } else { "a" })
}

impl<T: TypedData> FromRuby for &T {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        peek(value).map_or_else(|| refuse!(Type, "got {} in place of an OpenCL object", describe(value)), Ok)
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
        // SAFETY: copied before any Ruby runs.
        Ok(Self(unsafe { RString::from_ruby(value)?.as_slice().to_vec() }))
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

/// A queue, or an Array of a queue and the events to wait for.
pub struct Route {
    pub queue: Arc<Queue>,
    pub after: Vec<Arc<Event>>,
}

impl FromRuby for Route {
    #[inline]
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [queue, after] = match RArray::from_value(value) {
            Some(_) => FromRuby::from_ruby(value)?,
            None => return Ok(Self { queue: FromRuby::from_ruby(value)?, after: Vec::new() }),
        };
        Ok(Self { queue: FromRuby::from_ruby(queue)?, after: FromRuby::from_ruby(after)? })
    }
}

impl Route {
    #[inline]
    pub fn order<'a>(&'a self, vm: &'a Vm) -> Order<'a> {
        Order { queue: &self.queue, after: &self.after, host: vm }
    }
}
