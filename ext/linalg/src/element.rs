//! Reals and complex numbers alike, to and from their parts.

use faer::traits::ComplexField;
use faer::{Mat, MatRef, c64};

pub trait Element: ComplexField<Real = f64, Canonical = Self> + Copy {
    const PARTS: usize;

    fn to_complex(self) -> c64;

    fn from_complex(value: c64) -> Self;

    fn from_parts(parts: &[f64]) -> Self {
        Self::from_complex(c64::new(parts[0], parts[Self::PARTS - 1]))
    }

    fn parts(self) -> impl Iterator<Item = f64> {
        [self.to_complex().re, self.to_complex().im].into_iter().take(Self::PARTS)
    }
}

impl Element for f64 {
    const PARTS: usize = 1;

    fn to_complex(self) -> c64 {
        self.into()
    }

    fn from_complex(value: c64) -> Self {
        value.re
    }
}

impl Element for c64 {
    const PARTS: usize = 2;

    fn to_complex(self) -> c64 {
        self
    }

    fn from_complex(value: c64) -> Self {
        value
    }
}

pub fn matrix_of<T: Element>(parts: &[f64], rows: usize) -> Mat<T> {
    let columns = parts.len() / T::PARTS / rows;
    Mat::from_fn(rows, columns, |row, column| T::from_parts(&parts[(row * columns + column) * T::PARTS..]))
}

pub fn elements_of<T: Element>(matrix: MatRef<T>) -> impl Iterator<Item = f64> {
    matrix.row_iter().flat_map(|row| row.iter().flat_map(|element| element.parts()))
}
