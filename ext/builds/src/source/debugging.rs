//! What each driver needs for a debugger to stop in a kernel.

use std::io;
use std::path::Path;

use opencl_rb_core::driver::quirks::Quirks;
use opencl_rb_core::driver::system::environment::Environment;

use crate::store::folders::plain_path;

const UNOPTIMIZED: &str = "-cl-opt-disable";

pub(super) fn flags(quirks: &Quirks, file: &Path, environment: &Environment) -> io::Result<Vec<String>> {
    if quirks.mishandles_restrict {
        return Ok([UNOPTIMIZED, "-Drestrict=", "-D__restrict=", "-D__restrict__="].map(Into::into).into());
    }
    let mut flags = vec!["-g".into(), UNOPTIMIZED.into()];
    if quirks.debugger_needs_source_flag {
        flags.extend(["-s".into(), plain_path(file, environment)?]);
    }
    Ok(flags)
}

/// A twin's lines are in no file, and its warnings are not the user's.
pub fn adapt_to_twin(flags: &mut Vec<String>, quirks: &Quirks) {
    if let Some(named_file) = flags.iter().position(|flag| flag == "-s") {
        flags.drain(named_file..flags.len().min(named_file + 2));
    }
    flags.retain(|flag| !flag.starts_with("-g") && !flag.starts_with("-Werror"));
    if quirks.lacks_optimized_instructions && !flags.iter().any(|flag| flag == UNOPTIMIZED) {
        flags.push(UNOPTIMIZED.into());
    }
}
