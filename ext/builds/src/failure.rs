//! Words the error for a build that failed, crashed or ran out of time.

use std::time::Duration;

use indexmap::IndexSet;
use opencl_rb_core::Error;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::error::{BuildFailure, Diagnostic};

use crate::driver_build::{Death, Refusal};
use crate::recipe::{Making, Recipe};
use crate::source::Source;
use crate::text::start_of;
use crate::{log, recursion};

const SHOWN: usize = 10;
const LONGEST_EXCERPT: usize = 4000;

pub struct Wording<'a> {
    pub recipe: &'a Recipe,
    pub source: Option<&'a Source>,
    pub context: &'a Context,
}

pub fn crash(message: String, Death { fate, output }: Death) -> Error {
    Error::Build(BuildFailure { message, log: output, diagnostics: Vec::new(), crash: Some(fate) }.into())
}

/// The first that a compiler gave.
pub fn first_error(failure: &BuildFailure) -> Option<&str> {
    failure.diagnostics.iter().find(|it| it.severity == "error").map(|it| &*it.message)
}

fn excerpt(heading: &str, text: &str) -> String {
    match start_of(text, LONGEST_EXCERPT) {
        "" => String::new(),
        start if start.len() < text.len() => format!("{heading}{start}\n... (the error's log has the rest)"),
        whole => format!("{heading}{whole}"),
    }
}

impl Wording<'_> {
    pub fn title(&self) -> &str {
        self.source.map(Source::title).unwrap_or(match self.recipe.making {
            Making::Binaries(_) => "the binary",
            Making::SpirV { .. } => "the SPIR-V module",
            _ => "the program",
        })
    }

    fn devices(&self) -> String {
        Vec::from_iter(self.context.devices().iter().map(|device| &*device.name).collect::<IndexSet<_>>()).join(", ")
    }

    fn options(&self) -> String {
        if self.recipe.options.is_empty() {
            "no options".into()
        } else {
            format!("options {:?}", self.recipe.options.join(" "))
        }
    }

    pub fn refused(&self, Refusal { status, log }: Refusal) -> Error {
        if self.recipe.is_binary() {
            return self.invalid_binary(&format!("refused it with {status}"), &log);
        }
        let diagnostics = log::diagnostics(&log, self.recipe.text(), self.source);
        let (verb, explanation) =
            (if self.recipe.is_link() { "link" } else { "build" }, self.explanation(&status, &log, &diagnostics));
        let message = format!("{} failed to {verb} on {}{explanation}", self.title(), self.devices());
        Error::Build(BuildFailure { message, log, diagnostics, crash: None }.into())
    }

    pub fn crashed(&self, death: Death, builds_without_debug_flags: bool) -> Error {
        if self.recipe.is_binary() {
            return self.invalid_binary(&format!("crashed on it ({})", death.fate), &death.output);
        }
        let advice = if builds_without_debug_flags {
            format!(
                "It builds without {}: leave that out (and debug: true) on this driver.",
                self.recipe.debug_flags().join(" ")
            )
        } else if recursion::is_suspected(self.recipe.words()) {
            "It seems to hold a recursive function, which OpenCL C forbids.".into()
        } else {
            "This process is unharmed. Simplify the source or try other options, and report it to the driver's makers."
                .into()
        };
        let (devices, title, output) = (self.devices(), self.title(), excerpt("\nIts output:\n", &death.output));
        crash(
            format!(
                "the compiler of {devices} crashed ({}) on {title}, with {}. {advice}{output}",
                death.fate,
                self.options()
            ),
            death,
        )
    }

    pub fn timed_out(&self, timeout: Duration) -> Error {
        Error::Timeout(format!(
            "{} was still building on {} after {:?} s",
            self.title(),
            self.devices(),
            timeout.as_secs_f64()
        ))
    }

    fn invalid_binary(&self, what: &str, output: &str) -> Error {
        Error::InvalidBinary(format!(
            "the binary is damaged or was made for another device or driver: {} {what}. Build it again from source.{}",
            self.devices(),
            excerpt("\n", output)
        ))
    }

    fn explanation(&self, status: &str, log: &str, diagnostics: &[Diagnostic]) -> String {
        let errors: Vec<_> = diagnostics.iter().filter(|it| it.severity == "error").collect();
        if log.is_empty() {
            let hint = match self.recipe.making {
                Making::Link { .. } => "; a function may be defined in no part, or in two",
                Making::BuiltIns(_) => "; some packages of PoCL list built-in kernels but leave their sources out",
                _ => "",
            };
            return format!(": the driver gave {status} and an empty log, with {}{hint}", self.options());
        }
        if errors.iter().all(|error| error.file.is_none()) {
            return format!(" with {status} and {}{}", self.options(), excerpt(":\n", log));
        }
        let rest =
            (errors.len() > SHOWN).then(|| format!("... and {} more: see the error's log", errors.len() - SHOWN));
        errors
            .iter()
            .take(SHOWN)
            .map(ToString::to_string)
            .chain(rest)
            .fold(":".into(), |text, line| text + "\n" + &line)
    }
}
