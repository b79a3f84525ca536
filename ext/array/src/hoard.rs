//! Keeps small lazy results, such as the sums of a thousand batches, from holding all their inputs in memory.

use std::sync::{Arc, Weak};

use opencl_rb_core::Result;
use opencl_rb_core::runtime::members::push_pruning;

use crate::chains::Cone;
use crate::node::{Node, State};
use crate::runtime::Session;

/// The latest may be parts of an expression that is still being written.
const SPARED: usize = 3;

fn is_pending(node: &Node) -> bool {
    node.with_state(|state| matches!(state, State::Lazy(work) if work.passed_over.is_none()))
}

/// Whether storing it would let go of more than it takes.
fn hoards(node: &Arc<Node>) -> bool {
    let leaves = Cone::of(node).nodes.into_iter().filter_map(|(node, _)| node.leaf());
    leaves.filter(|leaf| leaf.owner.strong_count() == 0).map(|leaf| leaf.memory.size).sum::<usize>() > 2 * node.bytes()
}

impl Session<'_> {
    /// For a reduction, a product or a gathering that has just been made.
    pub(crate) fn bound_hoard(&self, node: &Arc<Node>) -> Result<()> {
        // What may raise is not computed behind another array's back.
        if node.input_bytes <= 2 * node.bytes() || node.may_fail() {
            return Ok(());
        }
        let context = self.context()?;
        let older: Vec<_> = {
            let mut hoard = self.runtime.hoard.lock();
            push_pruning(&mut hoard.nodes, Arc::downgrade(node));
            hoard.bytes += node.input_bytes;
            if hoard.bytes <= context.pool.budget / 4 {
                return Ok(());
            }
            hoard.bytes = 0;
            hoard.nodes.retain(|node| node.upgrade().is_some_and(|node| is_pending(&node)));
            hoard.nodes[..hoard.nodes.len().saturating_sub(SPARED)].into()
        };
        if !older.is_empty() {
            context.collector.collect(self.host, &context.pool, false)?;
        }
        // Users come first, as they take in what they use.
        let mut hoarding = older.iter().rev().filter_map(Weak::upgrade).filter(|node| is_pending(node) && hoards(node));
        hoarding.try_for_each(|node| self.evaluate(&[node]).map(drop))
    }
}
