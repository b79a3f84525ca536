//! The folder of `.icd` files from which loaders learn of drivers, and the variables that move it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::paths;
use super::shell::{self, quoted};
use crate::system::environment::{Environment, Overrides};
use crate::system::terms::{EXTRA_DRIVERS, Finding, Fix, Registrar, Registration, Registry};

const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
const OWN_FOLDER: &str = "~/.local/share/OpenCL/vendors";
const MOVERS: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];
const LONGEST_FILE: u64 = 4096;

/// `install` gives a driver to a system that needs one registered.
pub fn read(environment: &Environment, install: Option<Fix>) -> Registry {
    let mover = MOVERS.into_iter().find(|name| environment.get(name).is_some());
    let location = mover.and_then(|name| environment.text(name)).unwrap_or(SYSTEM_FOLDER.into());
    let path = Path::new(&location);
    let mut entries = match mover {
        _ if path.is_dir() => files_in(path).into_iter().map(|file| read_file(file, environment)).collect(),
        _ if location.ends_with(".icd") && path.exists() => vec![read_file(path.into(), environment)],
        _ if location.ends_with(".icd") => vec![read_file(Path::new(SYSTEM_FOLDER).join(path), environment)],
        Some(name) if names_a_library(&location) => vec![Registration::of_variable(name, location.clone())],
        _ => Vec::new(),
    };
    let state = if path.is_dir() { "holds no .icd file" } else { "does not exist" };
    let emptiness = match mover {
        _ if !entries.is_empty() => None,
        Some(name) => Some(Finding::new(format!("{name} names {location}, which {state}"), shell::unset(name))),
        None => install
            .map(|fix| Finding::new(format!("the vendors folder {location} {state}: no driver is registered"), fix)),
    };
    entries.extend(Registration::extras(environment));
    Registry { location, entries, emptiness }
}

fn names_a_library(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|mark: char| mark == '.' || mark.is_ascii_digit());
    unversioned.ends_with(".so") || name.ends_with(".dylib")
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = all.filter(|path| path.extension().is_some_and(|it| it == "icd")).collect();
    files.sort();
    files
}

fn read_file(file: PathBuf, environment: &Environment) -> Registration {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for its writer.
    let is_read = file.is_file()
        && std::fs::File::open(&file).and_then(|it| it.take(LONGEST_FILE).read_to_end(&mut bytes)).is_ok();
    let content = String::from_utf8_lossy(&bytes);
    let name = content.trim_start_matches('\u{FEFF}').lines().next().unwrap_or_default().trim();
    let library = match name {
        _ if !is_read => Err("cannot be read"),
        _ if name.is_empty() || name.contains('\0') => Err("names no library"),
        _ => Ok(name.to_owned()),
    };
    // Loaders drop one line feed, and take all else as part of the name.
    let flaw = (library.is_ok() && content.strip_suffix('\n').unwrap_or(&content) != name).then(|| {
        let problem =
            "has a Windows line end, a byte order mark or stray spaces, which loaders take as part of the name";
        Finding::new(format!("{} {problem}", file.display()), write_file(&file, name, environment))
    });
    Registration { registrar: Registrar::File(file), library, flaw }
}

/// Copies the vendors folder to one of the user's own, and mends the copy with `command`.
fn in_own_folder(file: &Path, command: &str, environment: &Environment) -> String {
    let folder = file.parent().unwrap_or(file);
    let own = environment.home.as_ref().and_then(|home| home.join(&OWN_FOLDER[2..]).canonicalize().ok());
    let is_copied = !files_in(folder).is_empty() && own != folder.canonicalize().ok();
    let copy = if is_copied { format!("cp {}/*.icd {OWN_FOLDER}/ && ", quoted(folder)) } else { String::new() };
    let name = quoted(file.file_name().unwrap_or_default());
    format!("mkdir -p {OWN_FOLDER} && {copy}{command} {OWN_FOLDER}/{name} && export OCL_ICD_VENDORS={OWN_FOLDER}/")
}

fn write_file(file: &Path, library: &str, environment: &Environment) -> Fix {
    let (folder, line) = (quoted(file.parent().unwrap_or(file)), format!("echo {}", quoted(library)));
    Fix::either(
        format!("sudo mkdir -p {folder} && {line} | sudo tee {}", quoted(file)),
        in_own_folder(file, &format!("{line} >"), environment),
    )
}

/// `file` is what its makers call the `.icd` file.
pub fn register(registry: &Registry, file: &str, library: &str, environment: &Environment) -> Fix {
    let folder = Some(Path::new(&registry.location)).filter(|it| it.is_dir()).unwrap_or(Path::new(SYSTEM_FOLDER));
    write_file(&folder.join(file), library, environment)
}

pub fn unregister(entry: &Registration, environment: &Environment) -> Fix {
    match &entry.registrar {
        Registrar::File(file) => Fix::either(
            format!("sudo mv {} {}", quoted(file), quoted(file.with_extension("icd.off"))),
            in_own_folder(file, "rm", environment),
        ),
        Registrar::Variable(name) => {
            shell::drop_from(environment, name, |item| entry.library.as_ref().is_ok_and(|it| item == it)).into()
        }
        Registrar::Key(..) => unreachable!("only Windows has keys"),
    }
}

/// The variables with which a loader sees only these drivers. Files for it go into `folder`.
pub fn restricted_to(libraries: &[String], folder: &Path) -> io::Result<Overrides> {
    paths::make_folder(folder)?;
    for (index, library) in libraries.iter().enumerate() {
        // Another process may be reading it, so it is never emptied.
        let file =
            std::fs::File::options().write(true).create(true).truncate(false).open(folder.join(format!("{index}.icd")));
        io::Write::write_all(&mut file?, format!("{library}\n").as_bytes())?;
    }
    // Khronos's loader needs the closing slash.
    Ok(vec![(MOVERS[0].into(), Some(format!("{}/", folder.display()))), (EXTRA_DRIVERS.into(), None)])
}
