//! Gathers every header that a source may include, in any branch. The driver gets copies, in one folder, and does the
//! preprocessing. Copies keep every cache fresh (NVIDIA's own ignores headers), let a dump travel, and spare the driver
//! paths with spaces and files in odd encodings.
//!
//! Drivers look in the working folder before any other, so each name in an `#include` is pointed at its copy.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use indexmap::{IndexMap, IndexSet};
use opencl_rb_compiler::c::directives::{Inclusion, inclusions};
use opencl_rb_compiler::c::preprocess::{MOST_INCLUSIONS, survey};
use opencl_rb_core::driver::system::paths;
use opencl_rb_core::{Result, refuse};

use super::decoding::{self, name_of, require_fit};
use crate::recipe::Text;
use crate::text::utf8;

const FOLDER_OF_COPIES: &str = "opencl_rb_headers";

#[derive(Clone, PartialEq, Eq, Hash)]
enum Header {
    /// One of `headers:`.
    Named(String),
    File(PathBuf),
}

/// A text that may include others.
#[derive(Clone)]
pub struct Includer {
    pub name: String,
    /// Where its quoted names are looked for first.
    pub folder: Option<PathBuf>,
    /// Of its copy; `None` for a part of the main text.
    pub place: Option<String>,
}

#[derive(Default)]
pub struct Gatherer {
    pub text: Text,
    /// Each file's own text, by the name that the log calls it.
    pub texts: HashMap<String, BString>,
    folders: Vec<PathBuf>,
    named: IndexMap<String, BString>,
    places: HashMap<Header, String>,
    unread: VecDeque<(Header, Includer)>,
    /// The texts that name a file through a macro, with their folders.
    open: IndexMap<Option<String>, Option<PathBuf>>,
    is_timed: bool,
    title: String,
    bytes: u64,
}

/// Each copy has a folder of its own, so that a name from a macro can be placed beside it, or a few levels above.
fn place(number: usize) -> String {
    format!("{FOLDER_OF_COPIES}/{number}/_/_/_/text.h")
}

impl Gatherer {
    /// `parts` make up the main text.
    pub fn gather(
        parts: &[(Includer, BString)],
        folders: Vec<PathBuf>,
        named: IndexMap<String, BString>,
    ) -> Result<Self> {
        let title = parts.last().map(|(part, _)| part.name.clone()).unwrap_or_default();
        let mut gatherer = Self { folders, named, title, ..Self::default() };
        for (part, text) in parts {
            let copy = gatherer.copy(part, text)?;
            gatherer.text.code.extend_from_slice(&copy);
        }
        gatherer.read_the_rest()?;
        if !gatherer.text.headers.is_empty() || !gatherer.open.is_empty() {
            gatherer.follow_macros()?;
        }
        gatherer.text.is_volatile = gatherer.is_timed || !gatherer.open.is_empty();
        Ok(gatherer)
    }

    /// Where the driver must look for what only it can name.
    pub fn open_folders(&self) -> IndexSet<PathBuf> {
        self.open.values().flatten().chain(&self.folders).filter(|_| self.text.is_volatile).cloned().collect()
    }

    fn copy(&mut self, includer: &Includer, text: &BString) -> Result<BString> {
        self.texts.insert(includer.name.clone(), text.clone());
        self.bytes += text.len() as u64;
        require_fit(self.bytes, &format_args!("{} with its headers", self.title))?;
        self.is_timed |= ["__DATE__", "__TIME__", "__TIMESTAMP__"].iter().any(|word| text.contains_str(word));
        let quoted = includer.name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', "?");
        // NVIDIA's logs ignore the directive, and the reader of logs obeys it in their place.
        let (mut copy, mut copied) = (format!("#line 1 \"{quoted}\"\n").into_bytes(), 0);
        let may_include = ["include", "import", "embed"].iter().any(|word| text.contains_str(word));
        for inclusion in if may_include { inclusions(text) } else { Vec::new() } {
            if let Some((end, replacement)) = self.redirection(text, &inclusion, includer) {
                copy.extend([&text[copied..inclusion.word_bytes.start], &replacement].concat());
                copied = end;
            }
        }
        copy.extend(&text[copied..]);
        Ok(copy.into())
    }

    /// Where the directive ends, and what stands for it from its word on.
    fn redirection(&mut self, text: &[u8], inclusion: &Inclusion, includer: &Includer) -> Option<(usize, Vec<u8>)> {
        let Some(operand) = inclusion.operand.clone().filter(|_| !inclusion.word.ends_with("embed")) else {
            self.open.insert(includer.place.clone(), includer.folder.clone());
            return None;
        };
        let wanted = utf8(text.get(operand.start + 1..operand.end - 1)?);
        let (word, found) = match inclusion.word.strip_suffix("_next") {
            Some(word) => (word, self.locate_next(&wanted, &includer.name)?),
            None => (
                &*inclusion.word,
                self.locate(&wanted, includer.folder.as_deref().filter(|_| text[operand.start] == b'"'))?,
            ),
        };
        let place = self.place_of(found, &includer.folder);
        Some((
            operand.end,
            [word.as_bytes(), &text[inclusion.word_bytes.end..operand.start], b"<", place.as_bytes(), b">"].concat(),
        ))
    }

    fn locate(&self, wanted: &str, beside: Option<&Path>) -> Option<Header> {
        let named = self.named.contains_key(wanted).then(|| Header::Named(wanted.into()));
        named.or_else(|| self.candidates(wanted, beside).next().map(Header::File))
    }

    fn locate_next(&self, wanted: &str, includer: &str) -> Option<Header> {
        let all: IndexSet<_> = self.candidates(wanted, None).collect();
        let next = all.iter().position(|path| name_of(path) == includer).map_or(0, |own| own + 1);
        all.into_iter().nth(next).map(Header::File)
    }

    fn candidates<'a>(&'a self, wanted: &'a str, beside: Option<&'a Path>) -> impl Iterator<Item = PathBuf> {
        let folders = beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let files = folders.flat_map(move |folder| [folder.join(wanted), folder.join(wanted.replace('\\', "/"))]);
        files
            .filter(|path| path.is_file())
            .filter_map(|path| Some(paths::join(&paths::real(path.parent()?).ok()?, path.file_name()?)))
    }

    /// One copy for each file, whatever it is called, so that `#pragma once` holds.
    fn place_of(&mut self, header: Header, includers_folder: &Option<PathBuf>) -> String {
        let (identity, name, folder) = match &header {
            Header::Named(name) => (header.clone(), name.clone(), includers_folder.clone()),
            Header::File(path) => {
                (Header::File(paths::real(path).unwrap_or(path.clone())), name_of(path), path.parent().map(Into::into))
            }
        };
        let next = place(self.places.len() + 1);
        let queue = || {
            self.unread.push_back((header, Includer { name, folder, place: Some(next.clone()) }));
            next
        };
        self.places.entry(identity).or_insert_with(queue).clone()
    }

    fn read_the_rest(&mut self) -> Result<()> {
        while let Some((header, includer)) = self.unread.pop_front() {
            let text = match header {
                Header::Named(name) => self.named[&name].clone(),
                Header::File(path) => decoding::read(&path)?,
            };
            let copy = self.copy(&includer, &text)?;
            self.text.headers.extend(includer.place.map(|place| (place, copy)));
        }
        Ok(())
    }

    /// A preprocessor tells which names the macros come to.
    fn follow_macros(&mut self) -> Result<()> {
        // Only a text that is in a file has a folder to look in first.
        if let Some(folder) = self.open.shift_remove(&None) {
            let code = std::mem::replace(&mut self.text.code, format!("#include <{}>\n", place(0)).into());
            self.text.headers.insert(place(0), code);
            self.open.insert(Some(place(0)), folder);
        }
        let mut names: IndexSet<_> = self.named.keys().cloned().collect();
        loop {
            let (count, survey) = (self.text.headers.len(), survey(&self.text.for_preprocessor()));
            if survey.includes_too_often {
                refuse!(
                    Argument,
                    "{} includes headers more than {MOST_INCLUSIONS} times; give them guards",
                    self.title
                );
            }
            names.extend(survey.missing.into_iter().filter(|name| !name.starts_with(FOLDER_OF_COPIES)));
            if !self.open.is_empty() {
                names.iter().for_each(|wanted| self.forward(wanted));
            }
            self.read_the_rest()?;
            if self.text.headers.len() == count {
                return Ok(());
            }
        }
    }

    /// Leaves a file that includes the copy wherever the driver may look for that name.
    fn forward(&mut self, wanted: &str) {
        let open = self
            .open
            .iter()
            .filter_map(|(place, folder)| Some((place.as_ref()?.rsplit_once('/')?.0.to_owned(), folder.clone())));
        for (within, folder) in [(String::new(), None)].into_iter().chain(open).collect::<Vec<_>>() {
            let Some(path) = inside(&within, wanted).filter(|path| !self.text.headers.contains_key(path)) else {
                continue;
            };
            if let Some(found) = self.locate(wanted, folder.as_deref()) {
                let place = self.place_of(found, &folder);
                self.text.headers.insert(path, format!("#include <{place}>\n").into());
            }
        }
    }
}

/// The path of `wanted` as seen from one of the copies' folders, unless it leads out of them all.
fn inside(within: &str, wanted: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in within.split('/').chain(wanted.split('/')).filter(|step| !["", "."].contains(step)) {
        if step == ".." { _ = steps.pop()? } else { steps.push(step) }
    }
    Some(steps.join("/")).filter(|path| !Path::new(wanted).has_root() && is_confined(path))
}

/// Whether a path leads into the folder that it starts from, on any system.
pub fn is_confined(path: &str) -> bool {
    !path.contains(':') && path.split(['/', '\\']).all(|step| !["", ".."].contains(&step))
}
