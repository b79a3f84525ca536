//! What is known of past builds, a file for each. Any failure here costs only a rebuild.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use opencl_rb_core::Result;
use opencl_rb_core::driver::known_drivers::BUILD_VARIABLES;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::paths;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::files::{digest, encoded, touch, write_whole};
use super::folders;
use crate::settings;

/// Counting small files as this large bounds their number too.
const SMALLEST_CHARGE: u64 = 16 << 10;

/// The folder and limit of the latest pruning, and the bytes that may be added before the next.
static ROOM: Mutex<Option<(PathBuf, u64, u64)>> = Mutex::new(None);

pub struct Entry<'a> {
    pub key: String,
    environment: &'a Environment,
}

/// For a key: it changes whenever the file may have.
pub fn stamp(path: impl AsRef<Path>) -> Option<(u64, SystemTime, u64)> {
    let file = path.as_ref().metadata().ok()?;
    Some((file.len(), file.modified().ok()?.max(SystemTime::UNIX_EPOCH), paths::serial_number(&file)))
}

impl<'a> Entry<'a> {
    /// `subject` is all that the value depends on.
    pub fn new(environment: &'a Environment, subject: &impl Serialize) -> Self {
        let settings = environment.starting_with(&BUILD_VARIABLES);
        Self { key: digest(&(env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, settings, subject)), environment }
    }

    /// The first to try, and then, unless the user has named that, one that needs no home.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let usual = folders::usual(self.environment);
        let is_sound = |folder: &Path| paths::make_folder(folder).is_ok() && paths::is_writable(folder);
        let needs_spare = settings::named_cache_folder(self.environment).is_none();
        let first = usual.clone();
        let spare = move || {
            (needs_spare && !first.is_some_and(|it| is_sound(&it)))
                .then(|| folders::temporary(self.environment).ok())?
        };
        usual.into_iter().chain(std::iter::once_with(spare).flatten())
    }

    fn seal(&self, body: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.key).chain_update(body).finalize().into()
    }

    pub fn fetch<T: DeserializeOwned>(&self) -> Option<T> {
        self.folders().map(|folder| folder.join(&self.key)).find_map(|path| {
            let bytes = std::fs::read(&path).ok()?;
            let (body, _) = bytes.split_last_chunk().filter(|(body, seal)| self.seal(body) == **seal)?;
            touch(&path);
            postcard::from_bytes(body).ok()
        })
    }

    /// Fails only for a limit that is no number.
    pub fn store(&self, value: &impl Serialize) -> Result<()> {
        let (mut bytes, limit) = (encoded(value), settings::cache_limit(self.environment)?);
        bytes.extend(self.seal(&bytes));
        let write =
            |folder: &Path| paths::make_folder(folder).and_then(|()| write_whole(&folder.join(&self.key), &bytes));
        if let Some(folder) = self.folders().find(|folder| write(folder).is_ok()) {
            prune(folder, (bytes.len() as u64).max(SMALLEST_CHARGE), limit);
        }
        Ok(())
    }
}

/// Listing the folder is slow, so it waits until this process may have filled it.
fn prune(folder: PathBuf, added: u64, limit: u64) {
    let Some(mut room) = ROOM.try_lock() else { return };
    if let Some((known, known_limit, left)) = &mut *room
        && (&*known, *known_limit) == (&folder, limit)
        && *left > added
    {
        return *left -= added;
    }
    let (mut total, mut kept) = (0, 0);
    for (_, size, path) in entries(&folder).into_iter().rev() {
        total += size;
        if total <= limit { kept = total } else { _ = std::fs::remove_file(path) }
    }
    *room = Some((folder, limit, (limit - kept).min(limit / 16)));
}

/// The latest used last.
fn entries(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let is_ours = |name: &str| pattern!(r"^[0-9a-f]{64}(\.[0-9a-f]+\.tmp)?$").is_match(name);
    let describe = |entry: std::fs::DirEntry| {
        let file = entry.metadata().ok().filter(|_| entry.file_name().to_str().is_some_and(is_ours))?;
        Some((file.modified().ok()?, file.len().max(SMALLEST_CHARGE), entry.path()))
    };
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().filter_map(describe).collect();
    entries.sort();
    entries
}
