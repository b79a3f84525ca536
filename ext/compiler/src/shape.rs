//! Shapes, and strides over them.

use smallvec::SmallVec;

pub type Shape = SmallVec<[usize; 4]>;
/// In elements, one for each axis.
pub type Strides = SmallVec<[i64; 4]>;

pub fn count(shape: &[usize]) -> usize {
    if shape.contains(&0) { 0 } else { shape.iter().product() }
}

pub fn row_major(shape: &[usize]) -> Strides {
    let mut strides = Strides::from_elem(1, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis].max(1) as i64;
    }
    strides
}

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
pub fn broadcast_strides(shape: &[usize], strides: &[i64], wider: &[usize]) -> Strides {
    let own = shape.iter().zip(strides).map(|(&side, &stride)| if side == 1 { 0 } else { stride });
    std::iter::repeat_n(0, wider.len() - shape.len()).chain(own).collect()
}

/// For a view that only reorders and repeats a row-major `source`: the view's axis for each of the source's, or
/// `None` for a side of one.
pub fn rearrangement(source: &[usize], shape: &[usize], strides: &[i64]) -> Option<SmallVec<[Option<usize>; 4]>> {
    let find = |(&side, stride): (&usize, i64)| match side {
        1 => Some(None),
        _ => (0..shape.len()).find(|&axis| shape[axis] == side && strides[axis] == stride).map(Some),
    };
    let axes: SmallVec<_> = source.iter().zip(row_major(source)).map(find).collect::<Option<_>>()?;
    (0..shape.len()).all(|axis| shape[axis] == 1 || strides[axis] == 0 || axes.contains(&Some(axis))).then_some(axes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transpose_and_a_broadcast_rearrange_but_a_slice_and_a_reshape_do_not() {
        assert_eq!(rearrangement(&[2, 1, 3], &[3, 5, 2], &[1, 0, 3]).unwrap()[..], [Some(2), None, Some(0)]);
        assert_eq!(rearrangement(&[2, 3], &[2, 2], &[3, 1]), None);
        assert_eq!(rearrangement(&[2, 3], &[6], &[1]), None);
    }

    #[test]
    fn a_side_of_one_has_any_stride() {
        assert!(is_row_major(&[2, 1, 3], &[3, 9, 1]) && !is_row_major(&[2, 3], &[1, 2]));
        assert_eq!(broadcast_strides(&[1, 3], &[3, 1], &[4, 2, 3])[..], [0, 0, 1]);
    }
}
