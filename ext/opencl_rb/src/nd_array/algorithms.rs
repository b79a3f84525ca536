//! Reductions, scans, products, sorts and counts.

use magnus::value::ReprValue;
use magnus::{Error, RArray, RModule, Range, Ruby, Symbol, Value};
use opencl_rb_array::compiler::function::{Fold, Function, Snippet};
use opencl_rb_array::compiler::operations::Op;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::number::Number;
use opencl_rb_array::runtime::Session;
use opencl_rb_core::refuse;

use super::arguments::{Given, companion, result};
use super::object::NdArray;
use super::shapes;
use super::types::{fit, require_span};
use crate::check::{self, items};
use crate::fault::Outcome;
use crate::values::{FromRuby, excerpt};
use crate::vm::Vm;

const MOST_BINS: usize = 1 << 28;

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

fn lazy_reduce(vm: &Vm, array: Given, fold: Value, axes: Value, keeps_axes: bool) -> Outcome<NdArray> {
    let (axes, fold) = (shapes::axes(axes, array.array.shape().len())?, fold_of(fold, array.array.ty)?);
    array
        .home
        .make(vm, |session| session.cast_back(session.reduce(&array.array, fold, &axes, keeps_axes)?, array.array.ty))
}

fn reduce(vm: &Vm, array: Given, fold: Value, axes: Value, keeps_axes: bool) -> Outcome<Value> {
    if axes.is_nil() && !keeps_axes {
        total(vm, array, fold)
    } else {
        result(vm, lazy_reduce(vm, array, fold, axes, keeps_axes)?, keeps_axes)
    }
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

fn scan(vm: &Vm, array: Given, fold: Value, axis: Value, is_exclusive: bool) -> Outcome<NdArray> {
    let axis = axis.to_bool().then(|| shapes::axis(axis, array.array.shape().len())).transpose()?;
    let fold = fold_of(fold, array.array.ty)?;
    array
        .home
        .make(vm, |session| session.cast_back(session.scan(&array.array, fold, axis, is_exclusive)?, array.array.ty))
}

fn matmul(vm: &Vm, left: Given, right: Given) -> Outcome<NdArray> {
    let right = companion(&left, &right)?;
    left.home.make(vm, |session| session.matmul(&left.array, right))
}

/// Without an axis, all elements in row-major order.
fn sort(vm: &Vm, given: Given, axis: Option<Value>, is_descending: bool, gives_positions: bool) -> Outcome<NdArray> {
    let (array, axis) = (&given.array, axis.map(|axis| shapes::axis(axis, given.array.shape().len())).transpose()?);
    given.home.make(vm, |session| {
        let rows = axis.map_or_else(|| session.reshape(array, [array.size()][..].into()), |_| Ok(array.clone()))?;
        let sort = if is_descending { Session::sort_descending } else { Session::sort };
        session.reshape(&sort(session, &rows, axis.unwrap_or(0), gives_positions)?, array.shape().clone())
    })
}

/// Each has the axes at size 1.
fn quantiles(vm: &Vm, array: Given, axes: Vec<usize>, fractions: Value) -> Outcome<RArray> {
    let count: usize = axes.iter().filter_map(|&axis| array.array.shape().get(axis)).product();
    let place = |fraction: Value| {
        check::instance(fraction, vm.ruby.class_numeric().as_value(), "a fraction")?;
        if !check::is_real(fraction)? || !vm.ruby.range_new(0, 1, false)?.funcall("cover?", (fraction,))? {
            refuse!(Argument, "a quantile lies from 0 to 1, not at {fraction}");
        }
        Ok(fraction.funcall::<_, _, Value>("*", (count.saturating_sub(1),))?.funcall("divmod", (1,))?)
    };
    let places = items(check::list(fractions, "fractions")?).map(place).collect::<Outcome<Vec<_>>>()?;
    array.home.make_all(vm, |session| session.quantiles(&array.array, &axes, &places))
}

fn unique(vm: &Vm, vector: Given, wanted: [bool; 3]) -> Outcome<RArray> {
    vector.home.make_all(vm, |session| session.unique(&vector.array, wanted))
}

fn topk(vm: &Vm, array: Given, axis: usize, count: usize, is_largest: bool) -> Outcome<(NdArray, NdArray)> {
    let both = array.home.with_session(vm, |session| session.topk(&array.array, axis, count, is_largest))?;
    Ok(both.map(|result| array.home.wrap(result)).into())
}

fn nonzero(vm: &Vm, array: Given) -> Outcome<NdArray> {
    array.home.make(vm, |session| session.nonzero(&array.array))
}

/// Two finite reals that rise, and whether the second is left out.
fn histogram_bounds(values: &Given, range: Value) -> Outcome<([f64; 2], bool)> {
    let (ruby, is_exclusive) = (Ruby::get_with(range), Range::from_value(range).is_some_and(Range::excl));
    let given = match Range::from_value(range) {
        Some(range) => ruby.into_value((range.beg::<Value>()?, range.end::<Value>()?)),
        None if range.to_bool() => range,
        None if values.array.size() == 0 => ruby.into_value((0, 1)),
        None => values.object().funcall("minmax", ())?,
    };
    let is_finite =
        |bound: Value| check::is_real(bound).and_then(|is_real| Ok(is_real && bound.funcall("finite?", ())?));
    match <[Value; 2]>::from_ruby(given) {
        Ok([low, high])
            if is_finite(low)?
                && is_finite(high)?
                && low.funcall(if is_exclusive { "<" } else { "<=" }, (high,))? =>
        {
            [low, high].into_iter().try_for_each(|bound| fit(bound, values.array.ty))?;
            let margin = if low.equal(high)? { 0.5 } else { 0.0 };
            Ok(([f64::from_ruby(low)? - margin, f64::from_ruby(high)? + margin], is_exclusive))
        }
        _ => refuse!(
            Argument,
            "a histogram needs a finite range: from low to high, not {}",
            excerpt(if range.to_bool() { range } else { given })
        ),
    }
}

/// The counts and the edges. NumPy computes those in floats where they come from the extremes of floats.
fn histogram(vm: &Vm, given: Given, bins: Value, range: Value, were_floats: bool) -> Outcome<RArray> {
    let (bins, (bounds, is_exclusive)) = (check::positive(bins, "bins:", MOST_BINS)?, histogram_bounds(&given, range)?);
    let (values, span) = (&given.array, bounds[1] - bounds[0]);
    require_span(span, given.home.runtime.real())?;
    let is_narrow = range.is_nil() && were_floats && span <= Type::Float.largest();
    given.home.make_all(vm, |session| {
        let edges = session.bin_edges(values.ty, bounds, bins, is_narrow)?;
        let last = session.reshape(&edges.view(edges.layout.part(0, bins..bins + 1)), Default::default())?;
        let below = || {
            session
                .select(&session.apply(Op::Less, &[values.into(), (&last).into()])?, [values.into(), f64::NAN.into()])
        };
        Ok([session.histogram(&if is_exclusive { below()? } else { values.clone() }, &edges)?, edges])
    })
}

fn bincount(vm: &Vm, labels: Given, weights: Option<Given>, size: Option<usize>) -> Outcome<NdArray> {
    let weights = weights.as_ref().map(|weights| companion(&labels, weights)).transpose()?;
    labels.home.make(vm, |session| session.bincount(&labels.array, weights, size))
}

fn searchsorted(vm: &Vm, sorted: Given, values: Given, is_right: bool) -> Outcome<NdArray> {
    let values = companion(&sorted, &values)?;
    sorted.home.make(vm, |session| session.places_among(&sorted.array, values, is_right))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => reduce(array, fold, axes, keeps_axes), lazy_reduce(array, fold, axes, keeps_axes));
    expose!(arrays => scan(array, fold, axis, is_exclusive), matmul(left, right), nonzero(array), unique(vector, wanted));
    expose!(arrays => sort(array, axis, is_descending, gives_positions), topk(array, axis, count, is_largest));
    expose!(arrays => quantiles(array, axes, fractions), histogram(values, bins, range, were_floats));
    expose!(arrays => bincount(labels, weights, size), searchsorted(sorted, values, is_right));
    Ok(())
}
