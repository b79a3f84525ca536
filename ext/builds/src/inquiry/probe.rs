//! Asks the device's compiler about a program's types, by adding a kernel that writes the answers.

use std::sync::LazyLock;

use indexmap::IndexSet;
use opencl_rb_core::Result;
use opencl_rb_core::element::Scalar;

use crate::builder::Builder;
use crate::helper::own_kernels;
use crate::recipe::Recipe;
use crate::text::words;

const KERNEL: &str = "opencl_rb_probe";
/// Before OpenCL C 2, queue_t is a name that users give their own types.
const QUEUE: &str = "#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_device_enqueue)
#define OPENCL_RB_QUEUE queue_t
#else
#define OPENCL_RB_QUEUE void
#endif";
/// Each spelling to try, and the type that it means.
const OTHERS: [(&str, &str); 5] = [
    ("signed char", "char"),
    ("bool", "uchar"),
    ("void", "void"),
    ("sampler_t", "sampler_t"),
    ("OPENCL_RB_QUEUE", "queue_t"),
];

static NUMERIC: LazyLock<Vec<String>> = LazyLock::new(|| {
    Scalar::all()
        .flat_map(|scalar| ["", "2", "3", "4", "8", "16"].map(|lanes| [scalar.name(), lanes].concat()))
        .collect()
});

/// An answer counts them from 1.
fn spellings() -> impl Iterator<Item = (&'static str, &'static str)> {
    NUMERIC.iter().map(|name| (&**name, &**name)).chain(OTHERS)
}

/// A C expression whose answer `type_for` reads.
pub fn classify(ty: &str) -> String {
    format!("OPENCL_RB_CLASSIFY({ty})")
}

pub fn type_for(answer: u64) -> &'static str {
    answer.checked_sub(1).and_then(|index| spellings().nth(index as usize)).map_or("struct", |(_, meaning)| meaning)
}

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub builder: Builder<'a>,
    pub recipe: &'a Recipe,
    /// The one of its texts to ask in.
    pub source: usize,
}

impl Probe<'_> {
    /// The values of integer expressions. `names` has the words in them that a later macro may have hidden.
    pub fn ask(&self, expressions: &[String], names: &str) -> Result<Vec<u64>> {
        let recipe = self.recipe.appending(self.source, &self.appendix(expressions, names));
        answers(self.builder, ("probe", &recipe), KERNEL, expressions.len())
    }

    fn appendix(&self, expressions: &[String], names: &str) -> String {
        let features = self.builder.context.devices()[0].features;
        let hidden = words(names).map(|word| word.trim_start_matches(|mark: char| !mark.is_ascii_alphabetic()));
        let hidden: IndexSet<_> =
            hidden.filter(|word| !word.is_empty()).chain(NUMERIC.iter().map(String::as_str)).collect();
        let undefined: String = hidden.iter().map(|name| format!("#undef {name}\n")).collect();
        let extensions = [(features.double, "fp64"), (features.half, "fp16")].into_iter().filter(|(has, _)| *has);
        let pragmas: String =
            extensions.map(|(_, name)| format!("#pragma OPENCL EXTENSION cl_khr_{name} : enable\n")).collect();
        let exists = |name: &str| {
            (features.double || !name.starts_with("double"))
                && (features.half || !name.starts_with("half") || name == "half")
        };
        let tests = (1..).zip(spellings()).filter(|(_, (spelling, _))| exists(spelling));
        let tests: String =
            tests.map(|(index, (it, _))| format!("__builtin_types_compatible_p(T, {it}) ? {index} : ")).collect();
        let body: String =
            (0..).zip(expressions).map(|(index, it)| format!("  opencl_rb_answers[{index}] = {it};\n")).collect();
        format!(
            "#line 1 \"<probe>\"\n{undefined}{pragmas}{QUEUE}\n#define OPENCL_RB_CLASSIFY(T) ({tests}0)\n\
             __kernel void {KERNEL}(__global ulong *opencl_rb_answers) {{\n{body}}}\n"
        )
    }
}

/// The `count` numbers that a kernel of the recipe writes.
pub fn answers(builder: Builder, (purpose, recipe): (&str, &Recipe), kernel: &str, count: usize) -> Result<Vec<u64>> {
    let run = || own_kernels::ask(builder.host, &builder.build(recipe, None)?.0, kernel, count).map(Some);
    Ok(builder.remembering((purpose, recipe), run)?.unwrap_or_default())
}
