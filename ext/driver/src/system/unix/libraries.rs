//! Opening shared libraries, and finding them again.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::system::terms::Defect;

/// It stays out of global scope, where it would catch a driver's calls to itself.
///
/// # Safety
/// Its initialisers run.
pub(crate) unsafe fn open(name: &str) -> Result<Library, String> {
    // SAFETY: the caller's promise.
    unsafe { Library::new(name) }.map_err(|error| error.to_string())
}

/// The file of the library that holds this address.
pub(crate) fn containing(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: dladdr takes any address, and on success gives a name that lasts as long as the library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null())
            .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// The start of a library's file.
pub fn header<const N: usize>(path: &Path) -> Result<[u8; N], Defect> {
    if let (Ok(target), false) = (path.read_link(), path.exists()) {
        return Err(Defect::Dangling(target));
    }
    let mut bytes = [0; N];
    let read = std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut bytes));
    read.map(|()| bytes).map_err(|_| Defect::NotALibrary)
}

/// The folders that these patterns match.
pub fn matching(patterns: &[&str]) -> impl Iterator<Item = PathBuf> {
    patterns.iter().filter_map(|pattern| glob::glob(pattern).ok()).flatten().flatten()
}
