//! The elementwise methods, each from its row of the compiler's table.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use magnus::rb_sys::AsRawId;
use magnus::{Error, Module, RArray, RClass, RModule, Ruby, Symbol, Value, method};
use opencl_rb_array::compiler::function::Snippet;
use opencl_rb_array::compiler::operations::Op;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::elementwise::Operand;
use opencl_rb_core::refuse;

use super::arguments::{Given, Owned};
use super::object::NdArray;
use crate::boundary::cross;
use crate::check;
use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::vm::Vm;

/// By the id of the method's name.
static OPERATIONS: OnceLock<BTreeMap<rb_sys::ID, Op>> = OnceLock::new();

fn operation(name: rb_sys::ID) -> Outcome<Op> {
    OPERATIONS.get().and_then(|all| all.get(&name).copied()).map_or_else(|| refuse!(Internal, "no such operation"), Ok)
}

/// Every operation's method. It knows which by the name that it was defined with.
fn operate<const OTHERS: usize>(ruby: &Ruby, this: Value, others: [Value; OTHERS]) -> Result<Value, Error> {
    cross(ruby, |vm| {
        // SAFETY: called with the GVL, inside a method.
        let (op, this) = (operation(unsafe { rb_sys::rb_frame_this_func() })?, Given::from_ruby(this)?);
        let other = |at: usize| others.get(at).map(|&value| Owned::new(vm, &this.home, value, None)).transpose();
        let (others, own) = ([other(0)?, other(1)?], Operand::Array(&this.array));
        let [second, third] = others.each_ref().map(|other| other.as_ref().map_or(own, Owned::operand));
        this.home.make(vm, |session| session.apply(op, &[own, second, third][..=OTHERS]))
    })
}

fn unary(ruby: &Ruby, this: Value) -> Result<Value, Error> {
    operate(ruby, this, [])
}

fn binary(ruby: &Ruby, this: Value, other: Value) -> Result<Value, Error> {
    operate(ruby, this, [other])
}

fn ternary(ruby: &Ruby, this: Value, second: Value, third: Value) -> Result<Value, Error> {
    operate(ruby, this, [second, third])
}

/// With a number on the left.
fn reflect(vm: &Vm, name: Value, number: Value, array: Given) -> Outcome<NdArray> {
    let Some(name) = Symbol::from_value(name) else { refuse!(Type, "an operation's name is a Symbol") };
    let (op, number) = (operation(magnus::value::Id::from(name).as_raw())?, Owned::new(vm, &array.home, number, None)?);
    array.home.make(vm, |session| session.apply(op, &[number.operand(), Operand::Array(&array.array)]))
}

fn complex(vm: &Vm, array: Given, real: Value, imaginary: Value) -> Outcome<NdArray> {
    let parts = [Owned::new(vm, &array.home, real, None)?, Owned::new(vm, &array.home, imaginary, None)?];
    array.home.make(vm, |session| session.apply(Op::Complex, &parts.each_ref().map(Owned::operand)))
}

fn cast(vm: &Vm, array: Given, ty: Type) -> Outcome<NdArray> {
    array.home.with_session(vm, |session| session.cast(&array.array, ty)).map(|cast| array.derive(cast))
}

fn round_to(vm: &Vm, array: Given, digits: Value) -> Outcome<NdArray> {
    let digits = check::saturated(digits, "digits")?.clamp(-400, 400) as i32;
    array.home.make(vm, |session| session.round_to(&array.array, digits))
}

fn select(vm: &Vm, mask: Given, if_true: Value, if_false: Value) -> Outcome<NdArray> {
    let choices = [Owned::new(vm, &mask.home, if_true, None)?, Owned::new(vm, &mask.home, if_false, None)?];
    mask.home.make(vm, |session| session.select(&mask.array, choices.each_ref().map(Owned::operand)))
}

/// `array` says whose context the operands are of.
fn common_type(vm: &Vm, array: Given, operands: RArray) -> Outcome<Symbol> {
    let operands = Owned::all(vm, &array.home, operands)?;
    let ty = array.home.with_session(vm, |session| {
        Ok(session.common_type(&operands.iter().map(Owned::operand).collect::<Vec<_>>()))
    })?;
    Ok(vm.ruby.to_symbol(ty.name()))
}

fn call_snippet(vm: &Vm, array: Given, snippet: Snippet, operands: RArray) -> Outcome<NdArray> {
    let operands = Owned::all(vm, &array.home, operands)?;
    array
        .home
        .make(vm, |session| session.call_snippet(&snippet, &operands.iter().map(Owned::operand).collect::<Vec<_>>()))
}

pub fn init(class: RClass, arrays: RModule) -> Result<(), Error> {
    let (ruby, named) = (Ruby::get_with(class), Op::ALL.iter().filter(|op| !op.row().name.is_empty()));
    OPERATIONS.get_or_init(|| named.clone().map(|&op| (ruby.intern(op.row().name).as_raw(), op)).collect());
    for row in named.map(|op| op.row()) {
        match row.arity {
            1 => class.define_method(row.name, method!(unary, 0)),
            2 => class.define_method(row.name, method!(binary, 1)),
            _ => class.define_method(row.name, method!(ternary, 2)),
        }?;
    }
    expose!(arrays => reflect(name, number, array), cast(array, ty), round_to(array, digits), select(mask, if_true, if_false));
    expose!(arrays => common_type(array, operands), call_snippet(array, snippet, operands), complex(array, real, imaginary));
    Ok(())
}
