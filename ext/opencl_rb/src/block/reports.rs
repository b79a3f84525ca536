//! What a kernel in Ruby has left in its page: a fault, and what it printed.

use std::sync::Arc;

use magnus::{RModule, Value};
use opencl_rb_array::failure::{formatted, overrun};
use opencl_rb_builds::strays::{described, listed, work_item};
use opencl_rb_compiler::faults::{Fault, LOG_WORDS, Template, read_log};
use opencl_rb_compiler::report::{OVERFLOW_BYTES, REPORT_BYTES, Report, Stray};
use opencl_rb_compiler::ruby::KernelText;
use opencl_rb_core::Error;
use opencl_rb_core::driver::error::{Formatted, Overrun};
use opencl_rb_core::driver::kernel::NdRange;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::kernel::twin::{ReportReader, Reporter, Strays};
use opencl_rb_core::runtime::wait::Host;

use crate::arguments::sizes;
use crate::fault::Outcome;
use crate::values::Binary;
use crate::vm::Vm;

struct Reader {
    kernel: String,
    faults: Vec<Fault>,
    templates: Vec<Template>,
}

pub fn reporter(kernel: &str, text: &KernelText) -> Reporter {
    let reader = Reader { kernel: kernel.into(), faults: text.faults.clone(), templates: text.templates.clone() };
    Reporter { log_bytes: if text.templates.is_empty() { 0 } else { 8 * (1 + LOG_WORDS) }, reader: Arc::new(reader) }
}

impl Reader {
    fn failure(&self, Stray { item, index, size, site, .. }: Stray, range: &NdRange) -> Option<Overrun> {
        let work_item = work_item(item, range);
        let place = format!(", work-item {}", listed(&work_item));
        let mut failure =
            Overrun { work_item, ..overrun(self.faults.get(site)?, [index as u64, size], &self.kernel, &place) };
        failure.message += &format!("\n{} Guard the index.", described(range));
        Some(failure)
    }
}

impl ReportReader for Reader {
    fn read(&self, page: &[u8], slot: usize, range: &NdRange) -> Strays {
        let log = page.get(OVERFLOW_BYTES + REPORT_BYTES..).filter(|_| !self.templates.is_empty());
        let (entries, lost) = read_log(log.unwrap_or_default(), &self.templates);
        let note = format!("({} printed {lost} more times than one launch can keep)\n", self.kernel.replace('%', "%%"));
        let note = (lost > 0).then(|| Formatted { format: note, values: Vec::new() });
        Strays {
            write: Report::read(page, slot).write.and_then(|stray| self.failure(stray, range)),
            output: entries.iter().map(|(template, values)| formatted(template, values)).chain(note).collect(),
            ..Strays::default()
        }
    }
}

/// Of the page that a launch needs, if it is given its own. `None` for a kernel that takes none.
fn page_bytes(_: &Vm, kernel: Arc<Kernel>) -> Outcome<Option<usize>> {
    Ok(kernel.reporter().map(|reporter| OVERFLOW_BYTES + REPORT_BYTES + reporter.log_bytes))
}

/// Prints and raises what such a page holds.
fn judge(vm: &Vm, kernel: Arc<Kernel>, page: Binary, [global, local, offset]: [Value; 3]) -> Outcome<()> {
    let range =
        NdRange { global: sizes("global", global)?, local: sizes("local", local)?, offset: sizes("offset", offset)? };
    let Strays { write, output, .. } =
        kernel.reporter().map(|it| it.reader.read(&page.0, 0, &range)).unwrap_or_default();
    output.iter().try_for_each(|text| vm.print(text))?;
    write.map_or(Ok(()), |failure| Err(Error::Bounds(failure.into()).into()))
}

pub fn init(blocks: RModule) -> Result<(), magnus::Error> {
    expose!(blocks => page_bytes(kernel), judge(kernel, page, range));
    Ok(())
}
