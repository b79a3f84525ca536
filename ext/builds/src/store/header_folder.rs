//! A recipe's headers, as files. The folder is named after what it holds, so a driver's own cache sees any change.

use std::io;
use std::path::Path;
use std::time::Duration;

use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::paths;

use super::files::{digest, write_whole};
use super::folders::scratch;
use crate::recipe::Headers;

const PREFIX: &str = "headers-";
const KEPT: usize = 64;
/// No build that still reads a folder began longer ago.
const TIME_IN_USE: Duration = Duration::from_secs(3600);

/// Writes whatever is missing or damaged, and gives the folder's path.
pub fn write(headers: &Headers, environment: &Environment) -> io::Result<String> {
    let scratch = scratch(environment)?;
    let name = format!("{scratch}/{PREFIX}{}", &digest(headers)[..32]);
    let folder = Path::new(&name);
    if !folder.is_dir() {
        prune(scratch.as_ref());
    }
    for (path, text) in headers.iter().map(|(path, text)| (folder.join(path), text)) {
        if !std::fs::read(&path).is_ok_and(|bytes| bytes == **text) {
            paths::make_folder(path.parent().unwrap_or(folder))?;
            write_whole(&path, text)?;
        }
    }
    // Any new file sets the folder's time.
    write_whole(&folder.join(".used"), &[]).map(|()| name)
}

/// From a path in a compiler's log.
pub fn path_within(path: &str) -> Option<String> {
    Some(pattern!(r"/headers-[0-9a-f]{32}/(?:\./)?(.+)$").captures(&path.replace('\\', "/"))?[1].into())
}

fn prune(scratch: &Path) {
    let all = scratch.read_dir().into_iter().flatten().flatten();
    let ours = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let age = |entry: std::fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?.elapsed().ok()?, entry.path()));
    let mut ages: Vec<_> = ours.filter_map(age).collect();
    ages.sort();
    for (_, folder) in ages.iter().skip(KEPT).filter(|(age, _)| *age > TIME_IN_USE) {
        let _ = std::fs::remove_dir_all(folder);
    }
}
