//! Turns the nodes of one kernel into a nest. A node that is stored is loaded; any other is computed in place.

use rustc_hash::FxHashMap;

use super::merge_axes::merge_axes;
use crate::function::{Fold, Function};
use crate::graph::{Graph, Id, Operation};
use crate::nest::{
    Access, Axes, AxisId, Factor, Nest, OUTER, Product, RangeId, SHORT_SCAN, Scan, Store, Term, TermId, Walk,
};
use crate::operations::Op;
use crate::plan::Place;
use crate::shape::{self, Coordinate, Coordinates, Strides};

/// Folds inside folds, beyond which one is stored.
const DEEPEST: usize = 3;
/// Leaves room for the axes that splitting adds.
const MOST_AXES: usize = Axes::BITS as usize - 24;

/// A node to compute and store.
#[derive(Clone, Debug)]
pub struct Root {
    pub node: Id,
    /// Those of its axes that a task loops over. The others are outer.
    pub inner: Axes,
}

/// Each of a node's coordinates, from the nest's axes.
type Map = Coordinates;

pub struct Lowered {
    pub nest: Nest,
    /// For each fold and scan that was met, the outer axes that it would rather loop over, by their places in the outer range.
    pub folded: Vec<Axes>,
    /// The nodes that it computes.
    pub computed: Vec<Id>,
    /// False if it would need other inner axes, or more stored, to be one kernel.
    pub is_runnable: bool,
}

struct Lowering<'a> {
    graph: &'a Graph,
    homes: &'a [Option<Place>],
    /// Each root's map. They are stored by this very kernel, so nothing here may load them.
    roots: Vec<(Id, Map)>,
    known: FxHashMap<(Id, Map), TermId>,
    result: Lowered,
}

/// `homes` has the place of each stored node. `None` if the roots cannot share a kernel with what they take in.
pub fn lower(graph: &Graph, homes: &[Option<Place>], roots: &[Root]) -> Option<Lowered> {
    let result = Lowered {
        nest: Nest::new(graph.has_wide_buffers),
        folded: Vec::new(),
        computed: Vec::new(),
        is_runnable: true,
    };
    let mut lowering = Lowering { graph, homes, roots: Vec::new(), known: FxHashMap::default(), result };
    let ranges: Vec<_> = roots.iter().map(|root| lowering.place_root(root)).collect::<Option<_>>()?;
    ranges.into_iter().enumerate().try_for_each(|(at, range)| lowering.store_root(at, range))?;

    let nest = &mut lowering.result.nest;
    let products = nest.terms.iter().filter(|term| matches!(term, Term::Product(_))).count();
    let is_long =
        |scan: &Scan| !matches!(nest.ranges[scan.range].axes[..], [axis] if nest.axes[axis].size <= SHORT_SCAN);
    // A lane past the end of a scan or a product holds no element's value, and so no index to check.
    let is_wary =
        nest.terms.iter().any(|term| matches!(term, Term::Apply(function, _) if function.needs_real_elements()));
    let is_checked = is_wary || nest.terms.iter().any(|term| matches!(term, Term::Gather { is_checked: true, .. }));
    lowering.result.is_runnable &= (products == 0
        || (products == 1 && nest.ranges.len() == 1 && !is_wary && !nest.has_complex_numbers()))
        && (nest.lone_scan().is_some() || !nest.scans().any(|scan| is_checked || is_long(scan)));
    merge_axes(nest);
    Some(lowering.result)
}

fn walk(map: &[Coordinate], strides: &[i64]) -> Walk {
    let step = |(at, &stride): (&Coordinate, &i64)| at.axis.filter(|_| stride != 0).zip(Some(at.step * stride));
    Walk(map.iter().zip(strides).filter_map(step).collect())
}

/// The access that follows a map over these strides.
fn walking(access: Access, map: &[Coordinate], strides: &[i64]) -> Access {
    Access {
        walk: walk(map, strides),
        ..moved(access, map.iter().zip(strides).map(|(at, stride)| at.start * stride).sum())
    }
}

fn moved(access: Access, by: i64) -> Access {
    Access { start: access.start + by, is_aligned: access.is_aligned && by % 4 == 0, ..access }
}

impl Lowering<'_> {
    fn nest(&mut self) -> &mut Nest {
        &mut self.result.nest
    }

    /// Gives a root its axes, and says in which range its elements are stored.
    fn place_root(&mut self, root: &Root) -> Option<RangeId> {
        let shape = &self.graph.nodes[root.node].shape;
        let (inner, outer): (Vec<_>, Vec<_>) =
            (0..shape.len()).filter(|&axis| shape[axis] > 1).partition(|axis| root.inner >> axis & 1 == 1);
        if self.roots.is_empty() {
            outer.iter().for_each(|&axis| _ = self.nest().add_axis(OUTER, shape[axis]));
        }
        let nest = &self.result.nest;
        if !nest.outer().iter().map(|&axis| nest.axes[axis].size).eq(outer.iter().map(|&axis| shape[axis])) {
            return None;
        }
        let mut map = Map::from_elem(Coordinate::default(), shape.len());
        outer.iter().zip(nest.outer()).for_each(|(&own, &axis)| map[own] = Coordinate::along(axis));
        let range = if inner.is_empty() { OUTER } else { self.range_for(1, &inner, shape, &mut map)? };
        self.roots.push((root.node, map));
        Some(range)
    }

    /// Finds or makes a range for these of a shape's axes, and enters them in its map.
    fn range_for(&mut self, depth: usize, own: &[usize], shape: &[usize], map: &mut Map) -> Option<RangeId> {
        let nest = self.nest();
        let sizes = || own.iter().map(|&axis| shape[axis]);
        let fits = |axes: &[AxisId]| axes.iter().map(|&axis| nest.axes[axis].size).eq(sizes());
        let range = match nest.ranges.iter().position(|range| range.depth == depth && fits(&range.axes)) {
            Some(range) => range,
            None if depth > DEEPEST || nest.axes.len() + own.len() > MOST_AXES => return None,
            None => {
                let range = nest.add_range(depth);
                sizes().for_each(|size| _ = nest.add_axis(range, size));
                range
            }
        };
        own.iter().zip(&nest.ranges[range].axes).for_each(|(&own, &axis)| map[own] = Coordinate::along(axis));
        Some(range)
    }

    fn store_root(&mut self, at: usize, range: RangeId) -> Option<()> {
        let (graph, (id, map)) = (self.graph, self.roots[at].clone());
        let node = &graph.nodes[id];
        let value = self.term(id, &map)?;
        let outputs = graph.outputs.iter().enumerate().filter(|(_, output)| output.node == id);
        let mut targets: Vec<_> = outputs.map(|(at, it)| (Place::Output(at), it.placement.as_ref(), it.mask)).collect();
        targets.extend(self.homes[id].filter(|_| targets.is_empty()).map(|home| (home, None, None)));
        for (place, placement, mask) in targets {
            let strides = placement.map_or_else(|| shape::row_major(&node.shape), |it| it.strides.clone());
            let is_aligned = placement.is_none_or(|it| it.is_aligned);
            let access = Access { place, buffer: place, ty: node.ty, start: 0, is_aligned, walk: walk(&map, &strides) };
            let mask = match mask {
                Some(mask) => Some(self.broadcast_term(mask, &map)?),
                None => None,
            };
            self.nest().stores.push(Store { access, value, mask, range });
        }
        Some(())
    }

    fn is_root(&self, id: Id) -> bool {
        self.roots.iter().any(|root| root.0 == id)
    }

    /// Where a node's elements lie, if an earlier kernel or the caller has put them in memory.
    fn in_memory(&self, id: Id) -> Option<(Access, Strides)> {
        let node = &self.graph.nodes[id];
        let access = |place, is_aligned| Access {
            place,
            buffer: place,
            ty: node.ty,
            start: 0,
            is_aligned,
            walk: Walk::default(),
        };
        match (&node.operation, self.homes[id]) {
            (Operation::Input { slot, first, placement }, _) => {
                let own = access(Place::Input(*slot), placement.is_aligned);
                Some((Access { buffer: Place::Input(*first), ..own }, placement.strides.clone()))
            }
            (_, Some(home)) if !self.is_root(id) => Some((access(home, true), shape::row_major(&node.shape))),
            (Operation::View(strides, start), _) => {
                let sides = &self.graph.nodes[node.operands[0]].shape;
                let (source, its_strides) = self.in_memory(node.operands[0])?;
                if shape::is_row_major(sides, &its_strides) {
                    return Some((moved(source, *start), strides.clone()));
                }
                let sliced = walking(source, &shape::slicing(sides, &node.shape, strides, *start)?, &its_strides);
                Some((sliced.clone(), (0..strides.len()).map(|axis| sliced.walk.stride(axis)).collect()))
            }
            _ => None,
        }
    }

    fn broadcast_map(&self, id: Id, wider: &[Coordinate]) -> Map {
        let shape = &self.graph.nodes[id].shape;
        shape
            .iter()
            .zip(&wider[wider.len() - shape.len()..])
            .map(|(&side, &at)| if side > 1 { at } else { Coordinate::default() })
            .collect()
    }

    fn broadcast_term(&mut self, id: Id, wider: &[Coordinate]) -> Option<TermId> {
        self.term(id, &self.broadcast_map(id, wider))
    }

    fn term(&mut self, id: Id, map: &Map) -> Option<TermId> {
        if let Some(&term) = self.known.get(&(id, map.clone())) {
            return Some(term);
        }
        let term = match self.in_memory(id) {
            Some((access, strides)) => self.nest().add(Term::Load(walking(access, map, &strides))),
            None if self.roots.iter().any(|root| root.0 == id && root.1 != *map) => return None,
            None => self.compute(id, map)?,
        };
        self.known.insert((id, map.clone()), term);
        Some(term)
    }

    fn compute(&mut self, id: Id, map: &Map) -> Option<TermId> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        self.result.computed.push(id);
        let term = match &node.operation {
            Operation::Input { .. } => return None,
            Operation::Scan { fold, axis, is_exclusive } => return self.scan(id, fold, *axis, *is_exclusive, map),
            Operation::Number(slot) => Term::Number(*slot, node.ty),
            Operation::Literal(constant) => Term::Literal(*constant),
            Operation::Count(constant) => Term::Count(*constant),
            Operation::Position if map.iter().any(|at| at.start != 0) => return None,
            Operation::Position => Term::Position(walk(map, &shape::row_major(&node.shape)), Some(node.ty)),
            Operation::Map(Function::Row(Op::Copy, _)) => return self.broadcast_term(node.operands[0], map),
            Operation::Map(function) => {
                let operands = node.operands.iter().enumerate().map(|(at, &operand)| match function.takes_whole(at) {
                    true => self.in_memory(operand).map(|(access, _)| self.nest().add(Term::Whole(access))),
                    false => self.broadcast_term(operand, map),
                });
                Term::Apply(function.clone(), operands.collect::<Option<_>>()?)
            }
            Operation::View(strides, start) => {
                let source = node.operands[0];
                let through = |own: &Coordinate| {
                    let at = own.axis.map_or(Coordinate::default(), |axis| map[axis]);
                    Coordinate { axis: at.axis, step: own.step * at.step, start: own.start + own.step * at.start }
                };
                let coordinates = shape::slicing(&graph.nodes[source].shape, &node.shape, strides, *start)?;
                return self.term(source, &coordinates.iter().map(through).collect());
            }
            Operation::Reduce(fold) => return self.fold(id, fold, map),
            Operation::Take { axis, is_checked } => self.gather(id, *axis, *is_checked, map)?,
            Operation::Product => self.product(id, map)?,
        };
        Some(self.nest().add(term))
    }

    fn fold(&mut self, id: Id, fold: &Fold, map: &Map) -> Option<TermId> {
        let (node, nest) = (&self.graph.nodes[id], &self.result.nest);
        let (source, sides) = (node.operands[0], &self.graph.nodes[node.operands[0]].shape);
        let folded: Vec<_> = (0..sides.len()).filter(|&axis| sides[axis] > node.shape[axis]).collect();
        if folded.is_empty() {
            let first = Term::Position(Walk::default(), Some(node.ty));
            return if fold.finds_position { Some(self.nest().add(first)) } else { self.term(source, map) };
        }
        let has = |axis: &AxisId| map.iter().any(|at| at.axis == Some(*axis));
        let lacking = nest.outer().iter().enumerate().filter(|(_, axis)| !has(axis));
        self.result.folded.push(lacking.fold(0, |axes, (at, _)| axes | 1 << at));
        let around = nest.ranges.iter().filter(|range| range.axes.iter().any(has));
        let (depth, mut inner) = (around.map(|range| range.depth).max().unwrap_or(0) + 1, map.clone());
        let range = self.range_for(depth, &folded, sides, &mut inner)?;
        let (value, nest) = (self.term(source, &inner)?, self.nest());
        let position =
            fold.finds_position.then(|| nest.add(Term::Position(nest.dense_walk(&nest.ranges[range].axes), None)));
        let term = nest.add(Term::Fold { fold: fold.clone(), range, value, position });
        Some(if fold.finds_position { nest.add(Term::Found(term)) } else { term })
    }

    /// It runs in the loop over its own axes, which must be the innermost around it, and whole.
    fn scan(&mut self, id: Id, fold: &Fold, axis: Option<usize>, is_exclusive: bool, map: &Map) -> Option<TermId> {
        let (node, nest) = (&self.graph.nodes[id], &self.result.nest);
        let whole = |own: usize| {
            map[own].axis.filter(|&it| map[own] == Coordinate::along(it) && nest.axes[it].size == node.shape[own])
        };
        let scanned = (0..map.len()).filter(|&own| node.shape[own] > 1 && axis.is_none_or(|axis| axis == own));
        let axes: Vec<_> = scanned.map(whole).collect::<Option<_>>()?;
        if axes.is_empty() {
            return if is_exclusive {
                Some(self.nest().add(Term::Literal(fold.identity)))
            } else {
                self.term(node.operands[0], map)
            };
        }
        let around = (0..nest.ranges.len())
            .filter(|&range| map.iter().any(|at| at.axis.is_some_and(|it| nest.ranges[range].axes.contains(&it))));
        let range = around.max_by_key(|&range| nest.ranges[range].depth)?;
        self.result.is_runnable &= range != OUTER && nest.ranges[range].axes == axes;
        let outer = nest.outer().iter().enumerate().filter(|(_, axis)| axes.contains(axis));
        self.result.folded.push(outer.fold(0, |axes, (at, _)| axes | 1 << at));
        let value = self.term(node.operands[0], map)?;
        Some(self.nest().add(Term::Scan(Scan { fold: fold.clone(), range, value, is_exclusive, carry: None })))
    }

    fn gather(&mut self, id: Id, axis: usize, is_checked: bool, map: &Map) -> Option<Term> {
        let (source, indices) = (self.graph.nodes[id].operands[0], self.graph.nodes[id].operands[1]);
        let past = axis + self.graph.nodes[indices].shape.len();
        let (access, strides) = self.in_memory(source)?;
        let around: Map = map[..axis].iter().chain(&[Coordinate::default()]).chain(&map[past..]).copied().collect();
        let (access, index) = (walking(access, &around, &strides), self.term(indices, &map[axis..past].into())?);
        Some(Term::Gather {
            access,
            index,
            stride: strides[axis],
            side: self.graph.nodes[source].shape[axis],
            is_checked,
        })
    }

    fn product(&mut self, id: Id, map: &Map) -> Option<Term> {
        let (operands, stack) = (&self.graph.nodes[id].operands, map.len() - 2);
        let factor = |at: usize| {
            let ((access, strides), mut sides) = (self.in_memory(operands[at])?, map.clone());
            // The left has the depth in place of the columns, and the right in place of the rows.
            sides[stack + 1 - at] = Coordinate::default();
            Some(Factor {
                access: walking(access, &self.broadcast_map(operands[at], &sides), &strides),
                side: map[stack + at].axis?,
                step: strides[strides.len() - 1 - at],
            })
        };
        let depth = *self.graph.nodes[operands[0]].shape.last()?;
        Some(Term::Product(Box::new(Product { left: factor(0)?, right: factor(1)?, depth, pieces: None })))
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::Program;

    /// The whole program as one kernel.
    pub fn nest_of(program: Program, node: Id, inner: Axes) -> Nest {
        let graph = program.finish(&[node]);
        lower(&graph, &vec![None; graph.nodes.len()], &[Root { node, inner }]).unwrap().nest
    }

    #[test]
    fn a_softmaxs_three_loops_share_their_terms() {
        let mut program = Program::default();
        let soft = program.softmax(&[5, 7]);
        let graph = program.finish(&[soft]);
        let lowered = |inner| lower(&graph, &vec![None; graph.nodes.len()], &[Root { node: soft, inner }]).unwrap();
        assert_eq!(lowered(0).folded, [0b10; 2]);
        let nest = lowered(0b10).nest;
        assert_eq!((nest.loads().count(), nest.folds().count(), nest.inner_ranges()), (1, 2, vec![1]));
    }

    #[test]
    fn a_slice_of_lazy_work_moves_its_loads() {
        let mut program = Program::default();
        let x = program.input(&[10]);
        let powers = program.map(Op::Exp, &[x]);
        let (early, late) = (program.run_of(powers, 0, 8), program.run_of(powers, 2, 8));
        let gaps = program.map(Op::Subtract, &[late, early]);
        assert_eq!(nest_of(program, gaps, 0).loads().map(|load| load.start).collect::<Vec<_>>(), [2, 0]);
    }

    #[test]
    fn a_root_cannot_be_read_elsewhere_by_its_own_kernel() {
        let mut program = Program::default();
        let x = program.input(&[4, 4]);
        let first = program.map(Op::Exp, &[x]);
        let flipped = program.transpose(first);
        let (beside, across) = (program.map(Op::Negate, &[first]), program.map(Op::Negate, &[flipped]));
        let graph = program.finish(&[first, beside, across]);
        let mut homes = vec![None; graph.nodes.len()];
        homes[first] = Some(Place::Output(0));
        let shares = |node| lower(&graph, &homes, &[first, node].map(|node| Root { node, inner: 0 })).is_some();
        assert_eq!([beside, across].map(shares), [true, false]);
    }
}
