//! Shared libraries: their names, where they are, and why one cannot be loaded.

use std::path::{Path, PathBuf};

use crate::system::environment::Environment;
use crate::system::terms::{Defect, Finding};
pub(crate) use crate::system::unix::libraries::containing;
use crate::system::unix::libraries::{self, header, matching};

pub const LOADER: &str = "/System/Library/Frameworks/OpenCL.framework/Versions/A/OpenCL";
pub const LOADER_NAMES: [&str; 3] = [LOADER, "libOpenCL.1.dylib", "libOpenCL.dylib"];
pub(crate) const CLBLAST: &str = "libclblast.dylib";
pub const SIMULATOR: &str = "liboclgrind-rt-icd.dylib";
pub const SEARCH_VARIABLE: &str = "DYLD_LIBRARY_PATH";
pub const LINKER_VARIABLES: [&str; 3] = [SEARCH_VARIABLE, "DYLD_FRAMEWORK_PATH", "DYLD_INSERT_LIBRARIES"];
/// It changes with each update of the system, and so of the framework.
pub const INDICES: [&str; 1] = ["/System/Library/CoreServices/SystemVersion.plist"];
/// Homebrew's on each processor, which keeps its loaders to themselves, and MacPorts's.
const FOLDERS: [&str; 5] = [
    "/opt/homebrew/lib",
    "/opt/homebrew/opt/*icd*/lib",
    "/usr/local/lib",
    "/usr/local/opt/*icd*/lib",
    "/opt/local/lib",
];

const THIN_32: u32 = 0xFEED_FACE;
const THIN_64: u32 = 0xFEED_FACF;
const UNIVERSAL: [u32; 2] = [0xCAFE_BABE, 0xCAFE_BABF];
const OUR_PROCESSOR: u32 = if cfg!(target_arch = "aarch64") { 0x0100_000C } else { 0x0100_0007 };

/// The dynamic linker does not look in the package managers' folders.
///
/// # Safety
/// Its initialisers run.
pub(crate) unsafe fn open(name: &str) -> Result<libloading::Library, String> {
    // SAFETY: the caller's promise.
    let open = |name: &str| unsafe { libraries::open(name) };
    let elsewhere = || matching(&FOLDERS).find_map(|folder| open(folder.join(name).to_str()?).ok());
    open(name).or_else(|error| elsewhere().ok_or(error))
}

/// Where a library of this name may be.
pub fn candidates(name: &str, environment: &Environment) -> Vec<PathBuf> {
    let conda = environment.get("CONDA_PREFIX").map(|prefix| Path::new(prefix).join("lib"));
    let folders = environment.paths(SEARCH_VARIABLE).into_iter().chain(matching(&FOLDERS)).chain(conda);
    folders.map(|folder| folder.join(name)).collect()
}

/// Since macOS 11 the system's libraries are in the dynamic linker's cache, and have no files.
fn is_the_systems(path: &Path) -> bool {
    path.starts_with("/System/Library")
}

/// Whether a library is in a folder that is searched whatever the variable says, and before it.
pub fn is_own_folder(_library: &Path) -> bool {
    false
}

pub fn exists(path: &Path) -> bool {
    is_the_systems(path) || path.symlink_metadata().is_ok()
}

/// What the file's header shows to be wrong for this process.
pub fn defect(path: &Path) -> Option<Defect> {
    match header::<8>(path).map(|bytes| [0, 1].map(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))) {
        _ if is_the_systems(path) => None,
        Err(defect) => Some(defect),
        Ok([THIN_32, _]) => Some(Defect::WordSize(32)),
        Ok([THIN_64, processor]) => (processor != OUR_PROCESSOR).then_some(Defect::Processor),
        Ok([magic, _]) => (!UNIVERSAL.contains(&magic.swap_bytes())).then_some(Defect::NotALibrary),
    }
}

/// The first library whose name has this in it, of those that are loaded ahead of all others.
pub fn preloaded(part: &str, environment: &Environment) -> Option<String> {
    environment.text("DYLD_INSERT_LIBRARIES")?.split(':').find(|item| item.contains(part)).map(Into::into)
}

/// The framework is opened by its whole path.
pub fn rivalries(_: &Environment) -> Option<Finding> {
    None
}
