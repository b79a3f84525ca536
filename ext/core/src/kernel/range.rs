//! The shape of a launch, and whether a device can take it.

use once_cell::sync::OnceCell;

use super::stack::Stack;
use crate::driver::constants::{
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE,
};
use crate::driver::device::Device;
use crate::driver::info::Info;
use crate::driver::kernel::{NdRange, Sizes};
use crate::driver::system::threads::default_stack_size;
use crate::{Result, refuse};

/// The most that a driver adds to a kernel's local memory, with the alignment after it.
const LOCAL_PADDING: usize = 128;

pub struct GroupLimits {
    pub max_size: usize,
    max_sides: Vec<usize>,
    required: Option<[usize; 3]>,
    allows_uneven: bool,
    compute_units: usize,
    /// Set if the largest groups may overflow it.
    stack: OnceCell<Stack>,
    /// Local memory that the kernel declares itself.
    pub static_local_memory: usize,
}

impl GroupLimits {
    pub(super) fn of(info: Info, device: &Device, allows_uneven: bool) -> Result<Self> {
        let required: Option<[usize; 3]> = info.sizes(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.try_into().ok();
        let is_understated = device.quirks.understates_group_size;
        let max_size = if is_understated { device.max_group_size } else { info.size(CL_KERNEL_WORK_GROUP_SIZE)? };
        let (stated, room) = (info.size(CL_KERNEL_LOCAL_MEM_SIZE)?, device.local_memory);
        let is_padded = device.quirks.pads_local_memory && stated <= room + LOCAL_PADDING;
        Ok(Self {
            max_size,
            max_sides: device.max_item_sizes.clone(),
            required: required.filter(|sides| sides[0] > 0),
            allows_uneven,
            compute_units: device.compute_units,
            stack: OnceCell::new(),
            static_local_memory: if is_padded { stated.min(room) } else { stated },
        })
    }

    /// For a driver that keeps a group's private memory on a thread's stack.
    pub(super) fn limit_to_stack(&self, is_callers: bool, bytes_per_item: Option<usize>) {
        let stack = Stack { size: default_stack_size(), is_callers, bytes_per_item };
        if stack.comfortable_items() < self.max_size {
            let _ = self.stack.set(stack);
        }
    }

    /// The commonest case of `fit`. False leaves the verdict to it.
    #[inline(always)]
    pub(super) fn takes_as_it_is(&self, global: &[usize], local: &[usize]) -> bool {
        matches!((global, local), (&[size], []) if size <= isize::MAX as usize)
            && self.required.is_none()
            && self.stack.get().is_none()
    }

    /// The local size that a twin is sure to run with too. Empty if there is none.
    pub(super) fn settled_local<'a>(&'a self, given: &'a [usize], dimensions: usize) -> &'a [usize] {
        self.required.as_ref().map_or(given, |required| &required[..dimensions.min(3)])
    }

    /// The local size that `fit` leaves, if it takes the range.
    pub(super) fn fitted_local(&self, global: &[usize], local: &[usize]) -> Option<Sizes> {
        let mut range =
            NdRange { global: Sizes::from_slice(global), local: Sizes::from_slice(local), offset: Sizes::new() };
        self.fit(&mut range).ok().map(|()| range.local)
    }

    /// Checks a range. Fills in the local size of a kernel that requires one, or that the driver's would crash.
    #[inline]
    pub(super) fn fit(&self, range: &mut NdRange) -> Result<()> {
        let (global, dimensions) = (&range.global, range.global.len());
        if !(1..=3).contains(&dimensions) {
            refuse!(Argument, "global: needs 1 to 3 sizes, not {dimensions}");
        }
        let items = global.iter().try_fold(1usize, |product, &size| product.checked_mul(size));
        let Some(items) = items.filter(|&items| items <= isize::MAX as usize) else {
            refuse!(Range, "global: {global:?} overflows the count of work-items");
        };
        for (keyword, sizes) in [("local", &range.local), ("offset", &range.offset)] {
            if !sizes.is_empty() && sizes.len() != dimensions {
                refuse!(Argument, "{keyword}: {sizes:?} must have as many dimensions as global: {global:?}");
            }
        }
        if range.offset.iter().zip(global).any(|(offset, size)| offset.checked_add(*size).is_none()) {
            refuse!(Range, "offset: {:?} plus global: {global:?} overflows", range.offset);
        }
        if let Some(required) = self.required {
            if range.local.is_empty() {
                range.local = Sizes::from_slice(&required[..dimensions]);
            }
            if (0..3).any(|axis| range.local.get(axis).unwrap_or(&1) != &required[axis]) {
                refuse!(Argument, "local: {:?} is not the kernel's reqd_work_group_size {required:?}", range.local);
            }
        }
        if let Some(stack) = self.stack.get().filter(|stack| range.local.is_empty() && !stack.holds_any_group_of(items))
        {
            // One group runs on one core.
            range.local = self.largest_group(global, stack.comfortable_items().min(items.div_ceil(self.compute_units)));
        }
        if range.local.is_empty() { Ok(()) } else { self.check_local(range) }
    }

    /// One of at most `room` items that divides `global`, as wide as can be in the first dimension.
    #[cold]
    fn largest_group(&self, global: &[usize], mut room: usize) -> Sizes {
        let side = |(&size, &most): (&usize, &usize)| {
            let side = (1..=room.min(most).min(size)).rfind(|&side| size.is_multiple_of(side)).unwrap_or(1);
            room /= side;
            side
        };
        global.iter().zip(&self.max_sides).map(side).collect()
    }

    fn check_local(&self, range: &NdRange) -> Result<()> {
        let NdRange { global, local, .. } = range;
        if local.contains(&0) {
            refuse!(Argument, "local: {local:?} must be positive");
        }
        let items = local.iter().fold(1usize, |product, &size| product.saturating_mul(size));
        if items > self.max_size {
            refuse!(
                Argument,
                "local: {local:?} is {items} work-items, but a group of this kernel holds at most {}",
                self.max_size
            );
        }
        match self.stack.get().copied().filter(|stack| items > stack.most_items()) {
            Some(Stack { size, .. }) if items == 1 => refuse!(
                Argument,
                "a work-item's private memory overflows this driver's stack of {size} bytes; \
                 move its large arrays to a buffer"
            ),
            Some(stack @ Stack { size, bytes_per_item: Some(bytes_per_item), .. }) => refuse!(
                Argument,
                "local: {local:?} is {items} work-items with {bytes_per_item} bytes of private memory each, \
                 which overflows this driver's stack of {size} bytes; a group holds at most {}",
                stack.most_items()
            ),
            _ => {}
        }
        if local.iter().zip(&self.max_sides).any(|(size, most)| size > most) {
            refuse!(Argument, "local: {local:?} exceeds the device's largest sizes {:?}", self.max_sides);
        }
        if !self.allows_uneven && global.iter().zip(local).any(|(size, group)| size % group != 0) {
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

    fn limits() -> GroupLimits {
        let max_sides = vec![256, 256, 64];
        GroupLimits {
            max_size: 256,
            max_sides,
            required: None,
            allows_uneven: false,
            compute_units: 1,
            stack: OnceCell::new(),
            static_local_memory: 0,
        }
    }

    fn with_room_for(items: usize) -> GroupLimits {
        GroupLimits { stack: Stack::with_room_for(items).into(), ..limits() }
    }

    fn fit(limits: &GroupLimits, global: &[usize], local: &[usize]) -> std::result::Result<Vec<usize>, String> {
        let mut range = NdRange { global: global.into(), local: local.into(), ..NdRange::default() };
        limits.fit(&mut range).map(|()| range.local.to_vec()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_required_size_is_filled_in() {
        let limits = GroupLimits { required: Some([8, 4, 1]), ..limits() };
        assert_eq!(fit(&limits, &[64, 64], &[]), Ok(vec![8, 4]));
        assert!(fit(&limits, &[64], &[]).is_err());
    }

    #[test]
    fn misfits_are_explained() {
        assert!(fit(&limits(), &[100], &[16]).unwrap_err().contains("round global up to [112]"));
        assert!(fit(&limits(), &[64, 64], &[32, 32]).unwrap_err().contains("1024 work-items"));
        assert!(fit(&limits(), &[1 << 40, 1 << 40], &[]).unwrap_err().contains("overflows"));
    }

    #[test]
    fn the_last_group_may_be_smaller_where_that_is_allowed() {
        assert_eq!(fit(&GroupLimits { allows_uneven: true, ..limits() }, &[100], &[16]), Ok(vec![16]));
    }

    #[test]
    fn a_chosen_group_divides_the_range_and_fits_the_stack() {
        for global in (0..200).flat_map(|first| [vec![first], vec![first, 12], vec![3, first, 10]]) {
            let local = fit(&with_room_for(40), &global, &[]).unwrap();
            assert_eq!(local.is_empty(), global.iter().product::<usize>() <= 30, "{global:?}");
            assert!(local.iter().product::<usize>() <= 30, "{global:?}");
            assert!(global.iter().zip(&local).all(|(size, side)| size % side == 0), "{global:?}");
        }
        assert_eq!(fit(&with_room_for(40), &[8, 9], &[]), Ok(vec![8, 3]));
    }

    #[test]
    fn a_chosen_group_leaves_no_core_idle_and_a_range_that_fits_is_the_drivers() {
        let limits = GroupLimits { compute_units: 8, ..with_room_for(40) };
        let chosen = [0, 30, 32, 4000].map(|size| fit(&limits, &[size], &[]).unwrap());
        assert_eq!(chosen, [vec![], vec![], vec![4], vec![25]]);
    }

    #[test]
    fn items_of_unknown_size_get_a_small_group_unless_one_is_given() {
        let limits =
            GroupLimits { stack: Stack { bytes_per_item: None, ..Stack::with_room_for(0) }.into(), ..limits() };
        assert_eq!([&[][..], &[256]].map(|local| fit(&limits, &[4096], local).unwrap()), [[64], [256]]);
    }

    #[test]
    fn a_group_that_overflows_the_stack_is_refused() {
        assert_eq!(fit(&with_room_for(40), &[80], &[40]), Ok(vec![40]));
        assert!(fit(&with_room_for(40), &[82], &[41]).unwrap_err().ends_with("a group holds at most 40"));
        for size in [1, 8] {
            assert!(fit(&with_room_for(0), &[size], &[]).unwrap_err().ends_with("to a buffer"));
        }
    }
}
