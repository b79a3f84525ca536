//! Runtimes, and new arrays.

use std::sync::atomic::Ordering::Relaxed;

use magnus::value::ReprValue;
use magnus::{Error, RModule, Symbol, Value};
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::number::Number;
use opencl_rb_array::runtime::{IS_FAST_MATH, Runtime};
use opencl_rb_builds::settings;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::refuse;

use super::object::{Home, NativeRuntime, NdArray};
use super::shapes;
use super::types::{fit, require_span, symbol};
use crate::check;
use crate::context::NativeContext;
use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

fn runtime(_: &Vm, context: Wrapped<NativeContext>) -> Outcome<NativeRuntime> {
    let kernel_bytes = settings::kernel_cache_limit(&Environment::current())?;
    Ok(NativeRuntime(Runtime::new(context.held.clone(), context.home.clone(), kernel_bytes)?))
}

fn supported(vm: &Vm, home: Home, ty: Type) -> Outcome<Symbol> {
    symbol(vm, home.runtime.supported(ty)?)
}

fn is_fast_math(_: &Vm) -> Outcome<bool> {
    Ok(IS_FAST_MATH.load(Relaxed))
}

fn set_fast_math(_: &Vm, is_on: bool) -> Outcome<()> {
    IS_FAST_MATH.store(is_on, Relaxed);
    Ok(())
}

fn empty(vm: &Vm, home: Home, ty: Type, shape: Value) -> Outcome<NdArray> {
    let shape = shapes::shape(shape)?;
    home.make(vm, |session| session.empty(ty, shape))
}

fn sequence(vm: &Vm, home: Home, ty: Type, count: Value, start: Value, step: Value) -> Outcome<NdArray> {
    if home.runtime.supported(ty)? == Type::Bool {
        refuse!(Type, "a sequence is of numbers, not :bool");
    }
    let count = check::size(count, "a shape's side")?;
    let span: Value = step.funcall("*", (count.saturating_sub(1),))?;
    require_span(span.funcall::<_, _, Value>("abs", ())?.funcall("fdiv", (1,))?, home.runtime.real())?;
    [start, start.funcall("+", (span,))?].into_iter().try_for_each(|bound| fit(bound, ty))?;
    let (start, step) =
        (Number::from_ruby(start)?, if count > 1 { Number::from_ruby(step)? } else { Number::Integer(0) });
    home.make(vm, |session| session.sequence(ty, count, start, step))
}

fn unsigned(number: Value, bits: u32, name: &str) -> Outcome<u128> {
    let fitting =
        check::integer(number, name)?.to_u128().ok().filter(|number| u128::BITS - number.leading_zeros() <= bits);
    fitting.map_or_else(|| refuse!(Range, "{name} must be from 0 to 2**{bits} - 1"), Ok)
}

fn random(
    vm: &Vm,
    home: Home,
    ty: Type,
    shape: Value,
    is_normal: bool,
    seed: Value,
    counter: Value,
) -> Outcome<NdArray> {
    if is_normal && !ty.is_inexact() {
        refuse!(Type, "normal makes reals or complex numbers, not :{ty}");
    }
    if ty.size() < 4 && ty != Type::Half {
        refuse!(
            Type,
            "random makes types of 32 or 64 bits, not :{ty}; cast those of type: :uint, or for a mask compare them"
        );
    }
    let new_seed = || vm.ruby.class_random().funcall::<_, _, Value>("new_seed", ())?.funcall("&", (u64::MAX,));
    let (shape, seed) = (shapes::shape(shape)?, unsigned(if seed.is_nil() { new_seed()? } else { seed }, 64, "seed:")?);
    let counter = unsigned(counter, 128, "counter:")?;
    home.make(vm, |session| session.random(ty, shape, is_normal, seed as u64, counter))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => runtime(context), supported(home, ty), is_fast_math(), set_fast_math(is_on), empty(home, ty, shape));
    expose!(arrays => sequence(home, ty, count, start, step), random(home, ty, shape, is_normal, seed, counter));
    Ok(())
}
