//! What a process and its helper say to each other.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::driver_build::{Refusal, Report};
use crate::recipe::Recipe;

/// A helper prints this before each reply, so that what it printed at that work is known to be whole.
pub(super) const END_OF_OUTPUT: &[u8] = b"\0\x01opencl_rb: end of output\x01\0";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Library {
    Loader(String),
    /// By itself, without a loader.
    Driver(String),
}

/// How a helper finds the same devices.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub library: Library,
    pub devices: Vec<DevicePlace>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DevicePlace {
    pub platform: String,
    pub index: usize,
    pub name: String,
}

/// What a library showed when a helper opened it.
#[derive(Clone, Serialize, Deserialize)]
pub struct View {
    pub file: Option<std::ffi::OsString>,
    /// Each with its devices' names.
    pub platforms: Vec<(String, Vec<String>)>,
    /// One that is recent enough.
    pub has_device: bool,
}

impl View {
    pub fn path(&self) -> Option<PathBuf> {
        self.file.as_ref().map(Into::into)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Look(Library),
    Build {
        place: Place,
        recipe: Recipe,
        wants_binaries: bool,
    },
    /// Runs one work-item of a kernel that takes two `ulong`s, for the first.
    Answer {
        place: Place,
        recipe: Recipe,
        kernel: String,
    },
    Launch {
        place: Place,
        recipe: Recipe,
        launch: Copied,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Ready,
    /// It has left, idle, before it saw the request.
    Retired,
    Seen(View),
    Built(Report),
    Answered(u64),
    /// The bytes of each argument that the kernel may have written.
    Launched(Vec<Option<BString>>),
    /// The driver's report of a launch that went wrong.
    Faulted(String),
    Refused(Refusal),
    Failed(String),
}

/// A launch with copies of its memory.
#[derive(Serialize, Deserialize)]
pub(crate) struct Copied {
    pub kernel: String,
    /// Global, local and offset.
    pub range: [Vec<usize>; 3],
    /// Each allocation travels as one piece, so that arguments that overlap here overlap there.
    pub blocks: Vec<BString>,
    /// Each with whether the kernel may write it.
    pub arguments: Vec<(Carried, bool)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Carried {
    Buffer { block: usize, offset: usize, size: usize },
    Image { codes: [u32; 3], pixel_size: usize, extent: [usize; 3], pixels: BString },
    Sampler { is_normalized: bool, addressing: u32, filter: u32 },
    Null,
    DeviceQueue,
    Value(Vec<u8>),
    Local(usize),
}

pub(super) fn write(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_allocvec(message).map_err(io::Error::other)?;
    pipe.write_all(&(bytes.len() as u64).to_le_bytes()).and_then(|()| pipe.write_all(&bytes))
}

/// `None` if the other side has gone.
pub(super) fn read<T: DeserializeOwned>(mut pipe: impl Read) -> Option<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    pipe.read_exact(&mut length).ok()?;
    pipe.take(u64::from_le_bytes(length)).read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}
