//! Takes sources to programs, through the cache and helper processes, and finds out what their kernels take.
//!
//! A `source` becomes a `recipe`, the `builder` has that tried by a `helper` and given to the `driver_build`, and the
//! `inquiry` into the result asks the device's own compiler whatever the driver does not tell.

#![forbid(unsafe_code)]

/// A regular expression that is compiled at its first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new(&$text).expect("a sound pattern"));
        &*PATTERN
    }};
}

pub mod builder;
pub mod built;
pub mod driver_build;
pub mod dump;
pub mod function;
pub mod helper;
pub mod inquiry;
pub mod isolated_launch;
pub mod progress;
pub mod recipe;
pub mod settings;
pub mod signature;
pub mod source;
pub mod spirv;
pub mod store;
pub mod strays;
pub mod text;

mod failure;
mod linker_check;
mod log;
mod recursion;
