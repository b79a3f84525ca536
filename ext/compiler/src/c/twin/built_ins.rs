//! Guarded calls of the built-in functions that take pointers.

use super::accesses::Reach;
use super::text::{ALL_MEMORY, Writer, block, space_of, type_holding};
use crate::c::built_ins::Extent;
use crate::c::tree::{Call, Callee, Touch};
use crate::c::types::Space;

/// A call whose arguments have been evaluated.
struct Prepared<'a> {
    name: &'a str,
    call: &'a Call,
    arguments: Vec<String>,
    bounds: Vec<String>,
}

impl Writer<'_> {
    pub fn guarded_call(&mut self, call: &Call) -> Option<String> {
        let (Callee::BuiltIn(name), [first, ..]) = (&call.callee, call.touches.as_slice()) else { return None };
        if let Extent::Pixel { is_sampled } = first.extent {
            return self.guarded_pixel(name, call, first, is_sampled);
        }
        let (mut prepared, mut statements) =
            (Prepared { name, call, arguments: Vec::new(), bounds: Vec::new() }, String::new());
        for (index, argument) in call.arguments.iter().enumerate() {
            let (mut text, bounds) = self.written(argument);
            // Only a constant 0 is an event, and it must stay one.
            if !matches!(first.extent, Extent::Run { .. }) || index + 1 < call.arguments.len() {
                let variable = self.new_name();
                statements += &format!("{} {variable} = {text}; ", type_holding(&self.original(argument)));
                text = variable;
            }
            prepared.arguments.push(text);
            prepared.bounds.push(bounds.unwrap_or(ALL_MEMORY.into()));
        }
        statements += &match (first.extent, call.touches.as_slice()) {
            (Extent::Atomic, _) => prepared.atomic(),
            (Extent::Result, _) => prepared.with_second_result(first),
            (Extent::Lanes { count, stride, are_halves }, _) => prepared.vector(first, count, stride, are_halves),
            (Extent::Run { is_strided }, [target, source]) if call.arguments.len() > 3 => {
                prepared.copy(target, source, is_strided)
            }
            (Extent::Run { .. } | Extent::Pixel { .. }, _) => return None,
        };
        Some(block(&statements))
    }
}

impl Prepared<'_> {
    /// With some arguments replaced.
    fn invocation(&self, replacements: &[(usize, &str)]) -> String {
        let mut arguments: Vec<_> = self.arguments.iter().map(String::as_str).collect();
        replacements.iter().for_each(|&(index, text)| arguments[index] = text);
        format!("{}({})", self.name, arguments.join(", "))
    }

    fn reach(&self, touch: &Touch) -> Reach {
        let (at, space) = (touch.argument, space_of(&self.call.arguments[touch.argument].ty));
        Reach::from_pointer(&self.arguments[at], self.bounds[at].clone(), space)
    }

    fn check_one(&self, touch: &Touch) -> String {
        self.reach(touch).check(&format!("sizeof(*{})", self.arguments[touch.argument]), touch.site, touch.writes)
    }

    fn atomic(&self) -> String {
        let (checks, invocation): (Vec<_>, _) =
            (self.call.touches.iter().map(|it| self.check_one(it)).collect(), self.invocation(&[]));
        format!("{} ? {invocation} : (__typeof__({invocation}))0;", checks.join(" && "))
    }

    fn with_second_result(&self, touch: &Touch) -> String {
        let spare = format!("{} opencl_rb_spare;", type_holding(&format!("*{}", self.arguments[touch.argument])));
        let diverted = self.invocation(&[(touch.argument, "&opencl_rb_spare")]);
        format!("{spare} {} ? {} : {diverted};", self.check_one(touch), self.invocation(&[]))
    }

    fn vector(&self, touch: &Touch, count: u64, stride: u64, are_halves: bool) -> String {
        let (at, mut reach, invocation) = (touch.argument, self.reach(touch), self.invocation(&[]));
        // Without cl_khr_fp16, nothing may be declared as a half.
        let lane = if are_halves { "ushort".into() } else { type_holding(&format!("*{}", self.arguments[at])) };
        reach.advance(&self.arguments[at - 1], &self.call.arguments[at - 1].ty, &format!("{stride} * sizeof({lane})"));
        let fits = reach.check(&format!("{count} * sizeof({lane})"), touch.site, touch.writes);
        if touch.writes {
            return format!("if ({fits}) {invocation};");
        }
        let part = if are_halves { "(const half *)opencl_rb_part" } else { "opencl_rb_part" };
        format!(
            "__typeof__({invocation}) opencl_rb_vector; if ({fits}) opencl_rb_vector = {invocation}; else {{ \
             {lane} opencl_rb_part[{stride}] __attribute__((aligned(32))); {} opencl_rb_vector = {}; }} opencl_rb_vector;",
            reach.salvage("opencl_rb_part"),
            self.invocation(&[(at - 1, "0"), (at, part)])
        )
    }

    /// The whole group has the same arguments, so it makes the same copy: of nothing if the target is too small, and
    /// otherwise of the elements that the source has. The others become zeros.
    fn copy(&self, target: &Touch, source: &Touch, is_strided: bool) -> String {
        let ([to, from, count], [writing, reading]) =
            ([0, 1, 2].map(|at| &self.arguments[at]), [target, source].map(|it| self.reach(it)));
        let stride = |reach: &Reach| if is_strided && reach.space != Space::Local { &self.arguments[3] } else { "1" };
        let check = |touch: &Touch, reach: &Reach| {
            let last = format!("(((ulong){count} - 1) * {})", stride(reach));
            let bytes = format!(
                "(opencl_rb_far({count}) | opencl_rb_far({}) ? 1UL << 62 : ({last} + 1) * sizeof(*{to}))",
                stride(reach)
            );
            reach.check(&bytes, touch.site, touch.writes)
        };
        let (to_stride, from_stride, Reach { bounds, offset, .. }) = (stride(&writing), stride(&reading), &reading);
        let is_there = format!(
            "sizeof(*{to}) <= {bounds}.opencl_rb_size && {offset} + opencl_rb_at * {from_stride} * sizeof(*{to}) <= {bounds}.opencl_rb_size - sizeof(*{to})"
        );
        let moved =
            [format!("{to} + opencl_rb_first * {to_stride}"), format!("{from} + opencl_rb_first * {from_stride}")];
        format!(
            "size_t opencl_rb_first = 0, opencl_rb_count = {count} && {} ? {count} : 0; \
             if (opencl_rb_count && !{}) {{ opencl_rb_count = 0; \
             for (ulong opencl_rb_at = 0; opencl_rb_at < {count}; opencl_rb_at++) \
             if (!({is_there})) {to}[opencl_rb_at * {to_stride}] = 0; else if (!opencl_rb_count++) opencl_rb_first = opencl_rb_at; }} {};",
            check(target, &writing),
            check(source, &reading),
            self.invocation(&[(0, &moved[0]), (1, &moved[1]), (2, "opencl_rb_count")])
        )
    }
}
