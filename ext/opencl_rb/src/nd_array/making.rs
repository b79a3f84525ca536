//! Runtimes, and new arrays.

use std::sync::atomic::Ordering::Relaxed;

use magnus::{Error, RModule, Symbol, Value};
use opencl_rb_array::array::Array;
use opencl_rb_array::compiler::shape::Shape;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::layout::Layout;
use opencl_rb_array::number::Number;
use opencl_rb_array::runtime::{IS_FAST_MATH, Runtime};

use super::object::{Home, NativeRuntime, NdArray};
use crate::context::NativeContext;
use crate::fault::Outcome;
use crate::memory::NativeMemory;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

fn runtime(_: &Vm, context: Wrapped<NativeContext>, kernel_bytes: u64) -> Outcome<NativeRuntime> {
    Ok(NativeRuntime(Runtime::new(context.held.clone(), context.home.clone(), kernel_bytes)?))
}

fn is_fast_math(_: &Vm) -> Outcome<bool> {
    Ok(IS_FAST_MATH.load(Relaxed))
}

fn set_fast_math(_: &Vm, is_on: bool) -> Outcome<()> {
    IS_FAST_MATH.store(is_on, Relaxed);
    Ok(())
}

/// Raises unless the type holds the number.
fn fit(_: &Vm, number: Number, ty: Type) -> Outcome<()> {
    Ok(if ty.is_complex() { number.parts(ty).map(drop) } else { number.fit(ty).map(drop) }?)
}

/// What they meet in, on a device with doubles.
fn promote(vm: &Vm, types: Vec<Type>) -> Outcome<Symbol> {
    Ok(vm.ruby.to_symbol(types.into_iter().fold(Type::Bool, |all, ty| all.promote(ty, Type::Double)).name()))
}

fn empty(vm: &Vm, home: Home, ty: Type, shape: Shape) -> Outcome<NdArray> {
    home.make(vm, |session| session.empty(ty, shape))
}

/// Unless the buffer `is_users`, the array takes it over.
fn over(
    _: &Vm,
    home: Home,
    buffer: Value,
    ty: Type,
    shape: Shape,
    strides: Vec<i64>,
    is_users: bool,
) -> Outcome<NdArray> {
    let layout = if strides.len() == shape.len() {
        Layout { shape, strides: strides.into(), offset: 0 }
    } else {
        Layout::dense(shape)
    };
    let array = Array::over(
        Wrapped::<NativeMemory>::from_ruby(buffer)?.held.clone(),
        home.runtime.supported(ty)?,
        layout,
        is_users,
    )?;
    Ok(NdArray { buffer: is_users.then(|| buffer.into()), ..home.wrap(array) })
}

fn sequence(vm: &Vm, home: Home, ty: Type, count: usize, start: Number, step: Number) -> Outcome<NdArray> {
    home.make(vm, |session| session.sequence(ty, count, start, step))
}

/// The last argument is the seed, and the counter's low and high halves.
fn random(
    vm: &Vm,
    home: Home,
    ty: Type,
    shape: Shape,
    is_normal: bool,
    [seed, low, high]: [u64; 3],
) -> Outcome<NdArray> {
    home.make(vm, |session| session.random(ty, shape, is_normal, seed, u128::from(high) << 64 | u128::from(low)))
}

fn bin_edges(vm: &Vm, home: Home, ty: Type, bounds: [f64; 2], bins: usize, is_narrow: bool) -> Outcome<NdArray> {
    home.make(vm, |session| session.bin_edges(ty, bounds, bins, is_narrow))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => runtime(context, kernel_bytes), is_fast_math(), set_fast_math(is_on), fit(number, ty));
    expose!(arrays => empty(home, ty, shape), over(home, buffer, ty, shape, strides, is_users));
    expose!(arrays => sequence(home, ty, count, start, step), random(home, ty, shape, is_normal, stream));
    expose!(arrays => bin_edges(home, ty, bounds, bins, is_narrow), promote(types));
    Ok(())
}
