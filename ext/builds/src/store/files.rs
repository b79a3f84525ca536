//! Files that are named after what they stand for, and appear whole, so that processes need no lock.

use std::io;
use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("plain data")
}

/// 64 hexadecimal digits.
pub fn digest(value: &impl Serialize) -> String {
    Sha256::digest(encoded(value)).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".{:x}{:016x}.tmp", std::process::id(), fastrand::u64(..)));
    std::fs::write(&draft, bytes)
        .and_then(|()| std::fs::rename(&draft, path))
        .inspect_err(|_| _ = std::fs::remove_file(&draft))
}

pub fn touch(path: &Path) {
    let file = std::fs::File::options().write(true).open(path);
    let _ = file.and_then(|file| file.set_modified(std::time::SystemTime::now()));
}
