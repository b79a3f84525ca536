//! Proving a launch's accesses in range, so that it needs no twin.
//!
//! A kernel is walked once, into a short list of steps on intervals. Each launch evaluates those with its own
//! range, sizes and integers.

mod calls;
mod conditions;
mod evaluation;
mod expressions;
mod images;
mod interval;
mod statements;
mod steps;
mod values;
mod walk;

pub use self::evaluation::{Proof, Shape};
use self::walk::Walk;
use super::tree::{Function, Tree};

/// `sites` says of each whether it is to be proved.
pub(super) fn prepare(tree: &Tree, kernel: &Function, sites: &[bool]) -> Proof {
    let mut walk = Walk::into_kernel(tree, kernel);
    walk.statement(&kernel.body);
    if walk.has_given_up() {
        walk.doubted.extend(0..sites.len());
    }
    walk.claims.retain(|claim| sites[claim.site] && !walk.doubted.contains(&claim.site));
    let doubted = (0..sites.len()).filter(|site| sites[*site] && walk.doubted.contains(site)).collect();
    Proof::new(&walk.values.steps, walk.claims, doubted)
}
