//! Numbers as messages show them.

use std::fmt;

pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.checked_ilog(1024).unwrap_or(0).min(4);
        let count = (self.0 as f64 / 1024f64.powi(power as i32) * 10.0).round() / 10.0;
        write!(out, "{count} {}", ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn bytes_take_the_largest_unit_and_one_decimal() {
        assert_eq!(
            [0, 1023, 1536, 64 << 20].map(|count| super::Bytes(count).to_string()),
            ["0 B", "1023 B", "1.5 KiB", "64 MiB"]
        );
    }
}
