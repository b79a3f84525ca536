//! What checked kernels leave in a page of reports, which starts as zeros. `report.cl` writes it.
//!
//! Each launch has a report, with room for the first stray read and write to be recorded. The records of lower
//! work-items go to the page's overflow, which comes first and which its launches share.

/// A heading, and two records.
pub const REPORT_BYTES: usize = 3 * RECORD_BYTES;
/// A count, and the records.
pub const OVERFLOW_BYTES: usize = 128 * RECORD_BYTES;
pub const RECORD_BYTES: usize = 32;
/// After so many stray accesses, a work-item leaves the loops that depend on memory.
pub const MOST_STRAYS: usize = 1 << 20;

/// The C that writes a report. Its functions are declared with the macro `OPENCL_RB_STATIC`.
pub(crate) fn writing() -> String {
    format!("#define OPENCL_RB_OVERFLOW {}\n{}", OVERFLOW_BYTES / RECORD_BYTES, include_str!("report.cl"))
}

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

/// Of each kind, the stray access of the lowest work-item that was recorded.
#[derive(Debug, Default, PartialEq)]
pub struct Report {
    pub read: Option<Stray>,
    pub write: Option<Stray>,
    /// Whether loops were cut short.
    pub has_run_away: bool,
}

impl Report {
    pub fn read(page: &[u8], slot: usize) -> Self {
        let records = page.as_chunks::<8>().0.as_chunks::<4>().0;
        let (overflow, reports) = records.split_at(OVERFLOW_BYTES / RECORD_BYTES);
        let [heading, own @ ..] = &reports[3 * slot..3 * (slot + 1)] else { return Self::default() };
        let [reads, writes, run_away, _] = heading.map(u64::from_ne_bytes);
        let lowest = |is_write: usize| {
            let all = overflow[1..].iter().chain([&own[is_write]]).map(|record| record.map(u64::from_ne_bytes));
            let strays = all.filter(|[.., names]| names >> 48 == slot as u64 + 1 && names & 1 == is_write as u64);
            strays.min_by_key(|[item, ..]| *item).map(|[item, index, size, names]| Stray {
                item,
                index: index as i64,
                size,
                site: (names as u32 >> 1) as usize,
                object: usize::from((names >> 32) as u16),
            })
        };
        let (read, write) = ((reads != 0).then(|| lowest(0)).flatten(), (writes != 0).then(|| lowest(1)).flatten());
        Self { read, write, has_run_away: run_away != 0 }
    }
}
