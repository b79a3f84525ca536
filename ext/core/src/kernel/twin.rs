//! A kernel's checked twins, and what their reports mean.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use crate::driver::error::{Formatted, Overrun};
use crate::driver::kernel::NdRange;

/// Of each kind, the stray access of the lowest work-item.
#[derive(Default)]
pub struct Strays {
    pub write: Option<Overrun>,
    pub read: Option<Overrun>,
    /// Whether the twin cut loops short that might never have ended.
    pub has_run_away: bool,
    pub output: Vec<Formatted>,
}

pub trait ReportReader: Send + Sync {
    fn read(&self, page: &[u8], slot: usize, range: &NdRange) -> Strays;
}

/// For a kernel that has its own checks. Its last two parameters are a twin's page and slot, and where the user passes
/// no page, the launch gets one.
pub struct Reporter {
    pub reader: Arc<dyn ReportReader>,
    /// The room that it needs after its report. With any, it has the page to itself.
    pub log_bytes: usize,
}

/// After the kernel's own arguments, `K` takes a page of reports, the number of its own there, and the
/// arguments' [bounds](super::bounds).
pub struct Twin<K> {
    pub kernel: Arc<K>,
    /// Whether each of the kernel's own parameters has bounds.
    pub bounded: Vec<bool>,
    pub reader: Arc<dyn ReportReader>,
}

/// A twin, or why there is none.
pub type Attempt<K> = Result<Arc<Twin<K>>, String>;

/// The first checks only the accesses that its first launch left in doubt. The second checks all.
pub struct Twins<K> {
    pub lean: OnceCell<(Vec<usize>, Attempt<K>)>,
    pub full: OnceCell<Attempt<K>>,
}

impl<K> Twins<K> {
    pub(super) fn none() -> Self {
        Self { lean: Default::default(), full: Default::default() }
    }

    /// One that checks these accesses. Threads may race to `make` it, and none waits for another.
    pub(super) fn covering(
        &self,
        doubts: Vec<usize>,
        make: impl Fn(Option<&[usize]>) -> crate::Result<Attempt<K>>,
    ) -> crate::Result<Attempt<K>> {
        if self.lean.get().is_none() {
            let _ = self.lean.set((doubts.clone(), make(Some(&doubts))?));
        }
        self.made_for(&doubts)
            .cloned()
            .map_or_else(|| make(None).map(|twin| self.full.get_or_init(|| twin).clone()), Ok)
    }

    pub(super) fn made_for(&self, doubts: &[usize]) -> Option<&Attempt<K>> {
        let lean = self.lean.get().filter(|(sites, _)| doubts.iter().all(|site| sites.binary_search(site).is_ok()));
        lean.map(|(_, twin)| twin).or(self.full.get())
    }
}
