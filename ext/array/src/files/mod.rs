//! Arrays in files: NumPy's .npy and .npz, and .safetensors. Elements pass through the host a piece at a time.

mod elements;
mod npy;
mod npz;
mod tensors;

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::Path;

use opencl_rb_compiler::types::Type;
use opencl_rb_core::runtime::wait::unlocked;
use opencl_rb_core::{Error, Result, refuse};

use crate::array::Array;
use crate::runtime::Session;
use elements::failure;

pub enum Contents<A> {
    One(A),
    Named(Vec<(String, A)>),
}

/// Says which file an error is about.
fn naming(path: &Path) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Format(why) => Error::Format(format!("cannot load {}: {why}", path.display())),
        Error::File { code: Some(code), .. } => Error::File { code: Some(code), message: path.display().to_string() },
        Error::File { message, .. } => Error::File { code: None, message: format!("{message} - {}", path.display()) },
        other => other,
    }
}

/// A pipe or a device could block for ever, and must not be replaced.
fn refuse_special(path: &Path) -> Result<()> {
    if path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
        refuse!(Argument, "{} is not a regular file", path.display());
    }
    Ok(())
}

impl Session<'_> {
    /// Its first bytes tell the format. Reals and complex numbers are cast to the precision of `real`, if it is given.
    pub fn load(&self, path: &Path, real: Option<Type>) -> Result<Contents<Array>> {
        refuse_special(path)?;
        let load = || {
            let (mut file, mut start) = (File::open(path).map_err(failure)?, Vec::new());
            (&mut file).take(9).read_to_end(&mut start).and_then(|_| file.rewind()).map_err(failure)?;
            let length = file.metadata().map_err(failure)?.len();
            match start[..] {
                [0x93, b'N', ..] => self.read_npy(&mut file, length, real).map(Contents::One),
                [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                    self.read_npz(file, length, real).map(Contents::Named)
                }
                [.., b'{'] if start.len() == 9 => self.read_tensors(file, length, real).map(Contents::Named),
                [0x80, ..] => refuse!(Format, "it holds pickled Python objects, which could run any code"),
                _ => refuse!(Format, "it is no .npy, .npz or .safetensors file"),
            }
        };
        load().map_err(naming(path))
    }

    /// The name's ending tells the format. The file takes the old one's place only once it is whole.
    pub fn save(&self, path: &Path, contents: &Contents<&Array>, compresses: bool) -> Result<()> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if compresses && ending != "npz" {
            refuse!(Argument, "only an .npz file can be compressed");
        }
        let write = |file: &mut File| match (&*ending, contents) {
            ("npy", Contents::One(array)) => self.write_npy(file, array),
            ("npz", Contents::Named(arrays)) => self.write_npz(file, arrays, compresses),
            ("safetensors", Contents::Named(arrays)) => self.write_tensors(file, arrays),
            ("npy", _) => refuse!(Argument, "an .npy file holds one array, without a name; use .npz or .safetensors"),
            ("npz" | "safetensors", _) => {
                refuse!(Argument, "this format holds named arrays: NDArray.save(path, \"name\" => array)")
            }
            _ => refuse!(Argument, "the name must end in .npy, .npz or .safetensors: {}", path.display()),
        };
        refuse_special(path)?;
        let save = || {
            // A link stays one, and a file that may not be written is not replaced either.
            let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
            let old = target
                .exists()
                .then(|| File::options().append(true).open(&target)?.metadata())
                .transpose()
                .map_err(failure)?;
            let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
            let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(failure)?;
            old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions())).map_err(failure)?;
            write(draft.as_file_mut())?;
            unlocked(self.host, || draft.as_file().sync_all().map_err(failure))?;
            draft.persist(&target).map(drop).map_err(|error| failure(error.error))
        };
        save().map_err(naming(path))
    }

    /// As in an .npy file.
    pub fn dump(&self, array: &Array) -> Result<Vec<u8>> {
        let (mut bytes, length) = (Vec::new(), array.size().saturating_mul(array.ty.size()));
        self.context()?.account.require_allowed(length)?;
        bytes.try_reserve_exact(length + 1024).map_err(|error| failure(error.into()))?;
        self.write_npy(&mut bytes, array).map(|()| bytes)
    }

    pub fn restore(&self, mut bytes: &[u8]) -> Result<Array> {
        let length = bytes.len() as u64;
        self.read_npy(&mut bytes, length, None).map_err(naming(Path::new("a marshalled array")))
    }
}
