//! File descriptors.

use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};

use crate::{Result, refuse};

/// Loaders remember a file that they could not open as a missing driver, and compilers abort on one.
pub fn require_spare(count: usize) -> Result<()> {
    match (0..count.div_ceil(2)).map(|_| io::pipe()).collect::<io::Result<Vec<_>>>() {
        Ok(_) => Ok(()),
        Err(error) => refuse!(Shortage, "OpenCL needs {count} file descriptors to spare: {error}"),
    }
}

/// Closes what the process inherited by chance, from descriptor `first` on.
///
/// # Safety
/// Nothing in the process may own an inheritable descriptor in that range.
pub unsafe fn close_inherited(first: i32) {
    let listing = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor >= first) {
        // SAFETY: the query takes any number, and the caller vouches that nothing owns what is closed.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
}

/// Puts a pipe's writing end at descriptor 0: it never polls as readable, and a read fails at once.
pub fn silence_standard_input() {
    let Ok((reader, writer)) = io::pipe() else { return };
    // The reading end stays open, or polls would report an error.
    let _ = reader.into_raw_fd();
    // SAFETY: descriptor 0 stays open, on another file.
    unsafe { libc::dup2(writer.as_raw_fd(), 0) };
}
