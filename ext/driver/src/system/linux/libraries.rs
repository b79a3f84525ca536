//! Shared libraries: their names, where they are, and why one cannot be loaded.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;

use super::spawn;

pub const LOADER: &str = "libOpenCL.so.1";
/// The name that development packages add, which may be another loader's.
pub const UNVERSIONED_LOADER: &str = "libOpenCL.so";
pub(crate) const CLBLAST: &str = "libclblast.so.1";
/// Its time changes whenever a package brings a library or takes one away.
pub const LINKER_CACHE: &str = "/etc/ld.so.cache";
/// Glob patterns: the linker's last resorts, then where SDKs put libraries off its path.
pub const FOLDERS: [&str; 13] = [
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
];

/// Where the dynamic linker's cache has libraries of this name, in its order.
pub fn cached(name: &str) -> Vec<String> {
    paths_in(&String::from_utf8_lossy(&list_cache().unwrap_or_default()), name)
}

fn list_cache() -> io::Result<Vec<u8>> {
    let ((mut reader, writer), nothing) = (io::pipe()?, File::options().read(true).write(true).open("/dev/null")?);
    let command = [c"/sbin/ldconfig", c"-p"].map(CString::from);
    spawn::detached(&command, &[], &[nothing.as_raw_fd(), writer.as_raw_fd(), nothing.as_raw_fd()])?;
    drop(writer);
    let mut listing = Vec::new();
    reader.read_to_end(&mut listing).map(|_| listing)
}

fn paths_in(listing: &str, name: &str) -> Vec<String> {
    let rows = listing.lines().filter(|row| row.split_whitespace().next() == Some(name));
    rows.filter_map(|row| Some(row.split_once(" => ")?.1.into())).collect()
}

/// The file of the first library in this process whose name starts so.
pub fn loaded(prefix: &str) -> Option<String> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let is_wanted = |path: &&str| path.rsplit('/').next().is_some_and(|name| name.starts_with(prefix));
    String::from_utf8_lossy(&maps).lines().filter_map(|row| row.get(row.find('/')?..)).find(is_wanted).map(Into::into)
}

#[derive(Debug, PartialEq)]
pub enum Defect {
    NotALibrary,
    WordSize(u32),
    Processor,
}

/// What the file's header shows to be wrong for this process.
pub fn defect(path: &Path) -> Option<Defect> {
    let Some((bits, machine)) = header(path) else { return Some(Defect::NotALibrary) };
    if bits != usize::BITS {
        return Some(Defect::WordSize(bits));
    }
    let (_, ours) = header(&std::env::current_exe().ok()?)?;
    (machine != ours).then_some(Defect::Processor)
}

fn header(path: &Path) -> Option<(u32, [u8; 2])> {
    let mut bytes = [0; 20];
    File::open(path).ok()?.read_exact(&mut bytes).ok()?;
    bytes.starts_with(b"\x7FELF").then(|| (32 * u32::from(bytes[4]), [bytes[18], bytes[19]]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gives_the_paths_of_one_name() {
        let listing = "3 libs found\n\tlibA.so.1 (libc6) => /a b/libA.so.1\n\tlibA.so (libc6) => /libA.so\n";
        assert_eq!(paths_in(listing, "libA.so.1"), ["/a b/libA.so.1"]);
    }

    #[test]
    fn the_c_library_is_found_and_sound() {
        let path = loaded("libc.so").unwrap();
        assert_eq!((defect(path.as_ref()), defect("/dev/null".as_ref())), (None, Some(Defect::NotALibrary)));
        assert!(!cached("libc.so.6").is_empty());
    }
}
