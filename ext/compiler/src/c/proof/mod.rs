//! The walk through C that claims each access to be in range. A launch that meets the claims needs no twin.

mod calls;
mod expressions;
mod images;
mod statements;
mod walk;

use self::walk::Walk;
use super::tree::{Function, Tree};
use crate::proof::Proof;

/// `sites` says of each whether it is to be proved.
pub(super) fn prepare(tree: &Tree, kernel: &Function, sites: &[bool]) -> Proof {
    let mut walk = Walk::into_kernel(tree, kernel);
    walk.statement(&kernel.body);
    walk.proof(sites)
}
