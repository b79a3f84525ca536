//! A work-item's place in its team, and the ways in which members trade values.

use super::writer::Writer;
use crate::ir::{Expr, Space, Statement, Ty, Unroll, Variable, WorkItem};
use crate::loops::Team;
use crate::passes::spread;
use crate::types::Type;

/// The neighbours that can trade by shuffles.
pub const WARP: usize = 32;

pub struct Member {
    pub team: Team,
    pub size: Expr,
    pub number: Expr,
    /// Between the local ids of two members.
    pub gap: Expr,
    pub has_shuffles: bool,
    /// In local memory, each with the part of a fold's state that it is for. Folds take turns with them.
    arrays: Vec<(Variable, usize)>,
}

impl Member {
    /// Also gives the number of its task among the group's.
    pub fn new(writer: &mut Writer, team: Team, is_whole_group: bool) -> (Self, Expr) {
        let id = Expr::WorkItem(WorkItem::LocalId, 0, Type::Uint).cast(Type::Int);
        let (size, number, gap, task) = if is_whole_group {
            (team.size.into(), id, 1.into(), 0.into())
        } else {
            let low = if team.is_interleaved { writer.loops.tasks_per_group } else { team.size };
            let size = writer.setting("team", team.size as i64);
            let each = writer.setting("tasks_per_group", writer.loops.tasks_per_group as i64);
            let high = &id >> writer.setting("low_bits", low.ilog2().into());
            match team.is_interleaved {
                true => (size, high, each.clone(), id & (each - 1)),
                false => (size.clone(), id & (size - 1), 1.into(), high),
            }
        };
        let has_shuffles = writer.target.takes_ptx && !team.is_interleaved && writer.loops.group_size >= WARP;
        (Self { team, size, number: writer.name_index("member", number), gap, has_shuffles, arrays: Vec::new() }, task)
    }

    pub fn array(&mut self, writer: &mut Writer, ty: Ty, part: usize) -> Variable {
        let known = self.arrays.iter().position(|it| it.0.ty == ty && it.1 == part).unwrap_or_else(|| {
            self.arrays.push((writer.variable("shared", ty), part));
            self.arrays.len() - 1
        });
        self.arrays[known].0.clone()
    }

    /// For each bit of its number in turn, has `meet` take the bit, and `value` as the member has it who differs in
    /// that bit.
    pub fn trade(&mut self, writer: &mut Writer, value: &Expr, meet: impl Fn(&mut Writer, &Expr, &Expr)) {
        let by_shuffles = if self.has_shuffles { WARP } else { 1 };
        for bit in (0..by_shuffles.ilog2()).map(|bit| Expr::from(1 << bit)) {
            writer.only_if(Some(bit.is_below(&self.size)), |writer| {
                let other = writer.name("other", Expr::Shuffle([value.clone(), bit.clone()].into()));
                meet(writer, &bit, &other);
            });
        }
        let (array, id, variable) = (
            self.array(writer, value.ty(), 0),
            Expr::WorkItem(WorkItem::LocalId, 0, Type::Uint),
            writer.variable("bit", Type::Int),
        );
        let bit = Expr::from(&variable);
        let body = writer.nested(|writer| {
            writer.block.push(Statement::Barrier(Space::Local));
            writer.assign(&element(&array, &id), value.clone());
            writer.block.push(Statement::Barrier(Space::Local));
            let other = writer.name("other", element(&array, &(id ^ &bit)));
            meet(writer, &bit, &other);
        });
        let (first, condition) = (by_shuffles.into(), bit.is_below(&self.size));
        writer.block.push(Statement::For { variable, first, condition, next: bit * 2, unroll: Unroll::By(1), body });
    }

    /// They belong at the kernel's top.
    pub fn declarations(&self, writer: &Writer) -> impl Iterator<Item = Statement> {
        // Along a row, the largest that a group may be, so that a smaller one takes no other kernel.
        let length = if self.team.is_interleaved { writer.loops.group_size } else { spread::group_size(writer.target) };
        self.arrays.iter().map(move |(array, _)| Statement::array(Space::Local, array.clone(), length))
    }
}

pub fn element(array: &Variable, at: &Expr) -> Expr {
    Expr::Element(array.clone(), at.clone().into())
}
