//! A call of a function on scalars or vectors, and the helper that it needs.

use super::helpers::{Helpers, converted, spelled, substituted, unbracketed, vector_of, words};
use crate::function::{Function, Snippet};
use crate::ir::Ty;
use crate::operations::Op;
use crate::types::Type;

const LETTERS: [&str; 3] = ["a", "b", "c"];
/// OpenCL C keeps these for itself, though they are natural names for a snippet's parameters.
const RESERVED: [&str; 14] = [
    "uniform",
    "quad",
    "half",
    "complex",
    "imaginary",
    "local",
    "global",
    "constant",
    "private",
    "generic",
    "kernel",
    "pipe",
    "read_only",
    "write_only",
];

impl Helpers<'_> {
    /// The operands are expressions that need no more brackets.
    pub fn call(&mut self, function: &Function, lanes: usize, operands: &[String]) -> String {
        let body = self.body(function, lanes);
        let is_in_line = |body: &&String| {
            let has_once = |letter: &&str| words(body).filter(|word| word == letter).count() == 1;
            !body.contains(';') && LETTERS[..operands.len()].iter().all(has_once)
        };
        let arguments = operands.iter().map(|operand| unbracketed(operand)).collect::<Vec<_>>().join(", ");
        let letters = format!("({})", LETTERS[..operands.len().min(3)].join(", "));
        let built_in =
            body.as_ref().and_then(|body| body.strip_suffix(&letters)).filter(|name| words(name).eq([*name]));
        if let Some(name) = built_in.filter(|_| function.result().is_real()) {
            return format!("{name}({arguments})");
        }
        if let Some(body) = body.as_ref().filter(is_in_line) {
            let text =
                substituted(body, &LETTERS.into_iter().zip(operands.iter().map(String::as_str)).collect::<Vec<_>>());
            // C promotes a small integer, where a function's return would narrow it again.
            let is_promoted =
                lanes == 1 && function.result().is_integer() && !matches!(function, Function::Cast { .. });
            return if is_promoted { format!("({})({text})", function.result()) } else { format!("({text})") };
        }
        format!("{}({arguments})", self.function(function, lanes))
    }

    /// Its name.
    pub fn function(&mut self, function: &Function, lanes: usize) -> String {
        let stem = match function {
            Function::Row(op, ty) => format!("{op:?}_{ty}").to_lowercase(),
            Function::Cast { from, to } => format!("{to}_from_{from}"),
            Function::Select(ty) => format!("where_{ty}"),
            Function::Routine(routine) | Function::Guard(routine, ..) => return self.block_function(routine),
            Function::Snippet(snippet) => {
                if !self.snippets.contains(snippet) {
                    self.snippets.push(snippet.clone());
                }
                format!("snippet{}", self.snippets.iter().take_while(|known| *known != snippet).count())
            }
        };
        self.helper(if lanes > 1 { format!("{stem}_x{lanes}") } else { stem }, |helpers, name| {
            if let (Function::Snippet(snippet), 1) = (function, lanes) {
                return format!("{};\n", snippet_heading(snippet, name, false));
            }
            let types = function.parameters();
            let names: Vec<_> = (0..types.len())
                .map(|at| if types.len() > 3 { format!("x{at}") } else { LETTERS[at].into() })
                .collect();
            let body = helpers.body(function, lanes).unwrap_or_else(|| helpers.lane_by_lane(function, lanes, &names));
            let body = if body.contains(';') { body } else { format!("return {body};") };
            let parameters: Vec<_> =
                types.iter().zip(names).map(|(&ty, name)| format!("{} {name}", vector_of(ty, lanes))).collect();
            let result = vector_of(function.result(), lanes);
            format!("static inline {result} {name}({}) {{ {body} }}\n", parameters.join(", "))
        })
    }

    /// C over `a`, `b` and `c`. `None` for a snippet, and for a vector that is taken lane by lane.
    fn body(&mut self, function: &Function, lanes: usize) -> Option<String> {
        // A GPU's compiler takes vectors apart anyway, and does better with plain booleans than with masks.
        if lanes > 1 && !self.target.is_cpu() {
            return None;
        }
        match *function {
            Function::Row(op, ty) => self.row_body(op, ty, lanes),
            Function::Cast { from, to } => self.cast_body(from, to, lanes),
            Function::Select(ty) if lanes > 1 => Some(format!("{} ? b : c", resized_mask("a", 4, ty, lanes))),
            Function::Select(_) => Some("a ? b : c".into()),
            Function::Snippet(_) | Function::Routine(_) | Function::Guard(..) => None,
        }
    }

    fn row_body(&mut self, op: Op, ty: Type, lanes: usize) -> Option<String> {
        let form = op.form(ty)?;
        // Our own maths is written for vectors, and a scalar must get the same bits.
        if lanes == 1 && ty == Type::Float && self.target.is_cpu() && own_maths(op).is_some() {
            return Some(format!("{}((float2)(a)).s0", self.function(&Function::Row(op, ty), 2)));
        }
        let text = self.special_form(op, ty, lanes).or(if lanes > 1 { form.vector } else { Some(form.scalar) })?;
        let part = ty.part();
        let types = [
            ("T", vector_of(ty, lanes)),
            ("R", part.spelling().into()),
            ("C", ty.complex().spelling().into()),
            ("W", vector_of(if lanes > 1 { part.unsigned() } else { part.wrapping() }, lanes)),
            ("M", vector_of(part.signed(), lanes)),
            ("D", vector_of(Type::Double, lanes)),
        ];
        let with_bit_cast =
            |(letter, name): (&str, String)| [(format!("as_{letter}"), format!("as_{name}")), (letter.into(), name)];
        let mut replacements: Vec<_> = types.into_iter().flat_map(with_bit_cast).collect();
        for word in words(text).filter(|word| word.len() > 2 && word.bytes().all(|letter| letter.is_ascii_uppercase()))
        {
            if let Some(&called) = Op::ALL.iter().find(|op| format!("{op:?}").eq_ignore_ascii_case(word)) {
                replacements.push((word.into(), self.function(&Function::Row(called, ty), lanes)));
            }
        }
        let text = substituted(text, &replacements.iter().map(|(old, new)| (&**old, &**new)).collect::<Vec<_>>());
        let is_test = Function::Row(op, ty).result() == Type::Bool && ty != Type::Bool;
        Some(if is_test && lanes > 1 { resized_mask(&text, ty.size(), Type::Int, lanes) } else { text })
    }

    /// Where the target calls for other C than the table's.
    pub fn special_form(&self, op: Op, ty: Type, lanes: usize) -> Option<&'static str> {
        let target = self.target;
        if ty != Type::Float {
            return None;
        }
        match op {
            Op::Divide | Op::Fdiv if target.is_fast_math && !target.is_cpu() => Some("native_divide(a, b)"),
            Op::Exp if target.is_fast_math && !target.is_cpu() => Some("native_exp(a)"),
            Op::Log if target.is_fast_math && !target.is_cpu() => Some("native_log(a)"),
            Op::Sin if target.is_fast_math && !target.is_cpu() => Some("native_sin(a)"),
            Op::Cos if target.is_fast_math && !target.is_cpu() => Some("native_cos(a)"),
            Op::Exp | Op::Log | Op::Erf | Op::Tanh if target.is_cpu() => own_maths(op),
            Op::Divide | Op::Fdiv | Op::Reciprocal | Op::Sqrt
                if !target.can_round_correctly && !target.is_fast_math =>
            {
                Some(correctly_rounded(op, target.has_doubles, lanes))
            }
            _ => None,
        }
    }

    fn cast_body(&mut self, from: Type, to: Type, lanes: usize) -> Option<String> {
        let is_saturating = from.is_real() && to.is_integer();
        Some(match (lanes, from, to) {
            (_, Type::Half, _) | (_, _, Type::Half) => return self.half_cast_body(from, lanes),
            _ if to.is_complex() => format!("convert_{}(a)", to.spelling()),
            (1, _, Type::Bool) => "a != 0".into(),
            (1, ..) if is_saturating && self.target.saturating_casts_crash => {
                format!("convert_{to}_sat(a != a ? 0 : a)")
            }
            (1, ..) if is_saturating => format!("a != a ? 0 : convert_{to}_sat(a)"),
            (1, ..) => format!("({to})a"),
            _ if is_saturating => return None,
            (_, _, Type::Bool) => {
                resized_mask(&format!("a != ({})0", vector_of(from, lanes)), from.size(), Type::Int, lanes)
            }
            (_, Type::Bool, _) => converted("-a", to, lanes),
            _ => converted("a", to, lanes),
        })
    }

    fn lane_by_lane(&mut self, function: &Function, lanes: usize, names: &[String]) -> String {
        let (types, result) = (function.parameters(), Ty { scalar: function.result(), lanes });
        let mut call = |lane: &dyn Fn(&str) -> String| {
            let operand = |(name, ty): (&String, &Type)| {
                if *ty == Type::Bool { format!("({} != 0)", lane(name)) } else { lane(name) }
            };
            let value = self.call(function, 1, &names.iter().zip(&types).map(operand).collect::<Vec<_>>());
            if result.scalar == Type::Bool { format!("-(int){value}") } else { value }
        };
        if lanes <= 4 {
            let values: Vec<_> = (0..lanes).map(|lane| call(&|name| format!("{name}.s{lane}"))).collect();
            return format!("({})({})", spelled(result), values.join(", "));
        }
        let (value, result) = (call(&|name| format!("{name}[lane]")), spelled(result));
        format!(
            "{result} all; _Pragma(\"unroll 1\") for (int lane = 0; lane < {lanes}; lane++) all[lane] = {value}; return all;"
        )
    }

    /// The users' blocks, preambles and snippets.
    pub fn foreign_code(&self) -> String {
        let mut preambles = Vec::new();
        for snippet in self.snippets.iter().filter(|snippet| !snippet.preamble.is_empty()) {
            if !preambles.contains(&&*snippet.preamble) {
                preambles.push(&snippet.preamble);
            }
        }
        let definitions = self.snippets.iter().enumerate().map(|(number, snippet)| {
            let Snippet { body, parameters, .. } = &**snippet;
            let body = if words(body).any(|word| word == "return") { body.clone() } else { format!("return {body};") };
            let reserved = || parameters.iter().map(|it| it.0.as_str()).filter(|name| RESERVED.contains(name));
            let first = parameters.first().map_or(snippet.result, |parameter| parameter.1).storage();
            format!(
                "{}{} {{\n  typedef {} T; typedef {} W;\n  {body}\n}}\n{}",
                reserved().map(|name| format!("#define {name} orb_{name}\n")).collect::<String>(),
                snippet_heading(snippet, &format!("orb_snippet{number}"), true),
                first.spelling(),
                first.wrapping(),
                reserved().map(|name| format!("#undef {name}\n")).collect::<String>(),
            )
        });
        let blocks = self.routines.iter().map(|routine| routine.text.clone());
        blocks.chain(preambles.iter().map(|preamble| format!("{preamble}\n"))).chain(definitions).collect()
    }
}

/// A boolean one returns C's own bool, which turns any nonzero result into 1.
fn snippet_heading(snippet: &Snippet, name: &str, has_names: bool) -> String {
    let parameter = |(name, ty): &(String, Type)| {
        if has_names { format!("{} {name}", ty.spelling()) } else { ty.spelling().to_string() }
    };
    format!(
        "static {} {name}({})",
        if snippet.result == Type::Bool { "bool" } else { snippet.result.spelling() },
        snippet.parameters.iter().map(parameter).collect::<Vec<_>>().join(", ")
    )
}

/// A mask whose lanes have `size` bytes, as one that can choose among values of `to`.
fn resized_mask(mask: &str, size: usize, to: Type, lanes: usize) -> String {
    let to = if to == Type::Bool { Type::Int } else { to.signed() };
    if size == to.size() { mask.into() } else { converted(mask, to, lanes) }
}

fn own_maths(op: Op) -> Option<&'static str> {
    include_str!("float_maths.cl")
        .split("// == ")
        .find_map(|part| part.strip_prefix(op.row().name).filter(|body| body.starts_with('\n')))
}

/// For a driver without the build option. A double has bits enough that rounding twice does no harm;
/// without doubles, one step from the exact remainder mends the last bit.
fn correctly_rounded(op: Op, has_doubles: bool, lanes: usize) -> &'static str {
    match (op, has_doubles, lanes) {
        (Op::Sqrt, true, 1) => "(T)sqrt((D)a)",
        (Op::Reciprocal, true, 1) => "(T)(1 / (D)a)",
        (_, true, 1) => "(T)((D)a / (D)b)",
        (Op::Sqrt, true, _) => "__builtin_convertvector(sqrt(__builtin_convertvector(a, D)), T)",
        (Op::Reciprocal, true, _) => "__builtin_convertvector(1 / __builtin_convertvector(a, D), T)",
        (_, true, _) => "__builtin_convertvector(__builtin_convertvector(a, D) / __builtin_convertvector(b, D), T)",
        (Op::Sqrt, ..) => {
            "T r = sqrt(a), e = fma(-r, r, a) / (r + r); return (fabs(e) < (T)INFINITY) & (e != 0) ? r + e : r;"
        }
        (Op::Reciprocal, ..) => {
            "T q = 1 / a, e = fma(-q, a, (T)1) / a; return (fabs(e) < (T)INFINITY) & (e != 0) ? q + e : q;"
        }
        _ => "T q = a / b, e = fma(-q, b, a) / b; return (fabs(e) < (T)INFINITY) & (e != 0) ? q + e : q;",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Target;

    fn call(function: Function, lanes: usize, target: &Target) -> (String, usize) {
        let mut helpers = Helpers::new(target);
        (helpers.call(&function, lanes, &["x".into(), "y".into()]), helpers.definitions.len())
    }

    #[test]
    fn a_short_form_stands_in_line_and_narrows_its_result() {
        let add = |ty| call(Function::Row(Op::Add, ty), 1, &Target::gpu());
        assert_eq!(
            [add(Type::Float), add(Type::Char)],
            [("(x + y)".into(), 0), ("(char)((uint)x + (uint)y)".into(), 0)]
        );
    }

    #[test]
    fn a_vector_without_a_form_goes_lane_by_lane() {
        assert_eq!(
            call(Function::Row(Op::Divide, Type::Int), 16, &Target::cpu()),
            ("orb_divide_int_x16(x, y)".into(), 2)
        );
    }

    #[test]
    fn division_is_mended_only_where_the_driver_cannot_be_asked() {
        let divide = |target| call(Function::Row(Op::Divide, Type::Float), 1, &target).0;
        let unable = Target { can_round_correctly: false, ..Target::gpu() };
        assert_eq!([divide(Target::gpu()), divide(unable)], ["(x / y)", "((float)((double)x / (double)y))"]);
    }
}
