//! Fourier transforms, convolutions, Einstein's sums and the factoring of matrices.

use magnus::{Error, RArray, RModule, Symbol, Value};
use opencl_rb_array::algorithms::convolve::Mode;
use opencl_rb_array::algorithms::fft::Kind;
use opencl_rb_array::algorithms::linalg::Task;
use opencl_rb_core::refuse;

use super::arguments::{Given, Owned, companion};
use super::object::NdArray;
use crate::fault::Outcome;
use crate::vm::Vm;

fn named<T: Copy>(value: Value, table: &[(&str, T)]) -> Outcome<T> {
    let name = Symbol::from_value(value).map(Symbol::name).transpose()?.unwrap_or_default();
    table.iter().find(|row| row.0 == name).map_or_else(|| refuse!(Argument, "{name:?} is not known"), |row| Ok(row.1))
}

fn fft(vm: &Vm, array: Given, axis: usize, length: usize, kind: Value, scale: f64) -> Outcome<NdArray> {
    let kinds = [("fft", Kind::Forward), ("ifft", Kind::Inverse), ("rfft", Kind::FromReals), ("irfft", Kind::ToReals)];
    let kind = named(kind, &kinds)?;
    array.home.make(vm, |session| session.fft(&array.array, axis, length, kind, scale))
}

fn convolve(vm: &Vm, array: Given, weights: Given, mode: Value) -> Outcome<NdArray> {
    let mode = named(mode, &[("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)])?;
    let weights = companion(&array, &weights)?;
    array.home.make(vm, |session| session.convolve(&array.array, weights, mode))
}

fn einsum(vm: &Vm, first: Given, subscripts: String, arrays: RArray) -> Outcome<NdArray> {
    let operands = Owned::all(vm, &first.home, arrays)?;
    let arrays: Vec<_> = operands.iter().filter_map(Owned::array).collect();
    first.home.make(vm, |session| session.einsum(&subscripts, &arrays))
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
    let (task, right) = (named(task, &tasks)?, right.as_ref().map(|right| companion(&matrices, right)).transpose()?);
    let results = matrices.home.with_session(vm, |session| session.factor(task, &matrices.array, right))?;
    Ok(vm.ruby.ary_from_iter(results.into_iter().map(|result| matrices.home.wrap(result))))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => fft(array, axis, length, kind, scale), convolve(array, weights, mode));
    expose!(arrays => einsum(first, subscripts, arrays), factor(task, matrices, right));
    Ok(())
}
