//! All that a build needs, as plain data: it can be hashed, sent to a helper and dumped.

use std::sync::{Arc, OnceLock};

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;
use opencl_rb_compiler::c::preprocess::Texts;
use opencl_rb_core::driver::binary;
use opencl_rb_core::{Result, refuse};
use serde::{Deserialize, Serialize};

use crate::{spirv, text};

pub(crate) const DUMP_MAGIC: &[u8] = b"OPENCLRB";

/// Texts by their paths in one folder.
pub type Headers = IndexMap<String, BString>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub making: Making,
    pub options: Vec<String>,
    #[serde(skip)]
    words: OnceLock<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Making {
    Text(Text),
    /// One for each device.
    Binaries(Vec<BString>),
    SpirV {
        module: BString,
        constants: Vec<(u32, Vec<u8>)>,
    },
    /// Their names, with semicolons between them.
    BuiltIns(String),
    Link {
        parts: Vec<Arc<Recipe>>,
        is_library: bool,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Text {
    /// Its literals need not be UTF-8.
    pub code: BString,
    pub headers: Headers,
    /// Whether it is compiled for a link.
    pub is_part: bool,
    /// Whether it may read files that it does not hold.
    pub is_volatile: bool,
}

impl Text {
    pub(crate) fn for_preprocessor(&self) -> Texts {
        let headers = self.headers.iter().map(|(path, text)| (path.clone(), text.to_vec())).collect();
        Texts { code: self.code.to_vec(), headers }
    }
}

impl Recipe {
    pub fn new(making: Making, options: Vec<String>) -> Self {
        Self { making, options, words: OnceLock::new() }
    }

    /// Of a driver's own bytes, which it would crash on if they were damaged.
    pub fn of_binaries(binaries: Vec<(&str, Vec<u8>)>, options: Vec<String>) -> Result<Self> {
        let checked = |(device, bytes): (&str, Vec<u8>)| match &bytes[..] {
            [] => refuse!(InvalidBinary, "the binary for {device} is empty"),
            bytes if bytes.starts_with(DUMP_MAGIC) => {
                refuse!(InvalidBinary, "this is a dump, not a driver's binary; open it with load_program")
            }
            bytes if binary::is_cut_short(bytes) => refuse!(InvalidBinary, "the binary is cut short or damaged"),
            _ => Ok(bytes.into()),
        };
        Ok(Self::new(Making::Binaries(binaries.into_iter().map(checked).collect::<Result<_>>()?), options))
    }

    pub(crate) fn of_code(code: String, options: Vec<String>) -> Self {
        Self::new(Making::Text(Text { code: code.into(), ..Text::default() }), options)
    }

    pub fn is_executable(&self) -> bool {
        !matches!(self.making, Making::Text(Text { is_part: true, .. }) | Making::Link { is_library: true, .. })
    }

    pub(crate) fn is_binary(&self) -> bool {
        matches!(self.making, Making::Binaries(_))
    }

    pub(crate) fn is_link(&self) -> bool {
        matches!(self.making, Making::Link { .. })
    }

    pub(crate) fn text(&self) -> Option<&Text> {
        if let Making::Text(text) = &self.making { Some(text) } else { None }
    }

    fn parts(&self) -> &[Arc<Self>] {
        if let Making::Link { parts, .. } = &self.making { parts } else { &[] }
    }

    /// The texts that it is made of. Each is known by its place here.
    pub(crate) fn sources(&self) -> Vec<(&Self, &Text)> {
        self.text()
            .map(|text| (self, text))
            .into_iter()
            .chain(self.parts().iter().flat_map(|it| it.sources()))
            .collect()
    }

    pub(crate) fn is_volatile(&self) -> bool {
        self.sources().iter().any(|(_, text)| text.is_volatile)
    }

    /// All their text without comments, for a rough look at what they may hold.
    pub(crate) fn words(&self) -> &str {
        self.words.get_or_init(|| {
            let texts = self.sources().into_iter().flat_map(|(_, text)| text.headers.values().chain([&text.code]));
            texts.map(|code| text::without_comments(&code.to_str_lossy())).collect::<Vec<_>>().join("\n")
        })
    }

    /// With each text, its options and its place changed by `change`.
    pub(crate) fn changing(&self, change: &mut dyn FnMut(usize, &mut Text, &mut Vec<String>)) -> Self {
        self.changing_from(&mut 0, change)
    }

    fn changing_from(&self, place: &mut usize, change: &mut dyn FnMut(usize, &mut Text, &mut Vec<String>)) -> Self {
        let (mut making, mut options) = (self.making.clone(), self.options.clone());
        match &mut making {
            Making::Text(text) => change(std::mem::replace(place, *place + 1), text, &mut options),
            Making::Link { parts, .. } => parts.iter_mut().for_each(|it| *it = it.changing_from(place, change).into()),
            _ => {}
        }
        Self::new(making, options)
    }

    pub(crate) fn appending(&self, source: usize, appendix: &str) -> Self {
        self.changing(&mut |place, text, _| {
            if place == source {
                text.code.extend(["\n", appendix].concat().bytes());
            }
        })
    }

    /// For some of its context's devices.
    pub(crate) fn narrowed(&self, devices: &[usize]) -> Self {
        let Making::Binaries(all) = &self.making else { return self.clone() };
        Self::new(Making::Binaries(devices.iter().map(|&device| all[device].clone()).collect()), self.options.clone())
    }

    pub(crate) fn debug_flags(&self) -> Vec<String> {
        let own = self.options.iter().filter(|flag| is_debug_flag(flag)).cloned();
        let all: indexmap::IndexSet<_> = own.chain(self.parts().iter().flat_map(|part| part.debug_flags())).collect();
        all.into_iter().collect()
    }

    pub(crate) fn without_debug_flags(&self) -> Self {
        let mut making = self.making.clone();
        if let Making::Link { parts, .. } = &mut making {
            parts.iter_mut().for_each(|part| *part = part.without_debug_flags().into());
        }
        Self::new(making, self.options.iter().filter(|flag| !is_debug_flag(flag)).cloned().collect())
    }

    pub(crate) fn language_flags(&self) -> Vec<String> {
        self.options.iter().filter(|flag| flag.starts_with("-cl-")).cloned().collect()
    }

    pub(crate) fn may_print(&self) -> bool {
        match &self.making {
            Making::Binaries(binaries) => binaries.iter().any(|binary| binary.contains_str("printf")),
            Making::SpirV { module, .. } => module.contains_str("printf"),
            _ => self.words().contains("printf"),
        }
    }

    fn in_opencl_c2(&self) -> impl Iterator<Item = &Self> {
        let names_it = |flag: &String| flag.starts_with("-cl-std=CL2") || flag.starts_with("-cl-std=CL3");
        let all = [self].into_iter().chain(self.sources().into_iter().map(|(recipe, _)| recipe));
        all.filter(move |recipe| recipe.options.iter().any(names_it))
    }

    pub(crate) fn is_opencl_c2(&self) -> bool {
        self.in_opencl_c2().next().is_some()
    }

    /// OpenCL C 2 lets the last work-group be smaller.
    pub(crate) fn allows_uneven_groups(&self) -> bool {
        self.in_opencl_c2().any(|recipe| !recipe.options.iter().any(|flag| flag == "-cl-uniform-work-group-size"))
    }

    /// Whether its kernels may enqueue kernels. A binary does not tell, nor a text with unseen headers or pasted words.
    pub(crate) fn may_enqueue(&self) -> bool {
        let is_about_queues = |word: &str| word.contains("enqueue_") || word.ends_with("_queue") || word == "queue_t";
        let splits_a_word =
            |code: &str| code.match_indices("\\\n").any(|(at, _)| code[..at].ends_with(text::is_in_word));
        match &self.making {
            Making::Binaries(_) => true,
            Making::SpirV { module, .. } => spirv::Module::read(module).is_ok_and(|module| module.enqueues()),
            _ if !self.is_opencl_c2() => false,
            _ => {
                let code = self.words();
                self.is_volatile()
                    || code.contains("##")
                    || splits_a_word(code)
                    || text::words(code).any(is_about_queues)
            }
        }
    }
}

fn is_debug_flag(flag: &str) -> bool {
    flag.starts_with("-g") && pattern!(r"^-g(\d|dwarf.*|line-tables-only)?$").is_match(flag)
}
