//! `NDArray#map`, `NDArray.build`, and the blocks of reductions and scans.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{RArray, RModule};
use opencl_rb_array::array::Array;
use opencl_rb_array::blocks::Given;
use opencl_rb_array::layout::{Layout, broadcast};
use opencl_rb_compiler::function::Slot;
use opencl_rb_compiler::proof;
use opencl_rb_compiler::ruby::{Calculation, Item, Purpose, Request};
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::refuse;

use super::closure::NativeClosure;
use super::compiling::compiling;
use super::gather::Gathering;
use super::variants::Variants;
use crate::check::items;
use crate::fault::Outcome;
use crate::memory::NativeMemory;
use crate::nd_array::arguments::Owned;
use crate::nd_array::object::{Home, NdArray};
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

/// A block keeps so many signatures, and forgets the oldest.
const MOST_SIGNATURES: usize = 32;

/// `sides` are those of an array that is being built.
fn calculation(
    vm: &Vm,
    home: &Home,
    closure: &NativeClosure,
    (given, purpose): (&Gathering, Purpose),
    sides: &[usize],
) -> Outcome<Arc<Calculation>> {
    let (code, target) = (closure.code(vm.ruby)?, home.with_session(vm, |session| Ok(session.target().clone()))?);
    let is_it = |variants: &Arc<Variants<Calculation>>| {
        let request = &variants.specialization.request;
        (&request.signature[..], request.purpose, &request.target) == (&given.items[..], purpose, &target)
    };
    let known = code.translations.lock().iter().rev().find(|it| is_it(it)).cloned();
    let variants = match known {
        Some(variants) => variants,
        None => {
            let request = Request { signature: given.items.to_vec(), purpose, name: "block".into(), target };
            let (variants, mut all) = (Arc::new(Variants::new(vm, request)?), code.translations.lock());
            all.push(variants.clone());
            let excess = all.len().saturating_sub(MOST_SIGNATURES);
            all.drain(..excess);
            variants
        }
    };
    let global: Shape = sides.iter().map(|&side| side.max(1)).collect();
    let shape = proof::Shape { global: &global, local: &[], offset: &[], arguments: &given.numbers };
    variants.covering(variants.specialization.doubts(shape, true), |specialization, doubts| {
        compiling(vm, move || specialization.calculation(&doubts))
    })
}

fn call(vm: &Vm, home: &Home, given: &Gathering, calculation: &Calculation, shape: Shape) -> Outcome<NdArray> {
    let mut operands = Vec::new();
    for (&leaf, slot) in calculation.leaves.iter().zip(&calculation.routine.slots) {
        let value = given.leaves.get(leaf);
        operands.push(match (Wrapped::<NativeMemory>::of(value), slot) {
            _ if value.is_nil() => Err(given.numbers[leaf] as usize),
            (Some(buffer), &Slot::Memory(ty)) => {
                let (memory, own) = (buffer.get()?, home.with_session(vm, |session| session.context())?);
                if !Arc::ptr_eq(&memory.context.state, &own.state) {
                    refuse!(Argument, "the block uses a buffer of another context");
                }
                Ok(Owned::Array(Array::over(
                    buffer.held.clone(),
                    ty,
                    Layout::dense([memory.size / ty.size()][..].into()),
                    true,
                )?))
            }
            _ => Ok(Owned::new(vm, home, value, None)?),
        });
    }
    let operands: Vec<_> = operands
        .iter()
        .map(|it| it.as_ref().map_or_else(|axis| Given::Position(*axis), |it| Given::Operand(it.operand())))
        .collect();
    home.make(vm, |session| session.call_block(calculation, &operands, shape))
}

/// The first operand is an array. Each other is an array or a number.
fn map(vm: &Vm, closure: Wrapped<NativeClosure>, operands: RArray, ty: Option<Type>) -> Outcome<NdArray> {
    let (home, purpose) = (Wrapped::<NdArray>::from_ruby(operands.entry(0)?)?.home.clone(), Purpose::Element(ty));
    let (mut given, mut shape) = (Gathering::new(vm, purpose), Shape::new());
    given.block(&closure)?;
    for operand in items(operands) {
        match Wrapped::<NdArray>::of(operand) {
            Some(array) => {
                shape = broadcast(&shape, array.array.shape())?;
                if array.array.ty.is_complex() {
                    refuse!(
                        Type,
                        "map takes no complex arrays; pass their parts, as in z.real.map(z.imag) {{ |x, y| ... }}"
                    );
                }
                given.add(Item::Element(array.array.ty.computed()), operand, 0)?;
            }
            None => given.argument(operand)?.map_or(Outcome::Ok(()), |why| refuse!(Type, "an operand of map {why}"))?,
        }
    }
    call(vm, &home, &given, &*calculation(vm, &home, &closure, (&given, purpose), &[])?, shape)
}

fn build(vm: &Vm, home: Home, closure: Wrapped<NativeClosure>, shape: Shape, ty: Option<Type>) -> Outcome<NdArray> {
    let mut given = Gathering::new(vm, Purpose::Element(ty));
    given.block(&closure)?;
    (0..shape.len())
        .try_for_each(|axis| given.add(Item::Position(axis as u8), vm.ruby.qnil().as_value(), axis as u64))?;
    call(vm, &home, &given, &*calculation(vm, &home, &closure, (&given, Purpose::Element(ty)), &shape)?, shape)
}

/// The block as a snippet over `a` and `b`, and its preamble.
fn combination(vm: &Vm, home: Home, closure: Wrapped<NativeClosure>, ty: Type) -> Outcome<(String, String)> {
    let mut given = Gathering::new(vm, Purpose::Fold(ty));
    given.block(&closure)?;
    (0..2).try_for_each(|_| given.add(Item::Element(ty), vm.ruby.qnil().as_value(), 0))?;
    let calculation = calculation(vm, &home, &closure, (&given, Purpose::Fold(ty)), &[])?;
    let operands: Vec<_> = calculation.leaves.iter().map(|&leaf| ["a", "b"][leaf]).collect();
    Ok((format!("{}({})", calculation.routine.name, operands.join(", ")), calculation.routine.text.clone()))
}

pub fn init(blocks: RModule) -> Result<(), magnus::Error> {
    expose!(blocks => map(closure, operands, ty), build(home, closure, shape, ty), combination(home, closure, ty));
    Ok(())
}
