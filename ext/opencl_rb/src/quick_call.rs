//! `Kernel#call` itself. A Ruby method with a splat and keywords costs as much as the whole launch.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{LazyId, ReprValue};
use magnus::{Fixnum, Module, RArray, RClass, RModule, Ruby, Value, method};
use opencl_rb_core::element::Element;
use opencl_rb_core::kernel::quick::{MOST_ARGUMENTS, Word};
use opencl_rb_core::kernel::range::{Range, Sizes};
use opencl_rb_core::kernel::signature::{Argument, Kind};
use rb_sys::{ID2SYM, Qundef, RHASH_SIZE, VALUE};

use crate::arguments::NativeLiteral;
use crate::boundary::{Outcome, cross};
use crate::element::plain_number;
use crate::kernel::NativeKernel;
use crate::memory::NativeMemory;
use crate::values::{native_of, peek, raw_id};
use crate::vm::Vm;

/// `record` blocks under way, in any thread.
static RECORDERS: AtomicUsize = AtomicUsize::new(0);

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
    let native = peek::<NativeKernel>(native_of(owner)?)?;
    let mut range = Range::default();
    read_range(&mut range, keywords)?;
    // SAFETY: only Ruby releases a slot, and from here on no Ruby runs and the GVL is kept.
    let (kernel, queue) = unsafe { (native.held.slot.borrow()?, native.queue.borrow()?) };
    if arguments.len() != kernel.parameters.len() || arguments.len() > MOST_ARGUMENTS || RECORDERS.load(Relaxed) > 0 {
        return None;
    }
    let mut words = [MaybeUninit::<Word>::uninit(); MOST_ARGUMENTS];
    for ((word, value), parameter) in words.iter_mut().zip(arguments).zip(&kernel.parameters) {
        word.write(match (parameter.kind, &parameter.element) {
            (Kind::Value, Some(Element::Numeric { scalar, lanes: 1 })) => {
                Word::Bits { bits: scalar.bits_of(plain_number(value.as_raw())?)?, size: scalar.size() }
            }
            (Kind::Global | Kind::Constant, _) => {
                let native = native_of(*value)?;
                let Some(buffer) = peek::<NativeMemory>(native) else {
                    let Argument::Null = peek::<NativeLiteral>(native)?.0 else { return None };
                    word.write(Word::NULL);
                    continue;
                };
                // SAFETY: as above.
                let memory = unsafe { buffer.held.slot.borrow()? };
                parameter.takes_plainly(memory, &buffer.element, &kernel.program.context).then_some(())?;
                Word::Buffer(memory)
            }
            _ => return None,
        });
    }
    // SAFETY: the loop has set that many.
    let words = unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), arguments.len()) };
    kernel.run_quickly(queue, words, &mut range).then_some(())
}

#[inline]
fn read_range(range: &mut Range, keywords: Value) -> Option<()> {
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

fn count_recorder(_: &Vm, has_begun: bool) -> Outcome<()> {
    let _ = if has_begun { RECORDERS.fetch_add(1, Relaxed) } else { RECORDERS.fetch_sub(1, Relaxed) };
    Ok(())
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => define_call(class), count_recorder(has_begun));
    Ok(())
}
