//! A copy of the process's variables. The host changes its own without a lock, so other threads read only copies.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Variables to set, or with `None` to unset.
pub type Overrides = Vec<(String, Option<String>)>;

#[derive(Clone, Default, PartialEq)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    pub home: Option<PathBuf>,
    pub temporary_folder: PathBuf,
}

fn key(name: &OsStr) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.into() }
}

impl Environment {
    /// Only under the host's lock.
    pub fn current() -> Self {
        let variables = std::env::vars_os().map(|(name, value)| (key(&name), value)).collect();
        Self { variables, home: std::env::home_dir(), temporary_folder: std::env::temp_dir() }
    }

    pub fn with(&self, overrides: &[(String, Option<String>)]) -> Self {
        let mut changed = self.clone();
        for (name, value) in overrides {
            match value {
                Some(value) => changed.variables.insert(key(name.as_ref()), value.into()),
                None => changed.variables.remove(&key(name.as_ref())),
            };
        }
        changed
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(&key(name.as_ref())).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// The items of a list such as `PATH`.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let items = self.get(name).into_iter().flat_map(std::env::split_paths);
        items.filter(|item| !item.as_os_str().is_empty()).collect()
    }

    /// Sorted by name.
    pub fn all(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    pub fn starting_with(&self, prefixes: &[&str]) -> Vec<(String, String)> {
        let has_prefix = |name: &OsStr| prefixes.iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes()));
        let text = |bytes: &OsStr| bytes.to_string_lossy().into_owned();
        self.all().filter(|(name, _)| has_prefix(name)).map(|(name, value)| (text(name), text(value))).collect()
    }
}
