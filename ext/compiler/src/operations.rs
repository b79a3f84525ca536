//! The elementwise operations: a row each, with its Ruby name, its types, its cost and its OpenCL C.
//! The C for complex numbers is longer, and is in `complex_forms.cl`.

use std::cmp::Ordering;

use crate::types::Type;

/// What an operation does to its operands' common type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typing {
    Keeps,
    /// It gives a boolean.
    Tests,
    /// It takes integers as reals.
    Maths,
    /// It gives the type of a complex number's parts.
    Measures,
    /// It takes reals, and gives a complex number.
    Joins,
}

#[derive(Clone, Copy)]
enum Kinds {
    Real,
    Signed,
    Unsigned,
    Integer,
    Boolean,
    Numeric,
    Any,
}

impl Kinds {
    fn includes(self, ty: Type) -> bool {
        match self {
            Self::Real => ty.is_real(),
            Self::Signed => ty.is_signed(),
            Self::Unsigned => ty.is_integer() && !ty.is_signed(),
            Self::Integer => ty.is_integer(),
            Self::Boolean => ty == Type::Bool,
            Self::Numeric => ty != Type::Bool,
            Self::Any => true,
        }
    }
}

/// C over `a`, `b` and `c`, whose type is `T`. `W` is the unsigned type in which it wraps.
#[derive(Clone, Copy)]
pub struct Form {
    kinds: Kinds,
    pub scalar: &'static str,
    /// Without one, a vector is taken lane by lane.
    pub vector: Option<&'static str>,
}

pub struct Row {
    /// The Ruby method. Empty for an operation that only the compiler uses.
    pub name: &'static str,
    pub arity: usize,
    pub typing: Typing,
    /// In additions.
    pub cost: u32,
    forms: &'static [Form],
}

/// `[kinds: scalar]`, `[kinds: scalar, vector]`, or `[kinds = both]`. The first form that fits is taken.
macro_rules! form {
    ([$kinds:ident: $scalar:expr]) => {
        Form { kinds: Kinds::$kinds, scalar: $scalar, vector: None }
    };
    ([$kinds:ident: $scalar:expr, $vector:expr]) => {
        Form { kinds: Kinds::$kinds, scalar: $scalar, vector: Some($vector) }
    };
    ([$kinds:ident = $both:expr]) => {
        form!([$kinds: $both, $both])
    };
}

macro_rules! table {
    ($($op:ident $name:literal $arity:literal $typing:ident $cost:literal: $($form:tt),+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($op),+ }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$op),+];
        }

        const ROWS: &[Row] = &[$(
            Row { name: $name, arity: $arity, typing: Typing::$typing, cost: $cost, forms: &[$(form!($form)),+] }
        ),+];
    };
}

table! {
    Add "+" 2 Keeps 1: [Real = "a + b"], [Integer: "(W)a + (W)b", "as_T(as_W(a) + as_W(b))"];
    Subtract "-" 2 Keeps 1: [Real = "a - b"], [Integer: "(W)a - (W)b", "as_T(as_W(a) - as_W(b))"];
    Multiply "*" 2 Keeps 1: [Real = "a * b"], [Integer: "(W)a * (W)b", "as_T(as_W(a) * as_W(b))"];
    Negate "-@" 1 Keeps 1: [Real = "-a"], [Integer: "-(W)a", "as_T(-as_W(a))"];
    Divide "/" 2 Keeps 8: [Real = "a / b"], [Unsigned: "b ? a / b : 0"],
        [Signed: "if (b == 0 || b == -1) return (W)a * (W)b; T q = a / b, r = a - q * b; \
                  return q - (r != 0 && (r < 0) != (b < 0));"];
    Modulo "%" 2 Keeps 30: [Real = "T r = fmod(a, b); return r != 0 && (r < 0) != (b < 0) ? r + b : r;"],
        [Unsigned: "b ? a % b : 0"],
        [Signed: "if (b == 0 || b == -1) return 0; T r = a % b; return r != 0 && (r < 0) != (b < 0) ? r + b : r;"];
    Power "**" 2 Keeps 80: [Real = "b == 2 ? a * a : pow(a, b)"],
        [Integer: "if (b < 0) return a == 1 ? 1 : a == -1 ? 1 - 2 * (b & 1) : 0; W r = 1, x = a; \
                   for (T n = b; n; n >>= 1, x *= x) if (n & 1) r *= x; return r;"];
    And "&" 2 Keeps 1: [Integer = "a & b"], [Boolean = "a & b"];
    Or "|" 2 Keeps 1: [Integer = "a | b"], [Boolean = "a | b"];
    Xor "^" 2 Keeps 1: [Integer = "a ^ b"], [Boolean = "a ^ b"];
    Not "~" 1 Keeps 1: [Integer = "~a"], [Boolean: "!a", "~a"];
    ShiftLeft "<<" 2 Keeps 2: [Integer: "(ulong)b < 8 * sizeof(T) ? (W)a << b : 0"];
    ShiftRight ">>" 2 Keeps 2: [Integer: "(ulong)b < 8 * sizeof(T) ? a >> b : a < 0 ? (T)-1 : 0"];
    Abs "abs" 1 Measures 1: [Real = "fabs(a)"], [Signed: "abs(a)", "a < (T)0 ? as_T(-as_W(a)) : a"], [Unsigned = "a"];
    Real "real" 1 Measures 0: [Numeric = "a"];
    Imag "imag" 1 Measures 0: [Numeric = "(void)a; return (T)0;"];
    Conj "conj" 1 Keeps 1: [Numeric = "a"];
    Square "square" 1 Keeps 1: [Real = "a * a"], [Integer: "(W)a * (W)a", "as_T(as_W(a) * as_W(a))"];
    Sign "sign" 1 Keeps 3: [Real: "a != a ? a : (T)((a > 0) - (a < 0))", "a > 0 ? (T)1 : a < 0 ? (T)-1 : a * a"],
        [Integer: "(a > 0) - (a < 0)"];
    Minimum "minimum" 2 Keeps 2: [Boolean = "a & b"], [Numeric = "(a < b) | (a != a) ? a : b"];
    Maximum "maximum" 2 Keeps 2: [Boolean = "a | b"], [Numeric = "(a > b) | (a != a) ? a : b"];
    Floor "floor" 1 Keeps 1: [Real = "floor(a)"], [Integer = "a"];
    Ceil "ceil" 1 Keeps 1: [Real = "ceil(a)"], [Integer = "a"];
    Round "round" 1 Keeps 4: [Real = "round(a)"], [Integer = "a"];
    Rint "rint" 1 Keeps 1: [Real = "rint(a)"], [Integer = "a"];
    Trunc "trunc" 1 Keeps 1: [Real = "trunc(a)"], [Integer = "a"];
    Clz "clz" 1 Keeps 2: [Integer: "clz(a)"];
    Popcount "popcount" 1 Keeps 2: [Integer: "popcount(a)"];
    AddSat "add_sat" 2 Keeps 3: [Integer: "add_sat(a, b)"];
    SubSat "sub_sat" 2 Keeps 3: [Integer: "sub_sat(a, b)"];
    Hadd "hadd" 2 Keeps 3: [Integer: "hadd(a, b)"];
    Rhadd "rhadd" 2 Keeps 3: [Integer: "rhadd(a, b)"];
    MulHi "mul_hi" 2 Keeps 3: [Integer: "mul_hi(a, b)"];
    Rotate "rotate" 2 Keeps 3: [Integer: "rotate(a, b)"];

    Less "<" 2 Tests 1: [Numeric = "a < b"], [Boolean: "a < b"];
    AtMost "<=" 2 Tests 1: [Numeric = "a <= b"], [Boolean: "a <= b"];
    Greater ">" 2 Tests 1: [Numeric = "a > b"], [Boolean: "a > b"];
    AtLeast ">=" 2 Tests 1: [Numeric = "a >= b"], [Boolean: "a >= b"];
    Equal "eq" 2 Tests 1: [Any = "a == b"];
    Unequal "ne" 2 Tests 1: [Any = "a != b"];
    IsNan "isnan" 1 Tests 1: [Any = "a != a"];
    IsInf "isinf" 1 Tests 2: [Real = "fabs(a) == (T)INFINITY"], [Any = "a != a"];
    IsFinite "isfinite" 1 Tests 2: [Real = "fabs(a) < (T)INFINITY"], [Any = "a == a"];
    SignBit "signbit" 1 Tests 1: [Real: "signbit(a) != 0"], [Any: "a < 0"];

    Acos "acos" 1 Maths 40: [Real = "acos(a)"];
    Acosh "acosh" 1 Maths 60: [Real = "acosh(a)"];
    Acospi "acospi" 1 Maths 40: [Real = "acospi(a)"];
    Asin "asin" 1 Maths 40: [Real = "asin(a)"];
    Asinh "asinh" 1 Maths 60: [Real = "asinh(a)"];
    Asinpi "asinpi" 1 Maths 40: [Real = "asinpi(a)"];
    Atan "atan" 1 Maths 40: [Real = "atan(a)"];
    Atanh "atanh" 1 Maths 60: [Real = "atanh(a)"];
    Atanpi "atanpi" 1 Maths 40: [Real = "atanpi(a)"];
    Cbrt "cbrt" 1 Maths 40: [Real = "cbrt(a)"];
    Cos "cos" 1 Maths 40: [Real = "cos(a)"];
    Cosh "cosh" 1 Maths 40: [Real = "cosh(a)"];
    Cospi "cospi" 1 Maths 40: [Real = "cospi(a)"];
    Degrees "degrees" 1 Maths 1: [Real = "degrees(a)"];
    Erf "erf" 1 Maths 30: [Real = "erf(a)"];
    Erfc "erfc" 1 Maths 60: [Real = "erfc(a)"];
    Exp "exp" 1 Maths 15: [Real = "exp(a)"];
    Exp2 "exp2" 1 Maths 15: [Real = "exp2(a)"];
    Exp10 "exp10" 1 Maths 15: [Real = "exp10(a)"];
    Expm1 "expm1" 1 Maths 30: [Real = "expm1(a)"];
    Lgamma "lgamma" 1 Maths 100: [Real = "lgamma(a)"];
    Log "log" 1 Maths 25: [Real = "log(a)"];
    Log2 "log2" 1 Maths 25: [Real = "log2(a)"];
    Log10 "log10" 1 Maths 25: [Real = "log10(a)"];
    Log1p "log1p" 1 Maths 30: [Real = "log1p(a)"];
    Logb "logb" 1 Maths 8: [Real = "logb(a)"];
    Radians "radians" 1 Maths 1: [Real = "radians(a)"];
    Rsqrt "rsqrt" 1 Maths 8: [Real = "rsqrt(a)"];
    Sin "sin" 1 Maths 40: [Real = "sin(a)"];
    Sinh "sinh" 1 Maths 40: [Real = "sinh(a)"];
    Sinpi "sinpi" 1 Maths 40: [Real = "sinpi(a)"];
    Sqrt "sqrt" 1 Maths 8: [Real = "sqrt(a)"];
    Tan "tan" 1 Maths 60: [Real = "tan(a)"];
    Tanh "tanh" 1 Maths 25: [Real = "tanh(a)"];
    Tanpi "tanpi" 1 Maths 60: [Real = "tanpi(a)"];
    Tgamma "tgamma" 1 Maths 100: [Real = "tgamma(a)"];
    Reciprocal "reciprocal" 1 Maths 8: [Real = "1 / a"];
    Fdiv "fdiv" 2 Maths 8: [Real = "a / b"];
    Atan2 "atan2" 2 Maths 50: [Real = "atan2(a, b)"];
    Atan2pi "atan2pi" 2 Maths 50: [Real = "atan2pi(a, b)"];
    Copysign "copysign" 2 Maths 2: [Real = "copysign(a, b)"];
    Fdim "fdim" 2 Maths 3: [Real = "fdim(a, b)"];
    Fmax "fmax" 2 Maths 2: [Real = "fmax(a, b)"];
    Fmin "fmin" 2 Maths 2: [Real = "fmin(a, b)"];
    Fmod "fmod" 2 Maths 30: [Real = "fmod(a, b)"];
    Hypot "hypot" 2 Maths 20: [Real = "hypot(a, b)"];
    LogAddExp "logaddexp" 2 Maths 50:
        [Real = "return a == b ? a + log((T)2) : (a > b ? a : b) + log1p(exp(-fabs(a - b)));"];
    Maxmag "maxmag" 2 Maths 5: [Real = "maxmag(a, b)"];
    Minmag "minmag" 2 Maths 5: [Real = "minmag(a, b)"];
    Nextafter "nextafter" 2 Maths 8: [Real = "nextafter(a, b)"];
    Pow "pow" 2 Maths 80: [Real = "pow(a, b)"];
    Powr "powr" 2 Maths 80: [Real = "powr(a, b)"];
    Remainder "remainder" 2 Maths 40: [Real = "remainder(a, b)"];
    Fma "fma" 3 Maths 1: [Real = "fma(a, b, c)"];
    Mix "mix" 3 Maths 3: [Real = "mix(a, b, c)"];

    Copy "" 1 Keeps 0: [Any = "a"];
    Complex "" 2 Joins 0: [Real: "return (C)(a, b);"];
    // Whether `a` displaces `b` in a search for the least, or the greatest, where NaN wins.
    Undercuts "" 2 Tests 3: [Numeric = "!(a >= b) & (b == b)"], [Boolean: "a < b"];
    Outdoes "" 2 Tests 3: [Numeric = "!(a <= b) & (b == b)"], [Boolean: "a > b"];
}

impl Op {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// What a comparison gives for operands in this order. `None` for any other operation.
    pub fn verdict(self, order: Ordering) -> Option<bool> {
        Some(match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            _ => return None,
        })
    }

    /// `None` where it does not apply to the type.
    pub fn form(self, ty: Type) -> Option<Form> {
        if ty.is_complex() {
            let name = format!("{self:?}\n");
            let scalar = include_str!("complex_forms.cl").split("// == ").find_map(|part| part.strip_prefix(&name))?;
            return Some(Form { kinds: Kinds::Any, scalar, vector: None });
        }
        self.row().forms.iter().find(|form| form.kinds.includes(ty)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_names_its_last_operand_and_no_later_one() {
        for row in ROWS {
            for text in row.forms.iter().flat_map(|form| [Some(form.scalar), form.vector]).flatten() {
                let has = |name| text.split(|it: char| !it.is_alphanumeric()).any(|word| word == name);
                assert_eq!(["a", "b", "c"].into_iter().rposition(has), Some(row.arity - 1), "{text}");
            }
        }
    }

    #[test]
    fn arithmetic_leaves_booleans_out_and_logic_reals() {
        assert!(Op::Add.form(Type::Bool).is_none() && Op::And.form(Type::Float).is_none());
        assert_eq!(Op::Divide.form(Type::Uint).map(|form| form.scalar), Some("b ? a / b : 0"));
    }
}
