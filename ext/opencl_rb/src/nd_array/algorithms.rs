//! Reductions, scans, products, sorts and counts.

use magnus::value::ReprValue;
use magnus::{Error, RModule, Symbol, Value};
use opencl_rb_array::compiler::function::{Fold, Function, Snippet};
use opencl_rb_array::compiler::operations::Op;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::number::Number;
use opencl_rb_core::refuse;

use super::arguments::{Given, companion};
use super::object::NdArray;
use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::vm::Vm;

/// From the name of a reduction, or from a snippet and its identity.
fn fold_of(value: Value, ty: Type) -> Outcome<Fold> {
    let Some(name) = Symbol::from_value(value) else {
        let [snippet, identity] = FromRuby::from_ruby(value)?;
        let ty = ty.computed();
        let (snippet, identity) = (Snippet::from_ruby(snippet)?, Number::from_ruby(identity)?.fit(ty)?);
        if snippet.result != ty || snippet.parameters.iter().map(|it| it.1).ne([ty; 2]) {
            refuse!(Type, "a fold of {ty} values takes two of them, and gives one");
        }
        return Ok(Fold { combine: Function::Snippet(snippet.into()), identity, finds_position: false });
    };
    Ok(match &*name.name()? {
        "sum" => Fold::of(Op::Add, ty.accumulator()),
        "prod" => Fold::of(Op::Multiply, ty.accumulator()),
        "min" => Fold::of(Op::Minimum, ty.computed()),
        "max" => Fold::of(Op::Maximum, ty.computed()),
        "argmin" => Fold::of(Op::Undercuts, ty.computed()),
        "argmax" => Fold::of(Op::Outdoes, ty.computed()),
        "any" => Fold::of(Op::Or, Type::Bool),
        "all" => Fold::of(Op::And, Type::Bool),
        other => refuse!(Argument, "there is no reduction named {other}"),
    })
}

fn reduce(vm: &Vm, array: Given, fold: Value, axes: Vec<usize>, keeps_axes: bool) -> Outcome<NdArray> {
    let fold = fold_of(fold, array.array.ty)?;
    array
        .home
        .make(vm, |session| session.cast_back(session.reduce(&array.array, fold, &axes, keeps_axes)?, array.array.ty))
}

/// Over all axes, to a Ruby value. Its buffer then goes back to the pool at once.
fn total(vm: &Vm, array: Given, fold: Value) -> Outcome<Value> {
    let (fold, axes) = (fold_of(fold, array.array.ty)?, (0..array.array.shape().len()).collect::<Vec<_>>());
    if fold.ty().is_complex() {
        let total = array.home.make(vm, |session| session.reduce(&array.array, fold, &axes, false))?;
        return Ok(vm.ruby.into_value(total).funcall("item", ())?);
    }
    let total =
        array.home.with_session(vm, |session| session.first(&session.reduce(&array.array, fold, &axes, false)?))?;
    Ok(match (total.as_real(), total.ty) {
        (Some(real), _) => vm.ruby.into_value(real),
        (_, Type::Bool) => vm.ruby.into_value(total.bits != 0),
        (_, Type::Ulong) => vm.ruby.into_value(total.bits),
        _ => vm.ruby.into_value(total.bits as i64),
    })
}

fn scan(vm: &Vm, array: Given, fold: Value, axis: Option<usize>, is_exclusive: bool) -> Outcome<NdArray> {
    let fold = fold_of(fold, array.array.ty)?;
    array
        .home
        .make(vm, |session| session.cast_back(session.scan(&array.array, fold, axis, is_exclusive)?, array.array.ty))
}

fn matmul(vm: &Vm, left: Given, right: Given) -> Outcome<NdArray> {
    let right = companion(&left, &right)?;
    left.home.make(vm, |session| session.matmul(&left.array, right))
}

fn sort(vm: &Vm, array: Given, axis: usize, gives_positions: bool) -> Outcome<NdArray> {
    array.home.make(vm, |session| session.sort(&array.array, axis, gives_positions))
}

fn topk(vm: &Vm, array: Given, axis: usize, count: usize, is_largest: bool) -> Outcome<(NdArray, NdArray)> {
    let both = array.home.with_session(vm, |session| session.topk(&array.array, axis, count, is_largest))?;
    Ok(both.map(|result| array.home.wrap(result)).into())
}

fn nonzero(vm: &Vm, array: Given) -> Outcome<NdArray> {
    array.home.make(vm, |session| session.nonzero(&array.array))
}

fn histogram(vm: &Vm, array: Given, edges: Given) -> Outcome<NdArray> {
    let edges = companion(&array, &edges)?;
    array.home.make(vm, |session| session.histogram(&array.array, edges))
}

fn bincount(vm: &Vm, labels: Given, weights: Option<Given>, size: Option<usize>) -> Outcome<NdArray> {
    let weights = weights.as_ref().map(|weights| companion(&labels, weights)).transpose()?;
    labels.home.make(vm, |session| session.bincount(&labels.array, weights, size))
}

fn searchsorted(vm: &Vm, sorted: Given, values: Given, is_right: bool) -> Outcome<NdArray> {
    let values = companion(&sorted, &values)?;
    sorted.home.make(vm, |session| session.searchsorted(&sorted.array, values, is_right))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => reduce(array, fold, axes, keeps_axes), scan(array, fold, axis, is_exclusive), matmul(left, right));
    expose!(arrays => sort(array, axis, gives_positions), topk(array, axis, count, is_largest));
    expose!(arrays => total(array, fold), nonzero(array), histogram(array, edges));
    expose!(arrays => bincount(labels, weights, size), searchsorted(sorted, values, is_right));
    Ok(())
}
