//! What an array and its views share: a lazy node, or memory, and the nodes that read that memory.

use std::sync::{Arc, Weak};

use opencl_rb_core::Result;
use opencl_rb_core::held::Held;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::runtime::members::push_pruning;
use parking_lot::Mutex;

use crate::layout::Layout;
use crate::node::{Bounds, Leaf, Node, State};
use opencl_rb_compiler::types::Type;

pub struct Stored {
    pub memory: Held<Memory>,
    /// Once a user has the buffer, anything may write to it, and so its readers need snapshots.
    pub is_shared: bool,
    pub bounds: Option<Bounds>,
    /// Counts the changes of contents, and of memory.
    pub version: u64,
    readers: Vec<Weak<Node>>,
    ownership: Arc<()>,
}

enum Contents {
    Lazy(Arc<Node>),
    Stored(Stored),
}

pub struct Storage(Mutex<Contents>);

impl Stored {
    pub fn new(memory: Held<Memory>, is_shared: bool, bounds: Option<Bounds>) -> Self {
        Self { memory, is_shared, bounds, version: 0, readers: Vec::new(), ownership: Arc::default() }
    }

    /// Over memory from the pool.
    pub fn private(memory: Arc<Memory>, bounds: Option<Bounds>) -> Self {
        let (address, context) = (memory.driver.address(), memory.context.state.clone());
        Self::new(Held::new("pooled buffer", address, &context, memory), false, bounds)
    }

    /// The elements as they are now, whatever is written later.
    pub fn read(&mut self, ty: Type, layout: Layout) -> Result<Arc<Node>> {
        let mut leaf = Leaf { owner: Arc::downgrade(&self.ownership), ..Leaf::alone(self.memory.get()?, layout) };
        if self.is_shared {
            guard(&mut leaf, ty)?;
        }
        let node = Node::stored(ty, leaf, self.bounds);
        push_pruning(&mut self.readers, Arc::downgrade(&node));
        Ok(node)
    }

    /// Those that still read the memory, and may read these elements.
    pub fn readers_of(&mut self, layout: &Layout) -> Vec<(Arc<Node>, Leaf)> {
        let (mut found, ownership) = (Vec::new(), Arc::as_ptr(&self.ownership));
        self.readers.retain(|reader| {
            let Some(node) = reader.upgrade() else { return false };
            node.with_state(|state| match state {
                State::Stored(leaf) if leaf.owner.as_ptr() == ownership => {
                    found.extend(leaf.layout.may_meet(layout).then(|| (node.clone(), leaf.clone())));
                    true
                }
                _ => false,
            })
        });
        found
    }

    pub fn share(&mut self) -> Result<Held<Memory>> {
        let memory = self.memory.get()?;
        if !self.is_shared {
            for node in self.readers.iter().filter_map(Weak::upgrade) {
                node.with_state(|state| match state {
                    State::Stored(leaf) if Arc::ptr_eq(&leaf.memory, &memory) => guard(leaf, node.ty),
                    _ => Ok(()),
                })?;
            }
            self.is_shared = true;
            self.note_write();
        }
        Ok(self.memory.clone())
    }

    pub fn note_write(&mut self) {
        (self.bounds, self.version) = (None, self.version + 1);
    }

    /// Its readers keep the old memory.
    pub fn replace_memory(&mut self, memory: Arc<Memory>) {
        *self = Self { version: self.version + 1, ..Self::private(memory, None) };
    }
}

fn guard(leaf: &mut Leaf, ty: Type) -> Result<()> {
    let extent = leaf.layout.extent();
    leaf.snapshot = Some((leaf.memory.snapshot(extent.start * ty.size(), extent.len() * ty.size())?, extent.start));
    Ok(())
}

impl Storage {
    pub fn lazy(node: Arc<Node>) -> Arc<Self> {
        Arc::new(Self(Contents::Lazy(node).into()))
    }

    pub fn stored(stored: Stored) -> Arc<Self> {
        Arc::new(Self(Contents::Stored(stored).into()))
    }

    /// Gives the node instead if that has not run. Memory that the node has got meanwhile becomes ours.
    pub fn with_stored<T>(&self, look: impl FnOnce(&mut Stored) -> T) -> std::result::Result<T, Arc<Node>> {
        let mut contents = self.0.lock();
        if let Contents::Lazy(node) = &*contents {
            let adopted = node.with_state(|state| {
                let State::Stored(leaf) = state else { return None };
                let stored =
                    Stored { readers: vec![Arc::downgrade(node)], ..Stored::private(leaf.memory.clone(), node.bounds) };
                leaf.owner = Arc::downgrade(&stored.ownership);
                Some(stored)
            });
            *contents = Contents::Stored(adopted.ok_or_else(|| node.clone())?);
        }
        match &mut *contents {
            Contents::Stored(stored) => Ok(look(stored)),
            Contents::Lazy(node) => Err(node.clone()),
        }
    }
}
