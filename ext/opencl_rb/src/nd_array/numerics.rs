//! Fourier transforms, convolutions, Einstein's sums and linear algebra.

use magnus::value::ReprValue;
use magnus::{Error, RArray, RModule, Symbol, Value};
use opencl_rb_array::algorithms::convolve::Mode;
use opencl_rb_array::algorithms::fft::Kind;
use opencl_rb_array::algorithms::linalg::Task;
use opencl_rb_array::composed::norms::MatrixOrder;
use opencl_rb_core::refuse;

use super::arguments::{Given, Owned, companion, result};
use super::object::NdArray;
use super::shapes;
use crate::check;
use crate::fault::Outcome;
use crate::values::{FromRuby, excerpt};
use crate::vm::Vm;

/// Each with the complex transform in its direction.
const TRANSFORMS: [(&str, (Kind, Kind)); 4] = [
    ("fft", (Kind::Forward, Kind::Forward)),
    ("ifft", (Kind::Inverse, Kind::Inverse)),
    ("rfft", (Kind::FromReals, Kind::Forward)),
    ("irfft", (Kind::ToReals, Kind::Inverse)),
];
/// The power of the length that a forward transform is divided by. An inverse takes the rest.
const NORMS: [(&str, f64); 3] = [("backward", 0.0), ("ortho", 0.5), ("forward", 1.0)];

/// With NumPy's lengths and scaling. The last axis takes `kind`, and the others the complex transform.
fn fft(vm: &Vm, array: Given, kind: Value, lengths: Option<RArray>, axes: Value, norm: Value) -> Outcome<NdArray> {
    let ((kind, complex), rank) = (check::choice(kind, &TRANSFORMS, "a transform")?, array.array.shape().len());
    let axes = match lengths.filter(|_| axes.is_nil()) {
        Some(lengths) => shapes::axes(vm.ruby.ary_from_iter(-(lengths.len() as i64)..0).as_value(), rank)?,
        None => shapes::axes(axes, rank)?,
    };
    if let Some(lengths) = lengths.filter(|lengths| lengths.len() != axes.len()) {
        refuse!(Argument, "shape: {lengths} does not fit axes {axes:?}");
    }
    if axes.is_empty() {
        refuse!(Argument, "a Fourier transform needs an axis");
    }
    let step = |(at, &axis): (usize, &usize)| {
        let (kind, side) = (if at + 1 == axes.len() { kind } else { complex }, array.array.shape()[axis]);
        let usual = if matches!(kind, Kind::ToReals) { 2 * side.saturating_sub(1) } else { side };
        let given = lengths.map(|lengths| lengths.entry::<Option<Value>>(at as isize)).transpose()?.flatten();
        Ok((axis, given.map_or(Ok(usual), |length| check::positive(length, "n:", check::LARGEST_SIZE))?, kind))
    };
    let (mut steps, power) =
        (axes.iter().enumerate().map(step).collect::<Outcome<Vec<_>>>()?, check::choice(norm, &NORMS, "norm:")?);
    if !matches!(kind, Kind::ToReals) {
        steps.reverse();
    }
    let power = if matches!(complex, Kind::Inverse) { power - 1.0 } else { -power };
    array.home.make(vm, |session| {
        steps.into_iter().try_fold(array.array.clone(), |signal, (axis, length, kind)| {
            session.fft(&signal, axis, length, kind, (length as f64).powf(power))
        })
    })
}

fn convolve(vm: &Vm, array: Given, weights: Given, mode: Value) -> Outcome<NdArray> {
    let mode = check::choice(mode, &[("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)], "mode:")?;
    let weights = companion(&array, &weights)?;
    array.home.make(vm, |session| session.convolve(&array.array, weights, mode))
}

fn einsum(vm: &Vm, first: Given, subscripts: Value, arrays: RArray) -> Outcome<Value> {
    let subscripts = check::text(subscripts, "subscripts")?;
    let operands = Owned::all(vm, &first.home, arrays)?;
    let arrays: Vec<_> = operands.iter().filter_map(Owned::array).collect();
    result(vm, first.home.make(vm, |session| session.einsum(&subscripts, &arrays))?, false)
}

fn factor(vm: &Vm, task: Value, matrices: Given, right: Option<Given>) -> Outcome<RArray> {
    let tasks = [
        ("solve", Task::Solve),
        ("det", Task::Determinant),
        ("cholesky", Task::Cholesky),
        ("qr", Task::Qr { is_complete: false }),
        ("complete_qr", Task::Qr { is_complete: true }),
        ("svdvals", Task::SingularValues),
        ("svd", Task::Svd { is_complete: false }),
        ("complete_svd", Task::Svd { is_complete: true }),
        ("eigvalsh", Task::Eigenvalues),
        ("eigh", Task::Eigh),
    ];
    let (task, right) =
        (check::choice(task, &tasks, "a task")?, right.as_ref().map(|right| companion(&matrices, right)).transpose()?);
    matrices.home.make_all(vm, |session| session.factor(task, &matrices.array, right))
}

fn tolerance(vm: &Vm, given: Value) -> Outcome<Option<f64>> {
    if !given.to_bool() {
        return Ok(None);
    }
    if !check::is_real(check::instance(given, vm.ruby.class_numeric().as_value(), "rtol:")?)?
        || !given.funcall(">=", (0,))?
    {
        refuse!(Argument, "rtol: must be zero or more, not {given}");
    }
    FromRuby::from_ruby(given)
}

fn matrix_rank(vm: &Vm, matrix: Given, rtol: Value) -> Outcome<Value> {
    let tolerance = tolerance(vm, rtol)?;
    result(vm, matrix.home.make(vm, |session| session.matrix_rank(&matrix.array, tolerance))?, false)
}

fn pseudo_inverse(vm: &Vm, matrix: Given, rtol: Value) -> Outcome<NdArray> {
    let tolerance = tolerance(vm, rtol)?;
    matrix
        .home
        .make(vm, |session| session.cast_back(session.pseudo_inverse(&matrix.array, tolerance)?, matrix.array.ty))
}

fn least_squares(vm: &Vm, matrix: Given, sides: Given, rtol: Value) -> Outcome<RArray> {
    let (tolerance, sides) = (tolerance(vm, rtol)?, companion(&matrix, &sides)?);
    let all = matrix.home.with_session(vm, |session| session.least_squares(&matrix.array, sides, tolerance))?;
    let keeps_axes = [true, false, false, true];
    vm.ruby.ary_try_from_iter(
        all.into_iter().zip(keeps_axes).map(|(array, keeps)| result(vm, matrix.home.wrap(array), keeps)),
    )
}

fn order_of(order: Value) -> Outcome<Option<f64>> {
    check::is_real(order)?.then(|| f64::from_ruby(order)).transpose()
}

/// The axes stay, at size 1.
fn vector_norms(vm: &Vm, array: Given, order: Value, axes: Value) -> Outcome<NdArray> {
    let Some(order) = order_of(order)? else {
        refuse!(Argument, "a vector's norm has a real order, not {}", excerpt(order))
    };
    let axes = shapes::axes(axes, array.array.shape().len())?;
    array.home.make(vm, |session| session.cast_back(session.vector_norms(&array.array, order, &axes)?, array.array.ty))
}

fn matrix_norms(vm: &Vm, array: Given, order: Value) -> Outcome<NdArray> {
    let order = match Symbol::from_value(order).and_then(|symbol| symbol.name().ok()).as_deref() {
        Some("fro") => MatrixOrder::Frobenius,
        Some("nuc") => MatrixOrder::Nuclear,
        _ => order_of(order)?.map_or(MatrixOrder::Unknown, MatrixOrder::Real),
    };
    array.home.make(vm, |session| session.cast_back(session.matrix_norms(&array.array, order)?, array.array.ty))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => fft(array, kind, lengths, axes, norm), convolve(array, weights, mode));
    expose!(arrays => matrix_rank(matrix, rtol), pseudo_inverse(matrix, rtol), least_squares(matrix, sides, rtol));
    expose!(arrays => vector_norms(array, order, axes), matrix_norms(array, order));
    expose!(arrays => einsum(first, subscripts, arrays), factor(task, matrices, right));
    Ok(())
}
