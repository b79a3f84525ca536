//! An array: its views, its evaluation, and the ways to its memory.

use std::sync::Arc;

use opencl_rb_compiler::function::Function;
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::plan::Plan;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::source;
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::held::Held;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::{Result, refuse};
use smallvec::{SmallVec, smallvec};

use crate::evaluate::{capture, plan_for};
use crate::layout::{Layout, check_shape};
use crate::node::{Bounds, Input, Node};
use crate::runtime::Session;
use crate::storage::{Storage, Stored};

#[derive(Clone)]
pub struct Array {
    pub ty: Type,
    pub layout: Layout,
    pub(crate) storage: Arc<Storage>,
}

impl Array {
    pub(crate) fn of(node: Arc<Node>) -> Self {
        Self { ty: node.ty, layout: Layout::dense(node.shape.clone()), storage: Storage::lazy(node) }
    }

    /// Over row-major elements that nothing else has.
    pub(crate) fn owning(memory: Arc<Memory>, ty: Type, shape: Shape, bounds: Option<Bounds>) -> Self {
        Self { ty, layout: Layout::dense(shape), storage: Storage::stored(Stored::private(memory, bounds)) }
    }

    /// Over a buffer. Unless it `is_shared`, nothing else will use that buffer.
    pub fn over(memory: Held<Memory>, ty: Type, layout: Layout, is_shared: bool) -> Result<Self> {
        check_shape(&layout.shape)?;
        let room = memory.get()?.size / ty.size();
        if layout.strides.iter().any(|stride| *stride < 0) || layout.extent().end > room {
            refuse!(Argument, "shape {:?} does not fit a buffer of {room} elements", layout.shape);
        }
        let stored = if is_shared { Stored::new(memory, true, None) } else { Stored::private(memory.get()?, None) };
        Ok(Self { ty, layout, storage: Storage::stored(stored) })
    }

    pub fn shape(&self) -> &Shape {
        &self.layout.shape
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn is_lazy(&self) -> bool {
        self.storage.with_stored(|_| ()).is_err()
    }

    /// Whether it is all of its storage, in row-major order.
    pub fn is_whole(&self) -> Result<bool> {
        let bytes = self
            .storage
            .with_stored(|stored| stored.memory.get().map(|it| it.size))
            .unwrap_or_else(|node| Ok(node.bytes()))?;
        Ok(self.layout.is_contiguous()
            && self.layout.offset == 0
            && self.size().saturating_mul(self.ty.size()) == bytes)
    }

    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// The layout must lie within this one's elements.
    pub fn view(&self, layout: Layout) -> Self {
        Self { ty: self.ty, layout, storage: self.storage.clone() }
    }

    /// Its elements as they are now.
    pub(crate) fn node(&self) -> Result<Arc<Node>> {
        self.storage.with_stored(|stored| stored.read(self.ty, self.layout.clone())).unwrap_or_else(|node| {
            if self.layout.offset == 0 && self.layout.shape == node.shape && self.layout.is_contiguous() {
                return Ok(node);
            }
            let (view, bounds) =
                (Operation::View(self.layout.placement().strides, self.layout.offset as i64), node.bounds);
            Ok(Node::lazy(view, smallvec![node.into()], self.ty, self.shape().clone(), bounds))
        })
    }
}

impl Session<'_> {
    pub(crate) fn lazy_node(
        &self,
        operation: Operation,
        inputs: SmallVec<[Input; 3]>,
        (ty, shape): (Type, Shape),
        bounds: Option<Bounds>,
    ) -> Result<Arc<Node>> {
        let may_hoard = matches!(operation, Operation::Reduce(_) | Operation::Product | Operation::Take { .. });
        let node = Node::lazy(operation, inputs, ty, shape, bounds);
        self.bound_chain(&node)?;
        if may_hoard {
            self.bound_hoard(&node)?;
        }
        Ok(node)
    }

    /// The same elements, row-major, in a storage of their own.
    pub fn lazy_copy(&self, array: &Array) -> Result<Array> {
        let (node, copy) = (array.node()?, Operation::Map(Function::Row(Op::Copy, array.ty)));
        let bounds = node.bounds;
        self.lazy_node(copy, smallvec![node.into()], (array.ty, array.shape().clone()), bounds).map(Array::of)
    }

    /// A view, unless the elements must be copied to lie in order.
    pub fn reshape(&self, array: &Array, shape: Shape) -> Result<Array> {
        check_shape(&shape)?;
        if shape::count(&shape) != array.size() {
            refuse!(Argument, "cannot reshape {:?} to {shape:?}", array.shape());
        }
        let source = if array.layout.is_contiguous() { array.clone() } else { self.lazy_copy(array)? };
        Ok(source.view(Layout { offset: source.layout.offset, ..Layout::dense(shape) }))
    }

    /// Starts the kernels of those that are lazy. What they share is computed once.
    pub fn eval(&self, arrays: &[&Array]) -> Result<()> {
        let nodes: SmallVec<[_; 2]> =
            arrays.iter().filter_map(|array| array.storage.with_stored(|_| ()).err()).collect();
        if !nodes.is_empty() {
            self.evaluate(&nodes)?;
            drop(nodes);
            arrays.iter().for_each(|array| _ = array.storage.with_stored(|_| ()));
        }
        Ok(())
    }

    pub(crate) fn with_stored<T>(&self, array: &Array, look: impl FnOnce(&mut Stored) -> Result<T>) -> Result<T> {
        self.eval(&[array])?;
        array.storage.with_stored(look).unwrap_or_else(|_| refuse!(Internal, "an array is lazy after its evaluation"))
    }

    /// Its storage's buffer, to read at once. For a user, who may keep it and write to it, see `share`.
    pub fn peek(&self, array: &Array) -> Result<Held<Memory>> {
        self.with_stored(array, |stored| stored.memory.get().map(|_| stored.memory.clone()))
    }

    pub fn share(&self, array: &Array) -> Result<Held<Memory>> {
        self.with_stored(array, Stored::share)
    }

    /// Its first element. It waits.
    pub fn first(&self, array: &Array) -> Result<Constant> {
        let (memory, mut bytes, size) = (self.peek(array)?.get()?, [0; 8], array.ty.size());
        let window = Window::Bytes { offset: array.layout.offset * size, length: size };
        transfer::read(&Order::on(&self.queue()?, self.host), &memory, window, &mut bytes[..size])?;
        let unused = if array.ty.is_signed() { 64 - 8 * size } else { 0 };
        Ok(Constant { ty: array.ty, bits: (i64::from_le_bytes(bytes) << unused >> unused) as u64 })
    }

    /// What `eval` would run. For an array that is stored, what would copy it.
    pub fn plan(&self, arrays: &[&Array], copies_stored: bool) -> Result<Plan> {
        let node = |array: &&Array| match array.storage.with_stored(|_| ()) {
            Ok(()) => copies_stored.then(|| self.lazy_copy(array)?.node()),
            Err(node) => Some(Ok(node)),
        };
        let graph = capture(&arrays.iter().filter_map(node).collect::<Result<Vec<_>>>()?).0.builder.graph;
        plan_for(&graph, self.target())
    }

    pub fn source(&self, array: &Array) -> Result<String> {
        let plan = self.plan(&[array], true)?;
        let (own, foreign): (Vec<_>, Vec<_>) =
            plan.steps.iter().map(|step| &step.source).partition(|it| it.foreign.is_empty());
        let programs = [&own[..]].into_iter().filter(|own| !own.is_empty()).chain(foreign.chunks(1));
        Ok(programs.map(|sources| source::join(sources, self.target()).0).collect())
    }
}
