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

/// Puts a pipe's writing end at descriptor 0: it never polls as readable, and a read fails at once.
pub fn silence_standard_input() {
    let Ok((reader, writer)) = io::pipe() else { return };
    // The reading end stays open, or polls would report an error.
    let _ = reader.into_raw_fd();
    // SAFETY: descriptor 0 stays open, on another file.
    unsafe { libc::dup2(writer.as_raw_fd(), 0) };
}
