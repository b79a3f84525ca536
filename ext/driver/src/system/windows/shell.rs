//! Commands for PowerShell.

use std::path::Path;

use crate::system::environment::Environment;

pub(super) fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', "''"))
}

pub fn set(variable: &str, value: &str) -> String {
    format!("$env:{variable} = {}", quoted(value))
}

pub fn set_to_new_folder(variable: &str) -> String {
    format!("$env:{variable} = $env:TEMP")
}

pub fn unset(variable: &str) -> String {
    format!("Remove-Item Env:{variable}")
}

/// Takes some items out of a list such as `PATH`.
pub fn drop_from(environment: &Environment, variable: &str, is_unwanted: impl Fn(&Path) -> bool) -> String {
    let items = environment.paths(variable);
    let unwanted: Vec<_> = items.iter().filter(|it| is_unwanted(it)).map(|it| quoted(&it.to_string_lossy())).collect();
    if unwanted.len() == items.len() {
        return unset(variable);
    }
    format!(
        "$env:{variable} = ($env:{variable} -split ';' | Where-Object {{ $_ -notin {} }}) -join ';'",
        unwanted.join(", ")
    )
}
