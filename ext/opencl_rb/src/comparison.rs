//! What the `match_values` matcher finds. NaN matches NaN, and nothing else.

use magnus::value::ReprValue;
use magnus::{Float, RArray, RHash, RModule, Ruby, Value};
use opencl_rb_core::element::{Element, Number, Scalar};

use crate::check::{self, items};
use crate::element::is_number;
use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::values::text_of;
use crate::vm::Vm;

const SHOWN: usize = 5;
/// Of Arrays and Hashes within each other. What lies deeper is compared as a whole.
const DEEPEST: usize = 64;

struct Comparison {
    /// The floating-point type that the actual values are stored in.
    stored: Scalar,
    tolerance: Value,
    is_in_ulps: bool,
    path: Vec<String>,
    count: usize,
    differing: usize,
    first_differences: Vec<String>,
}

impl Comparison {
    fn compare(&mut self, actual: Value, expected: Value) -> Outcome<()> {
        let is_shallow = self.path.len() < DEEPEST;
        let arrays = RArray::from_value(actual).zip(RArray::from_value(expected));
        if let Some((actual, expected)) = arrays.filter(|(one, other)| is_shallow && one.len() == other.len()) {
            return items(actual)
                .zip(items(expected))
                .enumerate()
                .try_for_each(|(index, pair)| self.within(index.to_string(), pair));
        }
        if let Some((actual, expected)) =
            RHash::from_value(actual).zip(RHash::from_value(expected)).filter(|_| is_shallow)
        {
            let keys: RArray = actual.funcall("keys", ())?;
            if actual.len() == expected.len() && items(keys).all(|key| expected.get(key).is_some()) {
                return items(keys).try_for_each(|key| {
                    self.within(key.funcall("inspect", ())?, (actual.fetch(key)?, expected.fetch(key)?))
                });
            }
        }
        self.count += 1;
        if !self.is_close(actual, expected)? {
            self.note(actual, expected);
        }
        Ok(())
    }

    fn within(&mut self, step: String, (actual, expected): (Value, Value)) -> Outcome<()> {
        self.path.push(step);
        self.compare(actual, expected).map(|()| _ = self.path.pop())
    }

    fn note(&mut self, actual: Value, expected: Value) {
        self.differing += 1;
        if self.differing <= SHOWN {
            let show = |value| {
                RArray::from_value(value).map_or_else(|| value.inspect(), |all| format!("{} values", all.len()))
            };
            let place = if self.path.is_empty() { "size".into() } else { format!("[{}]", self.path.join("][")) };
            self.first_differences.push(format!("{place}: expected {}, got {}", show(expected), show(actual)));
        }
    }

    fn is_close(&self, actual: Value, expected: Value) -> Outcome<bool> {
        if !is_number(actual) || !is_number(expected) {
            return Ok(actual.equal(expected)?);
        }
        if !check::is_real(actual)? || !check::is_real(expected)? {
            let [ours, theirs]: [[Value; 2]; 2] = [actual.funcall("rect", ())?, expected.funcall("rect", ())?];
            return Ok(self.is_close(ours[0], theirs[0])? && self.is_close(ours[1], theirs[1])?);
        }
        let is_allowed = |gap: Value| Ok(gap.funcall::<_, _, Value>("abs", ())?.funcall("<=", (self.tolerance,))?);
        let (ours, theirs) = (f64::from_ruby(actual)?, f64::from_ruby(expected)?);
        match (self.rank(ours), self.rank(theirs)) {
            _ if !ours.is_finite() || !theirs.is_finite() => {
                Ok((ours.is_nan() && theirs.is_nan()) || actual.equal(expected)?)
            }
            _ if Float::from_value(actual).is_none() => is_allowed(actual.funcall("-", (expected,))?),
            // 0.1 matches the float nearest to it, which is all that a float buffer can hold.
            (Some(ours), Some(theirs)) if ours == theirs => Ok(true),
            (Some(ours), Some(theirs)) if self.is_in_ulps => {
                is_allowed(Ruby::get_with(actual).integer_from_i128(ours - theirs).as_value())
            }
            (Some(_), Some(_)) => is_allowed(actual.funcall("-", (expected,))?),
            _ => Ok(false),
        }
    }

    /// A float's place among all those of its type.
    fn rank(&self, value: f64) -> Option<i128> {
        let (bits, sign) = (i128::from(self.stored.bits_of(Number::Real(value))?), 1 << (8 * self.stored.size() - 1));
        Some(if bits >= sign { sign - bits } else { bits })
    }
}

/// The count of values, how many of them differ, and the first few differences.
fn compare_values(
    _: &Vm,
    [actual, expected]: [Value; 2],
    type_name: Value,
    tolerance: Value,
    is_in_ulps: bool,
) -> Outcome<(usize, usize, Vec<String>)> {
    let name = text_of(type_name)?;
    let scalar = Element::parse(name.strip_prefix('c').unwrap_or(&name)).and_then(|element| element.scalar());
    let stored = scalar.filter(|scalar| scalar.is_real()).unwrap_or(Scalar::Double);
    let mut comparison = Comparison {
        stored,
        tolerance,
        is_in_ulps,
        path: Vec::new(),
        count: 0,
        differing: 0,
        first_differences: Vec::new(),
    };
    comparison.compare(actual, expected)?;
    Ok((comparison.count, comparison.differing, comparison.first_differences))
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => compare_values(both, type_name, tolerance, is_in_ulps));
    Ok(())
}
