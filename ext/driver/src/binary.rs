//! PoCL trusts the lengths in a binary: it reads past the end of a short one, and caches what it finds there.

const MAGIC: &[u8] = b"poclbin\0";
const SHORTEST_HEADER: usize = 77;

/// Whether the lengths within it pass its end. Only formats that are known can tell.
pub fn is_cut_short(binary: &[u8]) -> bool {
    if !binary.starts_with(MAGIC) {
        return false;
    }
    binary.len() < SHORTEST_HEADER || end_of(binary).is_none_or(|end| end > binary.len())
}

fn end_of(binary: &[u8]) -> Option<usize> {
    let number = |at: usize| Some(u32::from_le_bytes(*binary.get(at..)?.first_chunk()?) as usize);
    let header = match number(16)? {
        9 => SHORTEST_HEADER,
        10 | 11 => 85,
        _ => return Some(0),
    };
    let (kernels, files) = (number(20)?, number(32)?);
    (0..files + kernels).try_fold(header, |at: usize, index| {
        let length = u64::from_le_bytes(*binary.get(at..)?.first_chunk()?) as usize;
        // A file's length follows its eight bytes, and a kernel's includes them.
        at.checked_add(length.checked_add(if index < files { 8 } else { 0 })?.max(8))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_of_a_known_format_shows() {
        let mut binary = [MAGIC, &[0; 77], &3u64.to_le_bytes(), b"abc", &10u64.to_le_bytes(), b"de"].concat();
        (binary[16], binary[20], binary[32]) = (10, 1, 1);
        assert!((MAGIC.len()..binary.len()).all(|length| is_cut_short(&binary[..length])));
        assert!(!is_cut_short(&binary) && !is_cut_short(b"\x7FELF"));
    }
}
