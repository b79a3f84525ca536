//! A kernel's checked twin: the same C, in which a guarded access that would leave its memory is not made, and is
//! reported.
//!
//! Each pointer variable has bounds beside it, and each helper has a copy that takes them. The text uses statement
//! expressions and `__typeof__`, which every driver's compiler has from clang.

mod accesses;
mod built_ins;
mod functions;
mod images;
mod pointers;
mod text;

pub use self::functions::TWIN;
use self::text::Writer;
pub use self::text::{Object, ObjectKind};
use super::images::NORMALIZED;
use super::outline::Outline;
use super::tokens::Tokens;
use super::tree::{Function, Node, Tree};
use super::types::Type;
use crate::report::{self, MOST_STRAYS};

/// A kernel that says it is in vectors already is left as it is.
const UNVECTORIZED: &str = "__attribute__((vec_type_hint(float4)))";

#[derive(Clone, Copy)]
pub struct Form {
    /// It keeps every item, as the other parts of a program may need any.
    pub is_part: bool,
    /// The driver is to run its work-items one by one.
    pub is_scalar: bool,
    /// No call may be left, as the driver passes arguments in memory that does not outlast a barrier.
    pub is_inlined: bool,
}

pub struct Twin {
    pub source: String,
    /// What its reports number.
    pub objects: Vec<Object>,
}

/// Writes these items, each function followed by its copy, since pragmas may change what stands later.
pub(super) fn write(
    (tokens, outline, tree): (&Tokens, &Outline, &Tree),
    kernel: &Function,
    items: impl Iterator<Item = usize>,
    guarded: &[bool],
    form: Form,
) -> Twin {
    let objects = vec![Object { name: "NULL".into(), kind: ObjectKind::Null }];
    let mut writer = Writer { tokens, tree, guarded, objects, holders: Vec::new(), names_made: 0, returns: Type::Void };
    let mut source = format!("#define OPENCL_RB_MOST_STRAYS {MOST_STRAYS}\n");
    source += &format!("#define OPENCL_RB_NORMALIZED {NORMALIZED}\n");
    source += match form.is_inlined {
        true => "#define OPENCL_RB_INLINE __attribute__((always_inline))\n#define OPENCL_RB_APART\n",
        false => "#define OPENCL_RB_INLINE\n#define OPENCL_RB_APART __attribute__((noinline))\n",
    };
    source.extend([include_str!("heading.cl"), &report::writing(), include_str!("support.cl")]);
    let reached = tree.reached_from(kernel);
    for item in items {
        let span = &outline.items[item].span;
        if item != kernel.item || form.is_part {
            source += &writer.source(span.clone());
        }
        let Some(function) = reached.iter().find(|function| function.item == item) else { continue };
        let callees = Node::Statement(&function.body).calls().filter_map(|call| tree.callee(call));
        for later in callees.filter(|callee| callee.item > item) {
            source += &(writer.heading_of_copy(later, outline.items[later.item].span.start) + ";\n");
        }
        writer.returns = function.returns.clone();
        source += &match item == kernel.item {
            true => {
                format!("{} {}", if form.is_scalar { UNVECTORIZED } else { "" }, writer.kernel(function, span.start))
            }
            false => writer.heading_of_copy(function, span.start) + &writer.body(function, ""),
        };
    }
    Twin { source, objects: writer.objects }
}
