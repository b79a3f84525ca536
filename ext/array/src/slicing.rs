//! Narrows a layout by integers and ranges.

use opencl_rb_core::{Result, refuse};

use crate::layout::{Layout, check_shape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Index {
    At(i128),
    Run {
        first: Option<i128>,
        last: Option<i128>,
        excludes_last: bool,
        step: i128,
    },
    Whole,
    /// All the axes that no other index takes.
    Rest,
    New,
    /// An array of indices or a mask, which takes this many axes. They are left whole, for the caller to pick from.
    List(usize),
}

impl Index {
    fn axes(self) -> usize {
        match self {
            Self::Rest | Self::New => 0,
            Self::List(axes) => axes,
            _ => 1,
        }
    }
}

/// Also gives the result's axis at which each `List` begins.
pub fn slice(layout: &Layout, indices: &[Index]) -> Result<(Layout, Vec<usize>)> {
    let (given, rests) =
        (indices.iter().map(|it| it.axes()).sum::<usize>(), indices.iter().filter(|&&it| it == Index::Rest).count());
    if rests > 1 {
        refuse!(Argument, "an index takes one false at most");
    }
    let Some(missing) = layout.shape.len().checked_sub(given) else {
        refuse!(Index, "{given} indices are too many for shape {:?}", layout.shape)
    };
    let (mut result, mut lists) =
        (Layout { shape: Default::default(), strides: Default::default(), offset: 0 }, Vec::new());
    let (mut axis, mut offset) = (0, layout.offset as i64);
    for &index in indices.iter().chain((rests == 0).then_some(&Index::Rest)) {
        let taken = if index == Index::Rest { missing } else { index.axes() };
        match index {
            Index::At(at) => offset += position(at, axis, layout.shape[axis], 1)? as i64 * layout.strides[axis],
            Index::Run { first, last, excludes_last, step } => {
                let (first, count) = run(first, last, excludes_last, step, axis, layout.shape[axis])?;
                offset += first as i64 * layout.strides[axis];
                result.shape.push(count);
                result.strides.push(layout.strides[axis] * if count > 1 { step as i64 } else { 1 });
            }
            Index::New => {
                result.shape.push(1);
                result.strides.push(0);
            }
            Index::Whole | Index::Rest | Index::List(_) => {
                lists.extend(matches!(index, Index::List(_)).then_some(result.shape.len()));
                result.shape.extend_from_slice(&layout.shape[axis..axis + taken]);
                result.strides.extend_from_slice(&layout.strides[axis..axis + taken]);
            }
        }
        axis += taken;
    }
    check_shape(&result.shape)?;
    result.offset = if result.size() == 0 { 0 } else { offset as usize };
    Ok((result, lists))
}

/// `spare` is how far it must stay from the side's end.
fn position(index: i128, axis: usize, side: usize, spare: i128) -> Result<i128> {
    let position = if index < 0 { index + side as i128 } else { index };
    if !(0..=side as i128 - spare).contains(&position) {
        refuse!(Index, "index {index} is out of range for axis {axis} of size {side}");
    }
    Ok(position)
}

/// Its first position, and its count.
fn run(
    first: Option<i128>,
    last: Option<i128>,
    excludes_last: bool,
    step: i128,
    axis: usize,
    side: usize,
) -> Result<(i128, usize)> {
    let (at, included) = (|index, spare| position(index, axis, side, spare), i128::from(!excludes_last));
    let (first, length) = match (step.signum(), last) {
        (0, _) => refuse!(Argument, "step cannot be zero"),
        (1, Some(last)) if last != -1 || side > 0 => {
            let (past, first) = (at(last, included)? + included, at(first.unwrap_or(0), 0)?);
            (first, past - first)
        }
        (1, _) => at(first.unwrap_or(0), 0).map(|first| (first, side as i128 - first))?,
        _ if side == 0 && first.is_none_or(|first| first == -1) => (0, 0),
        _ => {
            let first = at(first.unwrap_or(-1), 1)?;
            (first, first - last.map_or(Ok(-1), |last| at(last, 1).map(|last| last - included))?)
        }
    };
    Ok((first, (length.max(0) as u128).div_ceil(step.unsigned_abs()) as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A shape, its strides, its offset, and the axes of the lists.
    type Sliced = (Vec<usize>, Vec<i64>, usize, Vec<usize>);

    fn sliced(indices: &[Index]) -> Result<Sliced> {
        let (layout, lists) = slice(&Layout::dense([3, 4, 5][..].into()), indices)?;
        Ok((layout.shape.to_vec(), layout.strides.to_vec(), layout.offset, lists))
    }

    #[test]
    fn indices_narrow_add_and_leave_axes() {
        let backwards = Index::Run { first: None, last: Some(1), excludes_last: true, step: -2 };
        assert_eq!(
            sliced(&[Index::At(-1), Index::New, Index::Rest, backwards]),
            Ok((vec![1, 4, 2], vec![0, 5, -2], 44, vec![]))
        );
        assert_eq!(
            sliced(&[Index::New, Index::List(2), Index::At(1)]),
            Ok((vec![1, 3, 4], vec![0, 20, 5], 1, vec![1]))
        );
    }

    #[test]
    fn what_lies_outside_is_refused() {
        let past = Index::Run { first: Some(0), last: Some(3), excludes_last: false, step: 1 };
        for indices in
            [&[past][..], &[Index::At(-4)], &[Index::List(3), Index::Whole], &[Index::Rest; 2], &[Index::New; 30]]
        {
            assert!(sliced(indices).is_err(), "{indices:?}");
        }
    }
}
