//! The keys from which the loader learns of drivers.

use std::io;
use std::path::Path;

use windows_registry::LOCAL_MACHINE;

use super::paths::with_backslashes;
use super::remedies::install_driver;
use super::shell::{self, quoted};
use crate::system::environment::{Environment, Overrides};
use crate::system::terms::{EXTRA_DRIVERS, Finding, Fix, Registrar, Registration, Registry};

/// Each value's name is a driver's path, and it is 0 if that is to be loaded.
const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
/// Newer drivers of GPUs register with their devices: display adapters, or software components.
const DEVICE_CLASSES: [&str; 2] = [
    r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}",
    r"SYSTEM\CurrentControlSet\Control\Class\{5c4c3332-344d-483c-8739-259e934c9cc8}",
];
const DEVICES_VALUE: &str = "OpenCLDriverName";

fn whole(key: &str) -> String {
    format!(r"HKLM\{key}")
}

pub fn read(environment: &Environment) -> Registry {
    let registered = vendors().into_iter().chain(DEVICE_CLASSES.into_iter().flat_map(devices));
    let entries: Vec<_> = registered.chain(Registration::extras(environment)).collect();
    let problem = format!("no driver is registered, in {} or with a display adapter", whole(VENDORS));
    Registry {
        location: whole(VENDORS),
        emptiness: entries.is_empty().then(|| Finding::new(problem, install_driver())),
        entries,
    }
}

fn vendors() -> Vec<Registration> {
    let Ok(key) = LOCAL_MACHINE.open(VENDORS) else { return Vec::new() };
    let entry = |(library, value): (String, windows_registry::Value)| {
        let is_on = value.ty() == windows_registry::Type::U32 && u32::try_from(value) == Ok(0);
        let problem = format!("{} has {library} switched off: its value is not the number 0", whole(VENDORS));
        let flaw = (!is_on).then(|| Finding::new(problem, add(&library)));
        Registration { registrar: Registrar::Key(whole(VENDORS), library.clone()), library: Ok(library), flaw }
    };
    key.values().into_iter().flatten().filter(|(name, _)| !name.is_empty()).map(entry).collect()
}

fn devices(class: &str) -> Vec<Registration> {
    let Ok(all) = LOCAL_MACHINE.open(class) else { return Vec::new() };
    let entry = |device: String| {
        let key = all.open(&device).ok()?;
        let library = key
            .get_string(DEVICES_VALUE)
            .ok()
            .or_else(|| key.get_multi_string(DEVICES_VALUE).ok()?.into_iter().next())?;
        let registrar = Registrar::Key(whole(&format!(r"{class}\{device}")), DEVICES_VALUE.into());
        Some(Registration { registrar, library: Ok(library), flaw: None })
    };
    all.keys().into_iter().flatten().filter_map(entry).collect()
}

fn add(library: &str) -> Fix {
    Fix::either(
        format!("reg add {} /v {} /t REG_DWORD /d 0 /f", quoted(&whole(VENDORS)), quoted(library)),
        shell::set(EXTRA_DRIVERS, library),
    )
}

pub fn register(_: &Registry, _file: &str, library: &str, _: &Environment) -> Fix {
    add(&with_backslashes(library))
}

pub fn unregister(entry: &Registration, environment: &Environment) -> Fix {
    match &entry.registrar {
        Registrar::Key(key, value) => Fix::either(
            format!("reg delete {} /v {} /f", quoted(key), quoted(value)),
            "ask an administrator to run that".into(),
        ),
        _ => shell::drop_from(environment, EXTRA_DRIVERS, |item| entry.library.as_ref().is_ok_and(|it| item == it))
            .into(),
    }
}

/// No variable hides a registered driver from the loader here.
pub fn restricted_to(_libraries: &[String], _folder: &Path) -> io::Result<Overrides> {
    Err(io::ErrorKind::Unsupported.into())
}
