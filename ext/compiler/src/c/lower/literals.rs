//! The values and types of constants.

use crate::c::types::Integer;

/// `None` for a real, or for what has no portable type.
pub fn integer(text: &str) -> Option<(i128, Integer)> {
    if let [b'\'', letter @ b' '..=b'~', b'\''] = *text.as_bytes() {
        return Some((letter.into(), Integer::INT));
    }
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (suffix, (digits, radix)) = (
        &text[digits.len()..],
        match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        },
    );
    let value = i128::from_str_radix(digits, radix).ok().filter(|_| !suffix.contains("ll"))?;
    let is_allowed = |ty: &Integer| {
        let has_sign = if suffix.contains('u') { !ty.is_signed } else { ty.is_signed || radix != 10 };
        has_sign && (ty.bits == 64 || !suffix.contains('l')) && value <= ty.most()
    };
    let types = [(32, true), (32, false), (64, true), (64, false)].map(|(bits, is_signed)| Integer { bits, is_signed });
    types.into_iter().find(is_allowed).map(|ty| (value, ty))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_has_the_first_type_that_holds_it() {
        let read = |text| integer(text).map(|(value, ty)| (value, ty.bits, ty.is_signed));
        assert_eq!(read("010"), Some((8, 32, true)));
        assert_eq!(read("0xFFFFFFFF"), Some((0xFFFF_FFFF, 32, false)));
        assert_eq!(read("4294967295"), Some((0xFFFF_FFFF, 64, true)));
        assert_eq!(read("1UL"), Some((1, 64, false)));
        assert_eq!(read("'a'"), Some((97, 32, true)));
        assert_eq!(["1.0f", "1e3", "0x1p3", "1LL"].map(read), [None; 4]);
    }
}
