//! A program over whole arrays. It holds no memory and no numbers, so it is also the key to its plan.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::function::{Fold, Function};
use crate::operations::Op;
use crate::shape::{self, Shape, Strides};
use crate::types::{Constant, Type};

/// A node's place in its graph. Operands come before what uses them.
pub type Id = usize;

/// Indices below this fit 32 bits, with room for a last work-group's overhang.
pub const NARROW: usize = 1 << 30;

/// Where elements lie in a buffer. Their start is given at each run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub strides: Strides,
    /// Whether the start is a multiple of four elements.
    pub is_aligned: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `first` is the slot of the first input that lies in the same buffer.
    Input {
        slot: usize,
        first: usize,
        placement: Placement,
    },
    /// One of the numbers that are given at each run.
    Number(usize),
    Literal(Constant),
    /// A number that follows from the shapes. Like them it is an argument, and no part of a kernel.
    Count(Constant),
    /// Each element's row-major position.
    Position,
    /// Its operands broadcast.
    Map(Function),
    /// Strides and a start within its operand's row-major elements.
    View(Strides, i64),
    /// Over the axes at which its own side is one.
    Reduce(Fold),
    /// Along an axis, or over all elements in row-major order.
    Scan {
        fold: Fold,
        axis: Option<usize>,
        is_exclusive: bool,
    },
    /// From the first operand, at the second's indices. One that is out of range is clamped, and may raise a flag.
    Take {
        axis: usize,
        is_checked: bool,
    },
    /// Of matrices, whose stacks broadcast. Halves give floats.
    Product,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub operation: Operation,
    pub operands: SmallVec<[Id; 3]>,
    pub ty: Type,
    pub shape: Shape,
}

/// An elementwise node's shape is left out, as it follows from its operands'.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.operation.hash(state);
        self.operands.iter().for_each(|&operand| state.write_usize(operand));
        if !matches!(self.operation, Operation::Map(_)) {
            self.shape.iter().for_each(|&side| state.write_usize(side));
        }
    }
}

impl Node {
    pub fn size(&self) -> usize {
        shape::count(&self.shape)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub node: Id,
    /// For an assignment. Any other result is row-major, in a buffer of its own.
    pub placement: Option<Placement>,
    /// Only where this is true is anything written.
    pub mask: Option<Id>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub outputs: Vec<Output>,
    /// Whether any buffer is too long for 32-bit indices.
    pub has_wide_buffers: bool,
}

impl Graph {
    pub(crate) fn push(&mut self, operation: Operation, operands: &[Id], ty: Type, shape: Shape) -> Id {
        self.add(Node { operation, operands: operands.into(), ty, shape })
    }

    #[inline]
    fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub(crate) fn push_sum(&mut self, terms: Id, kept: &[usize]) -> Id {
        let ty = self.nodes[terms].ty;
        self.push(Operation::Reduce(Fold::of(Op::Add, ty)), &[terms], ty, kept.into())
    }

    /// A copy, and what each node has become in it. `replace` is given the copy so far, a node's old id, the node with
    /// its new operands, and what those before it have become. It may add others in the node's place.
    pub(crate) fn rewritten(
        &self,
        mut replace: impl FnMut(&mut Self, Id, &Node, &[Id]) -> Option<Id>,
    ) -> (Self, Vec<Id>) {
        let (mut graph, mut renamed) =
            (Self { has_wide_buffers: self.has_wide_buffers, ..Self::default() }, Vec::new());
        for (id, old) in self.nodes.iter().enumerate() {
            let node = Node { operands: old.operands.iter().map(|&operand| renamed[operand]).collect(), ..old.clone() };
            renamed.push(replace(&mut graph, id, &node, &renamed).unwrap_or_else(|| graph.add(node)));
        }
        let rename = |it: &Output| Output { node: renamed[it.node], mask: it.mask.map(|id| renamed[id]), ..it.clone() };
        graph.outputs = self.outputs.iter().map(rename).collect();
        (graph, renamed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Node(Id),
    Number(Constant),
}

/// Makes a graph in which equal work is one node.
#[derive(Default)]
pub struct Builder {
    pub graph: Graph,
    /// The values of its `Number`s.
    pub numbers: Vec<Constant>,
    /// For each node, a hash of what it does to what. A graph is small, so these are searched in order.
    fingerprints: Vec<u64>,
}

impl Builder {
    #[inline]
    pub fn with_room_for(nodes: usize) -> Self {
        let graph = Graph { nodes: Vec::with_capacity(nodes), ..Graph::default() };
        Self { graph, numbers: Vec::new(), fingerprints: Vec::with_capacity(nodes) }
    }

    /// The caller tells equal inputs apart, as only it knows their buffers.
    #[inline]
    pub fn input(&mut self, slot: usize, first: usize, placement: Placement, ty: Type, shape: Shape) -> Id {
        self.push(
            Node { operation: Operation::Input { slot, first, placement }, operands: SmallVec::new(), ty, shape },
            0,
        )
    }

    /// Each use of a number gets its own slot, so that two that happen to be equal make no other graph.
    #[inline]
    pub fn add(&mut self, operation: Operation, operands: &[Operand], ty: Type, shape: Shape) -> Id {
        let fingerprint = FxBuildHasher.hash_one((std::mem::discriminant(&operation), operands));
        let is_equal = |node: &Node| {
            let given = node.operands.iter().map(|&id| match self.graph.nodes[id].operation {
                Operation::Number(slot) => Operand::Number(self.numbers[slot]),
                _ => Operand::Node(id),
            });
            (&node.operation, node.ty, &node.shape) == (&operation, ty, &shape) && given.eq(operands.iter().copied())
        };
        let mut known = self.fingerprints.iter().zip(&self.graph.nodes);
        known.position(|(&other, node)| other == fingerprint && is_equal(node)).unwrap_or_else(|| {
            let mut ids = SmallVec::new();
            operands.iter().for_each(|&operand| ids.push(self.id_of(operand)));
            self.push(Node { operation, operands: ids, ty, shape }, fingerprint)
        })
    }

    #[inline]
    pub fn output(&mut self, node: Id) {
        self.graph.outputs.push(Output { node, placement: None, mask: None });
    }

    #[inline]
    fn id_of(&mut self, operand: Operand) -> Id {
        match operand {
            Operand::Node(id) => id,
            Operand::Number(number) => {
                let operation = Operation::Number(self.numbers.len());
                self.numbers.push(number);
                self.push(Node { operation, operands: SmallVec::new(), ty: number.ty, shape: Shape::new() }, 0)
            }
        }
    }

    #[inline]
    fn push(&mut self, node: Node, fingerprint: u64) -> Id {
        self.fingerprints.push(fingerprint);
        self.graph.add(node)
    }
}

#[cfg(test)]
mod tests {
    use crate::operations::Op;
    use crate::testing::Program;

    #[test]
    fn equal_work_is_one_node_and_numbers_make_no_difference_to_the_graph() {
        let graph = |factor, term| {
            let mut program = Program::default();
            let x = program.input(&[8]);
            let twice = [(); 2].map(|()| program.with_number(Op::Multiply, x, factor));
            assert_eq!(twice[0], twice[1]);
            assert_ne!(twice[0], program.with_number(Op::Multiply, x, 9.0));
            let sum = program.with_number(Op::Add, twice[0], term);
            program.finish(&[sum])
        };
        assert_eq!(graph(2.0, 2.0), graph(3.0, 4.0));
    }
}
