//! The host's memory.

use std::ptr::null_mut;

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

/// Whether the system would grant this many more bytes now.
pub(crate) fn can_reserve(bytes: usize) -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: makes a new mapping, and removes only that.
    unsafe {
        let trial = libc::mmap(null_mut(), bytes, access, kind, -1, 0);
        trial != libc::MAP_FAILED && libc::munmap(trial, bytes) == 0
    }
}

/// A container's limit. The system grants more, and kills the process that touches it.
pub(crate) fn container_limit() -> Option<usize> {
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    files.into_iter().find_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_page_can_be_reserved_and_an_exabyte_cannot() {
        assert_eq!([4096, 1 << 60].map(super::can_reserve), [true, false]);
    }
}
