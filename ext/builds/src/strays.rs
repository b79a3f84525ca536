//! Words what a twin reports.

use std::path::Path;

use opencl_rb_compiler::c::{Location, Object, ObjectKind, images};
use opencl_rb_compiler::proof;
use opencl_rb_compiler::report::{self, Report, Stray};
use opencl_rb_core::driver::error::Overrun;
use opencl_rb_core::driver::kernel::NdRange;
use opencl_rb_core::kernel::bounds;
use opencl_rb_core::kernel::twin::{ReportReader, Strays};
use opencl_rb_core::reports;

const _: () = assert!(report::REPORT_BYTES == reports::REPORT_BYTES && report::OVERFLOW_BYTES == reports::SHARED_BYTES);
const _: () = assert!(images::STAYS_WITHIN == bounds::STAYS_WITHIN && images::NORMALIZED == bounds::NORMALIZED);
const _: () = assert!(proof::SIDE_BITS[0] == bounds::SIDE_BITS[0] && proof::SIDE_BITS[1] == bounds::SIDE_BITS[1]);

pub(crate) struct StrayReader {
    pub kernel: String,
    pub objects: Vec<Object>,
    /// Of each access.
    pub locations: Vec<Option<Location>>,
}

impl ReportReader for StrayReader {
    fn read(&self, page: &[u8], slot: usize, range: &NdRange) -> Strays {
        let Report { read, write, has_run_away } = Report::read(page, slot);
        let runaway = if has_run_away { " A loop went on reading there, and was stopped." } else { "" };
        let read = read.map(|stray| self.overrun(stray, "read", range, runaway));
        Strays {
            write: write.map(|stray| self.overrun(stray, "wrote", range, "")),
            read,
            has_run_away,
            output: Vec::new(),
        }
    }
}

/// As the user would write it.
pub fn listed(numbers: &[impl std::fmt::Debug]) -> String {
    if let [only] = numbers { format!("{only:?}") } else { format!("{numbers:?}") }
}

/// The global id of the work-item that a report has counted to.
pub fn work_item(mut item: u64, range: &NdRange) -> Vec<u64> {
    let along = |(axis, &side): (usize, &usize)| {
        let id = item % side as u64 + range.offset.get(axis).map_or(0, |&offset| offset as u64);
        item /= side as u64;
        id
    };
    range.global.iter().enumerate().map(along).collect()
}

pub fn described(range: &NdRange) -> String {
    let given = |keyword, sizes: &[usize]| {
        if sizes.is_empty() { String::new() } else { format!(", {keyword}: {}", listed(sizes)) }
    };
    let (local, offset) = (given("its local", &range.local), given("its offset", &range.offset));
    format!("The launch's global: is {}{local}{offset}.", listed(&range.global))
}

impl StrayReader {
    fn overrun(
        &self,
        Stray { item, index, size, site, object }: Stray,
        verb: &str,
        range: &NdRange,
        more: &str,
    ) -> Overrun {
        let Object { name, kind } = self.objects.get(object).unwrap_or(&self.objects[0]);
        let (file, line) = self.locations.get(site).cloned().flatten().map(|at| (at.file, at.line)).unzip();
        let work_item = work_item(item, range);
        let plural = if size == 1 { "" } else { "s" };
        let (what, advice) = match kind {
            ObjectKind::Axis(unit) => (
                format!("{unit} {index} of {name}, and {name} has {size} {unit}{plural}"),
                match verb {
                    "read" if *unit != "layer" => "Guard the coordinates, or read through a sampler that clamps them.",
                    _ if index < 0 => "Guard the coordinates.",
                    _ => "Guard the coordinates, or pass a larger image.",
                },
            ),
            ObjectKind::Null => ("through a null pointer".into(), "Set the pointer first."),
            _ => (
                format!("{name}[{index}], and {name} has {size} element{plural}"),
                match kind {
                    _ if index < 0 => "Guard the index.",
                    ObjectKind::LocalArgument => "Guard the index, or pass a larger OpenCL.local.",
                    ObjectKind::Variable => "Guard the index, or declare a longer array.",
                    _ => "Guard the index, or pass a larger buffer.",
                },
            ),
        };
        let base_name =
            file.as_deref().and_then(|file| Path::new(file).file_name()).unwrap_or_default().to_string_lossy();
        let message = format!(
            "{} {verb} {what} ({base_name}:{}, work-item {}).{more}\n{} {advice}",
            self.kernel,
            line.unwrap_or(0),
            listed(&work_item),
            described(range)
        );
        Overrun {
            message,
            kernel: self.kernel.clone(),
            argument: name.clone(),
            index,
            size,
            work_item,
            file,
            line,
            raised: None,
        }
    }
}
