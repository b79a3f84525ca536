//! Paths, as Ruby spells them, and the few things that are done to files differently on each system.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::MAX_PATH;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

use crate::system::environment::Environment;

pub fn from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

fn with_slashes(path: &Path) -> PathBuf {
    dunce::simplified(path).to_string_lossy().replace('\\', "/").into()
}

/// As the system's own tools take it.
pub(super) fn with_backslashes(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().replace('/', "\\")
}

pub fn join(folder: &Path, name: impl AsRef<Path>) -> PathBuf {
    with_slashes(&folder.join(name))
}

/// Without `.` and `..`, and without following links.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path).map(|path| with_slashes(&path))
}

pub fn real(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().map(|path| with_slashes(&path))
}

pub fn caches(environment: &Environment) -> Option<PathBuf> {
    environment.get("LOCALAPPDATA").map(Into::into)
}

/// With those above it.
pub fn make_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// A folder's attributes do not tell.
pub fn is_writable(folder: &Path) -> bool {
    let trial = folder.join(format!("trial-{}-{:?}.tmp", std::process::id(), std::thread::current().id()));
    std::fs::write(&trial, "").inspect(|()| _ = std::fs::remove_file(&trial)).is_ok()
}

/// Each user has a temporary folder already.
pub fn private_folder_in(temporary: &Path) -> io::Result<PathBuf> {
    let folder = temporary.join("opencl_rb");
    make_folder(&folder).map(|()| folder)
}

/// Asks a function that fills a buffer with a path and gives its length.
pub(super) fn filled(fill: impl FnOnce(*mut u16, u32) -> u32) -> Option<PathBuf> {
    let mut room = vec![0; 16 * MAX_PATH as usize];
    let length = fill(room.as_mut_ptr(), room.len() as u32) as usize;
    (1..room.len()).contains(&length).then(|| OsString::from_wide(&room[..length]).into())
}

/// A path as one word among a compiler's options, if there is such a word. Drivers differ over quotes and encodings,
/// and a path's short form needs neither; but a disk may keep no short forms.
pub fn as_option(path: &Path) -> Option<String> {
    let is_plain = |text: &String| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_/.+@-:~".contains(&byte));
    let plain = |path: &Path| with_slashes(path).into_os_string().into_string().ok().filter(is_plain);
    let wide: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    // SAFETY: the name ends in a zero, and the size is the room's own.
    plain(path).or_else(|| plain(&filled(|room, size| unsafe { GetShortPathNameW(wide.as_ptr(), room, size) })?))
}

/// It needs a privilege, or the developer mode.
pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, name) } else { symlink_file(target, name) }
}

/// What tells a file from one that has replaced it.
pub fn serial_number(file: &std::fs::Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(file)
}

/// C's number for it, which is what Ruby takes. The system's own numbers are others.
pub fn errno(error: &io::Error) -> Option<i32> {
    error.raw_os_error().map(|_| match error.kind() {
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::PermissionDenied => libc::EACCES,
        ErrorKind::AlreadyExists => libc::EEXIST,
        ErrorKind::IsADirectory => libc::EISDIR,
        ErrorKind::NotADirectory => libc::ENOTDIR,
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => libc::ENOSPC,
        ErrorKind::ReadOnlyFilesystem => libc::EROFS,
        ErrorKind::FileTooLarge => libc::EFBIG,
        ErrorKind::OutOfMemory => libc::ENOMEM,
        ErrorKind::InvalidFilename | ErrorKind::InvalidInput => libc::EINVAL,
        _ => libc::EIO,
    })
}
