//! Where the gem may write. A home folder may be missing or read-only.

use std::io;
use std::path::{Path, PathBuf};

use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::paths;

use super::files::{digest, write_whole};
use crate::settings;

pub(super) fn usual(environment: &Environment) -> Option<PathBuf> {
    let folder =
        settings::named_cache_folder(environment).or_else(|| Some(settings::caches(environment)?.join("opencl_rb")));
    paths::absolute(&folder?).ok()
}

/// For when the usual one cannot be written.
pub fn temporary(environment: &Environment) -> io::Result<PathBuf> {
    paths::private_folder_in(&paths::absolute(&environment.temporary_folder)?)
}

/// For files that a driver or a debugger must find by name. Its path can stand among a compiler's options.
pub fn scratch(environment: &Environment) -> io::Result<String> {
    let within = |parent: PathBuf| {
        let folder = parent.join("scratch");
        paths::make_folder(&folder)
            .ok()
            .and_then(|()| paths::as_option(&folder))
            .filter(|_| paths::is_writable(&folder))
    };
    match usual(environment).and_then(within) {
        Some(folder) => Ok(folder),
        None => within(temporary(environment)?)
            .ok_or_else(|| io::Error::other("no folder with a plain path can be written")),
    }
}

/// A path to the same file or folder that can stand among a compiler's options.
pub(crate) fn plain_path(path: &Path, environment: &Environment) -> io::Result<String> {
    if let Some(plain) = paths::as_option(path) {
        return Ok(plain);
    }
    let extension = path.extension().and_then(|it| paths::as_option(it.as_ref())).map(|it| format!(".{it}"));
    let link =
        format!("{}/{}{}", scratch(environment)?, &digest(&path.as_os_str())[..16], extension.unwrap_or_default());
    match paths::link(path, link.as_ref()) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(link),
    }
}

/// The path of a file that holds `text`.
pub(crate) fn file_with(text: &str, environment: &Environment) -> io::Result<String> {
    let path = format!("{}/{}.cl", scratch(environment)?, &digest(&text)[..16]);
    write_whole(path.as_ref(), text.as_bytes()).map(|()| path)
}
