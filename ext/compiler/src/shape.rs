//! Shapes, and strides over them.

use smallvec::SmallVec;

pub type Shape = SmallVec<[usize; 4]>;
/// In elements, one for each axis.
pub type Strides = SmallVec<[i64; 4]>;

#[inline]
pub fn count(shape: &[usize]) -> usize {
    if shape.contains(&0) { 0 } else { shape.iter().product() }
}

#[inline]
pub fn row_major(shape: &[usize]) -> Strides {
    let mut strides = Strides::from_elem(1, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis].max(1) as i64;
    }
    strides
}

#[inline]
pub fn is_row_major(shape: &[usize], strides: &[i64]) -> bool {
    let mut step = 1;
    shape.contains(&0)
        || shape.iter().zip(strides).rev().all(|(&side, &stride)| {
            let fits = side == 1 || stride == step;
            step *= side as i64;
            fits
        })
}

/// The strides with which it repeats over `wider`, to which it broadcasts.
#[inline]
pub fn broadcast_strides(shape: &[usize], strides: &[i64], wider: &[usize]) -> Strides {
    let own = shape.iter().zip(strides).map(|(&side, &stride)| if side == 1 { 0 } else { stride });
    std::iter::repeat_n(0, wider.len() - shape.len()).chain(own).collect()
}

/// A position along one axis: `start`, plus `step` times that along another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coordinate {
    pub axis: Option<usize>,
    pub step: i64,
    pub start: i64,
}

pub type Coordinates = SmallVec<[Coordinate; 4]>;

impl Coordinate {
    pub fn along(axis: usize) -> Self {
        Self { axis: Some(axis), step: 1, start: 0 }
    }
}

/// For a view that only slices, reorders and repeats a row-major `source`: each of the source's coordinates, from
/// the view's.
pub fn slicing(source: &[usize], shape: &[usize], strides: &[i64], start: i64) -> Option<Coordinates> {
    let dense = row_major(source);
    let start =
        |axis: usize| Coordinate { start: start / dense[axis] % source[axis].max(1) as i64, ..Coordinate::default() };
    let mut coordinates: Coordinates = (0..source.len()).map(start).collect();
    for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1 && strides[axis] != 0) {
        let own = (0..source.len()).find(|&own| source[own] > 1 && strides[axis] % dense[own] == 0)?;
        let (coordinate, step) = (&mut coordinates[own], strides[axis] / dense[own]);
        let last = coordinate.start + step * (shape[axis] as i64 - 1);
        if coordinate.axis.is_some() || !(0..source[own] as i64).contains(&last) {
            return None;
        }
        (coordinate.axis, coordinate.step) = (Some(axis), step);
    }
    Some(coordinates)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transpose_a_broadcast_and_a_slice_have_coordinates_but_a_reshape_has_none() {
        let expected = [Coordinate::along(2), Coordinate::default(), Coordinate::along(0)];
        assert_eq!(slicing(&[2, 1, 3], &[3, 5, 2], &[1, 0, 3], 0).unwrap()[..], expected);
        let expected = [Coordinate { axis: None, step: 0, start: 1 }, Coordinate { axis: Some(0), step: -2, start: 2 }];
        assert_eq!(slicing(&[2, 3], &[2], &[-2], 5).unwrap()[..], expected);
        assert_eq!([slicing(&[2, 3], &[6], &[1], 0), slicing(&[6], &[2, 3], &[3, 1], 0)], [None, None]);
    }

    #[test]
    fn a_side_of_one_has_any_stride() {
        assert!(is_row_major(&[2, 1, 3], &[3, 9, 1]) && !is_row_major(&[2, 3], &[1, 2]));
        assert_eq!(broadcast_strides(&[1, 3], &[3, 1], &[4, 2, 3])[..], [0, 0, 1]);
    }
}
