//! The host's memory.

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

/// Large pages need a privilege, and cannot be had for memory that exists.
pub fn prefer_huge_pages(_: &mut [u8]) {}

/// Whether the system would grant this many more bytes now.
pub(crate) fn can_reserve(bytes: usize) -> bool {
    // SAFETY: makes a new allocation, and frees only that.
    unsafe {
        let trial = VirtualAlloc(std::ptr::null(), bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
        !trial.is_null() && VirtualFree(trial, 0, MEM_RELEASE) != 0
    }
}

/// The system grants no more than a container may touch.
pub(crate) fn container_limit() -> Option<usize> {
    None
}
