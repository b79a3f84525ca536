//! `Native::Shapes`: shapes and axes as users give them, and nested Arrays.

use magnus::value::ReprValue;
use magnus::{Error, Integer, Module, RArray, RModule, Ruby, Value};
use opencl_rb_array::compiler::shape::Shape;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::layout::{MOST_DIMENSIONS, check_shape};
use opencl_rb_core::refuse;

use super::arguments::Given;
use crate::check::{self, LONGEST_LIST, items, truth};
use crate::element::rows_of;
use crate::fault::Outcome;
use crate::values::nested_size;

pub fn shape(given: Value) -> Outcome<Shape> {
    let shape: Shape = items(check::list(given, "a shape")?)
        .map(|side| check::size(side, "a shape's side"))
        .collect::<Outcome<_>>()?;
    Ok(check_shape(&shape).map(|()| shape)?)
}

/// One side may be -1, for whatever is left.
pub fn reshaped(own: &[usize], given: Value) -> Outcome<Shape> {
    let (sides, size) = (check::list(given, "a shape")?, own.iter().product::<usize>());
    let open: Vec<_> = items(sides)
        .enumerate()
        .filter(|(_, side)| check::saturated(*side, "").is_ok_and(|it| it == -1))
        .map(|it| it.0)
        .collect();
    let mut shape = shape(sides.funcall("-", (vec![-1],))?)?;
    if let ([axis], known @ 1..) = (&open[..], shape.iter().product::<usize>()) {
        shape.insert(*axis, size / known);
    }
    if shape.len() != sides.len() || shape.iter().product::<usize>() != size {
        refuse!(
            Argument,
            "cannot reshape {own:?} to {}",
            if shape.len() == sides.len() { format!("{shape:?}") } else { sides.inspect() }
        );
    }
    Ok(check_shape(&shape).map(|()| shape)?)
}

pub fn axis(given: Value, rank: usize) -> Outcome<usize> {
    match check::saturated(given, "an axis")? {
        axis if (-(rank as i128)..rank as i128).contains(&axis) => Ok(axis.rem_euclid(rank as i128) as usize),
        _ => refuse!(Index, "axis {given} is out of range for {rank} dimension{}", if rank == 1 { "" } else { "s" }),
    }
}

/// `nil` stands for all.
pub fn axes(given: Value, rank: usize) -> Outcome<Vec<usize>> {
    if given.is_nil() || Integer::from_value(given).is_some() {
        return if given.is_nil() { Ok((0..rank).collect()) } else { Ok(vec![axis(given, rank)?]) };
    }
    let axes: Vec<_> = items(check::list(given, "axis:")?).map(|one| axis(one, rank)).collect::<Outcome<_>>()?;
    if axes.len() > rank || (1..axes.len()).any(|at| axes[..at].contains(&axes[at])) {
        refuse!(Argument, "axes {} repeat", given.inspect());
    }
    Ok(axes)
}

/// The places at which a side is cut into parts.
fn cuts(parts: Value, side: usize) -> Outcome<Vec<usize>> {
    let within = |place: i128| (if place < 0 { place + side as i128 } else { place }).clamp(0, side as i128) as usize;
    if let Some(places) = RArray::from_value(parts) {
        return items(places).map(|place| check::saturated(place, "a place").map(within)).collect();
    }
    let count = check::positive(parts, "the count of parts", LONGEST_LIST)?;
    if !side.is_multiple_of(count) {
        refuse!(Argument, "{side} places do not split into {count} equal parts; pass the places at which to cut");
    }
    Ok((1..count).map(|part| side / count * part).collect())
}

fn nest(ruby: &Ruby, values: RArray, shape: &[usize]) -> Outcome<RArray> {
    match shape {
        [] | [_] => Ok(values),
        [rows, inner @ ..] if values.is_empty() => {
            let all = ruby.ary_new();
            (0..*rows).try_for_each(|_| {
                ruby.thread_check_ints()
                    .map_err(Into::into)
                    .and_then(|()| nest(ruby, ruby.ary_new(), inner))
                    .and_then(|row| Ok(all.push(row)?))
            })?;
            Ok(all)
        }
        [_, inner @ ..] => inner.iter().try_rfold(values, |items, &side| rows_of(items, side)),
    }
}

/// Itself, its first item, that one's first, and so on. The descent is bounded, since an Array may hold itself.
fn firsts(data: Value) -> impl Iterator<Item = Value> {
    std::iter::successors(Some(data), |&outer| RArray::from_value(outer)?.entry(0).ok()).take(MOST_DIMENSIONS + 1)
}

/// Whether it is an array or an Array of booleans.
pub fn is_mask(index: Value) -> bool {
    match RArray::from_value(index) {
        Some(_) => firsts(index).last().and_then(truth).is_some(),
        None => Given::of(index).is_some_and(|given| given.array.ty == Type::Bool),
    }
}

/// A nested Array's shape, and its elements in a row. `judge` gets the count of items before they are spelled out.
pub fn unnest(mut data: RArray, judge: impl FnOnce(usize) -> Outcome<()>) -> Outcome<(Shape, RArray)> {
    let shape: Shape = firsts(data.as_value()).filter_map(RArray::from_value).map(RArray::len).collect();
    if shape.len() > MOST_DIMENSIONS {
        refuse!(Argument, "an array has at most {MOST_DIMENSIONS} dimensions");
    }
    judge(shape.iter().map(|&side| side.max(1)).fold(1, usize::saturating_mul))?;
    for (depth, &side) in shape.iter().enumerate().skip(1) {
        if let Some(odd) = items(data).position(|row| RArray::from_value(row).is_none_or(|row| row.len() != side)) {
            refuse!(Argument, "the Array is ragged: row {odd} at depth {depth} does not have {side} elements");
        }
        data = data.funcall("flatten", (1,))?;
    }
    if nested_size(data.as_value()).is_some() {
        refuse!(Argument, "the Array is ragged: it mixes numbers and Arrays");
    }
    Ok((shape, data))
}

/// Axes may come as arguments or as the keyword.
fn either(arguments: RArray, keyword: Value) -> Outcome<Value> {
    if keyword.to_bool() && !arguments.is_empty() {
        refuse!(Argument, "pass axes as arguments or as axis:, and not both");
    }
    Ok(if arguments.len() <= 1 && arguments.entry::<Value>(0)?.is_nil() { keyword } else { arguments.as_value() })
}

pub fn init(native: RModule) -> Result<(), Error> {
    let shapes = native.define_module("Shapes")?;
    functions! { shapes, _ =>
        "check" (given: Value) -> Vec<usize> { Ok(shape(given)?.to_vec()) }
        "axis" (given: Value, rank: usize) -> usize { axis(given, rank) }
        "axes" (given: Value, rank: usize) -> Vec<usize> { axes(given, rank) }
        "cuts" (parts: Value, side: usize) -> Vec<usize> { cuts(parts, side) }
        "mask?" (index: Value) -> bool { Ok(is_mask(index)) }
        "given_axes" (arguments: RArray, keyword: Value) -> Value { either(arguments, keyword) }
    }
    functions! { shapes, vm =>
        "nest" (values: RArray, shape: Vec<usize>) -> RArray { nest(vm.ruby, values, &shape) }
        "given_axis" (argument: Value, keyword: Value) -> Value {
            if argument.is_nil() { Ok(keyword) } else { either(vm.ruby.ary_new_from_values(&[argument]), keyword).map(|_| argument) }
        }
    }
    Ok(())
}
