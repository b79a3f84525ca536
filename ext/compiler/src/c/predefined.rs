//! The macros that a driver defines before a source begins. Only the driver can tell them.

use std::fmt::Write;

use super::directives::is_query;

/// How the macros of OpenCL C and of its compilers begin, where they are in capitals.
const RESERVED: [&str; 27] = [
    "ATOMIC_",
    "CHAR_",
    "CL_",
    "CLANG_",
    "CLK_",
    "DBL_",
    "FLT_",
    "FP_",
    "HALF_",
    "HUGE_",
    "INFINITY",
    "INT_",
    "LLVM_",
    "LONG_",
    "M_",
    "MAXFLOAT",
    "MAX_WORK_DIM",
    "NAN",
    "NULL",
    "POCL_",
    "SCHAR_",
    "SHRT_",
    "UCHAR_",
    "UINT_",
    "ULONG_",
    "USHRT_",
    "_",
];
/// The preprocessor answers these itself.
const BUILT_IN: [&str; 6] =
    ["__COUNTER__", "__FILE__", "__INCLUDE_LEVEL__", "__LINE__", "__has_include", "__has_include_next"];

/// What is known of the names that a source's conditions consult.
#[derive(Default)]
pub struct Predefined {
    /// With the text that each stands for.
    pub defined: Vec<(String, String)>,
    /// Taken to be undefined without asking. A twin does not build if one is defined.
    pub presumed_undefined: Vec<String>,
}

/// Whether a name is worth the build that it costs to ask the driver about it.
pub fn may_be_predefined(name: &str) -> bool {
    let is_a_guard = name.trim_end_matches('_').ends_with("_H");
    let is_reserved = RESERVED.iter().any(|prefix| name.starts_with(prefix)) || name.starts_with(char::is_lowercase);
    is_reserved && !is_a_guard && !is_built_in(name)
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.contains(&name)
}

impl Predefined {
    /// A macro that is more than numbers stands for itself, which leaves its meaning to the driver. An operator such
    /// as `__has_builtin` leads to a macro for each operand that it is true of.
    pub(super) fn definitions(&self) -> String {
        self.defined.iter().fold(String::new(), |mut text, (name, value)| {
            let mut words = value.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter));
            let is_numeric = !words.any(|word| word.starts_with(|first: char| first.is_alphabetic() || first == '_'));
            let _ = match is_query(name) {
                true => writeln!(text, "#define opencl_rb{name}(operand) opencl_rb{name}_##operand"),
                false => writeln!(text, "#define {name} {}", if is_numeric { value } else { name }),
            };
            text
        })
    }

    pub(super) fn assertions(&self) -> String {
        let assertion = |name| format!("#ifdef {name}\n#error the driver defines {name}\n#endif\n");
        self.presumed_undefined.iter().map(assertion).collect()
    }
}
