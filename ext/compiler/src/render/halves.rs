//! Conversions of halves, which a kernel holds as their bits. That takes no extension.

use super::helpers::{Helpers, converted, substituted, vector_of};
use crate::function::Function;
use crate::types::Type;

const WIDENED: &str = "U all = CONVERTED, rest = (all & 0x7FFFu) << 13;
  T size = rest >= 0x0F800000u ? as_T(rest | 0x7F800000u)
         : rest < 0x00800000u ? as_T(rest + 0x38800000u) - 0x1p-14f : as_T(rest + 0x38000000u);
  return as_T(as_U(size) | (all & 0x8000u) << 16);";

/// Adding a half to what is to be subnormal leaves its rounded bits in the lowest places.
const NARROWED: &str = "U rest = as_U(a) & 0x7FFFFFFFu;
  U size = rest > 0x7F800000u ? (U)0x7E00u : rest >= 0x477FF000u ? (U)0x7C00u
         : rest < 0x38800000u ? as_U(as_T(rest) + 0.5f) - 0x3F000000u : (rest - 0x37FFF001u + (rest >> 13 & 1u)) >> 13;
  size |= as_U(a) >> 16 & 0x8000u;
  return CONVERTED;";

/// Rounding to an odd float first keeps the two roundings from disagreeing with a single one.
const FROM_DOUBLE: &str = "float near = a;
  uint bits = as_uint(near);
  if (near != a && a == a && bits % 2 == 0) bits += fabs(near) > fabs(a) ? -1 : 1;
  return NARROWED(as_float(bits));";

impl Helpers<'_> {
    /// To a float, or from a float or a double. `None` for a vector that is taken lane by lane.
    pub fn half_cast_body(&mut self, from: Type, lanes: usize) -> Option<String> {
        let (text, (value, to)) = match (from, self.target.takes_ptx) {
            (Type::Double, _) => {
                let narrowed = Function::Cast { from: Type::Float, to: Type::Half };
                return (lanes == 1).then(|| FROM_DOUBLE.replace("NARROWED", &self.function(&narrowed, 1)));
            }
            (Type::Half, true) => {
                return Some(r#"float wide; asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a)); return wide;"#.into());
            }
            (_, true) => {
                return Some(
                    r#"ushort bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(a)); return bits;"#.into(),
                );
            }
            (Type::Half, _) => (WIDENED, ("a", Type::Uint)),
            _ => (NARROWED, ("size", Type::Ushort)),
        };
        let converted = if lanes == 1 { value.into() } else { converted(value, to, lanes) };
        let [real, bits] = [Type::Float, Type::Uint].map(|ty| vector_of(ty, lanes));
        let [as_real, as_bits] = [&real, &bits].map(|name| format!("as_{name}"));
        let words = [("T", &real), ("U", &bits), ("as_T", &as_real), ("as_U", &as_bits), ("CONVERTED", &converted)];
        Some(substituted(text, &words.map(|(word, text)| (word, text.as_str()))))
    }
}
