//! The host's memory.

pub(crate) use crate::system::unix::memory::can_reserve;

const HUGE_PAGE: usize = 2 << 20;

/// Faulting new memory in by small pages costs more than a copy into it.
pub fn prefer_huge_pages(memory: &mut [u8]) {
    let lead = memory.as_ptr().align_offset(HUGE_PAGE);
    if let Some(aligned) = memory.get_mut(lead..).filter(|aligned| aligned.len() >= 2 * HUGE_PAGE) {
        // SAFETY: advice on a range that we hold; it changes no contents.
        unsafe {
            libc::madvise(aligned.as_mut_ptr().cast(), aligned.len() / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE)
        };
    }
}

/// A container's limit. The system grants more, and kills the process that touches it.
pub(crate) fn container_limit() -> Option<usize> {
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    files.into_iter().find_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
}
