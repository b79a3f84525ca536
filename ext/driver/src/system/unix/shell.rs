//! Commands for a POSIX shell.

use std::path::Path;

use crate::system::environment::Environment;

pub(in crate::system) fn quoted(word: impl AsRef<Path>) -> String {
    shell_words::quote(&word.as_ref().to_string_lossy()).into_owned()
}

pub fn set(variable: &str, value: &str) -> String {
    format!("export {variable}={}", quoted(value))
}

pub fn set_to_new_folder(variable: &str) -> String {
    format!("export {variable}=\"$(mktemp -d)\"")
}

pub fn unset(variable: &str) -> String {
    format!("unset {variable}")
}

/// Takes some items out of a list such as `PATH`.
pub fn drop_from(environment: &Environment, variable: &str, is_unwanted: impl Fn(&Path) -> bool) -> String {
    let list = environment.text(variable).unwrap_or_default();
    let items = list.split(|mark| mark == ':' || (mark == ' ' && variable == "LD_PRELOAD"));
    let rest: Vec<_> = items.filter(|item| item.is_empty() || !is_unwanted(item.as_ref())).collect();
    if rest.is_empty() { unset(variable) } else { set(variable, &rest.join(":")) }
}
