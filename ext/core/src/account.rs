//! The count of a context's memory. CPU drivers promise any amount and are killed on using it, so it is ours to keep.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// One device's limits, in bytes.
pub(crate) struct Capacity {
    pub name: String,
    pub at_a_time: usize,
    pub in_all: usize,
}

pub struct Account {
    capacities: Vec<Capacity>,
    in_use: AtomicUsize,
    /// Bytes allocated since the last command, which will hold them until it ends.
    pub(crate) fresh: AtomicUsize,
}

/// Bytes on an account, until dropped.
pub struct Charge(Arc<Account>, usize);

impl Account {
    pub(crate) fn new(capacities: Vec<Capacity>) -> Arc<Self> {
        Arc::new(Self { capacities, in_use: 0.into(), fresh: 0.into() })
    }

    pub fn in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    pub(crate) fn largest_allocation(&self) -> usize {
        self.capacities.iter().map(|capacity| capacity.at_a_time).min().unwrap_or(0)
    }

    pub fn require_allowed(&self, bytes: usize) -> Result<()> {
        match self.capacities.iter().find(|capacity| bytes > capacity.at_a_time) {
            Some(Capacity { name, at_a_time, .. }) => Err(Error::allocation(format!(
                "cannot allocate {bytes} bytes: {name} allows at most {at_a_time} at a time"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn charge(self: &Arc<Self>, bytes: usize) -> Result<Charge> {
        self.require_allowed(bytes)?;
        let (in_use, charge) = (self.in_use.fetch_add(bytes, Relaxed), Charge(self.clone(), bytes));
        if let Some(Capacity { name, in_all, .. }) = self.capacities.iter().find(|it| in_use + bytes > it.in_all) {
            return Err(Error::allocation(format!(
                "cannot allocate {bytes} bytes: {in_use} of {name}'s {in_all} are in use; release buffers that are no longer needed"
            )));
        }
        self.fresh.fetch_add(bytes, Relaxed);
        Ok(charge)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.in_use.fetch_sub(self.1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_device_sets_the_limits_and_a_refusal_costs_nothing() {
        let capacity = |name: &str, at_a_time, in_all| Capacity { name: name.into(), at_a_time, in_all };
        let account = Account::new(vec![capacity("large", 100, 400), capacity("small", 60, 100)]);
        let refusal = |bytes| account.charge(bytes).err().map(|error| error.to_string()).unwrap_or_default();
        let first = account.charge(60).unwrap();
        assert!(refusal(61).contains("small allows at most 60") && refusal(41).contains("60 of small's 100"));
        assert_eq!((account.in_use(), refusal(40)), (60, String::new()));
        drop(first);
        assert_eq!(account.in_use(), 0);
    }
}
