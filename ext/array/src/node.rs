//! A value of an array program: work that is yet to run, or elements in memory that nothing may change.

use std::hash::{BuildHasher, Hash};
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use opencl_rb_compiler::graph::{Id, Operation};
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::memory::Memory;
use opencl_rb_core::memory::snapshot::Snapshot;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::layout::Layout;

/// The least and the greatest that an array of integers may hold.
pub type Bounds = (i128, i128);

/// The nodes of a plan's graph that it did not store, and that were wanted again.
pub type Wishes = Mutex<Vec<Id>>;

#[derive(Clone)]
pub struct Leaf {
    pub memory: Arc<Memory>,
    pub layout: Layout,
    /// For memory that others may write, with the element at which it starts.
    pub snapshot: Option<(Arc<Snapshot<Memory>>, usize)>,
    /// Alive while an array has this memory too.
    pub owner: Weak<()>,
}

impl Leaf {
    pub fn alone(memory: Arc<Memory>, layout: Layout) -> Self {
        Self { memory, layout, snapshot: None, owner: Weak::new() }
    }

    pub fn is_same_place(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory) && self.layout == other.layout
    }
}

/// A lazy node's hold on its operand.
pub struct Use(Arc<Node>);

impl From<Arc<Node>> for Use {
    fn from(node: Arc<Node>) -> Self {
        node.uses.fetch_add(1, Relaxed);
        Self(node)
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.0.uses.fetch_sub(1, Relaxed);
    }
}

impl Deref for Use {
    type Target = Arc<Node>;

    fn deref(&self) -> &Arc<Node> {
        &self.0
    }
}

pub enum Input {
    Node(Use),
    Number(Constant),
}

impl From<Arc<Node>> for Input {
    fn from(node: Arc<Node>) -> Self {
        Self::Node(node.into())
    }
}

pub struct Work {
    pub operation: Operation,
    pub inputs: SmallVec<[Input; 3]>,
    /// The plan that last computed it without storing it, and its node there.
    pub passed_over: Option<(Weak<Wishes>, Id)>,
}

impl Work {
    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> + Clone {
        self.inputs.iter().filter_map(|input| if let Input::Node(node) = input { Some(&**node) } else { None })
    }
}

pub enum State {
    Lazy(Work),
    Stored(Leaf),
}

pub struct Node {
    pub ty: Type,
    pub shape: Shape,
    pub bounds: Option<Bounds>,
    /// At least the count of the nodes that it needs.
    pub weight: AtomicUsize,
    /// By lazy nodes.
    pub uses: AtomicUsize,
    /// The bytes of the largest input that it needs.
    pub input_bytes: usize,
    /// Hashes of its operations, one, two and three deep. The last tells a place in a loop's body from the others.
    pub signatures: [u64; 3],
    /// Whether computing it may run a block that can raise.
    may_fail: bool,
    state: Mutex<State>,
}

impl Node {
    pub fn stored(ty: Type, leaf: Leaf, bounds: Option<Bounds>) -> Arc<Self> {
        let (shape, input_bytes) =
            (leaf.layout.shape.clone(), leaf.memory.size.min(leaf.layout.size().saturating_mul(ty.size())));
        let state = State::Stored(leaf).into();
        Arc::new(Self {
            ty,
            shape,
            bounds,
            weight: 1.into(),
            uses: 0.into(),
            input_bytes,
            signatures: [0; 3],
            may_fail: false,
            state,
        })
    }

    pub fn lazy(
        operation: Operation,
        inputs: SmallVec<[Input; 3]>,
        ty: Type,
        shape: Shape,
        bounds: Option<Bounds>,
    ) -> Arc<Self> {
        let work = Work { operation, inputs, passed_over: None };
        let weight = work.nodes().map(|node| node.weight.load(Relaxed)).sum::<usize>() + 1;
        let input_bytes = work.nodes().map(|node| node.input_bytes).max().unwrap_or(0);
        let own = match &work.operation {
            Operation::Map(function) => {
                hash((function.name(), work.inputs.iter().position(|it| matches!(it, Input::Number(_)))))
            }
            other => hash(std::mem::discriminant(other)),
        };
        let deeper = |depth: usize| work.nodes().fold(own, |signature, node| hash((signature, node.signatures[depth])));
        let may_fail = matches!(&work.operation, Operation::Map(function) if function.may_fail())
            || work.nodes().any(|node| node.may_fail());
        let (signatures, state) = ([own, deeper(0), deeper(1)], State::Lazy(work).into());
        Arc::new(Self {
            ty,
            shape,
            bounds,
            weight: weight.into(),
            uses: 0.into(),
            input_bytes,
            signatures,
            may_fail,
            state,
        })
    }

    pub fn size(&self) -> usize {
        shape::count(&self.shape)
    }

    pub fn bytes(&self) -> usize {
        self.size().saturating_mul(self.ty.size())
    }

    /// A leaf whose snapshot has been copied is in the copy by then.
    pub fn with_state<T>(&self, look: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        if let State::Stored(leaf) = &mut *state
            && let Some((snapshot, start)) = &leaf.snapshot
            && let Some((copy, at)) = snapshot.copy.get()
        {
            let offset = leaf.layout.offset - start + at / self.ty.size();
            *leaf = Leaf::alone(copy.clone(), Layout { offset, ..leaf.layout.clone() });
        }
        look(&mut state)
    }

    pub fn leaf(&self) -> Option<Leaf> {
        self.with_state(|state| if let State::Stored(leaf) = state { Some(leaf.clone()) } else { None })
    }

    pub fn may_fail(&self) -> bool {
        self.may_fail && self.is_lazy()
    }

    pub fn is_lazy(&self) -> bool {
        matches!(*self.state.lock(), State::Lazy(_))
    }

    /// Its operands, unless it is stored.
    pub fn operands(&self) -> Option<SmallVec<[Arc<Self>; 3]>> {
        self.with_state(
            |state| if let State::Lazy(work) = state { Some(work.nodes().cloned().collect()) } else { None },
        )
    }

    /// Gives it its row-major elements, unless another thread has got there first.
    pub fn store(&self, memory: Arc<Memory>) {
        let stored = State::Stored(Leaf::alone(memory, Layout::dense(self.shape.clone())));
        let _work = self.with_state(|state| matches!(state, State::Lazy(_)).then(|| std::mem::replace(state, stored)));
        self.weight.store(1, Relaxed);
    }

    /// Whether it takes much reading or arithmetic for each of its own bytes.
    pub fn is_dear(&self, work: &Work) -> bool {
        match work.operation {
            Operation::Product => true,
            Operation::Reduce(_) | Operation::Take { .. } => self.input_bytes / 8 >= self.bytes(),
            _ => false,
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
