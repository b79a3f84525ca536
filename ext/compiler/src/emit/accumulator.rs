//! A fold's running result: in a work-item's loop, across a vector's lanes, and across a team.

use super::member::{Member, WARP, element};
use super::writer::Writer;
use crate::function::{Fold, Function};
use crate::ir::{Expr, Space, Statement, Ty, Unroll, Variable, WorkItem};
use crate::operations::Op;
use crate::types::{Constant, Type};

/// A value, and for a search its position.
type State = Vec<Expr>;

pub struct Accumulator<'a> {
    fold: &'a Fold,
    state: State,
    /// For a long sum of reals: the total of the finished runs, and what rounding has lost of it.
    settled: Option<[Expr; 2]>,
}

impl<'a> Accumulator<'a> {
    pub fn begin(writer: &mut Writer, fold: &'a Fold, position: Option<Type>, lanes: usize, is_long: bool) -> Self {
        let mut start = |stem, constant| writer.name(stem, Expr::Constant(constant).widened(lanes));
        // If nothing displaces the identity, the first element equals it.
        let position = position.map(|ty| start("where", Constant::integer(ty, 0)));
        let state = [start("total", fold.identity)].into_iter().chain(position).collect();
        let settled =
            (is_long && fold.is_real_sum()).then(|| ["settled", "lost"].map(|stem| start(stem, fold.identity)));
        Self { fold, state, settled }
    }

    pub fn has_runs(&self) -> bool {
        self.settled.is_some()
    }

    pub fn total(&self) -> &Expr {
        &self.state[0]
    }

    /// Whether a value that comes twice changes nothing.
    pub fn ignores_repeats(&self) -> bool {
        self.fold.finds_position
            || matches!(self.fold.combine, Function::Row(Op::Minimum | Op::Maximum | Op::And | Op::Or, _))
    }

    /// Positions come in rising order, so the first of equals stays.
    pub fn add(&self, writer: &mut Writer, value: &Expr, position: Option<&Expr>) {
        let combined = |one: &Expr, other: &Expr| Expr::apply(self.fold.combine.clone(), &[one.clone(), other.clone()]);
        let Some(position) = position else { return writer.assign(self.total(), combined(self.total(), value)) };
        let wins = writer.name("wins", combined(value, self.total()));
        [value, position].into_iter().zip(&self.state).for_each(|(new, old)| writer.assign(old, wins.select(new, old)));
    }

    /// Ends a short run, by Knuth's exact sum of two reals.
    pub fn settle(&self, writer: &mut Writer) {
        let (Some([settled, lost]), run) = (&self.settled, self.total()) else { return };
        let sum = writer.name("sum", settled.with(Op::Add, run));
        let taken = writer.name("taken", sum.with(Op::Subtract, settled));
        let missing = [settled.with(Op::Subtract, &sum.with(Op::Subtract, &taken)), run.with(Op::Subtract, &taken)];
        writer.assign(lost, lost.with(Op::Add, &missing[0].with(Op::Add, &missing[1])));
        writer.assign(settled, sum);
        writer.assign(run, Expr::Constant(self.fold.identity));
    }

    /// The fold's value, and position, in every member of the team.
    pub fn end(mut self, writer: &mut Writer, across_lanes: bool, member: Option<&mut Member>) -> State {
        if let Some([settled, lost]) = &self.settled {
            writer.assign(self.total(), settled.under(Op::IsFinite).select(&settled.with(Op::Add, lost), settled));
        }
        while across_lanes && self.total().ty().lanes > 1 {
            let [low, high] = [false, true].map(|is_upper| {
                self.state.iter().map(|it| writer.name("part", Expr::Half(it.clone().into(), is_upper))).collect()
            });
            self.state = low;
            self.join(writer, &high);
        }
        match member {
            Some(member) if member.has_shuffles => self.across_warps(writer, member),
            Some(member) => self.across_local_memory(writer, member),
            None => {}
        }
        self.state
    }

    /// Takes in another's result, whose position may be the earlier.
    fn join(&self, writer: &mut Writer, other: &State) {
        let ([own, place], [value, position]) = (&self.state[..], &other[..]) else {
            return self.add(writer, &other[0], None);
        };
        let beats = |one: &Expr, other: &Expr| Expr::apply(self.fold.combine.clone(), &[one.clone(), other.clone()]);
        let is_earlier_equal = beats(own, value).under(Op::Not).with(Op::And, &position.with(Op::Less, place));
        let wins = writer.name("wins", beats(value, own).with(Op::Or, &is_earlier_equal));
        other.iter().zip(&self.state).for_each(|(new, old)| writer.assign(old, wins.select(new, old)));
    }

    /// One for each part of the state.
    fn arrays(&self, writer: &mut Writer, member: &mut Member) -> Vec<Variable> {
        self.state.iter().enumerate().map(|(part, value)| member.array(writer, value.ty(), part)).collect()
    }

    fn put(&self, writer: &mut Writer, arrays: &[Variable], at: &Expr) {
        arrays.iter().zip(&self.state).for_each(|(array, it)| writer.assign(&element(array, at), it.clone()));
    }

    fn get(&self, writer: &mut Writer, arrays: &[Variable], at: &Expr) {
        arrays.iter().zip(&self.state).for_each(|(array, it)| writer.assign(it, element(array, at)));
    }

    fn join_stored(&self, writer: &mut Writer, arrays: &[Variable], at: &Expr) {
        let other = arrays.iter().map(|array| writer.name("other", element(array, at))).collect();
        self.join(writer, &other);
    }

    fn across_local_memory(&self, writer: &mut Writer, member: &mut Member) {
        let (arrays, id) = (self.arrays(writer, member), Expr::WorkItem(WorkItem::LocalId, 0, Type::Uint));
        writer.block.push(Statement::Barrier(Space::Local));
        self.put(writer, &arrays, &id);
        let variable = writer.variable("reach", Type::Int);
        let reach = Expr::from(&variable);
        let body = writer.nested(|writer| {
            writer.block.push(Statement::Barrier(Space::Local));
            writer.only_if(Some(member.number.is_below(&reach)), |writer| {
                self.join_stored(writer, &arrays, &(&id + &reach * &member.gap));
                self.put(writer, &arrays, &id);
            });
        });
        let (first, condition) = (&member.size / 2, Expr::from(0).is_below(&reach));
        writer.block.push(Statement::For { variable, first, condition, next: reach / 2, unroll: Unroll::By(1), body });
        writer.block.push(Statement::Barrier(Space::Local));
        self.get(writer, &arrays, &(id - &member.number * &member.gap));
    }

    fn across_warps(&self, writer: &mut Writer, member: &mut Member) {
        for distance in (0..WARP.ilog2()).map(|bit| 1 << bit) {
            writer.only_if(Some(Expr::from(distance).is_below(&member.size)), |writer| {
                let shuffled = |it: &Expr| Expr::Shuffle([it.clone(), distance.into()].into());
                let other = self.state.iter().map(|it| writer.name("other", shuffled(it))).collect();
                self.join(writer, &other);
            });
        }
        let (arrays, id) = (self.arrays(writer, member), Expr::WorkItem(WorkItem::LocalId, 0, Type::Uint));
        writer.only_if(Some(Expr::from(WARP).is_below(&member.size)), |writer| {
            writer.block.push(Statement::Barrier(Space::Local));
            writer.only_if(Some((&id % WARP).is(0)), |writer| self.put(writer, &arrays, &(&id / WARP)));
            writer.block.push(Statement::Barrier(Space::Local));
            let leader = writer.name("leader", (&id - &member.number) / WARP);
            self.get(writer, &arrays, &leader);
            let variable = writer.variable("warp", Type::Int);
            let warp = Expr::from(&variable);
            let body = writer.nested(|writer| self.join_stored(writer, &arrays, &(&leader + &warp)));
            let condition = warp.is_below(&member.size / WARP);
            writer.block.push(Statement::For {
                variable,
                first: 1.into(),
                condition,
                next: warp + 1,
                unroll: Unroll::By(1),
                body,
            });
        });
    }
}

/// `value` in the lanes below `count`, and the fold's identity in the others.
pub fn padded(fold: &Fold, value: &Expr, count: &Expr, lanes: usize) -> Expr {
    let is_live = Expr::LaneNumbers(Ty { scalar: Type::Int, lanes }).with(Op::Less, &count.cast(Type::Int));
    is_live.select(value, &Expr::Constant(fold.identity))
}
