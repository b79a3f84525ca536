//! The text of what was a block of Ruby, and of all that it calls.

use std::sync::Arc;

use indexmap::IndexMap;

use super::helpers::{Helpers, declared, spelled};
use crate::function::Routine;
use crate::ir::{Declaration, Procedure};
use crate::target::Target;

const LINE_WIDTH: usize = 110;

pub struct Definitions {
    /// By name. Each comes after those that it calls.
    pub helpers: IndexMap<String, String>,
    pub own: String,
    /// Of the last procedure.
    pub declaration: String,
}

/// The last procedure calls the others.
pub fn definitions(tables: &[Declaration], procedures: &[Procedure], is_kernel: bool, target: &Target) -> Definitions {
    let (mut helpers, mut declaration) = (Helpers::new(target), String::new());
    let mut parts: Vec<_> = tables.iter().map(|table| format!("{};\n", declared(table))).collect();
    for (at, Procedure { name, parameters, result, body }) in procedures.iter().enumerate() {
        let qualifiers = match is_kernel && at + 1 == procedures.len() {
            true => "kernel",
            false if target.loses_arrays_at_barriers => "static inline __attribute__((always_inline))",
            false => "static inline",
        };
        let start = format!("{qualifiers} {} {name}(", result.map_or("void".into(), spelled));
        let parameters: Vec<_> = parameters.iter().map(declared).collect();
        let list = match parameters.join(", ") {
            list if list.is_empty() => "void".into(),
            list if start.len() + list.len() > LINE_WIDTH => format!("\n    {}", parameters.join(",\n    ")),
            list => list,
        };
        declaration = format!("{start}{list});\n");
        parts.push(format!("{start}{list}) {{\n{}}}\n", helpers.block(body, 1)));
    }
    Definitions { helpers: helpers.definitions, own: parts.join("\n"), declaration }
}

impl Helpers<'_> {
    /// Declares it, and gives its name.
    pub fn block_function(&mut self, routine: &Arc<Routine>) -> String {
        if !self.routines.contains(routine) {
            self.routines.push(routine.clone());
            self.definitions.insert(routine.name.clone(), routine.declaration.clone());
        }
        routine.name.clone()
    }

    /// The function that keeps the first fault of an array's block.
    pub fn failure(&mut self) -> String {
        self.helper("fail".into(), |_, name| {
            format!(
                "static inline void {name}(global int *flag, uint block, ulong4 fault) {{\n  \
                 if (flag[1] || atomic_cmpxchg(flag + 1, 0, (int)fault.s0)) return;\n  \
                 global ulong *words = (global ulong *)flag;\n  \
                 words[1] = block, words[2] = fault.s1, words[3] = fault.s2;\n}}\n"
            )
        })
    }
}
