//! DLLs: their names, where they are, and why one cannot be loaded.

use std::error::Error;
use std::ffi::c_void;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW,
    GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemInformation::{
    GetSystemDirectoryW, IMAGE_FILE_MACHINE_AMD64, IMAGE_FILE_MACHINE_ARM64, IMAGE_FILE_MACHINE_I386,
};

use super::paths::{self, filled, with_backslashes};
use super::shell;
use crate::system::environment::Environment;
use crate::system::terms::{Defect, Finding};

pub const LOADER: &str = "OpenCL.dll";
pub const LOADER_NAMES: [&str; 1] = [LOADER];
pub(crate) const CLBLAST: &str = "clblast.dll";
pub const SIMULATOR: &str = "oclgrind-rt-icd.dll";
pub const SEARCH_VARIABLE: &str = "PATH";
/// The `PATH` counts through the loaders that are found on it.
pub const LINKER_VARIABLES: [&str; 0] = [];
pub const INDICES: [&str; 0] = [];

const OUR_PROCESSOR: u16 =
    if cfg!(target_arch = "aarch64") { IMAGE_FILE_MACHINE_ARM64 } else { IMAGE_FILE_MACHINE_AMD64 };
/// Where a DLL's first header says where its second is.
const HEADER_POINTER: usize = 0x3C;

/// RubyInstaller takes the `PATH` out of the system's search, but only where RubyGems is loaded, which in a helper it
/// is not. So the search is ours.
///
/// # Safety
/// Its initialisers run.
pub(crate) unsafe fn open(name: &str) -> Result<libloading::Library, String> {
    let is_bare = !name.contains(['/', '\\']);
    let found = if is_bare {
        candidates(name, &Environment::current())
    } else {
        paths::absolute(name.as_ref()).into_iter().collect()
    };
    let path = found.iter().find(|path| defect(path).is_none()).or(found.iter().find(|path| exists(path)));
    let path = path.ok_or_else(|| format!("{name}: No such file"))?;
    // SAFETY: the caller's promise. With the flag, the DLLs that it needs are looked for beside it.
    let library = unsafe { Library::load_with_flags(with_backslashes(path), LOAD_WITH_ALTERED_SEARCH_PATH) };
    library.map(Into::into).map_err(|error| format!("{}: {}", path.display(), error.source().unwrap_or(&error)))
}

/// The file of the library that holds this address.
pub(crate) fn containing(address: *const c_void) -> Option<PathBuf> {
    let (flags, mut module) =
        (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, null_mut());
    // SAFETY: with that flag it takes any address, and the size is the room's own.
    unsafe {
        (GetModuleHandleExW(flags, address.cast(), &mut module) != 0)
            .then(|| filled(|room, size| GetModuleFileNameW(module, room, size)))?
    }
}

fn system_folder() -> Option<PathBuf> {
    // SAFETY: the size is the room's own.
    filled(|room, size| unsafe { GetSystemDirectoryW(room, size) })
}

/// Where a library of this name may be, in the system's order, but for the working folder.
pub fn candidates(name: &str, environment: &Environment) -> Vec<PathBuf> {
    let conda = environment.get("CONDA_PREFIX").map(|prefix| Path::new(prefix).join("Library/bin"));
    let folders = own_folders().chain(environment.paths(SEARCH_VARIABLE)).chain(conda);
    folders.filter(|folder| folder.is_absolute()).map(|folder| paths::join(&folder, name)).collect()
}

/// Whether a library is in a folder that is searched whatever the variable says, and before it.
pub fn is_own_folder(library: &Path) -> bool {
    let real = |folder: &Path| paths::real(folder).ok();
    own_folders().any(|folder| real(&folder) == library.parent().and_then(real))
}

fn own_folders() -> impl Iterator<Item = PathBuf> {
    let beside_program = std::env::current_exe().ok().and_then(|program| program.parent().map(Into::into));
    beside_program.into_iter().chain(system_folder())
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// What the file's header shows to be wrong for this process.
pub fn defect(path: &Path) -> Option<Defect> {
    match processor(path) {
        None => Some(Defect::NotALibrary),
        Some(IMAGE_FILE_MACHINE_I386) => Some(Defect::WordSize(32)),
        Some(processor) => (processor != OUR_PROCESSOR).then_some(Defect::Processor),
    }
}

fn processor(path: &Path) -> Option<u16> {
    let (mut file, mut first, mut second) = (std::fs::File::open(path).ok()?, [0; HEADER_POINTER + 4], [0; 6]);
    file.read_exact(&mut first).ok()?;
    file.seek(SeekFrom::Start(u32::from_le_bytes(*first.last_chunk()?).into())).ok()?;
    file.read_exact(&mut second).ok()?;
    (first.starts_with(b"MZ") && second.starts_with(b"PE\0\0")).then(|| u16::from_le_bytes([second[4], second[5]]))
}

/// Nothing is loaded ahead of a program's own libraries here.
pub fn preloaded(_part: &str, _: &Environment) -> Option<String> {
    None
}

/// What puts one loader ahead of another, unasked. Installers leave their own copies in folders on the `PATH`.
pub fn rivalries(environment: &Environment) -> Option<Finding> {
    let loader_in = |folder: &Path| paths::real(&folder.join(LOADER)).ok().filter(|path| defect(path).is_none());
    let (folders, own) = (environment.paths(SEARCH_VARIABLE), system_folder().and_then(|folder| loader_in(&folder)));
    let mut found = folders.iter().filter_map(|folder| loader_in(folder));
    let first = found.next().filter(|first| Some(first) != own.as_ref())?;
    let other = own.or_else(|| found.find(|other| *other != first))?;
    let problem = format!(
        "{} is a rival loader, earlier on the PATH than {}; programs that search the PATH get it",
        first.display(),
        other.display()
    );
    let is_rival = |folder: &Path| loader_in(folder).as_ref() == Some(&first);
    Some(Finding::new(problem, shell::drop_from(environment, SEARCH_VARIABLE, is_rival)))
}
