//! A list of Ruby values that the GC can see, and that allocates nothing while it is short.

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::ReprValue;
use magnus::{RArray, Ruby, Value};

const NEAR: usize = 32;

/// It must stay on the stack.
pub struct Values {
    near: [Value; NEAR],
    far: Option<RArray>,
    count: usize,
}

impl Values {
    #[inline]
    pub fn new(ruby: &Ruby) -> Self {
        Self { near: [ruby.qnil().as_value(); NEAR], far: None, count: 0 }
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        match self.near.get_mut(self.count) {
            Some(place) => *place = value,
            None => {
                let far = self.far.get_or_insert_with(|| Ruby::get_with(value).ary_new());
                // SAFETY: it is our own Array, which is not frozen.
                unsafe { rb_sys::rb_ary_push(far.as_raw(), value.as_raw()) };
            }
        }
        self.count += 1;
    }

    #[inline]
    pub fn get(&self, at: usize) -> Value {
        match (self.far, at.checked_sub(NEAR)) {
            // SAFETY: an Array's entries are Ruby values.
            (Some(far), Some(at)) => unsafe { Value::from_raw(rb_sys::rb_ary_entry(far.as_raw(), at as _)) },
            _ => self.near[at],
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..self.count).map(|at| self.get(at))
    }

    /// `None` once it is long.
    #[inline]
    pub fn as_slice(&self) -> Option<&[Value]> {
        self.near.get(..self.count)
    }
}
