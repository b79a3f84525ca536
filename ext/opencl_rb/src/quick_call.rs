//! `Kernel#call` itself. A Ruby method with a splat and keywords costs as much as the whole launch.

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{LazyId, ReprValue};
use magnus::{Fixnum, IntoValue, Module, RArray, RClass, RModule, Ruby, Value, method};
use opencl_rb_core::element::{Element, Number};
use opencl_rb_core::kernel::quick::{self, Given};
use opencl_rb_core::kernel::signature::Argument;
use opencl_rb_core::memory::Memory;
use rb_sys::{ID2SYM, Qundef, RHASH_SIZE, VALUE};

use crate::arguments::NativeLiteral;
use crate::boundary::cross;
use crate::check::truth;
use crate::element::plain_number;
use crate::fault::Outcome;
use crate::held::borrow;
use crate::kernel::NativeKernel;
use crate::memory::NativeMemory;
use crate::recorder;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::{Wrapped, data_of, native_of, raw_id};

/// The commonest keywords: `global:`, and perhaps `local:` and `checked:`.
#[derive(Clone, Copy)]
pub struct Usual {
    pub global: Value,
    pub local: Option<Value>,
    pub checked: Option<bool>,
}

fn call(ruby: &Ruby, owner: Value, arguments: &[Value]) -> Result<Value, magnus::Error> {
    with_keywords(ruby, owner, arguments, |vm, arguments, usual| launch_usual(vm, owner, arguments, usual))
}

/// For the body of a `call`. Any but the usual keywords, and a recording, go to the owner's `call_in_full`.
#[inline(always)]
pub fn with_keywords(
    ruby: &Ruby,
    owner: Value,
    arguments: &[Value],
    launch: impl FnOnce(&Vm, &[Value], Usual) -> Outcome<()>,
) -> Result<Value, magnus::Error> {
    cross(ruby, |vm| {
        // SAFETY: called with the GVL, inside a method.
        let has_keywords = unsafe { rb_sys::rb_keyword_given_p() } != 0;
        let (keywords, arguments) = match arguments.split_last() {
            Some((&keywords, others)) if has_keywords => (Some(keywords), others),
            _ => (None, arguments),
        };
        match keywords.and_then(usual).filter(|_| !recorder::is_any_open()) {
            Some(usual) => launch(vm, arguments, usual),
            None => call_in_ruby(ruby, owner, arguments, keywords),
        }
    })
}

#[inline(always)]
pub fn launch_usual(vm: &Vm, kernel: Value, arguments: &[Value], usual: Usual) -> Outcome<()> {
    launch(kernel, arguments, usual).map_or_else(|| call_with_usual(vm, kernel, arguments, usual), Ok)
}

#[inline(never)]
fn call_with_usual(vm: &Vm, owner: Value, arguments: &[Value], Usual { global, local, checked }: Usual) -> Outcome<()> {
    let (ruby, kernel) = (vm.ruby, Wrapped::<NativeKernel>::from_ruby(owner)?);
    let keywords = [global, local.into_value_with(ruby), ruby.qnil().as_value(), checked.into_value_with(ruby)];
    kernel.call_at_home(vm, ruby.ary_new_from_values(arguments), keywords)
}

#[cold]
fn call_in_ruby(ruby: &Ruby, owner: Value, arguments: &[Value], keywords: Option<Value>) -> Outcome<()> {
    Ok(owner.funcall::<_, _, Value>("call_in_full", (ruby.ary_new_from_values(arguments), keywords)).map(drop)?)
}

#[inline(always)]
fn usual(keywords: Value) -> Option<Usual> {
    static GLOBAL: LazyId = LazyId::new("global");
    static LOCAL: LazyId = LazyId::new("local");
    static CHECKED: LazyId = LazyId::new("checked");
    let global = keyword(keywords, &GLOBAL).filter(|global| !global.is_nil())?;
    // SAFETY: keywords come as a Hash.
    let (local, checked) = match unsafe { RHASH_SIZE(keywords.as_raw()) } {
        1 => (None, None),
        count => match (count, keyword(keywords, &LOCAL)) {
            (2, Some(local)) => (Some(local), None),
            (2, local @ None) | (3, local @ Some(_)) => (local, Some(truth(keyword(keywords, &CHECKED)?)?)),
            _ => return None,
        },
    };
    Some(Usual { global, local: local.filter(|local| !local.is_nil()), checked })
}

/// No Ruby runs in here and the GVL is kept, so nothing is collected or released.
#[inline(always)]
fn launch(owner: Value, arguments: &[Value], Usual { global, local, checked }: Usual) -> Option<()> {
    let (mut global_room, mut local_room) = ([0; 3], [0; 3]);
    let global = read_sizes(global, &mut global_room)?;
    let local = local.map_or(Some(&[][..]), |local| read_sizes(local, &mut local_room))?;
    // SAFETY: see above.
    let (kernel, queue) = unsafe {
        let native = data_of::<NativeKernel>(native_of(owner)?)?.as_ref();
        (borrow(&native.held)?, borrow(&native.home)?)
    };
    quick::launch(kernel, queue, arguments.iter().map(Passed), (global, local), checked)
}

/// An argument. Only `launch` makes one, so what it holds outlasts the borrow.
#[derive(Clone, Copy)]
struct Passed<'a>(&'a Value);

impl<'a> Given<'a> for Passed<'a> {
    #[inline(always)]
    fn integer(self) -> Option<i64> {
        Fixnum::from_value(*self.0).map(Fixnum::to_i64)
    }

    #[inline(always)]
    fn real(self) -> Option<f64> {
        match plain_number(self.0.as_raw())? {
            Number::Real(value) => Some(value),
            Number::Integer(_) => None,
        }
    }

    #[inline(always)]
    fn buffer(self) -> Option<(&'a Memory, &'a Element)> {
        // SAFETY: see the type.
        unsafe {
            let buffer = data_of::<NativeMemory>(native_of(*self.0)?)?.as_ref();
            Some((borrow(&buffer.held)?, &buffer.element))
        }
    }

    fn is_null(self) -> bool {
        let literal = native_of(*self.0).and_then(data_of::<NativeLiteral>);
        // SAFETY: see the type.
        literal.is_some_and(|literal| matches!(unsafe { literal.as_ref() }.0, Argument::Null))
    }
}

#[inline(always)]
fn keyword(keywords: Value, name: &LazyId) -> Option<Value> {
    // SAFETY: keywords come as a Hash, and looking a Symbol up in one runs no Ruby.
    unsafe {
        let raw = rb_sys::rb_hash_lookup2(keywords.as_raw(), ID2SYM(raw_id(name, keywords)), Qundef as VALUE);
        (raw != Qundef as VALUE).then(|| Value::from_raw(raw))
    }
}

#[inline(always)]
fn read_sizes(value: Value, room: &mut [usize; 3]) -> Option<&[usize]> {
    let size_of = |value| usize::try_from(Fixnum::from_value(value)?.to_i64()).ok();
    if let Some(size) = size_of(value) {
        room[0] = size;
        return Some(&room[..1]);
    }
    let array = RArray::from_value(value).filter(|array| !array.is_empty())?;
    let sizes = room.get_mut(..array.len())?;
    // SAFETY: no Ruby runs while the slice is held.
    for (size, &value) in sizes.iter_mut().zip(unsafe { array.as_slice() }) {
        *size = size_of(value)?;
    }
    Some(sizes)
}

fn define_call(_: &Vm, class: Value) -> Outcome<()> {
    Ok(<RClass as magnus::TryConvert>::try_convert(class)?.define_method("call", method!(call, -1))?)
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => define_call(class));
    Ok(())
}
