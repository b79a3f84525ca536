//! The shape of a launch, and whether a device can take it.

use opencl3::kernel::{CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use smallvec::SmallVec;

use crate::device::Device;
use crate::info::Subject;
use crate::runtime::handle::Raw;
use crate::{Result, refuse};

pub type Sizes = SmallVec<[usize; 3]>;

/// `local` and `offset` are empty when not given.
#[derive(Clone, Default)]
pub struct Range {
    pub global: Sizes,
    pub local: Sizes,
    pub offset: Sizes,
}

pub struct GroupLimits {
    pub max_size: usize,
    max_sides: Vec<usize>,
    required: Option<[usize; 3]>,
    allows_uneven: bool,
    /// Local memory that the kernel declares itself.
    pub static_local_memory: usize,
}

impl GroupLimits {
    pub(super) fn of(kernel: Raw, device: &Device, allows_uneven: bool) -> Result<Self> {
        let info = Subject::WorkGroup { kernel, device: device.raw };
        let required: [usize; 3] = info.value(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?;
        Ok(Self {
            // NVIDIA reports 256 for every kernel, runs larger groups, and refuses safely.
            max_size: if device.is_nvidia { device.max_group_size } else { info.value(CL_KERNEL_WORK_GROUP_SIZE)? },
            max_sides: device.max_item_sizes.clone(),
            required: (required[0] > 0).then_some(required),
            allows_uneven,
            static_local_memory: info.value::<u64>(CL_KERNEL_LOCAL_MEM_SIZE)? as usize,
        })
    }
}

impl Range {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// Also fills in the local size of a kernel that requires one.
    #[inline]
    pub(super) fn fit(&mut self, limits: &GroupLimits) -> Result<()> {
        let (global, dimensions) = (&self.global, self.global.len());
        if !(1..=3).contains(&dimensions) {
            refuse!(Argument, "global: needs 1 to 3 sizes, not {dimensions}");
        }
        if global
            .iter()
            .try_fold(1usize, |product, &size| product.checked_mul(size))
            .is_none_or(|items| items > isize::MAX as usize)
        {
            refuse!(Range, "global: {global:?} overflows the count of work-items");
        }
        for (keyword, sizes) in [("local", &self.local), ("offset", &self.offset)] {
            if !sizes.is_empty() && sizes.len() != dimensions {
                refuse!(Argument, "{keyword}: {sizes:?} must have as many dimensions as global: {global:?}");
            }
        }
        if self.offset.iter().zip(global).any(|(offset, size)| offset.checked_add(*size).is_none()) {
            refuse!(Range, "offset: {:?} plus global: {global:?} overflows", self.offset);
        }
        if let Some(required) = limits.required {
            if self.local.is_empty() {
                self.local = Sizes::from_slice(&required[..dimensions]);
            }
            if (0..3).any(|axis| self.local.get(axis).unwrap_or(&1) != &required[axis]) {
                refuse!(Argument, "local: {:?} is not the kernel's reqd_work_group_size {required:?}", self.local);
            }
        }
        if self.local.is_empty() { Ok(()) } else { self.check_local(limits) }
    }

    fn check_local(&self, limits: &GroupLimits) -> Result<()> {
        let Self { global, local, .. } = self;
        if local.contains(&0) {
            refuse!(Argument, "local: {local:?} must be positive");
        }
        let items = local.iter().fold(1usize, |product, &size| product.saturating_mul(size));
        if items > limits.max_size {
            refuse!(
                Argument,
                "local: {local:?} is {items} work-items, but a group of this kernel holds at most {}",
                limits.max_size
            );
        }
        if local.iter().zip(&limits.max_sides).any(|(size, most)| size > most) {
            refuse!(Argument, "local: {local:?} exceeds the device's largest sizes {:?}", limits.max_sides);
        }
        if !limits.allows_uneven && global.iter().zip(local).any(|(size, group)| size % group != 0) {
            let rounded: Vec<_> = global.iter().zip(local).map(|(size, group)| size.next_multiple_of(*group)).collect();
            refuse!(
                Argument,
                "local: {local:?} does not divide global: {global:?}; round global up to {rounded:?} and check the index in the kernel"
            );
        }
        // PoCL counts groups in 32 bits.
        if global.iter().zip(local).map(|(size, group)| size.div_ceil(*group)).product::<usize>() > u32::MAX as usize {
            refuse!(Range, "global: {global:?} in groups of {local:?} is more than {} groups", u32::MAX);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(global: &[usize], local: &[usize], required: Option<[usize; 3]>) -> std::result::Result<Vec<usize>, String> {
        let limits = GroupLimits {
            max_size: 256,
            max_sides: vec![256, 256, 64],
            required,
            allows_uneven: false,
            static_local_memory: 0,
        };
        let mut range = Range { global: global.into(), local: local.into(), ..Range::default() };
        range.fit(&limits).map(|()| range.local.to_vec()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_required_size_is_filled_in() {
        assert_eq!(fit(&[64, 64], &[], Some([8, 4, 1])), Ok(vec![8, 4]));
        assert!(fit(&[64], &[], Some([8, 4, 1])).is_err());
    }

    #[test]
    fn misfits_are_explained() {
        assert!(fit(&[100], &[16], None).unwrap_err().contains("round global up to [112]"));
        assert!(fit(&[64, 64], &[32, 32], None).unwrap_err().contains("1024 work-items"));
        assert!(fit(&[1 << 40, 1 << 40], &[], None).unwrap_err().contains("overflows"));
    }
}
