//! Writes nodes down as the compiler's graph, with the memory and the numbers that a run of it takes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_rb_compiler::function::Function;
use opencl_rb_compiler::graph::{Builder, Id, NARROW, Operand, Operation};
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::types::Type;
use smallvec::SmallVec;

use crate::node::{Input, Leaf, Node, State};

pub struct Visit {
    pub node: Arc<Node>,
    pub id: Id,
    /// The visits of its operands, if it was lazy.
    pub operands: SmallVec<[usize; 3]>,
    /// Its place among the inputs, if it was stored.
    pub slot: Option<usize>,
}

pub struct Capture {
    pub builder: Builder,
    /// By slot, each with its node in the graph.
    pub inputs: Vec<(Leaf, Type, Id)>,
    /// Operands come first.
    pub visits: Vec<Visit>,
    /// The visits of nodes that an earlier plan computed and did not store.
    pub wanted_again: Vec<usize>,
    /// Each visit's node. There are few, so they are searched in order.
    known: Vec<*const Node>,
}

impl Capture {
    pub fn with_room_for<'a>(nodes: impl Iterator<Item = &'a Arc<Node>>) -> Self {
        let room = nodes.map(|node| node.weight.load(Relaxed)).sum::<usize>().min(64);
        Self {
            builder: Builder::with_room_for(room + room / 2 + 1),
            inputs: Vec::with_capacity(room / 2 + 1),
            visits: Vec::with_capacity(room),
            wanted_again: Vec::new(),
            known: Vec::with_capacity(room),
        }
    }

    /// Gives the node's visit.
    pub fn visit(&mut self, node: &Arc<Node>) -> usize {
        if let Some(visit) = self.known.iter().rposition(|&known| known == Arc::as_ptr(node)) {
            return visit;
        }
        let (mut operands, mut slot) = (SmallVec::<[usize; 3]>::new(), None);
        // An operand's lock is taken inside its user's, and never the other way round.
        let id = node.with_state(|state| match state {
            State::Stored(leaf) => {
                let at = *slot.insert(self.slot_of(leaf, node.ty));
                self.inputs[at].2
            }
            State::Lazy(work) => {
                let mut operand = |input: &Input| match input {
                    Input::Number(number) => Operand::Number(*number),
                    Input::Node(node) => {
                        operands.push(self.visit(node));
                        Operand::Node(self.visits[operands[operands.len() - 1]].id)
                    }
                };
                let given: SmallVec<[_; 3]> = work.inputs.iter().map(&mut operand).collect();
                if let Some((wishes, id)) = &work.passed_over {
                    self.wanted_again.push(self.visits.len());
                    wishes.upgrade().inspect(|wishes| wish(&mut wishes.lock(), *id));
                }
                self.builder.add(work.operation.clone(), &given, node.ty, node.shape.clone())
            }
        });
        self.builder.graph.has_wide_buffers |=
            slot.is_some_and(|slot| self.inputs[slot].0.memory.size / node.ty.size() >= NARROW);
        self.visits.push(Visit { node: node.clone(), id, operands, slot });
        self.known.push(Arc::as_ptr(node));
        self.visits.len() - 1
    }

    fn slot_of(&mut self, leaf: &Leaf, ty: Type) -> usize {
        self.inputs.iter().position(|known| known.0.is_same_place(leaf) && known.1 == ty).unwrap_or_else(|| {
            let first = self.inputs.iter().position(|known| Arc::ptr_eq(&known.0.memory, &leaf.memory));
            let id = self.builder.input(
                self.inputs.len(),
                first.unwrap_or(self.inputs.len()),
                leaf.layout.placement(),
                ty,
                leaf.layout.shape.clone(),
            );
            self.inputs.push((leaf.clone(), ty, id));
            self.inputs.len() - 1
        })
    }

    /// A node of the graph that is a plain copy of another.
    pub fn copy_of(&mut self, id: Id, shape: &[usize]) -> Id {
        let ty = self.builder.graph.nodes[id].ty;
        self.builder.add(Operation::Map(Function::Row(Op::Copy, ty)), &[Operand::Node(id)], ty, shape.into())
    }

    /// Equal work is one node of the graph, and yet each result needs a buffer of its own.
    pub fn output(&mut self, visit: usize) {
        let (id, graph) = (self.visits[visit].id, &self.builder.graph);
        let is_taken = graph.outputs.iter().any(|output| output.node == id);
        let id = if is_taken { self.copy_of(id, &graph.nodes[id].shape.clone()) } else { id };
        self.builder.output(id);
    }

    /// Whether a write has moved an input since.
    pub fn is_stale(&self) -> bool {
        self.visits.iter().any(|Visit { node, slot, .. }| {
            slot.is_some_and(|slot| {
                !node.with_state(|it| matches!(it, State::Stored(leaf) if leaf.is_same_place(&self.inputs[slot].0)))
            })
        })
    }
}

fn wish(wishes: &mut Vec<Id>, id: Id) {
    if let Err(at) = wishes.binary_search(&id) {
        wishes.insert(at, id);
    }
}
