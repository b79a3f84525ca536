//! Reading and writing through masks and arrays of indices.

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::number::Number;
use crate::runtime::Session;

/// Indices or a mask, for the axes from `axis` on.
pub struct List {
    pub indices: Array,
    pub axis: usize,
    /// The least and the greatest, if the host has seen them.
    pub bounds: Option<[i128; 2]>,
}

impl List {
    fn is_mask(&self) -> bool {
        self.indices.ty == Type::Bool
    }

    /// Of an array that it picks from: the sides before its own, and those after them.
    fn around<'a>(&self, array: &'a Array) -> (&'a [usize], &'a [usize]) {
        (&array.shape()[..self.axis], &array.shape()[self.axis + self.indices.rank()..])
    }
}

fn require_fit(view: &Array, lists: &[List]) -> Result<()> {
    for list in lists.iter().filter(|list| list.is_mask()) {
        let (shape, sides) = (list.indices.shape(), &view.shape()[list.axis..][..list.indices.rank()]);
        if shape[..] != *sides {
            refuse!(Index, "a mask of shape {shape:?} does not fit sides {sides:?}");
        }
    }
    Ok(())
}

impl Session<'_> {
    /// Along one axis.
    pub fn take_list(&self, array: &Array, list @ List { indices, axis, bounds }: &List) -> Result<Array> {
        let side = array.shape()[*axis];
        let within =
            |bounds: [i128; 2]| match bounds.into_iter().find(|index| !(-(side as i128)..side as i128).contains(index))
            {
                Some(stray) => refuse!(Index, "index {stray} is out of range for axis {axis} of size {side}"),
                None => self.taken(array, indices, *axis),
            };
        match bounds {
            _ if list.is_mask() && indices.shape()[..] != [side] => {
                refuse!(Index, "a mask of shape {:?} does not fit axis {axis} of size {side}", indices.shape())
            }
            _ if list.is_mask() => self.taken(array, &self.nonzero(indices)?, *axis),
            Some(bounds) => within(*bounds),
            None => match self.take(array, indices, *axis, false)? {
                Some(taken) => Ok(taken),
                None => within([self.total(Op::Minimum, indices)?, self.total(Op::Maximum, indices)?]),
            },
        }
    }

    pub fn pick(&self, view: &Array, lists: &[List]) -> Result<Array> {
        require_fit(view, lists)?;
        lists.iter().try_rfold(view.clone(), |array, list| {
            if !list.is_mask() {
                return self.take_list(&array, list);
            }
            let (before, after) = list.around(&array);
            let joined = self.reshape(&array, [before, &[list.indices.size()], after].concat().into())?;
            self.taken(&joined, &self.nonzero(&list.indices)?, list.axis)
        })
    }

    pub fn assign_picked(&self, view: &Array, lists: &[List], value: Operand) -> Result<()> {
        require_fit(view, lists)?;
        match lists {
            [mask] if mask.is_mask() => self.assign_masked(view, mask, value),
            _ => self.scatter_through(view, lists, value),
        }
    }

    /// The last list picks a copy, in which the others write. That goes back only if all went well.
    fn scatter_through(&self, view: &Array, lists: &[List], value: Operand) -> Result<()> {
        let Some((last @ List { indices, axis, .. }, others)) = lists.split_last() else { return Ok(()) };
        if last.is_mask() && indices.rank() != 1 {
            refuse!(
                Argument,
                "cannot assign through a mask of {} dimensions beside another array of indices",
                indices.rank()
            );
        }
        let indices = if last.is_mask() { self.nonzero(indices)? } else { indices.clone() };
        let places = List { indices, ..*last };
        let part = (!others.is_empty()).then(|| self.copy(&self.take_list(view, &places)?)).transpose()?;
        part.iter().try_for_each(|part| self.scatter_through(part, others, value))?;
        self.scatter(view, &places.indices, part.as_ref().map_or(value, Into::into), *axis, false)
    }

    fn assign_masked(&self, view: &Array, list @ List { indices: mask, .. }: &List, value: Operand) -> Result<()> {
        let (before, after) = list.around(view);
        let where_true = after.iter().try_fold(mask.clone(), |mask, _| mask.expanded(mask.rank()))?;
        if !matches!(value, Operand::Array(values) if values.rank() > after.len()) {
            return self.assign(view, value, Some(&where_true));
        }
        // One value for each true element, each put where that element is.
        let count = self.total(Op::Add, mask)? as usize;
        let rows = self.full(view.ty, [before, &[count], after].concat().into(), value)?;
        let spread =
            (count > 0).then(|| self.taken(&rows, &self.running_sums(mask, true)?, before.len())).transpose()?;
        self.assign(view, spread.as_ref().map_or(Operand::Number(Number::Bool(false)), Into::into), Some(&where_true))
    }
}
