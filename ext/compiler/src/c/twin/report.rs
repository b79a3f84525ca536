//! What a twin leaves in its report. `support.cl` writes it.

/// A heading, then the records of reads and of writes. It starts as zeros.
pub const REPORT_BYTES: usize = 2048;
const RECORD_BYTES: usize = 32;
pub const RECORDS: usize = (REPORT_BYTES / RECORD_BYTES - 1) / 2;
/// After so many stray accesses, a work-item leaves the loops that depend on memory.
pub const MOST_STRAYS: usize = 1 << 20;

/// The first stray access of a work-item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stray {
    /// Counted from the launch's first, along the first dimension first.
    pub item: u64,
    pub index: i64,
    /// The elements that there are.
    pub size: u64,
    pub site: usize,
    /// Its number in the twin's `objects`.
    pub object: usize,
}

/// Of each kind, the stray access of the lowest work-item.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub read: Option<Stray>,
    pub write: Option<Stray>,
    /// Whether loops were cut short.
    pub has_run_away: bool,
}

impl Report {
    pub fn read(bytes: &[u8]) -> Self {
        let word =
            |number: usize| bytes.as_chunks::<4>().0.get(number).map_or(0, |word| u32::from_ne_bytes(*word) as usize);
        let lowest = |is_write: usize| {
            let records = bytes.as_chunks::<8>().0.as_chunks::<4>().0.iter().skip(1 + is_write * RECORDS);
            let strays = records.take(word(2 * is_write + 1).min(RECORDS)).map(|record| {
                let [item, index, size, names] = record.map(u64::from_ne_bytes);
                Stray { item, index: index as i64, size, site: names as u32 as usize, object: (names >> 32) as usize }
            });
            strays.min_by_key(|stray| stray.item)
        };
        Self { read: lowest(0), write: lowest(1), has_run_away: word(4) != 0 }
    }
}
