//! Solutions and determinants, by elimination with partial pivoting.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::solve;
use faer::perm::Perm;
use faer::{Conj, Mat, MatRef, Par, c64};

use crate::Failure;
use crate::element::Element;
use crate::panels::{Elimination, eliminate};

/// A thread needs so many rows to pay for the waits at each step.
const ROWS_PER_THREAD: usize = 128;

/// faer divides by a pivot through its reciprocal, which a tiny number has not. So tiny columns are multiplied by this.
const LIFT: f64 = f64::from_bits((1023 + 600) << 52);

struct Factors<T> {
    both: Vec<T>,
    order: Perm<usize>,
    swaps: usize,
}

fn threads_for(rows: usize) -> Par {
    match faer::get_global_parallelism().degree().min(rows / ROWS_PER_THREAD) {
        0 | 1 => Par::Seq,
        count => Par::rayon(count),
    }
}

fn size(element: &[f64]) -> f64 {
    element.iter().map(|part| part.abs()).sum()
}

fn largest_of_columns<T: Element>(parts: &[f64], count: usize) -> Vec<f64> {
    let mut largest = vec![0f64; count];
    for row in parts.chunks_exact(count * T::PARTS) {
        row.chunks_exact(T::PARTS).zip(&mut largest).for_each(|(element, most)| *most = most.max(size(element)));
    }
    largest
}

/// The matrix with its tiny columns lifted, and each column's factor; unless it has none.
fn lifted<T: Element>(parts: &[f64], largest: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
    let lifts: Vec<_> = largest.iter().map(|&most| if most > 0.0 && most * LIFT < 1.0 { LIFT } else { 1.0 }).collect();
    let scaled = |(at, part): (usize, &f64)| part * lifts[at / T::PARTS % lifts.len()];
    lifts.contains(&LIFT).then(|| parts.iter().enumerate().map(scaled).collect()).map(|matrix| (matrix, lifts))
}

impl<T: Element> Factors<T> {
    fn of(parts: &[f64], count: usize) -> Self {
        let Elimination { both, order, swaps } = eliminate(parts, count);
        let mut back = vec![0; count];
        order.iter().enumerate().for_each(|(to, &from)| back[from] = to);
        Self { both, order: Perm::new_checked(order.into(), back.into(), count), swaps }
    }

    fn matrix(&self) -> MatRef<'_, T> {
        MatRef::from_column_major_slice(&self.both, self.order.len(), self.order.len())
    }

    fn pivots(&self) -> impl Iterator<Item = c64> {
        self.matrix().diagonal().column_vector().iter().map(|pivot| pivot.to_complex())
    }

    fn solved(&self, mut right: Mat<T>, is_adjoint: bool) -> Mat<T> {
        let (both, order, threads) =
            (self.matrix(), self.order.as_ref(), threads_for(right.nrows().min(4 * right.ncols())));
        let mut room = MemBuffer::new(solve::solve_in_place_scratch::<usize, T>(right.nrows(), right.ncols(), threads));
        let (sides, room) = (right.as_mut(), MemStack::new(&mut room));
        match is_adjoint {
            true => solve::solve_transpose_in_place_with_conj(both, both, order, Conj::Yes, sides, threads, room),
            false => solve::solve_in_place_with_conj(both, both, order, Conj::No, sides, threads, room),
        }
        right
    }
}

/// A matrix is singular if, for the worst right side, the terms of the solution cancel to their rounding errors.
/// That side has the signs of a solution with the adjoint, after Hager. The test does not mind how the rows and columns
/// are scaled. NaN passes, and gives NaN.
pub fn solve<T: Element>(parts: &[f64], right: Mat<T>, epsilon: f64) -> Result<Mat<T>, Failure> {
    let count = right.nrows();
    let largest = largest_of_columns::<T>(parts, count);
    if let Some((matrix, lifts)) = lifted::<T>(parts, &largest) {
        let found = solve::<T>(&matrix, right, epsilon)?;
        let element = |row: usize, column: usize| T::from_complex(found[(row, column)].to_complex() * lifts[row]);
        return Ok(Mat::from_fn(count, found.ncols(), element));
    }
    let factors = Factors::<T>::of(parts, count);
    if factors.pivots().any(|pivot| pivot == c64::ZERO) {
        return Err(Failure::Singular);
    }
    let rows = || parts.chunks_exact(count * T::PARTS).map(|row| row.chunks_exact(T::PARTS).map(size));
    let weighted = |weights: Vec<f64>| -> Vec<f64> {
        rows().map(|row| row.zip(&weights).map(|(size, weight)| size * weight).sum()).collect()
    };
    let scales = weighted(largest.iter().map(|most| most.recip()).collect());
    let arbitrary = |at: usize, _| T::from_complex((largest[at] * (1.0 + 3.7 * (at * at) as f64).sin()).into());
    let leanings = factors.solved(Mat::from_fn(count, 1, arbitrary), true);
    let worst = |row: usize, _| T::from_complex(c64::from_polar(scales[row], leanings[(row, 0)].to_complex().arg()));
    let probe = factors.solved(Mat::from_fn(count, 1, worst), false);
    let errors: Vec<_> = probe.col(0).iter().map(|element| 2.0 * epsilon * element.to_complex().l1_norm()).collect();
    // No row can cancel unless some column's largest term does, which spares a pass.
    let is_doubtful = errors.iter().zip(&largest).any(|(error, most)| error * most > 1.0);
    match is_doubtful && weighted(errors).iter().zip(&scales).any(|(sum, scale)| sum > scale) {
        true => Err(Failure::Singular),
        false => Ok(factors.solved(right, false)),
    }
}

/// With its sign, and the logarithm of its size.
pub fn determinant<T: Element>(parts: &[f64], count: usize) -> (c64, c64, f64) {
    let lifted = lifted::<T>(parts, &largest_of_columns::<T>(parts, count));
    let (matrix, lifts) = lifted.as_ref().map_or((parts, &[][..]), |(matrix, lifts)| (matrix, lifts));
    let factors = Factors::<T>::of(matrix, count);
    let mut sign = if factors.swaps.is_multiple_of(2) { c64::ONE } else { -c64::ONE };
    // The product is `fraction` times two to the `exponent`, so that it cannot overflow on the way.
    let (mut fraction, mut exponent) = (1.0, -lifts.iter().map(|lift| lift.log2()).sum::<f64>());
    for pivot in factors.pivots() {
        if pivot == c64::ZERO {
            return (c64::ZERO, c64::ZERO, f64::NEG_INFINITY);
        }
        let own = (pivot.norm().log2() + f64::log2(fraction)).round().clamp(-1000.0, 1000.0);
        sign *= pivot / pivot.norm();
        (fraction, exponent) = (fraction * (pivot.norm() / own.exp2()), exponent + own);
    }
    let half = (exponent / 2.0).floor();
    let size = fraction * half.exp2() * (exponent - half).exp2();
    (sign * size, sign, fraction.ln() + exponent * std::f64::consts::LN_2)
}
