//! What every system's module speaks in.

use std::fmt;
use std::path::PathBuf;

/// Why a file cannot be loaded.
#[derive(Clone, Debug, PartialEq)]
pub enum Defect {
    Dangling(PathBuf),
    NotALibrary,
    WordSize(u32),
    Processor,
}

impl Defect {
    /// Whether it is sound, and another architecture's.
    pub fn is_foreign(&self) -> bool {
        matches!(self, Self::WordSize(_) | Self::Processor)
    }
}

impl fmt::Display for Defect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dangling(target) => write!(out, "a dangling link to {}", target.display()),
            Self::NotALibrary => out.write_str("not a shared library"),
            Self::WordSize(bits) => write!(out, "a {bits}-bit library, and this Ruby is {}-bit", usize::BITS),
            Self::Processor => out.write_str("built for another kind of processor"),
        }
    }
}

/// How a process ended. A system without signals gives the name of the one that stands for the same fault.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    Signal(String),
    Status(i32),
    Unknown,
}

impl Fate {
    pub fn signal(&self) -> Option<String> {
        if let Self::Signal(name) = self { Some(name.clone()) } else { None }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signal(name) => out.write_str(name),
            Self::Status(status) => write!(out, "exit status {status}"),
            Self::Unknown => out.write_str("exit status unknown"),
        }
    }
}

/// The parent's ends of a helper's pipes. `output` has all that it prints.
pub struct Pipes {
    pub requests: std::io::PipeWriter,
    pub replies: std::io::PipeReader,
    pub output: std::io::PipeReader,
}

/// A command that mends something, and one that needs no root if that does.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub command: String,
    pub without_root: Option<String>,
}

impl Fix {
    pub fn either(command: String, without_root: String) -> Self {
        Self { command, without_root: Some(without_root) }
    }

    pub fn for_any_user(&self) -> &str {
        self.without_root.as_deref().unwrap_or(&self.command)
    }
}

impl From<String> for Fix {
    fn from(command: String) -> Self {
        Self { command, without_root: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub problem: String,
    pub fix: Fix,
}

impl Finding {
    pub fn new(problem: String, fix: impl Into<Fix>) -> Self {
        Self { problem, fix: fix.into() }
    }
}

/// What tells the loader of a driver.
#[derive(Clone, Debug, PartialEq)]
pub enum Registrar {
    File(PathBuf),
    Variable(&'static str),
    /// A key of Windows's registry, and the name of the value there.
    Key(String, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    pub registrar: Registrar,
    /// Or why there is none.
    pub library: Result<String, &'static str>,
    /// What makes loaders pass over it, although it names its library.
    pub flaw: Option<Finding>,
}

/// The drivers that are registered with the loader.
#[derive(Clone, Debug, PartialEq)]
pub struct Registry {
    pub location: String,
    pub entries: Vec<Registration>,
    /// That there is no entry where there should be one.
    pub emptiness: Option<Finding>,
}

/// The variable with which Khronos's loader takes drivers beside the registered ones.
pub const EXTRA_DRIVERS: &str = "OCL_ICD_FILENAMES";

impl Registration {
    pub fn of_variable(name: &'static str, library: String) -> Self {
        Self { registrar: Registrar::Variable(name), library: Ok(library), flaw: None }
    }

    pub fn extras(environment: &super::environment::Environment) -> impl Iterator<Item = Self> {
        let paths = environment.paths(EXTRA_DRIVERS).into_iter();
        paths.map(|path| Self::of_variable(EXTRA_DRIVERS, path.display().to_string()))
    }

    pub fn is_extra(&self) -> bool {
        self.registrar == Registrar::Variable(EXTRA_DRIVERS)
    }

    /// The file or the key.
    pub fn place(&self) -> Option<String> {
        match &self.registrar {
            Registrar::File(path) => Some(path.display().to_string()),
            Registrar::Key(key, _) => Some(key.clone()),
            Registrar::Variable(_) => None,
        }
    }

    pub fn label(&self) -> String {
        match (&self.registrar, &self.library) {
            (Registrar::Variable(name), Ok(library)) => format!("{library} (from {name})"),
            _ => self.place().unwrap_or_default(),
        }
    }
}
