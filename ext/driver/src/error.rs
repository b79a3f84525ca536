//! Everything that can go wrong, sorted by the exception that the host should raise.

use opencl3::error_codes as codes;

use crate::system::terms::Fate;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Argument(String),
    #[error("{0}")]
    Type(String),
    #[error("{0}")]
    Range(String),
    #[error("{0}")]
    Index(String),
    #[error("{}", .0.message)]
    Bounds(Box<Overrun>),
    #[error("divided by 0")]
    ZeroDivision,
    #[error("{0}")]
    Released(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Loader(String),
    #[error("{0}")]
    NoPlatform(String),
    #[error("{}", .0.message)]
    Build(Box<BuildFailure>),
    #[error("{0}")]
    InvalidBinary(String),
    /// An isolated launch died.
    #[error("{message}")]
    KernelCrash { message: String, signal: Option<String> },
    /// A name is none of the `known` ones.
    #[error("{message}")]
    Key { message: String, key: String, known: Vec<String> },
    /// With the system's number for it, if it has one.
    #[error("{message}")]
    File { code: Option<i32>, message: String },
    /// A file does not hold what it should.
    #[error("{0}")]
    Format(String),
    #[error("{0}")]
    Singular(String),
    /// A matrix cannot be factored, for another reason.
    #[error("{0}")]
    Linalg(String),
    /// Host memory, threads or file descriptors ran out. It may pass.
    #[error("{0}")]
    Shortage(String),
    #[error("{0}")]
    Internal(String),
    #[error(
        "OpenCL was in use before this process forked, and its drivers do not survive a fork; \
         fork before the first use of OpenCL (a build can wait, with `lazy: true`), or spawn a new process"
    )]
    Forked,
    #[error("{message}")]
    Driver { code: i32, function: &'static str, message: String },
    /// The host has an exception of its own on the way.
    #[error("interrupted")]
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Integer(i128),
    Real(f64),
    Truth(bool),
}

/// Text for the host's own `format` to finish.
#[derive(Clone, Debug, PartialEq)]
pub struct Formatted {
    pub format: String,
    pub values: Vec<Shown>,
}

/// A kernel's access outside its memory, which was not made; or what a kernel in Ruby has raised.
#[derive(Clone, Debug, PartialEq)]
pub struct Overrun {
    pub message: String,
    pub kernel: String,
    pub argument: String,
    pub index: i64,
    pub size: u64,
    /// Its global id in each of the launch's dimensions.
    pub work_item: Vec<u64>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The exception's class, and its message.
    pub raised: Option<(String, Formatted)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BuildFailure {
    pub message: String,
    pub log: String,
    pub diagnostics: Vec<Diagnostic>,
    /// How the compiler ended, if it crashed.
    pub crash: Option<Fate>,
}

/// One message of a compiler's, at the user's own place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostic {
    pub file: Option<String>,
    pub line: Option<usize>,
    /// In characters, from 1.
    pub column: Option<usize>,
    pub severity: String,
    pub message: String,
    pub source_line: Option<String>,
}

/// As a C compiler prints it, with the source line and a caret.
impl std::fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let numbers = [self.line, self.column].into_iter().flatten().map(|number| number.to_string());
        let place = self.file.iter().cloned().chain(numbers).collect::<Vec<_>>().join(":");
        let heading = [&*place, &self.severity, &self.message].into_iter().filter(|part| !part.is_empty());
        out.write_str(&heading.collect::<Vec<_>>().join(": "))?;
        let Some(line) = &self.source_line else { return Ok(()) };
        let before = line.chars().take(self.column.unwrap_or(1).saturating_sub(1));
        // A generated source may be one endless line.
        let skipped = before.clone().count().saturating_sub(100);
        write!(out, "\n  {}", line.chars().skip(skipped).take(200).collect::<String>())?;
        let margin: String = before.skip(skipped).map(|mark| if mark == '\t' { mark } else { ' ' }).collect();
        self.column.map_or(Ok(()), |_| write!(out, "\n  {margin}^"))
    }
}

/// Returns early with a formatted error of the given variant.
#[macro_export]
macro_rules! refuse {
    ($variant:ident, $($message:tt)*) => {
        return Err($crate::error::Error::$variant(format!($($message)*)).into())
    };
}

/// NVIDIA's answer to every call once a kernel has touched a bad address.
const NVIDIA_FAULT: i32 = -9999;

impl Error {
    pub fn driver(function: &'static str, code: i32) -> Self {
        let message = format!("{function} failed with {} ({code}){}", status_name(code), advice_for(code));
        Self::Driver { code, function, message }
    }

    pub fn allocation(message: String) -> Self {
        Self::Driver { code: codes::CL_MEM_OBJECT_ALLOCATION_FAILURE, function: "clCreateBuffer", message }
    }

    /// Puts the user's name for the thing at fault before the message.
    pub fn about(mut self, subject: impl std::fmt::Display) -> Self {
        match &mut self {
            Self::Argument(message)
            | Self::Type(message)
            | Self::Range(message)
            | Self::Index(message)
            | Self::Released(message)
            | Self::Unsupported(message)
            | Self::Driver { message, .. } => *message = format!("{subject} {message}"),
            _ => {}
        }
        self
    }
}

/// What to add to a message about a status by which drivers tell of a lost context.
pub fn advice_for(code: i32) -> &'static str {
    match code {
        NVIDIA_FAULT | codes::CL_INVALID_COMMAND_QUEUE => {
            "; the context may be lost to a kernel that went out of bounds. Run the program again with \
             `checked: true` on its builds, or OPENCL_RB_CHECKED=1, to find where"
        }
        codes::CL_OUT_OF_RESOURCES => {
            "; if a kernel may have gone out of bounds, `checked: true` on its build finds where"
        }
        _ => "",
    }
}

pub fn status_name(code: i32) -> &'static str {
    codes::error_text(code)
}

pub fn is_out_of_memory(code: i32) -> bool {
    matches!(code, codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_error_names_the_call_and_the_status() {
        let error = Error::driver("clBuildProgram", -11).about("blur:");
        assert_eq!(error.to_string(), "blur: clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE (-11)");
    }
}
