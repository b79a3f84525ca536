//! The host's memory.

/// Whether the system would grant this many more bytes now.
pub(crate) fn can_reserve(bytes: usize) -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: makes a new mapping, and removes only that.
    unsafe {
        let trial = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        trial != libc::MAP_FAILED && libc::munmap(trial, bytes) == 0
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_page_can_be_reserved_and_an_exabyte_cannot() {
        assert_eq!([4096, 1 << 60].map(super::can_reserve), [true, false]);
    }
}
