//! Helpers that move a vector's lanes to and from memory, and between work-items.

use super::helpers::{Helpers, spelled, vector_of};
use crate::ir::Ty;
use crate::types::Type;

const ROLLED: &str = "_Pragma(\"unroll 1\")";

impl Helpers<'_> {
    /// A vector type that needs only its elements' alignment.
    fn loose(&mut self, ty: Ty) -> String {
        let vector = spelled(ty);
        self.helper(format!("loose_{vector}"), |_, name| {
            format!("typedef {vector} __attribute__((aligned({}))) {name};\n", ty.scalar.size())
        })
    }

    /// Takes a pointer, a stride and a count. Lanes past the count repeat the last.
    pub fn strided_load(&mut self, ty: Ty, is_adjacent: bool) -> String {
        let (vector, scalar, lanes) = (spelled(ty), ty.scalar.spelling(), ty.lanes);
        if !self.target.is_cpu() {
            let loads: Vec<_> = (0..lanes).map(|lane| format!("from[min({lane}, count - 1) * stride]")).collect();
            let body = format!("{{ return ({vector})({}); }}", loads.join(", "));
            return self.helper(format!("load_apart_{vector}"), |_, name| {
                format!("static inline {vector} {name}(global const {scalar} *from, long stride, int count) {body}\n")
            });
        }
        let partial = self.helper(format!("load_some_{vector}"), |_, name| {
            format!(
                "static __attribute__((noinline)) void {name}({scalar} *to, global const {scalar} *from, long stride, int count) {{\n  \
                 {ROLLED} for (int lane = 0; lane < {lanes}; lane++) to[lane] = from[(lane < count ? lane : count - 1) * stride];\n}}\n"
            )
        });
        let whole = match is_adjacent {
            true => format!("*(global const {} *)from", self.loose(ty)),
            false => format!(
                "({vector})({})",
                (0..lanes).map(|lane| format!("from[{lane} * stride]")).collect::<Vec<_>>().join(", ")
            ),
        };
        self.helper(format!("{}_{vector}", if is_adjacent { "load" } else { "load_apart" }), |_, name| {
            format!(
                "static inline __attribute__((always_inline)) {vector} {name}(global const {scalar} *from, long stride, int count) {{\n  \
                 if (__builtin_expect(count == {lanes}, 1)) return {whole};\n  \
                 {vector} some;\n  {partial}(({scalar} *)&some, from, stride, count);\n  return some;\n}}\n"
            )
        })
    }

    /// Takes a pointer, a stride, a count and a vector.
    pub fn strided_store(&mut self, ty: Ty, is_adjacent: bool) -> String {
        let (vector, scalar, lanes) = (spelled(ty), ty.scalar.spelling(), ty.lanes);
        let partial = self.helper(format!("store_some_{vector}"), |_, name| {
            format!(
                "static __attribute__((noinline)) void {name}(global {scalar} *to, long stride, int count, const {scalar} *from) {{\n  \
                 {ROLLED} for (int lane = 0; lane < count; lane++) to[lane * stride] = from[lane];\n}}\n"
            )
        });
        let whole = match is_adjacent {
            true => format!(
                "if (__builtin_expect(count == {lanes}, 1)) {{ *(global {} *)to = all; return; }}\n  ",
                self.loose(ty)
            ),
            false => String::new(),
        };
        self.helper(format!("{}_{vector}", if is_adjacent { "store" } else { "store_apart" }), |_, name| {
            format!(
                "static inline __attribute__((always_inline)) void {name}(global {scalar} *to, long stride, int count, {vector} all) {{\n  \
                 {whole}{vector} some = all;\n  {partial}(to, stride, count, (const {scalar} *)&some);\n}}\n"
            )
        })
    }

    /// Takes a pointer, a stride, a count, a vector and a mask.
    pub fn masked_store(&mut self, ty: Ty) -> String {
        let (vector, scalar, lanes) = (spelled(ty), ty.scalar.spelling(), ty.lanes);
        self.helper(format!("store_chosen_{vector}"), |_, name| {
            let stores = (0..lanes).map(|at| format!("  if (mask.s{at:x} && {at} < count) to[{at} * stride] = all.s{at:x};\n"));
            format!(
                "static inline void {name}(global {scalar} *to, long stride, int count, {vector} all, int{lanes} mask) {{\n{}}}\n",
                stores.collect::<String>()
            )
        })
    }

    /// Takes a pointer, and a distance for each lane.
    pub fn scattered_load(&mut self, ty: Ty, index: Type) -> String {
        let (vector, scalar, lanes) = (spelled(ty), ty.scalar.spelling(), ty.lanes);
        self.helper(format!("gather_{vector}"), |_, name| {
            let loads: Vec<_> = (0..lanes).map(|lane| format!("from[at.s{lane:x}]")).collect();
            format!(
                "static inline {vector} {name}(global const {scalar} *from, {} at) {{ return ({vector})({}); }}\n",
                vector_of(index, lanes),
                loads.join(", ")
            )
        })
    }

    /// Takes a scalar, and the bits in which the other work-item's id differs.
    pub fn shuffle(&mut self, ty: Type) -> String {
        let word = self.helper("shuffle".into(), |_, name| {
            format!(
                "static inline uint {name}(uint own, int bits) {{\n  uint other;\n  \
                 asm volatile(\"shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;\" : \"=r\"(other) : \"r\"(own), \"r\"(bits));\n  \
                 return other;\n}}\n"
            )
        });
        let spelling = ty.spelling();
        self.helper(format!("shuffle_{spelling}"), |_, name| {
            let count = ty.size() / 4;
            let words: Vec<_> = (0..count).map(|at| format!("{word}(as_uint{count}(own).s{at}, bits)")).collect();
            let value = match count {
                0 => format!("{word}(own, bits)"),
                1 => format!("as_{spelling}({word}(as_uint(own), bits))"),
                _ => format!("as_{spelling}((uint{count})({}))", words.join(", ")),
            };
            format!("static inline {spelling} {name}({spelling} own, int bits) {{ return {value}; }}\n")
        })
    }
}
