//! Spare pinned memory for transfers, since making it is slow.

use parking_lot::Mutex;

use crate::Result;
use crate::host_bytes::HostBytes;
use crate::queue::Queue;
use crate::runtime::wait::Host;

pub(crate) const SMALLEST: usize = 64 << 10;
const MOST_SPARE: usize = 8;

/// The smallest first.
#[derive(Default)]
pub struct Stages(Mutex<Vec<HostBytes>>);

impl Stages {
    /// The smallest spare one of a size in `lengths` that no command uses.
    pub(crate) fn take_spare(&self, lengths: std::ops::RangeInclusive<usize>) -> Option<HostBytes> {
        let mut spare = self.0.lock();
        let index = spare.iter().position(|stage| lengths.contains(&stage.memory.length()) && stage.is_settled())?;
        Some(spare.remove(index))
    }

    pub(crate) fn take(&self, queue: &Queue, host: &dyn Host, length: usize) -> Result<HostBytes> {
        self.take_spare(length..=usize::MAX).map_or_else(
            || {
                // One that transfers have outgrown makes way.
                drop(self.take_spare(SMALLEST + 1..=length));
                HostBytes::pinned(queue, host, length.max(SMALLEST).next_power_of_two())
            },
            Ok,
        )
    }

    /// A command may still be using it.
    pub(crate) fn give_back(&self, stage: HostBytes) {
        let mut spare = self.0.lock();
        let index = spare.partition_point(|other| other.memory.length() <= stage.memory.length());
        spare.insert(index, stage);
        if spare.len() > MOST_SPARE {
            spare.remove(0);
        }
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
