//! The shared libraries on this machine, in the order that the system tries them.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use opencl_rb_builds::settings;
use opencl_rb_core::driver::known_drivers;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::{libraries, paths};

pub fn real(path: &Path) -> PathBuf {
    paths::real(path).unwrap_or_else(|_| path.into())
}

pub fn absolute(path: impl AsRef<Path>) -> PathBuf {
    paths::absolute(path.as_ref()).unwrap_or_else(|_| path.as_ref().into())
}

/// The first path to each file.
pub fn distinct(all: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut first = IndexMap::new();
    all.into_iter().for_each(|path| _ = first.entry(real(&path)).or_insert(path));
    first.into_values().collect()
}

pub fn is_path(name: &str) -> bool {
    name.contains(std::path::is_separator)
}

/// The files that a name or a path may mean.
pub fn find(name: &str, environment: &Environment) -> Vec<PathBuf> {
    let all = if is_path(name) { vec![name.into()] } else { libraries::candidates(name, environment) };
    distinct(all.into_iter().filter(|path| libraries::exists(path)).map(absolute))
}

pub fn loaders(environment: &Environment) -> Vec<PathBuf> {
    distinct(libraries::LOADER_NAMES.iter().flat_map(|name| find(name, environment)))
}

/// The loader that the user has asked for.
pub fn named_loader(environment: &Environment) -> Option<String> {
    known_drivers::preloaded_runtime(environment).or_else(|| environment.text(settings::LIBRARY))
}

pub fn file_name(library: &str) -> &str {
    library.rsplit(std::path::is_separator).next().unwrap_or(library)
}
