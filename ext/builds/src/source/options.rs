//! A build's macros, include folders and flags, checked. Drivers crash on a bare `-D`, and split values at spaces, so
//! macros and folders never reach them as flags.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use opencl_rb_core::driver::system::paths;
use opencl_rb_core::{Error, Result, refuse};
use regex_lite::Captures;

use super::decoding::name_of;
use crate::text::{utf8, without_comments};

/// Flags whose value is a word of its own.
const VALUED: [&str; 5] = ["-s", "-x", "-Xclang", "-mllvm", "-nv-maxrregcount"];

#[derive(Default)]
pub struct Options {
    pub(super) flags: Vec<String>,
    pub(super) folders: Vec<PathBuf>,
    directives: String,
    forced_inclusions: String,
}

/// As a shell would, but leaving the backslashes of paths alone.
pub fn split(text: &str) -> Result<Vec<String>> {
    let word = pattern!(r#"(?s)(?:[^\s"']|"(?:[^"\\]|\\.)*"|'[^']*')+"#);
    if word.replace_all(text, "").contains(['"', '\'']) {
        refuse!(Argument, "options: has an unclosed quote: {text}");
    }
    let unquote = |quoted: &Captures| match quoted.get(2) {
        Some(plain) => plain.as_str().to_owned(),
        None => pattern!(r#"\\(["\\])"#).replace_all(&quoted[1], "$1").into_owned(),
    };
    // A macro that is a character keeps its quotes, as it does when a compiler is given it.
    let character = pattern!(r"^(?:-D)?\w+='(?:[^'\\]|\\.|\\x[0-9a-fA-F]{2}|\\[0-7]{2,3})'$");
    let plain = |word: &str| match character.is_match(word) {
        true => word.to_owned(),
        false => pattern!(r#"(?s)"((?:[^"\\]|\\.)*)"|'([^']*)'"#).replace_all(word, unquote).into_owned(),
    };
    Ok(word.find_iter(text).map(|word| plain(word.as_str())).collect())
}

impl Options {
    pub fn include(&mut self, folder: &Path) -> Result<()> {
        if !folder.is_dir() {
            refuse!(Argument, "include: {} is not a folder", name_of(folder));
        }
        self.look_in(folder);
        Ok(())
    }

    fn look_in(&mut self, folder: &Path) {
        self.folders.extend(paths::absolute(folder));
    }

    pub fn take(&mut self, words: &[BString]) -> Result<()> {
        let mut words = words.iter().map(|word| word.as_bytes()).peekable();
        while let Some(word) = words.next() {
            let mut value_of = |flag: &str| {
                let attached = Some(&word[flag.len()..]).filter(|value| !value.is_empty());
                let value = attached.or_else(|| words.next_if(|next| !next.is_empty() && !next.starts_with(b"-")));
                value.ok_or_else(|| Error::Argument(format!("options: {flag} needs a value")))
            };
            match &*utf8(word) {
                flag @ "-include" => self.forced_inclusions += &format!("#include \"{}\"\n", utf8(value_of(flag)?)),
                flag if flag.starts_with("-D") => {
                    let definition = utf8(value_of("-D")?);
                    let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
                    self.define(name, value)?;
                }
                flag if flag.starts_with("-U") => {
                    self.directives += &format!("#undef {}\n", as_macro(&utf8(value_of("-U")?))?)
                }
                flag if flag.starts_with("-I") => self.look_in(&paths::from_bytes(value_of("-I")?)),
                flag if VALUED.contains(&flag) => self.flags.extend([flag.into(), utf8(value_of(flag)?)]),
                flag if pattern!(r#"^-[^\s"']+$"#).is_match(flag) => self.flags.push(flag.into()),
                other => {
                    refuse!(Argument, "options: {other:?} is not a flag; a flag starts with - and holds no spaces")
                }
            }
        }
        Ok(())
    }

    pub fn define(&mut self, name: &str, value: &str) -> Result<()> {
        if value.trim_end().ends_with('\\') {
            refuse!(Argument, "define: the value of {name} ends in a backslash");
        }
        let mut value = without_comments(value);
        if value.contains(['\r', '\n']) {
            value = pattern!(r"\\?(\r\n?|\n)").replace_all(&value, " \\\n").into_owned();
        }
        self.directives += &format!("#define {} {value}\n", as_macro(name)?);
        Ok(())
    }

    /// What goes before the source.
    pub(super) fn prelude(&self) -> String {
        [&*self.directives, &self.forced_inclusions].concat()
    }

    /// For a build that has no source.
    pub fn only_flags(self) -> Result<Vec<String>> {
        if !self.prelude().is_empty() || !self.folders.is_empty() {
            refuse!(Argument, "options: -D, -U and -I apply only to source");
        }
        Ok(self.flags)
    }
}

fn as_macro(name: &str) -> Result<&str> {
    if !pattern!(r"^[A-Za-z_]\w*(\([\w\s,.]*\))?$").is_match(name) {
        refuse!(Argument, "{name:?} is not a macro's name");
    }
    Ok(name)
}
