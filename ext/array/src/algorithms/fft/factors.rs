//! Splits a length into the lengths of passes, and those into radices.

/// Each has a butterfly.
pub const PRIMES: [usize; 6] = [13, 11, 7, 5, 3, 2];

/// Its prime factors, the greatest first. `None` if one has no butterfly.
pub fn small_primes(mut length: usize) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    for prime in PRIMES {
        while length.is_multiple_of(prime) {
            found.push(prime);
            length /= prime;
        }
    }
    (length == 1).then_some(found)
}

/// Few products of the primes, about equal, and none above `most` unless it is a single prime. The greatest is first.
pub fn grouped(primes: &[usize], most: usize) -> Vec<usize> {
    let into = |count: usize| {
        let mut products = vec![1; count];
        for prime in primes {
            products[count - 1] *= prime;
            products.sort_by(|one, other| other.cmp(one));
        }
        products
    };
    let fits = |products: &Vec<usize>| products.iter().all(|product| *product <= most || PRIMES.contains(product));
    (1..primes.len()).map(into).find(fits).unwrap_or_else(|| primes.into())
}

/// The next that is a power of two, or three times one.
pub fn quick_length(least: usize) -> usize {
    least.next_power_of_two().min(3 * least.div_ceil(3).next_power_of_two())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_multiply_to_the_length_and_keep_to_their_limit() {
        for (length, primes) in (2..5000).filter_map(|length| Some((length, small_primes(length)?))) {
            let radices = grouped(&primes, 16);
            assert!(radices.iter().product::<usize>() == length && radices.iter().all(|it| (2..=16).contains(it)));
        }
        let of = |length, most| grouped(&small_primes(length).unwrap(), most);
        assert_eq!([of(1 << 24, 512), of(1024, 16), of(26, 8)], [vec![256; 3], vec![16, 8, 8], vec![13, 2]]);
        assert_eq!((small_primes(34), [33, 49].map(quick_length)), (None, [48, 64]));
    }
}
