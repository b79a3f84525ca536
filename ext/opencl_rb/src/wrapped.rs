//! Reaching the Rust value inside a Ruby object. magnus's own way costs a setjmp.

use std::ops::Deref;
use std::ptr::NonNull;

use magnus::rb_sys::{AsRawId, AsRawValue, FromRawValue};
use magnus::value::LazyId;
use magnus::{Ruby, TypedData, Value};
use rb_sys::{RB_TYPE_P, RTYPEDDATA_GET_DATA, RTYPEDDATA_P, RTYPEDDATA_TYPE, ruby_value_type};

/// A `T`, and the object that owns it. Like any `Value` it must stay on the stack, where it keeps that object alive.
pub struct Wrapped<T> {
    object: Value,
    data: NonNull<T>,
}

impl<T: TypedData> Wrapped<T> {
    /// From a native object, or from one of the gem's Ruby objects that stands for it.
    #[inline]
    pub fn of(value: Value) -> Option<Self> {
        let object = native_of(value).unwrap_or(value);
        data_of(object).map(|data| Self { object, data })
    }
}

impl<T> Wrapped<T> {
    pub fn object(&self) -> Value {
        self.object
    }
}

impl<T> Deref for Wrapped<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the object is alive until we are dropped, and its data never moves.
        unsafe { self.data.as_ref() }
    }
}

impl<T> Drop for Wrapped<T> {
    #[inline]
    fn drop(&mut self) {
        // Or the compiler could forget the object while its data is in use.
        std::hint::black_box(&self.object);
    }
}

/// Valid while the object lives.
#[inline(always)]
pub fn data_of<T: TypedData>(object: Value) -> Option<NonNull<T>> {
    let raw = object.as_raw();
    // SAFETY: each step checks what the next relies on.
    unsafe {
        let is_one = RB_TYPE_P(raw, ruby_value_type::RUBY_T_DATA)
            && RTYPEDDATA_P(raw)
            && std::ptr::addr_eq(RTYPEDDATA_TYPE(raw), T::data_type());
        if is_one { NonNull::new(RTYPEDDATA_GET_DATA(raw).cast()) } else { None }
    }
}

/// `witness` is any Ruby value, to show that this is a Ruby thread.
#[inline(always)]
pub fn raw_id(name: &LazyId, witness: Value) -> rb_sys::ID {
    LazyId::get_inner_with(name, &Ruby::get_with(witness)).as_raw()
}

/// The handle that one of the gem's Ruby objects keeps in `@native`.
#[inline(always)]
pub fn native_of(object: Value) -> Option<Value> {
    static NATIVE: LazyId = LazyId::new("@native");
    // SAFETY: reading an instance variable of a plain object never raises.
    unsafe {
        RB_TYPE_P(object.as_raw(), ruby_value_type::RUBY_T_OBJECT)
            .then(|| Value::from_raw(rb_sys::rb_attr_get(object.as_raw(), raw_id(&NATIVE, object))))
    }
}
