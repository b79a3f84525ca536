//! What is known of drivers before one is loaded: their files and their environment variables.

use crate::system::environment::Environment;
use crate::system::libraries;

pub struct KnownDriver {
    /// How the name of its library starts.
    pub stem: &'static str,
    /// For a GPU's driver, the `.icd` file that should register it, and the library that this should name.
    pub registration: Option<(&'static str, &'static str)>,
    /// The variable without which it shows no device, and the values that it takes.
    pub switch: Option<(&'static str, &'static [&'static str])>,
    /// The variable that moves a cache which it must be able to write, and that folder's name by default.
    pub cache: Option<(&'static str, &'static str)>,
}

const fn gpu(stem: &'static str, file: &'static str, library: &'static str) -> KnownDriver {
    KnownDriver { stem, registration: Some((file, library)), switch: None, cache: None }
}

pub const KNOWN_DRIVERS: [KnownDriver; 5] = [
    gpu("libnvidia-opencl", "nvidia.icd", "libnvidia-opencl.so.1"),
    gpu("libamdocl64", "amdocl64.icd", "libamdocl64.so"),
    gpu("libigdrcl", "intel.icd", "libigdrcl.so"),
    KnownDriver {
        switch: Some(("RUSTICL_ENABLE", &["radeonsi", "iris", "nouveau", "panfrost", "llvmpipe"])),
        ..gpu("libRusticlOpenCL", "rusticl.icd", "libRusticlOpenCL.so.1")
    },
    KnownDriver { stem: "libpocl", registration: None, switch: None, cache: Some(("POCL_CACHE_DIR", "pocl")) },
];

/// How the names start of the variables that change what drivers build.
pub const BUILD_VARIABLES: [&str; 9] =
    ["POCL_", "CL_CONFIG_", "OCLGRIND_", "AMD_OCL_", "RUSTICL_", "IGC_", "OPENCL_LAYERS", "CPATH", "C_INCLUDE_PATH"];

/// The library that the `oclgrind` command preloads. It stands in for the loader, and crashes beside one.
pub fn preloaded_runtime(environment: &Environment) -> Option<String> {
    libraries::preloaded("liboclgrind-rt.", environment)
}

/// PoCL-Remote 7.1 polls descriptor 0 in place of a pipe of its own: it eats input, and hangs at its end.
pub fn will_read_standard_input(environment: &Environment) -> bool {
    environment.text("POCL_DEVICES").is_some_and(|devices| devices.contains("remote"))
}
