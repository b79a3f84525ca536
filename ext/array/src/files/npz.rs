//! NumPy's .npz: a zip archive of .npy files.

use std::fs::File;
use std::io::{BufReader, Read};

use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Error, Result, refuse};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::elements::failure;
use crate::array::Array;
use crate::runtime::Session;

/// No stream of deflate grows by more.
const GREATEST_RATIO: u64 = 1032;
/// A name, with its ending, has a length of 16 bits.
const LONGEST_NAME: usize = u16::MAX as usize - 4;

fn zip_failure(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => failure(error),
        other => Error::Format(format!("it is truncated or damaged: {other}")),
    }
}

impl Session<'_> {
    pub(super) fn read_npz(&self, file: File, length: u64, real: Option<Type>) -> Result<Vec<(String, Array)>> {
        let mut archive = ZipArchive::new(BufReader::new(file)).map_err(zip_failure)?;
        // Members that share their bytes could claim any amount between them.
        let (mut unclaimed, member_count) = (length, archive.len());
        let member = |at| {
            let mut member = archive.by_index(at).map_err(zip_failure)?;
            let (name, packed) = (member.name().map_err(zip_failure)?.to_string(), member.compressed_size());
            let Some(stem) = name.strip_suffix(".npy") else {
                let is_pickle = name.ends_with(".pkl");
                refuse!(
                    Format,
                    "its member {name:?} {}",
                    if is_pickle { "holds pickled Python objects" } else { "is no .npy file" }
                )
            };
            let Some(rest) = unclaimed.checked_sub(packed) else {
                refuse!(Format, "{name:?} claims more than the file holds")
            };
            unclaimed = rest;
            let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { GREATEST_RATIO };
            let most = member.size().min(packed.saturating_mul(ratio));
            // The checksum is tested at the member's end.
            let array = self.read_npy(&mut member, most, real).and_then(|array| {
                match member.read(&mut [0]).map_err(failure)? {
                    0 => Ok(array),
                    _ => refuse!(Format, "it goes on after its elements"),
                }
            });
            array.map(|array| (stem.into(), array)).map_err(|error| match error {
                Error::Format(why) => Error::Format(format!("{name:?}: {why}")),
                other => other,
            })
        };
        (0..member_count).map(member).collect()
    }

    pub(super) fn write_npz(&self, file: &mut File, arrays: &[(String, &Array)], compresses: bool) -> Result<()> {
        if arrays.iter().any(|(name, _)| name.len() > LONGEST_NAME) {
            refuse!(Argument, "a name in an .npz file has at most {LONGEST_NAME} bytes");
        }
        let method = if compresses { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        let (mut archive, options) =
            (ZipWriter::new(file), SimpleFileOptions::default().compression_method(method).large_file(true));
        for (name, array) in arrays {
            archive.start_file(format!("{name}.npy"), options).map_err(zip_failure)?;
            self.write_npy(&mut archive, array)?;
        }
        archive.finish().map(drop).map_err(zip_failure)
    }
}
