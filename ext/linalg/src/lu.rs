//! Solutions and determinants, by elimination with partial pivoting.

use faer::linalg::solvers::Solve;
use faer::{Mat, c64};

use crate::Failure;
use crate::element::Element;

fn size<T: Element>(element: T) -> f64 {
    element.to_complex().l1_norm()
}

/// A matrix is singular if, for the worst right side, the terms of the solution cancel to their rounding errors.
/// That side has the signs of a solution with the adjoint, after Hager. The test does not mind how the rows and columns
/// are scaled. NaN passes, and gives NaN.
pub fn solve<T: Element>(matrix: &Mat<T>, right: &Mat<T>, epsilon: f64) -> Result<Mat<T>, Failure> {
    let (factors, count) = (matrix.partial_piv_lu(), matrix.nrows());
    if (0..count).any(|at| size(factors.U()[(at, at)]) == 0.0) {
        return Err(Failure::Singular);
    }
    let weighted = |weights: &dyn Fn(usize) -> f64| {
        let mut sums = vec![0.0; count];
        for (at, column) in matrix.col_iter().enumerate() {
            let weight = weights(at);
            sums.iter_mut().zip(column.iter()).for_each(|(sum, &element)| *sum += size(element) * weight);
        }
        sums
    };
    let largest: Vec<_> = matrix.col_iter().map(|column| column.norm_max()).collect();
    let scales = weighted(&|column| 1.0 / largest[column]);
    let arbitrary = |at: usize, _| T::from_complex((largest[at] * (1.0 + 3.7 * (at * at) as f64).sin()).into());
    let leanings = factors.solve_adjoint(Mat::from_fn(count, 1, arbitrary));
    let worst = |row: usize, _| T::from_complex(c64::from_polar(scales[row], leanings[(row, 0)].to_complex().arg()));
    let probe = factors.solve(Mat::from_fn(count, 1, worst));
    let cancelled = weighted(&|column| size(probe[(column, 0)]));
    match cancelled.iter().zip(&scales).any(|(sum, scale)| 2.0 * sum * epsilon > *scale) {
        true => Err(Failure::Singular),
        false => Ok(factors.solve(right)),
    }
}

/// With its sign, and the logarithm of its size.
pub fn determinant<T: Element>(matrix: &Mat<T>) -> (c64, c64, f64) {
    let factors = matrix.partial_piv_lu();
    let (mut order, mut sign) = (factors.P().arrays().0.to_vec(), c64::ONE);
    // The product is `fraction` times two to the `exponent`, so that it cannot overflow on the way.
    let (mut fraction, mut exponent) = (1.0, 0.0);
    for at in 0..order.len() {
        while order[at] != at {
            let other = order[at];
            order.swap(at, other);
            sign = -sign;
        }
        let pivot = factors.U()[(at, at)].to_complex();
        if pivot == c64::ZERO {
            return (c64::ZERO, c64::ZERO, f64::NEG_INFINITY);
        }
        let own = (pivot.norm().log2() + f64::log2(fraction)).round().clamp(-1000.0, 1000.0);
        (sign, fraction, exponent) =
            (sign * (pivot / pivot.norm()), fraction * (pivot.norm() / own.exp2()), exponent + own);
    }
    let half = (exponent / 2.0).floor();
    (
        sign * (fraction * half.exp2() * (exponent - half).exp2()),
        sign,
        fraction.ln() + exponent * std::f64::consts::LN_2,
    )
}
