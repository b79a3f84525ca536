//! The function for an atomic operation: OpenCL's own, or a loop that tries until no other work-item got in between.

use super::helpers::{Helpers, qualifier};
use crate::function::Function;
use crate::ir::{Atomic, Space};
use crate::operations::Op;
use crate::types::Type;

impl Helpers<'_> {
    /// Its name.
    pub fn atomic(&mut self, atomic: Atomic, space: Space, ty: Type) -> String {
        let family = if ty.size() == 8 { "atom" } else { "atomic" };
        if ty.size() == 8 {
            self.helper("long_atomics".into(), |_, _| {
                "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n".into()
            });
        }
        let (stem, is_basic) = match atomic {
            Atomic::Combine(Op::Add) => ("add", true),
            Atomic::Combine(Op::Subtract) => ("sub", true),
            Atomic::Combine(Op::Minimum) => ("min", false),
            Atomic::Combine(Op::Maximum) => ("max", false),
            Atomic::Combine(Op::And) => ("and", false),
            Atomic::Combine(Op::Or) => ("or", false),
            Atomic::Combine(_) => ("xor", false),
            Atomic::Exchange => ("xchg", true),
            Atomic::CompareAndExchange => ("cmpxchg", true),
        };
        if ty.is_integer() && (is_basic || ty.size() == 4) {
            return format!("{family}_{stem}");
        }
        let (space, bits) = (qualifier(space), ty.unsigned());
        self.helper(format!("atomic_{stem}_{}_{ty}", space.trim_end()), |helpers, name| {
            let (expected, new) = match atomic {
                Atomic::Combine(op) => ("", helpers.call(&Function::Row(op, ty), 1, &["old".into(), "value".into()])),
                Atomic::Exchange => ("", "value".into()),
                Atomic::CompareAndExchange => (&*format!("{ty} expected, "), "(old == expected ? value : old)".into()),
            };
            format!(
                "static inline {ty} {name}({space}{ty} *at, {expected}{ty} value) {{\n  \
                 volatile {space}{bits} *word = (volatile {space}{bits} *)at;\n  \
                 {bits} seen = *word, known;\n  {ty} old;\n  do {{\n    known = seen;\n    old = as_{ty}(known);\n    \
                 seen = {family}_cmpxchg(word, known, as_{bits}(({ty}){new}));\n  }} while (seen != known);\n  \
                 return old;\n}}\n"
            )
        })
    }
}
