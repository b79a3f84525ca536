//! Groups a graph's nodes into kernels. It starts with every reduction, scan, product and sliced node stored, then takes each
//! change that the cost model likes: computing such a node where it is used, or storing one that is used often.

use rustc_hash::FxHashMap;

use super::cost::LAUNCH_SECONDS;
use super::lower::{Lowered, Root, lower};
use super::schedule::{schedule, seconds};
use super::spread::WORTH_A_CLASS;
use crate::graph::{Graph, Id, Node, Operation};
use crate::loops::Stage;
use crate::nest::{Axes, Nest, Term};
use crate::plan::{Place, Temporary};
use crate::shape;
use crate::target::Target;

/// Fusing saves memory too, so it wins unless it is this much slower.
const BIAS_TO_FUSE: f64 = 1.15;
/// The kernels before it that a root is offered to.
const MERGING_REACH: usize = 6;

pub struct Grouped {
    /// The first have the numbers of the nodes, whether or not those are stored.
    pub temporaries: Vec<Temporary>,
    pub stages: Vec<Stage>,
}

impl Grouped {
    pub fn seconds(&self) -> f64 {
        seconds(&self.stages)
    }
}

#[derive(Clone)]
struct Kernel {
    roots: Vec<Root>,
    nest: Nest,
    computed: Vec<Id>,
    seconds: f64,
}

/// A nest's roots with their axes, and the nodes that it computes.
type Description = (Vec<(Id, Axes)>, Vec<Id>);

struct Grouping<'a> {
    graph: &'a Graph,
    target: &'a Target,
    is_live: Vec<bool>,
    /// By the nest's own description, as most kernels stay the same from one trial to the next.
    estimates: FxHashMap<Description, f64>,
}

/// `None` for a graph that breaks the rules of its nodes.
pub fn group(graph: &Graph, target: &Target) -> Option<Grouped> {
    let mut grouping = Grouping { graph, target, is_live: live_nodes(graph), estimates: FxHashMap::default() };
    let required = grouping.required();
    let sliced = grouping.sliced();
    let is_heavy = |id: Id| {
        matches!(graph.nodes[id].operation, Operation::Reduce(_) | Operation::Scan { .. } | Operation::Product)
            || sliced.contains(&id)
    };
    let mut stored: Vec<_> =
        (0..required.len()).map(|id| required[id] || (grouping.is_live[id] && is_heavy(id))).collect();
    let mut kernels = grouping.within_limits(&mut stored)?;

    let heavy = (0..required.len()).rev().filter(|&id| stored[id] && is_heavy(id) && !required[id]);
    let trials: Vec<_> = heavy.chain(grouping.repeated_maps().into_iter().filter(|&id| !stored[id])).collect();
    for id in trials {
        if !stored[id] && !grouping.is_computed_again(id, &kernels) {
            continue;
        }
        stored[id] = !stored[id];
        // The bias weighs only on the kernels that change.
        let changed = |these: &[Kernel], those: &[Kernel]| -> f64 {
            these.iter().filter(|it| those.iter().all(|other| other.computed != it.computed)).map(|it| it.seconds).sum()
        };
        let bias = if stored[id] { 1.0 / BIAS_TO_FUSE } else { BIAS_TO_FUSE };
        let is_better = |new: &Vec<Kernel>| changed(new, &kernels) < bias * changed(&kernels, new);
        match grouping.kernels(&stored).filter(|new| new.iter().all(|it| grouping.fits(&it.nest))).filter(is_better) {
            Some(better) => kernels = better,
            None => stored[id] = !stored[id],
        }
    }
    let of_node = |(id, node): (Id, &Node)| Temporary { ty: node.ty, size: node.size(), node: Some(id) };
    let mut temporaries = graph.nodes.iter().enumerate().map(of_node).collect();
    let stages = kernels.into_iter().flat_map(|kernel| schedule(kernel.nest, target, &mut temporaries)).collect();
    Some(Grouped { temporaries, stages })
}

fn live_nodes(graph: &Graph) -> Vec<bool> {
    let mut is_live = vec![false; graph.nodes.len()];
    graph.outputs.iter().flat_map(|it| [Some(it.node), it.mask]).flatten().for_each(|id| is_live[id] = true);
    for id in (0..is_live.len()).rev() {
        if is_live[id] {
            graph.nodes[id].operands.iter().for_each(|&operand| is_live[operand] = true);
        }
    }
    is_live
}

impl Grouping<'_> {
    /// The results, and what is read out of order.
    fn required(&self) -> Vec<bool> {
        let (nodes, mut required) = (&self.graph.nodes, vec![false; self.graph.nodes.len()]);
        self.graph.outputs.iter().for_each(|output| required[output.node] = true);
        let is_slicing = |node: &Node| match &node.operation {
            Operation::View(strides, start) => {
                shape::slicing(&nodes[node.operands[0]].shape, &node.shape, strides, *start).is_some()
            }
            _ => false,
        };
        for (_, node) in nodes.iter().enumerate().filter(|(id, _)| self.is_live[*id]) {
            let is_in_memory = |at: &usize| match &node.operation {
                Operation::Product => true,
                Operation::Take { .. } => *at == 0,
                Operation::Map(function) => function.takes_whole(*at),
                _ => false,
            };
            if matches!(node.operation, Operation::View(..)) && !is_slicing(node) {
                required[node.operands[0]] |= !matches!(nodes[node.operands[0]].operation, Operation::Input { .. });
            }
            for mut id in (0..node.operands.len()).filter(is_in_memory).map(|at| node.operands[at]) {
                while let Operation::View(..) = nodes[id].operation {
                    id = nodes[id].operands[0];
                }
                required[id] |= !matches!(nodes[id].operation, Operation::Input { .. });
            }
        }
        required
    }

    /// The nodes that a view takes only a part of. Computing one in place may take a copy of it for each such view.
    fn sliced(&self) -> Vec<Id> {
        let nodes = &self.graph.nodes;
        let distinct = |node: &Node| match &node.operation {
            Operation::View(strides, _) => {
                Some(node.shape.iter().zip(strides).filter(|it| *it.1 != 0).map(|it| it.0).product())
            }
            _ => None,
        };
        let slices = nodes
            .iter()
            .filter(|node| distinct(node).is_some_and(|count: usize| count < nodes[node.operands[0]].size()));
        slices
            .map(|node| node.operands[0])
            .filter(|&id| !matches!(nodes[id].operation, Operation::Input { .. }))
            .collect()
    }

    /// Elementwise nodes that have several users, or one that repeats them. The latest come first.
    fn repeated_maps(&self) -> Vec<Id> {
        let (nodes, mut uses) = (&self.graph.nodes, vec![0; self.graph.nodes.len()]);
        for (_, node) in nodes.iter().enumerate().filter(|(id, _)| self.is_live[*id]) {
            for mut id in node.operands.iter().copied() {
                while let Operation::View(..) = nodes[id].operation {
                    id = nodes[id].operands[0];
                }
                uses[id] += if node.size() > nodes[id].size() { 2 } else { 1 };
            }
        }
        let is_map = |id: Id| matches!(nodes[id].operation, Operation::Map(_) | Operation::Take { .. });
        (0..nodes.len()).rev().filter(|&id| uses[id] > 1 && is_map(id)).collect()
    }

    fn is_computed_again(&self, id: Id, kernels: &[Kernel]) -> bool {
        let size = self.graph.nodes[id].size();
        let users: Vec<_> = kernels.iter().filter(|kernel| kernel.computed.contains(&id)).collect();
        let times = users.iter().flat_map(|kernel| &kernel.computed).filter(|&&other| other == id).count();
        times > 1
            || users.iter().flat_map(|kernel| &kernel.computed).any(|&other| self.graph.nodes[other].size() > size)
    }

    fn fits(&self, nest: &Nest) -> bool {
        let index = nest.index_type().size();
        let accesses = nest.accesses().map(|access| 16 + index * access.walk.0.len()).sum::<usize>();
        let numbers = nest.terms.iter().map(|term| match term {
            Term::Number(_, ty) => ty.size().max(4),
            Term::Count(count) => count.ty.size(),
            Term::Gather { .. } | Term::Position(..) => 32,
            _ => 0,
        });
        accesses + numbers.sum::<usize>() + index * (nest.axes.len() + 12) <= self.target.parameter_bytes
    }

    /// Stores a node from the middle of each kernel that would have too many arguments.
    fn within_limits(&mut self, stored: &mut [bool]) -> Option<Vec<Kernel>> {
        loop {
            let kernels = self.kernels(stored)?;
            let middle = kernels.iter().filter(|kernel| !self.fits(&kernel.nest)).find_map(|kernel| {
                let is_map = |id: Id| matches!(self.graph.nodes[id].operation, Operation::Map(_));
                let maps: Vec<_> = kernel.computed.iter().filter(|&&id| is_map(id) && !stored[id]).collect();
                maps.get(maps.len() / 2).map(|&&id| id)
            });
            let Some(middle) = middle else { return Some(kernels) };
            stored[middle] = true;
        }
    }

    /// In the order to run them.
    fn kernels(&mut self, stored: &[bool]) -> Option<Vec<Kernel>> {
        let mut homes: Vec<_> = (0..stored.len()).map(|id| stored[id].then_some(Place::Temporary(id))).collect();
        self.graph.outputs.iter().enumerate().rev().for_each(|(at, it)| homes[it.node] = Some(Place::Output(at)));
        let mut kernels = Vec::<Kernel>::new();
        for node in (0..stored.len()).filter(|&id| stored[id]) {
            let alone = self.alone(node, &homes)?;
            let feeds = |kernel: &Kernel| {
                alone.nest.loads().any(|load| kernel.nest.stores.iter().any(|store| store.access.place == load.place))
            };
            let earliest =
                kernels.iter().rposition(feeds).unwrap_or(0).max(kernels.len().saturating_sub(MERGING_REACH));
            let merged = (earliest..kernels.len()).rev().find_map(|at| {
                let roots =
                    [Some(alone.roots[0].clone()), self.in_rows_of(node, &kernels[at]).filter(|_| feeds(&kernels[at]))];
                let with = |root| self.kernel([&kernels[at].roots[..], &[root]].concat(), &homes)?.0;
                let both = roots.into_iter().flatten().find_map(with)?;
                (self.fits(&both.nest) && both.seconds < kernels[at].seconds + alone.seconds).then_some((at, both))
            });
            match merged {
                Some((at, both)) => kernels[at] = both,
                None => kernels.push(alone),
            }
        }
        Some(kernels)
    }

    /// A small node, with the tasks of a kernel that goes by rows.
    fn in_rows_of(&self, node: Id, kernel: &Kernel) -> Option<Root> {
        let (own, first) = (&self.graph.nodes[node], &kernel.roots[0]);
        let sides = &self.graph.nodes[first.node].shape;
        let is_outer = |axis: usize| first.inner >> axis & 1 == 0 && sides.get(axis).is_some_and(|&side| side > 1);
        let inner = (0..own.shape.len()).filter(|&axis| !is_outer(axis)).fold(0, |axes, axis| axes | 1 << axis);
        (own.size() < WORTH_A_CLASS).then_some(Root { node, inner })
    }

    /// A task takes one element of the node, or all those that share a fold.
    fn alone(&mut self, node: Id, homes: &[Option<Place>]) -> Option<Kernel> {
        let sides = &self.graph.nodes[node].shape;
        let (by_element, mut folded) = self.kernel(vec![Root { node, inner: 0 }], homes)?;
        folded.sort_unstable();
        folded.dedup();
        let own_axes = |outer: Axes| {
            let axes = (0..sides.len()).filter(|&axis| sides[axis] > 1).enumerate();
            axes.fold(0, |inner, (at, axis)| inner | (outer >> at & 1) << axis)
        };
        let rows = folded.into_iter().filter(|&outer| outer != 0).map(|outer| Root { node, inner: own_axes(outer) });
        let by_rows: Vec<_> = rows.filter_map(|root| self.kernel(vec![root], homes)?.0).collect();
        // By rows is the usual way, so it gets the benefit of the doubt.
        let weight =
            |it: &Kernel| if it.roots[0].inner == 0 { it.seconds * 1.1 + 2.0 * LAUNCH_SECONDS } else { it.seconds };
        by_rows.into_iter().chain(by_element).min_by(|one, other| weight(one).total_cmp(&weight(other)))
    }

    fn kernel(&mut self, roots: Vec<Root>, homes: &[Option<Place>]) -> Option<(Option<Kernel>, Vec<Axes>)> {
        let Lowered { nest, folded, computed, is_runnable } = lower(self.graph, homes, &roots)?;
        if !is_runnable {
            return Some((None, folded));
        }
        let key = (roots.iter().map(|root| (root.node, root.inner)).collect(), computed.clone());
        let estimate = || seconds(&schedule(nest.clone(), self.target, &mut Vec::new()));
        let seconds = *self.estimates.entry(key).or_insert_with(estimate);
        Some((Some(Kernel { roots, nest, computed, seconds }), folded))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::Op;
    use crate::testing::Program;

    /// The count of kernels on a GPU, and on a CPU.
    fn counts(write: impl Fn(&mut Program) -> Vec<Id>) -> [usize; 2] {
        let mut program = Program::default();
        let outputs = write(&mut program);
        let graph = program.finish(&outputs);
        [Target::gpu(), Target::cpu()].map(|target| group(&graph, &target).unwrap().stages.len())
    }

    #[test]
    fn a_softmax_and_a_search_for_the_nearest_centre_are_one_kernel_each() {
        for shape in [[16384, 2048], [256, 10], [3, 5], [1000, 50_000]] {
            assert_eq!(counts(|program| vec![program.softmax(&shape)]), [1, 1], "{shape:?}");
        }
        for (points, centres, depth) in [(1_000_000, 32, 16), (100, 3, 2), (50_000, 100, 128)] {
            assert_eq!(counts(|program| vec![program.nearest_centres(points, centres, depth)]), [1, 1], "{points}");
        }
    }

    #[test]
    fn a_softmax_of_one_long_row_is_shared_out() {
        assert!(counts(|program| vec![program.softmax(&[1, 1 << 26])]).iter().all(|&count| count > 2));
    }

    #[test]
    fn a_short_scan_fuses_on_both_sides_and_a_long_one_is_stored() {
        let paths = |length| {
            counts(|program| {
                let x = program.input(&[4096, length]);
                let sums = program.scan(x, 1);
                let powers = program.map(Op::Exp, &[sums]);
                vec![program.reduce(Op::Add, powers, &[1])]
            })
        };
        assert_eq!([paths(256), paths(100_000)], [[1, 1], [4, 4]]);
    }

    #[test]
    fn results_that_share_work_share_a_kernel() {
        let both = |program: &mut Program| {
            let x = program.input(&[1 << 20]);
            let shared = program.map(Op::Exp, &[x]);
            vec![shared, program.map(Op::Negate, &[shared]), program.map(Op::Add, &[shared, x])]
        };
        assert_eq!(counts(both), [1, 1]);
    }

    #[test]
    fn a_small_map_joins_the_kernel_that_sums_its_rows() {
        let both = |program: &mut Program| {
            let (x, other) = (program.input(&[256, 10]), program.input(&[256, 64]));
            let sums = program.reduce(Op::Add, x, &[1]);
            vec![sums, program.map(Op::Multiply, &[other, sums])]
        };
        assert_eq!(counts(both), [1, 1]);
    }

    #[test]
    fn a_product_takes_in_what_follows_it() {
        let layer = |program: &mut Program| {
            let [x, weights, bias] = [&[512, 784][..], &[784, 256], &[256]].map(|shape| program.input(shape));
            let product = program.product(x, weights);
            let sum = program.map(Op::Add, &[product, bias]);
            vec![program.with_number(Op::Maximum, sum, 0.0)]
        };
        assert_eq!(counts(layer), [1, 1]);
    }

    #[test]
    fn dear_work_under_a_large_broadcast_is_stored_and_cheap_work_is_not() {
        let scaled = |ops: &'static [Op]| {
            counts(|program| {
                let (matrix, row) = (program.input(&[8192, 8192]), program.input(&[8192]));
                let factor = ops.iter().fold(row, |row, &op| program.map(op, &[row]));
                vec![program.map(Op::Multiply, &[matrix, factor])]
            })
        };
        assert_eq!([scaled(&[Op::Negate]), scaled(&[Op::Lgamma, Op::Tan])], [[1, 1], [2, 2]]);
    }

    #[test]
    fn a_kernel_with_too_many_arguments_is_cut() {
        let sum = |program: &mut Program| {
            let inputs: Vec<_> = (0..100).map(|_| program.input(&[64])).collect();
            inputs.into_iter().reduce(|sum, input| program.map(Op::Add, &[sum, input])).into_iter().collect()
        };
        assert!(counts(sum).iter().all(|count| (3..=6).contains(count)));
    }
}
