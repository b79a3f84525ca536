//! Joining, repeating and padding.

use magnus::value::ReprValue;
use magnus::{Error, Integer, RArray, RModule, Value};
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::composed::padding::Source;
use opencl_rb_array::number::Number;
use opencl_rb_core::refuse;

use super::arguments::{Given, Owned, array_of};
use super::object::NdArray;
use super::shapes;
use crate::check::{self, items};
use crate::element::is_number;
use crate::fault::Outcome;
use crate::values::excerpt;
use crate::vm::Vm;

const MODES: [(&str, Option<Source>); 5] = [
    ("constant", None),
    ("edge", Some(Source::Edge)),
    ("wrap", Some(Source::Wrap)),
    ("reflect", Some(Source::Reflect)),
    ("symmetric", Some(Source::Symmetric)),
];

fn concatenate(vm: &Vm, first: Given, others: RArray, axis: Value) -> Outcome<NdArray> {
    let axis = shapes::axis(axis, first.array.shape().len())?;
    let others = items(others).map(|other| array_of(vm, &first.home, other)).collect::<Outcome<Vec<_>>>()?;
    first.home.make(vm, |session| session.concatenate(&Vec::from_iter([&first.array].into_iter().chain(&others)), axis))
}

/// The counts are for the last axes.
fn tile(vm: &Vm, array: Given, counts: Value) -> Outcome<NdArray> {
    let (counts, own) = (shapes::shape(counts)?, array.array.shape());
    let rank = own.len().max(counts.len());
    array.home.make(vm, |session| {
        let whole =
            array.array.view(array.array.layout.broadcast_to(&[&vec![1; rank - own.len()], &own[..]].concat())?);
        let mut steps = (rank - counts.len()..).zip(counts).filter(|step| step.1 != 1).peekable();
        match steps.peek() {
            None => session.copy(&whole),
            Some(_) => steps.try_fold(whole, |tiled, (axis, count)| session.stretch(&tiled, axis, count, false)),
        }
    })
}

fn repeat(vm: &Vm, array: Given, counts: Value, axis: Value) -> Outcome<NdArray> {
    let axis = shapes::axis(axis, array.array.shape().len())?;
    if is_number(counts) {
        let count = check::size(counts, "the count")?;
        return array.home.make(vm, |session| session.stretch(&array.array, axis, count, true));
    }
    let counts = array_of(vm, &array.home, counts)?;
    array.home.make(vm, |session| session.repeat(&array.array, axis, &counts))
}

/// From a number, or from two.
fn pair(widths: Value) -> Option<[Value; 2]> {
    let pair = RArray::from_value(widths).map_or(Some([widths; 2]), |both| both.to_value_array().ok())?;
    pair.iter().all(|&width| Integer::from_value(width).is_some()).then_some(pair)
}

fn widths_of(given: Value, rank: usize) -> Outcome<Vec<[usize; 2]>> {
    let width = |given| {
        let Some([before, after]) = pair(given) else { return Ok(None) };
        Ok(Some([check::size(before, "a width")?, check::size(after, "a width")?]))
    };
    let widths = match width(given)? {
        Some(pair) => Some(vec![pair; rank]),
        None => items(check::array(given, "widths")?).take(rank + 1).map(width).collect::<Outcome<Option<Vec<_>>>>()?,
    };
    let misfit = || refuse!(Argument, "widths are a number, a pair, or {rank} pairs; not {}", excerpt(given));
    widths.filter(|all| all.len() == rank).map_or_else(misfit, Ok)
}

fn pad(vm: &Vm, given: Given, widths: Value, mode: Value, value: Value) -> Outcome<NdArray> {
    let (array, widths) = (&given.array, widths_of(widths, given.array.shape().len())?);
    if let Some(source) = check::choice(mode, &MODES, "mode:")? {
        return given
            .home
            .with_session(vm, |session| session.pad_from(array, &widths, source))
            .map(|it| given.derive(it));
    }
    let zero = Owned::Number(if array.ty == Type::Bool { Number::Bool(false) } else { Number::Integer(0) });
    let value = if value.to_bool() { Owned::new(vm, &given.home, value, Some(array.ty))? } else { zero };
    given.home.make(vm, |session| session.pad_with(array, &widths, value.operand()))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => concatenate(first, others, axis), tile(array, counts), repeat(array, counts, axis));
    expose!(arrays => pad(array, widths, mode, value));
    Ok(())
}
