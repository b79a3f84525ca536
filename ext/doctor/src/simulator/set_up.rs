//! The variables with which a script sees the simulator alone.

use std::path::Path;

use opencl_rb_builds::settings;
use opencl_rb_builds::store::folders;
use opencl_rb_core::driver::system::environment::{Environment, Overrides};
use opencl_rb_core::driver::system::{libraries as system, registry, remedies};
use opencl_rb_core::{Error, Result};

use crate::libraries;

const SETTINGS: [(&str, Option<&str>); 8] = [
    ("OCLGRIND_DATA_RACES", Some("1")),
    // Roomy enough for programs that were written for a real device.
    ("OCLGRIND_GLOBAL_MEM_SIZE", Some("2147483648")),
    ("OCLGRIND_LOCAL_MEM_SIZE", Some("65536")),
    ("OCLGRIND_MAX_ERRORS", Some("1073741824")),
    ("OCLGRIND_LOG", None),
    (settings::DEVICE, None),
    // So that a heredoc's lines are the Ruby file's.
    ("OPENCL_RB_DEBUG", Some("1")),
    // A twin would keep the simulator from seeing every overrun.
    ("OPENCL_RB_CHECKED", Some("0")),
];

pub fn variables(environment: &Environment) -> Result<Overrides> {
    let driver =
        libraries::find(system::SIMULATOR, environment).into_iter().find(|path| system::defect(path).is_none());
    let driver =
        driver.ok_or_else(|| Error::Loader(format!("check needs Oclgrind: {}", remedies::install_tool("oclgrind"))))?;
    let restrict = |scratch: String| {
        registry::restricted_to(&[driver.display().to_string()], &Path::new(&scratch).join("vendors-simulator"))
    };
    // Where the other drivers cannot be hidden, the simulator is at least the default.
    let choice = folders::scratch(environment)
        .and_then(restrict)
        .unwrap_or_else(|_| vec![(settings::DEVICE.into(), Some("Oclgrind".into()))]);
    Ok(SETTINGS.into_iter().map(|(name, value)| (name.into(), value.map(Into::into))).chain(choice).collect())
}
