//! Shared libraries: their names, where they are, and why one cannot be loaded.

use std::path::{Path, PathBuf};

use crate::system::environment::Environment;
use crate::system::terms::{Defect, Finding};
pub(crate) use crate::system::unix::libraries::{containing, open};
use crate::system::unix::libraries::{header, matching};
use crate::system::unix::{paths, shell};

pub const LOADER: &str = "libOpenCL.so.1";
/// Development packages add the second, which may be another loader's.
pub const LOADER_NAMES: [&str; 2] = [LOADER, "libOpenCL.so"];
pub(crate) const CLBLAST: &str = "libclblast.so.1";
pub const SIMULATOR: &str = "liboclgrind-rt-icd.so";
/// The folders in which the dynamic linker looks first.
pub const SEARCH_VARIABLE: &str = "LD_LIBRARY_PATH";
pub const LINKER_VARIABLES: [&str; 2] = [SEARCH_VARIABLE, "LD_PRELOAD"];
/// Their times change whenever a package brings a library or takes one away.
pub const INDICES: [&str; 1] = ["/etc/ld.so.cache"];
/// The linker's last resorts, then where SDKs put libraries off its path.
const FOLDERS: [&str; 15] = [
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
    "/usr/local/lib",
    "/usr/local/cuda*/lib64",
    "/usr/local/nvidia/lib64",
    "/opt/rocm*/lib",
    "/opt/amdgpu*/lib/*",
    "/opt/intel/oneapi/compiler/*/lib",
    "/usr/lib/*/intel-opencl",
    "/usr/lib/*/nvidia/current",
    "/usr/lib/wsl/lib",
    "/usr/lib*/oclgrind",
    "/usr/local/lib*/oclgrind",
];

/// Where a library of this name may be, in the order that the dynamic linker tries.
pub fn candidates(name: &str, environment: &Environment) -> Vec<PathBuf> {
    let within = |folder: PathBuf| folder.join(name);
    let multiarch = PathBuf::from(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let conda = environment.get("CONDA_PREFIX").map(|prefix| Path::new(prefix).join("lib"));
    let last = [multiarch.join("oclgrind"), multiarch].into_iter().chain(matching(&FOLDERS)).chain(conda);
    let first = environment.paths(SEARCH_VARIABLE).into_iter().map(within);
    first.chain(paths_in(&std::fs::read(INDICES[0]).unwrap_or_default(), name)).chain(last.map(within)).collect()
}

/// In each of its formats, the linker's cache ends with the paths as C strings.
fn paths_in(cache: &[u8], name: &str) -> Vec<PathBuf> {
    let ending = format!("/{name}");
    let strings = cache.split(|&byte| byte == 0);
    strings.filter(|path| path.starts_with(b"/") && path.ends_with(ending.as_bytes())).map(paths::from_bytes).collect()
}

/// Whether a library is in a folder that is searched whatever the variable says, and before it.
pub fn is_own_folder(_library: &Path) -> bool {
    false
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// What the file's header shows to be wrong for this process.
pub fn defect(path: &Path) -> Option<Defect> {
    let ours = match std::env::consts::ARCH {
        "x86_64" => Some(libc::EM_X86_64),
        "aarch64" => Some(libc::EM_AARCH64),
        _ => None,
    };
    match header::<20>(path) {
        Err(defect) => Some(defect),
        Ok(bytes) if !bytes.starts_with(b"\x7FELF") => Some(Defect::NotALibrary),
        Ok(bytes) if 32 * u32::from(bytes[4]) != usize::BITS => Some(Defect::WordSize(32 * u32::from(bytes[4]))),
        Ok([.., low, high]) => ours.filter(|&it| it != u16::from_ne_bytes([low, high])).map(|_| Defect::Processor),
    }
}

/// The first library whose name has this in it, of those that are loaded ahead of all others.
pub fn preloaded(part: &str, environment: &Environment) -> Option<String> {
    environment.text("LD_PRELOAD")?.split([':', ' ']).find(|item| item.contains(part)).map(Into::into)
}

/// What puts one loader ahead of another, unasked.
pub fn rivalries(environment: &Environment) -> Option<Finding> {
    let problem =
        "LD_PRELOAD puts an OpenCL library in global scope, ahead of any other; calls into some drivers then hang";
    let is_loader = |item: &Path| item.to_string_lossy().contains(LOADER_NAMES[1]);
    preloaded(LOADER_NAMES[1], environment)
        .map(|_| Finding::new(problem.into(), shell::drop_from(environment, "LD_PRELOAD", is_loader)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_gives_the_paths_of_one_name() {
        let cache = b"glibc-ld.so.cache1.1\x07\0\0/a b/libA.so.1\0/libA.so\0/c/xlibA.so.1\0";
        assert_eq!(paths_in(cache, "libA.so.1"), [Path::new("/a b/libA.so.1")]);
    }

    #[test]
    fn the_c_library_is_found_and_sound() {
        let path = containing(libc::getpid as *const _).unwrap();
        assert_eq!((defect(&path), defect("/dev/null".as_ref())), (None, Some(Defect::NotALibrary)));
        let listed = paths_in(&std::fs::read(INDICES[0]).unwrap(), "libc.so.6");
        assert!(listed.iter().any(|it| it.canonicalize().ok() == path.canonicalize().ok()));
    }
}
