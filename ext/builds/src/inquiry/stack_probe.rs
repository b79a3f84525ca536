//! Measures a kernel's private memory, for a driver that keeps it on a stack and does not tell its size. A helper runs
//! a kernel that could call it, and that only reports the size of its own frame.

use opencl_rb_core::Result;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::system::threads::default_stack_size;
use opencl_rb_core::kernel::signature::Kind;

use super::private_arrays;
use super::probe::Probe;
use crate::driver_build::Mishap;
use crate::helper::errands;
use crate::helper::pool::{home, place_of};
use crate::recipe::Recipe;
use crate::signature::{Declaration, Kernels};

const PREFIX: &str = "opencl_rb_stack_";
/// Of a kernel that overflows the stack in a group of one.
const TOO_MANY_BYTES: u64 = 1 << 40;
const STACK_POINTER: &str = r#"#line 1 "<probe>"
#if defined(__x86_64__)
#define OPENCL_RB_READ_STACK_POINTER "mov %%rsp, %0"
#elif defined(__aarch64__)
#define OPENCL_RB_READ_STACK_POINTER "mov %0, sp"
#endif
"#;

/// Whether a group of the largest size could come near the end of the stack.
pub fn is_needed(recipe: &Recipe, context: &Context) -> bool {
    let largest_group = context.devices().iter().map(|device| device.max_group_size).fold(1, usize::max);
    context.driver.quirks.private_memory_on_stack
        && (recipe.is_volatile()
            || private_arrays::may_exceed(recipe.words(), default_stack_size() / 2 / largest_group))
}

/// Each work-item's bytes, if they can be measured. All the `kernels` of the probe's text share one build.
pub fn measure(Probe { builder, recipe, source }: Probe, kernels: &Kernels, kernel: &str) -> Result<Option<usize>> {
    let callers: String = kernels.iter().enumerate().map(|(index, (name, all))| caller(index, name, all)).collect();
    let recipe = recipe.appending(source, &[STACK_POINTER, &callers].concat());
    let name = format!("{PREFIX}{}", kernels.get_index_of(kernel).unwrap_or_default());
    let ask = || {
        let question = (place_of([&*builder.context.devices()[0]])?, recipe.clone(), &*name);
        match errands::answer(builder.host, question, &home()?.environment, None) {
            Ok(bytes) => Ok(bytes),
            Err(Mishap::Died(death)) if death.fate.signal().is_some_and(|it| it == "SIGSEGV") => {
                Ok(Some(TOO_MANY_BYTES))
            }
            Err(Mishap::Died(_) | Mishap::Refused(_)) => Ok(Some(0)),
            Err(Mishap::Other(error)) => Err(error),
        }
    };
    Ok(builder.remembering((&name, &recipe), ask)?.filter(|&bytes| bytes > 0).map(|bytes| bytes as usize))
}

fn caller(index: usize, kernel: &str, declarations: &[Declaration]) -> String {
    let arguments = declarations.iter().map(unknown_value).collect::<Vec<_>>().join(", ");
    format!(
        r#"__kernel void {PREFIX}{index}(__global ulong *opencl_rb_words) {{
  ulong opencl_rb_end;
  __asm__ volatile(OPENCL_RB_READ_STACK_POINTER : "=r"(opencl_rb_end));
  opencl_rb_words[0] = (ulong)__builtin_frame_address(0) - opencl_rb_end;
  if (opencl_rb_words[1]) {kernel}({arguments});
}}
"#
    )
}

/// One that the compiler can assume nothing about.
fn unknown_value(declaration: &Declaration) -> String {
    let [space, access, ty] = [&declaration.address_space, &declaration.access, &declaration.type_name]
        .map(|it| it.as_deref().unwrap_or_default());
    let pointer = "(__global void *)opencl_rb_words[1]";
    match declaration.kind() {
        _ if declaration.is_pointer() => format!("(__{space} void *)opencl_rb_words[1]"),
        Kind::Value => format!("*(__global {ty} *){pointer}"),
        _ => format!("__builtin_astype({pointer}, {access} {ty})"),
    }
}
