//! Preprocesses a source as the driver would. The driver is asked for those of its macros that the source's conditions
//! consult.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use opencl_rb_compiler::c::predefined::{self, Predefined};
use opencl_rb_compiler::c::{Obstacle, Unit, directives};
use opencl_rb_core::runtime::job;
use opencl_rb_core::{Error, Result};

use super::probe;
use crate::builder::Builder;
use crate::recipe::{Recipe, Text};
use crate::text::{first_line, utf8};

const KERNEL: &str = "opencl_rb_macros";
/// For each macro's text.
const BYTES: usize = 128;
/// Most sources ask for these alone, and then share one answer.
const USUAL: [&str; 6] =
    ["cl_khr_fp64", "cl_khr_fp16", "cl_amd_fp64", "__cplusplus", "__OPENCL_VERSION__", "__OPENCL_C_VERSION__"];

/// For each macro to define, the conditions that it is.
type Questions = IndexMap<String, Vec<String>>;

pub fn read(builder: Builder, (recipe, text): (&Recipe, &Text)) -> Result<std::result::Result<Arc<Unit>, Obstacle>> {
    let obstacle = |reason| Ok(Err(Obstacle { location: None, reason }));
    let texts = Arc::new(text.for_preprocessor());
    let scanned = texts.clone();
    let consulted = job::run(builder.host, move || {
        Ok(directives::consulted_names(
            [&scanned.code].into_iter().chain(scanned.headers.iter().map(|it| &it.1)).map(|it| &it[..]),
        ))
    })?;
    let (asked, presumed_undefined): (Vec<_>, _) = consulted
        .into_iter()
        .filter(|name| !predefined::is_built_in(name))
        .partition(|name| predefined::may_be_predefined(name));
    let devices = builder.context.devices();
    let defined = match asked.is_empty() {
        true => Vec::new(),
        false if devices.iter().any(|device| device.name != devices[0].name) => {
            return obstacle("the context's devices may preprocess it differently".into());
        }
        false => match macros(builder, &questions(&asked, &presumed_undefined), recipe.language_flags()) {
            Err(error @ (Error::Build(_) | Error::Timeout(_))) => {
                return obstacle(format!("the driver did not tell its macros ({})", first_line(&error.to_string())));
            }
            defined => defined?,
        },
    };
    let (predefined, address_bits) = (Predefined { defined, presumed_undefined }, devices[0].address_bits as u8);
    job::run(builder.host, move || Ok(Unit::read(&texts, &predefined, address_bits).map(Arc::new)))
}

fn is_operator(name: &str) -> bool {
    name.starts_with("__has_") || name.starts_with("__is_")
}

fn questions(asked: &[String], others: &[String]) -> Questions {
    let names: IndexSet<_> = USUAL.into_iter().chain(asked.iter().map(String::as_str)).collect();
    // In OpenCL C, `true` is true in a condition without being a macro.
    let condition = |name: &str| if name == "true" { name.into() } else { format!("defined({name})") };
    let mut questions: Questions = names.iter().map(|&name| (name.into(), vec![condition(name)])).collect();
    // An operator such as `__has_builtin` has a macro for each operand.
    for operator in names.iter().filter(|name| is_operator(name)) {
        for operand in names.iter().copied().filter(|name| !is_operator(name)).chain(others.iter().map(String::as_str))
        {
            let conditions =
                vec![format!("defined({operator}) && !defined({operand})"), format!("{operator}({operand})")];
            questions.insert(format!("opencl_rb{operator}_{operand}"), conditions);
        }
    }
    questions
}

/// Those that are defined, with their texts.
fn macros(builder: Builder, questions: &Questions, options: Vec<String>) -> Result<Vec<(String, String)>> {
    let recipe = Recipe::of_code(asking(questions), options);
    let words = probe::answers(builder, ("macros", &recipe), KERNEL, questions.len() * BYTES / 8)?;
    let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    let definition = |(name, room): (&String, &[u8])| {
        let text = room.split(|&byte| byte == 0).next().filter(|text| !text.is_empty())?;
        Some((name.clone(), if let [b'(', inner @ .., b')'] = text { utf8(inner) } else { name.clone() }))
    };
    Ok(questions.keys().zip(bytes.chunks(BYTES)).filter_map(definition).collect())
}

fn asking(questions: &Questions) -> String {
    let copy = |(index, (name, conditions)): (usize, (&String, &Vec<String>))| {
        let text = if name == "true" || name.contains("__has_") || name.contains("__is_") { "1" } else { name };
        let (opening, closing) = (
            conditions.iter().map(|it| format!("#if {it}\n")).collect::<String>(),
            "#endif\n".repeat(conditions.len()),
        );
        format!(
            "{opening}opencl_rb_copy((__global char *)opencl_rb_words + {}, OPENCL_RB_TEXT(({text})));\n{closing}",
            index * BYTES
        )
    };
    format!(
        "#define OPENCL_RB_QUOTE(text) #text
#define OPENCL_RB_TEXT(text) OPENCL_RB_QUOTE(text)
void opencl_rb_copy(__global char *to, __constant char *from) {{
  for (int at = 0; at < {BYTES} - 1 && from[at]; at++) to[at] = from[at];
}}
__kernel void {KERNEL}(__global ulong *opencl_rb_words) {{
{}}}
",
        questions.iter().enumerate().map(copy).collect::<String>()
    )
}
