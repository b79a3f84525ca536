//! Which of a kernel's launches are known to stay in bounds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const RECENT_KEYS: usize = 16;
/// More are forgotten, and checked again.
const MOST_KEYS: usize = 1 << 13;

static CHECKS_ALL_BY_DEFAULT: AtomicBool = AtomicBool::new(false);

/// For the kernels and launches that do not say.
pub fn check_all_by_default(checks_all: bool) {
    CHECKS_ALL_BY_DEFAULT.store(checks_all, Relaxed);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Never,
    /// The first launch with each key.
    First,
    Always,
}

/// What a proof may know of a launch. `local` is empty where it is not the user's or the kernel's choice.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub global: &'a [usize],
    pub local: &'a [usize],
    pub offset: &'a [usize],
    /// For each parameter, an integer's bits or its [bounds](super::bounds).
    pub arguments: &'a [u64],
}

pub trait Proof: Send + Sync {
    fn holds(&self, shape: Shape) -> bool;

    /// The numbers of the accesses that may stray, in order.
    fn doubts(&self, shape: Shape) -> Vec<usize>;
}

/// A hash of a launch's range, and then of the sizes of its memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(u64);

impl Key {
    /// For a kernel whose launches are all checked alike.
    pub const ANY: Self = Self(1);

    #[inline(always)]
    pub fn of_range(global: &[usize], local: &[usize], offset: &[usize]) -> Self {
        let start = Self(0x243F_6A88_85A3_08D3 + (global.len() + 4 * local.len() + 16 * offset.len()) as u64);
        global.iter().chain(local).chain(offset).fold(start, |key, &size| key.and(size as u64))
    }

    #[inline(always)]
    pub fn and(self, size: u64) -> Self {
        let product = u128::from(self.0 ^ size) * 0x9E37_79B9_7F4A_7C15;
        Self((product >> 64) as u64 ^ product as u64)
    }
}

/// What twins have found for a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Finding {
    /// With the number of launches that have waited for it.
    Pending(u8),
    Clean,
    /// Once, which keeps all its launches checked.
    Strays,
}

#[derive(Default)]
pub struct Checks {
    /// The `checked:` of the build.
    checked: Option<bool>,
    /// Or why there can be none.
    pub(super) proof: OnceCell<Result<Arc<dyn Proof>, String>>,
    recent: [AtomicU64; RECENT_KEYS],
    findings: Mutex<FxHashMap<Key, Finding>>,
    has_findings: AtomicBool,
    /// Whether its last launch was a twin's.
    pub(super) expects_twin: AtomicBool,
    pub(super) has_warned_of_read: AtomicBool,
    pub(super) has_warned_of_no_twin: AtomicBool,
}

impl Checks {
    pub(super) fn new(checked: Option<bool>) -> Arc<Self> {
        Arc::new(Self { checked, ..Self::default() })
    }

    /// Given the `checked:` of a launch.
    #[inline(always)]
    pub fn policy(&self, checked: Option<bool>) -> Policy {
        match checked.or(self.checked) {
            Some(false) => Policy::Never,
            None if !CHECKS_ALL_BY_DEFAULT.load(Relaxed) => Policy::First,
            _ => Policy::Always,
        }
    }

    /// Whether the launch needs neither a proof nor a twin.
    #[inline(always)]
    pub(super) fn skips(&self, policy: Policy, key: Key) -> bool {
        policy == Policy::Never || (policy == Policy::First && self.was_just_cleared(key))
    }

    #[inline(always)]
    fn was_just_cleared(&self, key: Key) -> bool {
        self.recent[key.0 as usize % RECENT_KEYS].load(Relaxed) == key.0
    }

    /// Whether the launch needs no twin, by what is known without the host.
    pub(super) fn clears(&self, policy: Policy, key: Key, shape: Shape) -> bool {
        let is_first_only = policy == Policy::First;
        let is_clear = match self.proof.get() {
            Some(Ok(proof)) => proof.holds(shape) || (is_first_only && self.finding(key) == Some(Finding::Clean)),
            Some(Err(_)) => is_first_only || self.has_warned_of_no_twin.load(Relaxed),
            None => false,
        };
        // Other integers with the same key may be what strayed.
        if is_clear && (!self.has_findings.load(Relaxed) || self.finding(key).is_none_or(|it| it == Finding::Clean)) {
            self.clear(key);
        }
        is_clear
    }

    pub(super) fn clear(&self, key: Key) {
        self.recent[key.0 as usize % RECENT_KEYS].store(key.0, Relaxed);
    }

    pub(super) fn finding(&self, key: Key) -> Option<Finding> {
        self.findings.lock().get(&key).copied()
    }

    /// Unless another thread has had a report for the key already.
    pub(super) fn note_pending(&self, key: Key) {
        self.expects_twin.store(true, Relaxed);
        if self.finding(key).is_none() {
            self.note(key, Finding::Pending(0));
        }
    }

    pub(super) fn note(&self, key: Key, finding: Finding) {
        let mut findings = self.findings.lock();
        if findings.len() == MOST_KEYS && !findings.contains_key(&key) {
            findings.clear();
        }
        self.has_findings.store(true, Relaxed);
        let known = findings.entry(key).or_insert(finding);
        if *known != Finding::Strays {
            *known = finding;
        }
        if finding == Finding::Strays {
            let _ = self.recent[key.0 as usize % RECENT_KEYS].compare_exchange(key.0, 0, Relaxed, Relaxed);
        }
    }
}
