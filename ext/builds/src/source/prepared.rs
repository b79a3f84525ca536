//! A source with all that its build needs from files. Preparing one touches no driver.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;
use indexmap::{IndexMap, IndexSet};
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::paths;
use opencl_rb_core::runtime::job;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result};

use super::debugging;
use super::decoding::{self, name_of};
use super::headers::{Gatherer, Includer};
use super::options::Options;
use super::origin::{STRING, Source};
use crate::recipe::{Making, Recipe, Text};
use crate::store::folders::{file_with, plain_path};
use crate::{settings, text};

pub enum Given {
    /// With the Ruby files and lines that passed it, the nearest first.
    String(BString, Vec<(PathBuf, usize)>),
    File(PathBuf),
}

#[derive(Default)]
pub struct Settings {
    pub options: Options,
    /// Those that are in no file, by their names.
    pub headers: IndexMap<String, BString>,
    pub debugs: bool,
    pub is_part: bool,
}

pub struct Prepared {
    pub source: Arc<Source>,
    text: Text,
    flags: Vec<String>,
    /// Where a debugger finds it.
    debugged_file: Option<PathBuf>,
    open_folders: IndexSet<PathBuf>,
}

fn unwritable(error: io::Error) -> Error {
    Error::File { code: paths::errno(&error), message: format!("cannot leave a file for the driver: {error}") }
}

impl Prepared {
    pub fn new(host: &dyn Host, given: Given, settings: Settings) -> Result<Self> {
        let (environment, working_folder) = (Environment::current(), paths::absolute(".".as_ref()).ok());
        // The preprocessor needs a job's stack.
        job::run(host, move || Self::read(given, settings, working_folder, &environment))
    }

    fn read(
        given: Given,
        settings: Settings,
        working_folder: Option<PathBuf>,
        environment: &Environment,
    ) -> Result<Self> {
        let (path, mut code, callers) = match given {
            Given::String(code, callers) => (None, code, callers),
            Given::File(path) => {
                (Some(paths::absolute(&path).unwrap_or(path.clone())), decoding::read(&path)?, Vec::new())
            }
        };
        let mut source = Source::new(path.as_deref().map_or(STRING.into(), name_of), text::utf8(&code), callers);
        let folder = path.as_ref().and_then(|path| path.parent()).map(PathBuf::from);
        // A debugger shows only what is in a file.
        let debugged_file = match path {
            _ if !settings.debugs && !settings::debugs(environment) => None,
            Some(path) => Some(path),
            None => Some(match source.heredoc().start() {
                Some((file, line)) => {
                    code.splice(..0, std::iter::repeat_n(b'\n', line - 1));
                    file.into()
                }
                None => file_with(&source.text, environment).map_err(unwritable)?.into(),
            }),
        };
        let Settings { options, headers, is_part, .. } = settings;
        let prelude =
            (Includer { name: "<define>".into(), folder: None, place: None }, BString::from(options.prelude()));
        let name = debugged_file.as_deref().map_or(source.name.clone(), name_of);
        let parts = [prelude, (Includer { name, folder: folder.clone(), place: None }, code)];
        let folders: IndexSet<_> = options.folders.into_iter().chain(folder).chain(working_folder).collect();
        let gathered =
            Gatherer::gather(&parts[usize::from(parts[0].1.is_empty())..], Vec::from_iter(folders), headers)?;
        let open_folders = gathered.open_folders();
        source.texts = gathered.texts;
        let text = Text { is_part, ..gathered.text };
        Ok(Self { source: source.into(), text, flags: options.flags, debugged_file, open_folders })
    }

    pub fn recipe(&self, device: &Device) -> Result<Recipe> {
        let mut flags = self.flags.clone();
        if let Some(file) = &self.debugged_file {
            flags.extend(debugging::flags(&device.quirks, file, &Environment::current()).map_err(unwritable)?);
        }
        for folder in self.open_folders.iter().filter(|folder| folder.is_dir()) {
            // The copies serve, unless the driver's macros name another file than ours did. Then it says so.
            flags.extend(plain_path(folder, &Environment::current()).map(|path| format!("-I{path}")));
        }
        // NVIDIA's own cache would not notice a changed header.
        if self.text.is_volatile && !device.is_cpu {
            flags.push(format!("-DOPENCL_RB_BUILD={:x}{:016x}", std::process::id(), fastrand::u64(..)));
        }
        Ok(Recipe::new(Making::Text(self.text.clone()), flags))
    }
}
