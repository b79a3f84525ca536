//! `Kernel#call` itself. A Ruby method with a splat and keywords costs as much as the whole launch.

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{LazyId, ReprValue};
use magnus::{Fixnum, Module, RArray, RClass, RModule, Ruby, Value, method};
use opencl_rb_core::driver::kernel::{NdRange, Sizes};
use opencl_rb_core::kernel::quick::{self, Given};
use opencl_rb_core::kernel::signature::Argument;
use rb_sys::{ID2SYM, Qundef, RHASH_SIZE, VALUE};

use crate::arguments::NativeLiteral;
use crate::boundary::cross;
use crate::element::plain_number;
use crate::fault::Outcome;
use crate::kernel::NativeKernel;
use crate::memory::NativeMemory;
use crate::recorder;
use crate::vm::Vm;
use crate::wrapped::{data_of, native_of, raw_id};

fn call(ruby: &Ruby, owner: Value, arguments: &[Value]) -> Result<Value, magnus::Error> {
    cross(ruby, |_| {
        // SAFETY: called with the GVL, inside a method.
        let has_keywords = unsafe { rb_sys::rb_keyword_given_p() } != 0;
        let (keywords, arguments) = match arguments.split_last() {
            Some((&keywords, others)) if has_keywords => (Some(keywords), others),
            _ => (None, arguments),
        };
        if keywords.and_then(|keywords| launch(owner, arguments, keywords)).is_none() {
            owner.funcall::<_, _, Value>("call_in_full", (ruby.ary_new_from_values(arguments), keywords))?;
        }
        Ok(())
    })
}

#[inline]
fn launch(owner: Value, arguments: &[Value], keywords: Value) -> Option<()> {
    let mut range = NdRange::default();
    read_range(&mut range, keywords)?;
    // SAFETY: from here on no Ruby runs and the GVL is kept, so nothing is collected or released.
    unsafe {
        let native = data_of::<NativeKernel>(native_of(owner)?)?.as_ref();
        let (kernel, queue) = (native.held.borrow()?, native.home.borrow()?);
        let is_plain = arguments.len() == kernel.parameters.len() && !recorder::is_any_open();
        (is_plain && quick::launch(kernel, queue, &mut range, |index| given(*arguments.get(index)?))).then_some(())
    }
}

/// # Safety
/// No Ruby may run while the result is in use.
#[inline(always)]
unsafe fn given<'a>(value: Value) -> Option<Given<'a>> {
    if let Some(number) = plain_number(value.as_raw()) {
        return Some(Given::Number(number));
    }
    let native = native_of(value)?;
    // SAFETY: the caller's promise.
    unsafe {
        match data_of::<NativeMemory>(native).map(|buffer| buffer.as_ref()) {
            Some(buffer) => Some(Given::Buffer(buffer.held.borrow()?, &buffer.element)),
            None => matches!(data_of::<NativeLiteral>(native)?.as_ref().0, Argument::Null).then_some(Given::Null),
        }
    }
}

#[inline]
fn read_range(range: &mut NdRange, keywords: Value) -> Option<()> {
    static GLOBAL: LazyId = LazyId::new("global");
    static LOCAL: LazyId = LazyId::new("local");
    let lookup = |name| {
        // SAFETY: keywords come as a Hash, and looking a Symbol up in one runs no Ruby.
        unsafe {
            Some(rb_sys::rb_hash_lookup2(keywords.as_raw(), ID2SYM(raw_id(name, keywords)), Qundef as VALUE))
                .filter(|&raw| raw != Qundef as VALUE)
                .map(|raw| Value::from_raw(raw))
        }
    };
    add_sizes(&mut range.global, lookup(&GLOBAL)?)?;
    // SAFETY: as above.
    match unsafe { RHASH_SIZE(keywords.as_raw()) } {
        1 => {}
        2 => lookup(&LOCAL)
            .and_then(|local| if local.is_nil() { Some(()) } else { add_sizes(&mut range.local, local) })?,
        _ => return None,
    }
    Some(())
}

#[inline(always)]
fn add_sizes(sizes: &mut Sizes, value: Value) -> Option<()> {
    let mut add = |size: Value| usize::try_from(Fixnum::from_value(size)?.to_i64()).ok().map(|size| sizes.push(size));
    match RArray::from_value(value) {
        // SAFETY: no Ruby runs while the slice is held.
        Some(array) if (1..=3).contains(&array.len()) => unsafe { array.as_slice() }.iter().copied().try_for_each(add),
        _ => add(value),
    }
}

fn define_call(_: &Vm, class: Value) -> Outcome<()> {
    Ok(<RClass as magnus::TryConvert>::try_convert(class)?.define_method("call", method!(call, -1))?)
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => define_call(class));
    Ok(())
}
