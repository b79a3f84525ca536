//! One kernel's OpenCL C, and the joining of several into a program.

use std::fmt::Display;

use crate::target::Target;
use crate::types::Type;

/// Every function and type of ours starts so, which keeps them apart from a user's.
const PREFIX: &str = "orb_";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    Buffer { ty: Type, writes: bool },
    Value(Type),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Its name in a profile. In the text, the kernel has this name after the prefix.
    pub label: &'static str,
    pub text: String,
    /// Users' code, which comes last so that its macros cannot touch ours.
    pub foreign: String,
    pub parameters: Vec<Parameter>,
}

impl Source {
    /// A kernel of a hand-written file.
    pub fn written(
        label: &'static str,
        macros: &[(&str, &dyn Display)],
        files: &[&str],
        parameters: Vec<Parameter>,
    ) -> Self {
        Self { label, text: definitions(macros) + &files.concat(), foreign: String::new(), parameters }
    }
}

pub fn definitions(macros: &[(&str, &dyn Display)]) -> String {
    macros.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

/// A program's text, and each kernel's name in it. One build serves them all; kernels of one text share it.
/// A source with foreign code must come alone.
pub fn join(sources: &[&Source], target: &Target) -> (String, Vec<String>) {
    let (mut program, mut texts) = (heading(target), Vec::<&str>::new());
    let mut names = Vec::new();
    for Source { label, text, .. } in sources {
        let number = texts.iter().position(|known| known == text).unwrap_or(texts.len());
        let prefix = if number == 0 { PREFIX.into() } else { format!("orb{number}_") };
        if number == texts.len() {
            texts.push(text);
            program += &text.replace(PREFIX, &prefix);
            let defined = text.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
            program.extend(defined.map(|name| format!("#undef {name}\n")));
        }
        names.push(format!("{prefix}{label}"));
    }
    program.extend(sources.iter().map(|source| source.foreign.as_str()));
    (program, names)
}

pub(crate) fn heading(target: &Target) -> String {
    let lines = [
        (target.mishandles_restrict, "#pragma clang diagnostic ignored \"-Weverything\"\n#define restrict\n"),
        (target.has_doubles, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"),
        (!target.is_fast_math, "#pragma OPENCL FP_CONTRACT OFF\n"),
        (
            target.misrounds_ties,
            "#undef rint\n#define rint(a) (fabs((a) - trunc(a)) == 0.5f ? 2 * round((a) / 2) : round(a))\n",
        ),
    ];
    lines.iter().filter(|line| line.0).map(|line| line.1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_kernels_keep_their_macros_and_names_apart() {
        let file = "kernel void orb_a() {}\nkernel void orb_b() {}\n";
        let source = |label, size: u32| Source::written(label, &[("SIZE", &size)], &[file], Vec::new());
        let (program, names) = join(&[&source("a", 1), &source("a", 2), &source("b", 1)], &Target::gpu());
        assert_eq!(names, ["orb_a", "orb1_a", "orb_b"]);
        assert!(program.contains("#undef SIZE\n#define SIZE 2\nkernel void orb1_a"));
        assert_eq!(program.matches("kernel void").count(), 4);
    }
}
