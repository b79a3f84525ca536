//! Writes into an array, once the lazy values that read those elements are out of the way.

use std::sync::Arc;

use opencl_rb_compiler::function::Function;
use opencl_rb_compiler::graph::{NARROW, Operation, Output};
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape;
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::commands::buffer::Fill;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::{Result, refuse};
use smallvec::smallvec;

use crate::algorithms::surroundings::Surroundings;
use crate::array::Array;
use crate::capture::Capture;
use crate::elementwise::Operand;
use crate::evaluate::Run;
use crate::launch::provided;
use crate::layout::{Layout, broadcast};
use crate::node::{Input, Leaf, Node, State};
use crate::number::Number;
use crate::runtime::Session;
use crate::storage::Stored;

/// Beyond this many small copies, one large one is quicker.
const MOST_SMALL_COPIES: usize = 8;

struct Assignment<'a> {
    target: &'a Array,
    value: Arc<Node>,
    /// The value, where it is one number.
    number: Option<Constant>,
    mask: Option<Arc<Node>>,
}

/// What stands in a write's way.
struct Obstacles {
    memory: Arc<Memory>,
    version: u64,
    is_shared: bool,
    readers: Vec<(Arc<Node>, Leaf)>,
}

impl Obstacles {
    /// The distinct layouts of the readers, and the elements from the first of them to the last.
    fn footprint(&self) -> (Vec<&Layout>, std::ops::Range<usize>) {
        let mut layouts = Vec::new();
        for (_, leaf) in &self.readers {
            if layouts.len() <= MOST_SMALL_COPIES && !layouts.contains(&&leaf.layout) {
                layouts.push(&leaf.layout);
            }
        }
        let extents = self.readers.iter().map(|(_, leaf)| leaf.layout.extent());
        (layouts, extents.reduce(|all, it| all.start.min(it.start)..all.end.max(it.end)).unwrap_or(0..0))
    }

    /// The elements that it takes to preserve them.
    fn burden(&self) -> usize {
        let (layouts, cover) = self.footprint();
        let apart = layouts.iter().map(|layout| layout.reach()).sum();
        if layouts.len() > MOST_SMALL_COPIES { cover.len() } else { cover.len().min(apart) }
    }
}

impl Session<'_> {
    /// The value and the mask broadcast to the target. With a mask, no other element is written.
    pub fn assign(&self, target: &Array, value: Operand, mask: Option<&Array>) -> Result<()> {
        refuse_broadcast_view(target)?;
        let (ty, shape) = (target.ty, target.shape());
        let input = match value {
            Operand::Number(number) => self.number_input(number, ty)?,
            Operand::Array(array) => self.cast_node(assignable(array, ty, shape)?.node()?, ty)?.into(),
        };
        let number = match (&input, value) {
            (Input::Number(number), _) => Some(*number),
            (_, Operand::Number(Number::Integer(0))) => Some(Constant { ty, bits: 0 }),
            _ => None,
        };
        let value = Node::lazy(Operation::Map(Function::Row(Op::Copy, ty)), smallvec![input], ty, shape.clone(), None);
        let mask = mask
            .map(|mask| self.cast_node(mask.view(mask.layout.broadcast_to(shape)?).node()?, Type::Bool))
            .transpose()?;
        // Nothing is written unless all of it can be computed.
        let doubtful: Vec<_> = mask.iter().chain([&value]).filter(|node| node.may_fail()).cloned().collect();
        if !doubtful.is_empty() {
            self.evaluate(&doubtful)?;
        }
        drop(doubtful);
        let assignment = Assignment { target, value, number, mask };
        while target.size() > 0 && !self.try_to_assign(&assignment)? {}
        Ok(())
    }

    fn obstacles(&self, target: &Array) -> Result<Obstacles> {
        self.with_stored(target, |stored| {
            let (memory, readers) = (stored.memory.get()?, stored.readers_of(&target.layout));
            Ok(Obstacles { memory, version: stored.version, is_shared: stored.is_shared, readers })
        })
    }

    /// False if another thread got in the way.
    fn try_to_assign(&self, assignment: &Assignment) -> Result<bool> {
        let (target, queue) = (assignment.target, self.queue()?);
        let (obstacles, size) = (self.obstacles(target)?, target.ty.size());
        let (room, burden) = (obstacles.memory.size / size, obstacles.burden());
        let is_most = burden > 0 && 2 * target.size() >= room && burden >= room - target.size();
        if let Some(around) = Surroundings::of(&target.layout, room, target.ty)
            .filter(|_| is_most && !obstacles.is_shared && assignment.mask.is_none())
        {
            return self.assign_elsewhere(assignment, &obstacles, &around);
        }
        let number = assignment.number.filter(|_| assignment.mask.is_none() && target.layout.is_contiguous());
        self.past_obstacles(target, obstacles, |memory, is_clear| match number {
            Some(number) => {
                let pattern = u128::from(number.bits).to_le_bytes()[..size].into();
                let fill = Fill::new(memory.clone(), pattern, target.layout.offset * size, target.size() * size)?;
                provided(self.host, is_clear, |host| fill.run(&Order::on(&queue, host)))
            }
            None => {
                let capture = assignment.capture(self, room)?;
                let mut run = Run::new(self, &capture, self.prepare(&capture.builder.graph, &[])?)?;
                run.outputs.push((memory.clone(), target.layout.offset));
                let is_done = run.launch_provided(&queue, self.host, &|| is_clear() && !capture.is_stale())?;
                Ok(is_done.then(|| run.finish()).is_some())
            }
        })
    }

    /// For a hand-written kernel that changes the target. See `past_obstacles`.
    pub(crate) fn write_in_place(
        &self,
        target: &Array,
        write: impl Fn(&Arc<Memory>, &dyn Fn() -> bool) -> Result<bool>,
    ) -> Result<()> {
        while !self.past_obstacles(target, self.obstacles(target)?, &write)? {}
        Ok(())
    }

    /// Moves the readers, and has `write` start its command, provided that the way is still clear.
    fn past_obstacles(
        &self,
        target: &Array,
        mut obstacles: Obstacles,
        write: impl Fn(&Arc<Memory>, &dyn Fn() -> bool) -> Result<bool>,
    ) -> Result<bool> {
        let context = self.context()?;
        if context.collector.is_cheaper_than_copying(self.host, obstacles.burden() * target.ty.size()) {
            drop(obstacles);
            context.collector.collect(self.host, &context.pool, false)?;
            obstacles = self.obstacles(target)?;
        }
        self.move_readers(&obstacles, target.ty)?;
        let Obstacles { memory, version, is_shared, readers } = obstacles;
        // Their snapshots would be copied a second time.
        drop(readers);
        // Another array may lie over the same buffer, and be read by the value.
        if is_shared {
            Order::on(&self.queue()?, self.host).prepare_to_write(&memory)?;
        }
        let is_clear = |stored: &mut Stored| stored.version == version && stored.readers_of(&target.layout).is_empty();
        let is_done = write(&memory, &|| target.storage.with_stored(is_clear).unwrap_or(false))?;
        _ = target.storage.with_stored(|stored| is_done.then(|| stored.note_write()));
        Ok(is_done)
    }

    /// Writes to new memory, which the array then takes, and leaves the old to its readers. Nothing that they read
    /// is copied: only what lies around the target.
    fn assign_elsewhere(&self, assignment: &Assignment, obstacles: &Obstacles, around: &Surroundings) -> Result<bool> {
        let (target, queue, old) = (assignment.target, self.queue()?, &obstacles.memory);
        let room = old.size / target.ty.size();
        let (new, capture) = (self.allocate(target.ty, room)?, assignment.capture(self, room)?);
        let prepared = match self.known_plan(&capture.builder.graph) {
            Some(known) => known,
            None => self.prepare(&capture.builder.graph, around.kernel(old, self.target()).as_slice())?,
        };
        let mut run = Run::new(self, &capture, prepared)?;
        run.outputs.push((new.clone(), target.layout.offset));
        run.launch(&queue, self.host)?;
        let is_unchanged =
            || !capture.is_stale() && target.storage.with_stored(|it| it.version == obstacles.version).unwrap_or(false);
        if !around.copy(self, old, &new, &is_unchanged)? {
            return Ok(false);
        }
        _ = target.storage.with_stored(|stored| stored.replace_memory(new));
        run.finish();
        Ok(true)
    }

    /// Gives each reader a copy: of its own elements, or of the one piece that covers all, whichever is less.
    fn move_readers(&self, obstacles: &Obstacles, ty: Type) -> Result<()> {
        let ((layouts, cover), old) = (obstacles.footprint(), &obstacles.memory);
        // A reader that has moved meanwhile already has what it needs, and our copy may not.
        let relocate = |node: &Node, leaf: &Leaf, memory: &Arc<Memory>, layout: Layout| {
            node.with_state(|state| match state {
                State::Stored(now) if now.is_same_place(leaf) => *now = Leaf::alone(memory.clone(), layout),
                _ => {}
            })
        };
        if obstacles.burden() == cover.len() {
            let Some(copy) = (!cover.is_empty()).then(|| self.copy_span(old, ty, cover.clone())).transpose()? else {
                return Ok(());
            };
            for (node, leaf) in &obstacles.readers {
                relocate(node, leaf, &copy, Layout { offset: leaf.layout.offset - cover.start, ..leaf.layout.clone() });
            }
            return Ok(());
        }
        for layout in layouts {
            let sides =
                layout.shape.iter().zip(&layout.strides).map(|(&side, &stride)| if stride == 0 { 1 } else { side });
            let once = Layout { shape: sides.collect(), ..layout.clone() };
            let copy = self.copy_elements(Leaf::alone(old.clone(), once.clone()), ty)?;
            let moved = Layout::dense(once.shape).broadcast_to(&layout.shape)?;
            let readers = obstacles.readers.iter().filter(|(_, leaf)| leaf.layout == *layout);
            readers.for_each(|(node, leaf)| relocate(node, leaf, &copy, moved.clone()));
        }
        Ok(())
    }
}

impl Assignment<'_> {
    fn capture(&self, session: &Session, room: usize) -> Result<Capture> {
        let mut capture = Capture::with_room_for(self.mask.iter().chain([&self.value]));
        let mut id_of = |node| {
            let visit = capture.visit(node);
            capture.visits[visit].id
        };
        let (mask, value) = (self.mask.as_ref().map(&mut id_of), id_of(&self.value));
        if !capture.wanted_again.is_empty() {
            session.evaluate(
                &capture.wanted_again.iter().map(|&visit| capture.visits[visit].node.clone()).collect::<Vec<_>>(),
            )?;
            return self.capture(session, room);
        }
        // A node of its own, which nothing else can take for a place to read the value from. It is the last.
        let graph = &mut capture.builder.graph;
        graph.nodes.push(graph.nodes[value].clone());
        graph.outputs.push(Output {
            node: graph.nodes.len() - 1,
            placement: Some(self.target.layout.placement()),
            mask,
        });
        graph.has_wide_buffers |= room >= NARROW;
        Ok(capture)
    }
}

pub(crate) fn refuse_broadcast_view(target: &Array) -> Result<()> {
    if target.layout.repeats() {
        refuse!(Argument, "cannot assign to a broadcast view");
    }
    Ok(())
}

/// For a target of this type and these sides. It loses its leading sides of one that the target lacks.
pub(crate) fn assignable(array: &Array, ty: Type, sides: &[usize]) -> Result<Array> {
    let Layout { shape, strides, offset } = &array.layout;
    let extra = shape.len().saturating_sub(sides.len());
    if shape::count(&shape[..extra]) != 1 || broadcast(&shape[extra..], sides)?[..] != *sides {
        refuse!(Argument, "cannot assign shape {shape:?} to shape {sides:?}");
    }
    let kind = |ty: Type| [ty != Type::Bool, ty.is_inexact(), ty.is_complex()];
    if kind(array.ty) > kind(ty) {
        let advice = if array.ty.is_complex() { "take their real part" } else { "cast them" };
        refuse!(Type, "cannot assign {} values to a {ty} array; {advice} first", array.ty);
    }
    Ok(array.view(Layout { shape: shape[extra..].into(), strides: strides[extra..].into(), offset: *offset }))
}
