//! Writes the transforms of a few points as straight lines of C, over scalars or vectors of type `V`.

use std::f64::consts::FRAC_PI_2;
use std::sync::OnceLock;

use opencl_rb_compiler::types::Type;

/// The cosine and the sine of `step` in `count` parts of a turn, clockwise. The quarter turns are exact.
pub fn root_of_unity(step: usize, count: usize) -> [f64; 2] {
    let quarters = (8 * step as u128 + count as u128) / (2 * count as u128);
    let rest = (4 * step as i128 - (quarters * count as u128) as i128) as f64 / count as f64;
    let (sine, cosine) = (rest * FRAC_PI_2).sin_cos();
    [[cosine, -sine], [-sine, -cosine], [-cosine, sine], [sine, cosine]][(quarters % 4) as usize]
}

/// The names of a real part and an imaginary.
type Point = [String; 2];

struct Lines {
    real: Type,
    text: String,
    count: usize,
}

impl Lines {
    fn name(&mut self, parts: Point) -> Point {
        self.count += 1;
        let names = ["r", "i"].map(|stem| format!("{stem}{}", self.count));
        self.text += &format!("  V {} = {}, {} = {};\n", names[0], parts[0], names[1], parts[1]);
        names
    }

    fn number(&self, value: f64) -> String {
        if self.real == Type::Float { format!("({:e}f)", value as f32) } else { format!("({value:e})") }
    }

    fn sum_and_difference(&mut self, one: &Point, other: &Point) -> [Point; 2] {
        ["+", "-"].map(|sign| self.name([0, 1].map(|part| format!("{} {sign} {}", one[part], other[part]))))
    }

    fn turned(&mut self, [re, im]: Point, step: usize, count: usize) -> Point {
        let [cosine, sine] = root_of_unity(step, count).map(|part| self.number(part));
        match 4 * step {
            0 => [re, im],
            quarters if quarters == count => self.name([im, format!("-{re}")]),
            _ => self.name([format!("{re} * {cosine} - {im} * {sine}"), format!("{re} * {sine} + {im} * {cosine}")]),
        }
    }

    /// By Cooley and Tukey: transforms of every few points, turns, and transforms across those.
    fn transform(&mut self, points: &[Point]) -> Vec<Point> {
        let count = points.len();
        let Some(few) = [4, 2, 3].into_iter().find(|&few| few < count && count.is_multiple_of(few)) else {
            return self.of_prime_length(points);
        };
        let every = |first: usize| points[first..].iter().step_by(few).cloned().collect::<Vec<_>>();
        let inner: Vec<_> = (0..few).map(|first| self.transform(&every(first))).collect();
        let mut results = points.to_vec();
        for low in 0..count / few {
            let across: Vec<_> = (0..few).map(|at| self.turned(inner[at][low].clone(), at * low, count)).collect();
            for (high, point) in self.transform(&across).into_iter().enumerate() {
                results[high * (count / few) + low] = point;
            }
        }
        results
    }

    /// Opposite points share their cosines and sines.
    fn of_prime_length(&mut self, points: &[Point]) -> Vec<Point> {
        let (count, mut results) = (points.len(), points.to_vec());
        if count == 2 {
            return self.sum_and_difference(&points[0], &points[1]).into();
        }
        let pairs: Vec<_> =
            (1..=count / 2).map(|at| self.sum_and_difference(&points[at], &points[count - at])).collect();
        for wave in 0..=count / 2 {
            // Side 0 is the cosines times the sums, and side 1 the sines times the differences.
            let terms = |side: usize, part: usize| {
                let term = |(at, pair): (usize, &[Point; 2])| {
                    format!("{} * {}", self.number(root_of_unity(at * wave % count, count)[side]), pair[side][part])
                };
                (1..).zip(&pairs).map(term).collect::<Vec<_>>().join(" + ")
            };
            let even = [0, 1].map(|part| format!("{} + {}", points[0][part], terms(0, part)));
            let odd = [format!("-({})", terms(1, 1)), terms(1, 0)];
            results[wave] = self.name(even);
            if wave > 0 {
                let odd = self.name(odd);
                [results[wave], results[count - wave]] = self.sum_and_difference(&results[wave].clone(), &odd);
            }
        }
        results
    }
}

/// Defines `orb_dft` with the radix after it, which works in place.
pub fn butterfly(radix: usize, real: Type) -> &'static str {
    static WRITTEN: [[OnceLock<String>; 2]; 17] = [const { [const { OnceLock::new() }; 2] }; 17];
    WRITTEN[radix][usize::from(real == Type::Double)].get_or_init(|| written(radix, real))
}

fn written(radix: usize, real: Type) -> String {
    let mut lines = Lines { real, text: String::new(), count: 0 };
    let points: Vec<_> = (0..radix).map(|at| lines.name([format!("re[{at}]"), format!("im[{at}]")])).collect();
    let results = lines.transform(&points).into_iter().enumerate();
    let stores: String = results.map(|(at, [re, im])| format!("  re[{at}] = {re}, im[{at}] = {im};\n")).collect();
    format!(
        "static inline __attribute__((always_inline)) void orb_dft{radix}(V *re, V *im) {{\n\
         #pragma OPENCL FP_CONTRACT ON\n{}{stores}}}\n",
        lines.text
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_go_clockwise_and_are_exact_at_the_quarters() {
        assert_eq!(
            [0, 3, 6, 9].map(|step| root_of_unity(step, 12)),
            [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]]
        );
        for step in 0..7 {
            let ([cosine, sine], angle) = (root_of_unity(step, 7), -4.0 * FRAC_PI_2 * step as f64 / 7.0);
            assert!((cosine - angle.cos()).hypot(sine - angle.sin()) < 1e-15);
        }
    }
}
