//! Bounds a chain of lazy operations, and cuts a loop's at the same place each time, so that it needs few kernels.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_rb_core::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::node::Node;
use crate::runtime::Session;

/// From this many nodes on, a chain that repeats itself is cut at its usual place; from the next, any chain anywhere.
const LONG: usize = 96;
const TOO_LONG: usize = 192;
/// The buffers that one lazy value may keep alive, if any is large.
const MOST_BUFFERS: usize = 24;
const LARGE_BUFFER: usize = 1 << 20;
const REMEMBERED_CUTS: usize = 32;
/// A place that comes this often is part of a loop.
const LOOPING: usize = 3;

/// The nodes that one needs, operands first, each with the count of its uses among them.
#[derive(Default)]
pub struct Cone {
    pub nodes: Vec<(Arc<Node>, usize)>,
    known: FxHashMap<*const Node, usize>,
}

impl Cone {
    pub fn of(node: &Arc<Node>) -> Self {
        let mut cone = Self::default();
        cone.add(node);
        cone
    }

    fn add(&mut self, node: &Arc<Node>) -> usize {
        self.known.get(&Arc::as_ptr(node)).copied().unwrap_or_else(|| {
            for operand in node.operands().unwrap_or_default() {
                let at = self.add(&operand);
                self.nodes[at].1 += 1;
            }
            self.nodes.push((node.clone(), 0));
            *self.known.entry(Arc::as_ptr(node)).or_insert(self.nodes.len() - 1)
        })
    }

    fn lazy(&self) -> impl DoubleEndedIterator<Item = &(Arc<Node>, usize)> {
        self.nodes.iter().filter(|(node, _)| node.is_lazy())
    }

    fn buffers(&self) -> usize {
        self.nodes
            .iter()
            .filter_map(|(node, _)| node.leaf())
            .map(|leaf| Arc::as_ptr(&leaf.memory))
            .collect::<FxHashSet<_>>()
            .len()
    }
}

fn place(node: &Node) -> u64 {
    node.signatures[2]
}

impl Session<'_> {
    /// For a node that has just been made.
    pub(crate) fn bound_chain(&self, node: &Arc<Node>) -> Result<()> {
        let has_large_buffers = node.input_bytes >= LARGE_BUFFER;
        if node.weight.load(Relaxed) <= if has_large_buffers { 2 * MOST_BUFFERS } else { LONG } {
            return Ok(());
        }
        let cone = Cone::of(node);
        let weight = cone.nodes.len();
        node.weight.store(weight, Relaxed);
        let is_forced = weight > TOO_LONG || (has_large_buffers && cone.buffers() > MOST_BUFFERS);
        // What broadcasting has blown up may never have been meant for memory, and is likely to be folded soon.
        let is_modest = |other: &Node| other.size() <= node.input_bytes.max(1 << 16);
        if (weight <= LONG && !is_forced) || (!is_modest(node) && weight <= 2 * TOO_LONG) {
            return Ok(());
        }
        let mut counts = FxHashMap::<u64, usize>::default();
        cone.lazy().for_each(|(node, _)| *counts.entry(place(node)).or_default() += 1);
        let is_looping = |place: &u64| counts.get(place).is_some_and(|&count| count >= LOOPING);
        {
            let mut cuts = self.runtime.cuts.lock();
            let is_usual = cuts.contains(&place(node));
            if !is_forced && !(is_looping(&place(node)) && (is_usual || !cuts.iter().any(is_looping))) {
                return Ok(());
            }
            if !is_usual {
                cuts.insert(0, place(node));
                cuts.truncate(REMEMBERED_CUTS);
            }
        }
        // The loop goes on from what others use, and from the latest of each value that it uses more than once.
        let mut seen = FxHashSet::default();
        let goes_on = |(other, uses): &&(Arc<Node>, usize)| {
            let is_latest_shared = *uses > 1 && is_looping(&place(other)) && seen.insert(place(other));
            Arc::ptr_eq(other, node) || (is_modest(other) && (is_latest_shared || other.uses.load(Relaxed) > *uses))
        };
        let roots: Vec<_> = cone.lazy().rev().filter(goes_on).map(|it| it.0.clone()).collect();
        drop(cone);
        self.evaluate(&roots).map(drop)
    }
}
