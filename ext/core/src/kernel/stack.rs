//! How many work-items fit a thread's stack, on a driver that keeps a whole group's private memory there.

/// What a thread has on its stack before a group begins.
const IN_USE: usize = 64 << 10;
/// A fiber's, the smallest that a caller usually has.
const CALLERS_SIZE: usize = 512 << 10;
/// On the usual stack of 8 MiB each then has about 127 KiB, and the group still fills the vector units.
const ITEMS_WHEN_UNSURE: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Stack {
    pub size: usize,
    /// Then `size` is only the most that it may have.
    pub is_callers: bool,
    /// `None` where it cannot be measured.
    pub bytes_per_item: Option<usize>,
}

impl Stack {
    /// The largest group that is not known to overflow it.
    pub fn most_items(self) -> usize {
        self.bytes_per_item.and_then(|bytes| self.size.saturating_sub(IN_USE).checked_div(bytes)).unwrap_or(usize::MAX)
    }

    /// The largest group to choose, with room for what the compiler adds to each item in a larger one.
    pub fn comfortable_items(self) -> usize {
        let size = if self.is_callers { CALLERS_SIZE } else { self.size };
        let items = (Self { size, ..self }.most_items().saturating_mul(3) / 4).max(1);
        if self.is_callers || self.bytes_per_item.is_none() { items.min(ITEMS_WHEN_UNSURE) } else { items }
    }

    /// Whether the choice of a group can be left to the driver.
    pub fn holds_any_group_of(self, items: usize) -> bool {
        items <= self.comfortable_items().min(self.most_items())
    }

    #[cfg(test)]
    pub fn with_room_for(items: usize) -> Self {
        Self { size: IN_USE + items * 1000, is_callers: false, bytes_per_item: Some(1000) }
    }
}
