//! Paths, as Ruby spells them, and the few things that are done to files differently on each system.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

pub fn from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn join(folder: &Path, name: impl AsRef<Path>) -> PathBuf {
    folder.join(name)
}

/// Without `.` and `..`, and without following links.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir { _ = whole.pop() } else { whole.push(part) }
    }
    Ok(whole)
}

pub fn real(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// With those above it. Other users cannot look into them.
pub fn make_folder(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn is_writable(folder: &Path) -> bool {
    let name = std::ffi::CString::new(folder.as_os_str().as_bytes());
    // SAFETY: the name is a C string.
    name.is_ok_and(|name| unsafe { libc::access(name.as_ptr(), libc::W_OK) } == 0) && folder.is_dir()
}

/// A folder of this user's alone within one that all users share. It is the same in each process.
pub fn private_folder_in(shared: &Path) -> io::Result<PathBuf> {
    // SAFETY: valid at any time.
    let user = unsafe { libc::geteuid() };
    let folder = shared.join(format!("opencl_rb-{user}"));
    make_folder(&folder)?;
    let found = folder.symlink_metadata()?;
    let is_ours = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
    if is_ours { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// A path as one word among a compiler's options, if there is such a word. PoCL takes no space or quote in any form.
pub fn as_option(path: &Path) -> Option<String> {
    let is_plain = |text: &&str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_/.+@-".contains(&byte));
    path.to_str().filter(is_plain).map(Into::into)
}

pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, name)
}

/// What tells a file from one that has replaced it.
pub fn serial_number(file: &std::fs::Metadata) -> u64 {
    file.ino()
}

/// C's number for it, which is what Ruby takes.
pub fn errno(error: &io::Error) -> Option<i32> {
    error.raw_os_error()
}
