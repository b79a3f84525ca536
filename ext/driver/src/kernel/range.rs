//! A launch's work-items, as the driver takes them.

use std::ptr::null;

use smallvec::SmallVec;

use crate::{Result, refuse};

pub type Sizes = SmallVec<[usize; 3]>;

/// A launch's work-items. `local` and `offset` are empty when not given.
#[derive(Clone, Default)]
pub struct NdRange {
    pub global: Sizes,
    pub local: Sizes,
    pub offset: Sizes,
}

impl NdRange {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// The count of dimensions, and the offset, global and local sizes as the driver takes them.
    #[inline(always)]
    pub(crate) fn as_pointers(&self) -> Result<(u32, [*const usize; 3])> {
        let dimensions = self.global.len();
        if dimensions == 0 || [&self.local, &self.offset].iter().any(|sizes| ![0, dimensions].contains(&sizes.len())) {
            refuse!(Argument, "a range's sizes differ in their dimensions");
        }
        let optional = |sizes: &Sizes| if sizes.is_empty() { null() } else { sizes.as_ptr() };
        Ok((dimensions as u32, [optional(&self.offset), self.global.as_ptr(), optional(&self.local)]))
    }
}
