//! Factors one matrix on the host, in doubles. It is a crate of its own so that faer's generics compile once.
//!
//! A matrix is its row-major elements, with a complex one's two parts side by side.

#![forbid(unsafe_code)]

mod element;
mod lu;
mod panels;

use faer::linalg::solvers::LltError;
use faer::{Mat, MatRef, Side, c64};

use element::{Element, elements_of, matrix_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// For the columns of a second matrix.
    Solve,
    /// Gives it, its sign, and the logarithm of its size.
    Determinant,
    /// The lower factor, from the lower triangle.
    Cholesky,
    Qr {
        is_complete: bool,
    },
    /// The values, the greatest first.
    SingularValues,
    /// Those, U, and the adjoint of V.
    Svd {
        is_complete: bool,
    },
    /// From the lower triangle; the least first.
    Eigenvalues,
    /// Those, and the vectors as columns.
    Eigh,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Singular,
    NotPositiveDefinite,
    NotFinite,
    NoConvergence,
}

pub struct Problem<'a> {
    pub task: Task,
    pub is_complex: bool,
    /// Of the type that the matrix came in.
    pub epsilon: f64,
    /// It is not zero.
    pub rows: usize,
    pub matrix: &'a [f64],
    pub right: &'a [f64],
}

/// Adds each result to its list.
pub fn factor(problem: &Problem, results: &mut [Vec<f64>]) -> Result<(), Failure> {
    if problem.is_complex { factor_as::<c64>(problem, results) } else { factor_as::<f64>(problem, results) }
}

fn factor_as<T: Element>(problem: &Problem, results: &mut [Vec<f64>]) -> Result<(), Failure> {
    let &Problem { task, epsilon, rows, matrix, right, .. } = problem;
    let found = match task {
        Task::Solve => vec![elements_of(lu::solve::<T>(matrix, matrix_of(right, rows), epsilon)?.as_ref()).collect()],
        Task::Determinant => {
            let (determinant, sign, logarithm) = lu::determinant::<T>(matrix, rows);
            vec![
                T::from_complex(determinant).parts().collect(),
                T::from_complex(sign).parts().collect(),
                vec![logarithm],
            ]
        }
        _ => decompose::<T>(task, matrix_of(matrix, rows))?,
    };
    results.iter_mut().zip(found).for_each(|(all, own)| all.extend(own));
    Ok(())
}

fn decompose<T: Element>(task: Task, mut matrix: Mat<T>) -> Result<Vec<Vec<f64>>, Failure> {
    if matches!(task, Task::Cholesky | Task::Eigenvalues | Task::Eigh) {
        keep_hermitian_lower(&mut matrix);
    }
    if !matrix.is_all_finite() {
        return Err(Failure::NotFinite);
    }
    let scale = scale_to_one(&mut matrix);
    let scaled = |matrix: MatRef<T>, by: f64| elements_of(matrix).map(|part| part * by).collect::<Vec<_>>();
    let values = |column: faer::ColRef<T>| column.iter().map(|value| value.to_complex().re * scale).collect();
    Ok(match task {
        Task::Cholesky => {
            let factors =
                matrix.llt(Side::Lower).map_err(|LltError::NonPositivePivot { .. }| Failure::NotPositiveDefinite)?;
            vec![scaled(factors.L(), scale.sqrt())]
        }
        Task::Qr { is_complete } => {
            let factors = matrix.qr();
            let (q, r) = (if is_complete { factors.compute_Q() } else { factors.compute_thin_Q() }, factors.thin_R());
            let mut upper = scaled(r, scale);
            upper.resize(q.ncols() * r.ncols() * T::PARTS, 0.0);
            vec![scaled(q.as_ref(), 1.0), upper]
        }
        Task::SingularValues => {
            vec![matrix.singular_values().or(Err(Failure::NoConvergence))?.iter().map(|it| it * scale).collect()]
        }
        Task::Svd { is_complete } => {
            let factors = if is_complete { matrix.svd() } else { matrix.thin_svd() }.or(Err(Failure::NoConvergence))?;
            let adjoint: Mat<T> = factors.V().adjoint().to_owned();
            vec![values(factors.S().column_vector()), scaled(factors.U(), 1.0), scaled(adjoint.as_ref(), 1.0)]
        }
        Task::Eigenvalues => {
            let found = matrix.self_adjoint_eigenvalues(Side::Lower).or(Err(Failure::NoConvergence))?;
            vec![found.iter().map(|it| it * scale).collect()]
        }
        _ => {
            let factors = matrix.self_adjoint_eigen(Side::Lower).or(Err(Failure::NoConvergence))?;
            vec![values(factors.S().column_vector()), scaled(factors.U(), 1.0)]
        }
    })
}

fn keep_hermitian_lower<T: Element>(matrix: &mut Mat<T>) {
    for column in 0..matrix.ncols() {
        (0..column).for_each(|row| matrix[(row, column)] = T::from_complex(c64::ZERO));
        matrix[(column, column)] = T::from_complex(matrix[(column, column)].to_complex().re.into());
    }
}

/// Divides it by a power of four, which it gives, so that no square overflows or vanishes.
fn scale_to_one<T: Element>(matrix: &mut Mat<T>) -> f64 {
    let scale = 4f64.powi((matrix.norm_max().log2() / 2.0).clamp(-510.0, 510.0) as i32);
    for element in matrix.col_iter_mut().flat_map(|column| column.iter_mut()) {
        *element = T::from_complex(element.to_complex() / scale);
    }
    scale
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results(task: Task, matrix: &[f64], right: &[f64]) -> Result<Vec<Vec<f64>>, Failure> {
        let (problem, mut results) =
            (Problem { task, is_complex: false, epsilon: f64::EPSILON, rows: 3, matrix, right }, vec![Vec::new(); 3]);
        factor(&problem, &mut results).map(|()| results)
    }

    #[test]
    fn a_matrix_is_singular_for_its_cancellation_and_not_for_its_scale() {
        let counting: Vec<_> = (1..=9).map(f64::from).collect();
        assert_eq!(results(Task::Solve, &counting, &[1.0; 3]), Err(Failure::Singular));
        let uneven = [1e-100, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1e100];
        assert_eq!(results(Task::Solve, &uneven, &[1e-100, 2.0, 0.0]).unwrap()[0], [1.0, 2.0, 0.0]);
    }

    #[test]
    fn a_pivot_may_be_too_small_to_have_a_reciprocal() {
        let tiny = f64::from_bits(1 << 10);
        let matrix = [2.0 * tiny, 0.0, 0.0, tiny, 1e300, 0.0, 0.0, 0.0, 1.0];
        assert_eq!(results(Task::Solve, &matrix, &[4.0 * tiny, 2.0 * tiny, 3.0]).unwrap()[0], [2.0, 0.0, 3.0]);
        assert!((results(Task::Determinant, &matrix, &[]).unwrap()[0][0] / (2e300 * tiny) - 1.0).abs() < 1e-14);
    }

    #[test]
    fn a_determinant_outlasts_an_overflow_on_the_way() {
        let uneven = [0.0, 1e200, 0.0, 1e200, 0.0, 0.0, 0.0, 0.0, 1e-300];
        let found = results(Task::Determinant, &uneven, &[]).unwrap().concat();
        assert!(
            (found[0] / -1e100 - 1.0).abs() < 1e-14 && found[1] == -1.0 && (found[2] - 1e100f64.ln()).abs() < 1e-12
        );
    }
}
