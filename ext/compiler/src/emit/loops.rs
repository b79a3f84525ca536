//! A kernel that is generated whole: its tasks, and their passes over the inner ranges.

use super::accumulator::{Accumulator, padded};
use super::member::{Member, element};
use super::scanner::Scanner;
use super::writer::Writer;
use crate::function::Fold;
use crate::ir::{Block, Entry, Expr, Kernel, Space, Statement, Ty, Unroll, Variable, WorkItem};
use crate::loops::{Capacity, Loops};
use crate::nest::{AxisId, Nest, Term, TermId};
use crate::passes::order::{Item, Pass, order};
use crate::target::Target;
use crate::types::Type;

/// A sum of reals adds this many steps in a row, at most.
const RUN: usize = 16;
/// For a body of up to so many items, the steps that go together.
const BATCHES: [(usize, usize); 2] = [(4, 8), (16, 4)];

struct Tasks<'a> {
    writer: Writer<'a>,
    member: Option<Member>,
    /// False in a work-item past the last task, which repeats that task so as to reach every barrier.
    is_active: Option<Expr>,
    /// The array of each term that a pass has kept.
    kept: Vec<Option<Variable>>,
}

/// One iteration of a pass's innermost loop.
#[derive(Default)]
struct Iteration<'a> {
    step: Option<Expr>,
    /// False where it lies past the end, and repeats the last.
    is_inside: Option<Expr>,
    scanners: &'a [(TermId, Scanner<'a>)],
    /// Stores wait for a loop of their own.
    defers_stores: bool,
}

pub fn kernel(nest: &Nest, loops: &Loops, target: &Target) -> Kernel {
    let writer = Writer::new(nest, loops, target);
    let mut tasks = Tasks { writer, member: None, is_active: None, kept: vec![None; nest.terms.len()] };
    let items = order(nest, loops, target);
    if target.is_cpu() {
        tasks.in_a_run(&items)
    } else {
        tasks.one_each(&items)
    }
    let mut body: Block = tasks.member.iter().flat_map(|member| member.declarations(&tasks.writer)).collect();
    body.append(&mut tasks.writer.block);
    let label = nest.folds().map(|_| "reduce").chain(nest.scans().map(|_| "scan")).next().unwrap_or("map");
    tasks.writer.finish(label, Entry::Generated(body))
}

impl<'a> Tasks<'a> {
    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let around = std::mem::take(&mut self.writer.block);
        write(self);
        std::mem::replace(&mut self.writer.block, around)
    }

    fn only_if(&mut self, condition: Expr, write: impl FnOnce(&mut Self)) {
        let then = self.nested(write);
        self.writer.block.push(Statement::If { condition, then, otherwise: Block::new() });
    }

    /// From `first` up to `end`.
    fn repeat(
        &mut self,
        stem: &str,
        [first, end, step]: [Expr; 3],
        unroll: Unroll,
        write: impl FnOnce(&mut Self, Expr),
    ) {
        let variable = self.writer.variable(stem, self.writer.index);
        let at = Expr::from(&variable);
        let body = self.nested(|tasks| write(tasks, at.clone()));
        self.writer.block.push(Statement::For {
            variable,
            first,
            condition: at.is_below(end),
            next: at + step,
            unroll,
            body,
        });
    }

    /// The group's first task, and the count of all.
    fn first_task(&mut self) -> (Expr, Expr) {
        let (loops, writer) = (self.writer.loops, &mut self.writer);
        let each = writer.setting("tasks_per_group", loops.tasks_per_group as i64);
        let first =
            writer.name_index("first", Expr::WorkItem(WorkItem::Group, 0, Type::Uint).cast(writer.index) * each);
        (first, writer.setting("tasks", loops.tasks(writer.nest) as i64))
    }

    fn in_a_run(&mut self, items: &[Item]) {
        let (first, count) = self.first_task();
        let past = (&first + self.writer.setting("tasks_per_group", 0)).least(count);
        let past = self.writer.name_index("past", past);
        self.repeat("task", [first, past, 1.into()], Unroll::By(1), |tasks, task| tasks.task(&task, items));
    }

    fn one_each(&mut self, items: &[Item]) {
        let (nest, loops) = (self.writer.nest, self.writer.loops);
        let is_exact = |range: usize| {
            loops.capacities[range].is_some_and(|it| it.is_exact) && loops.team_along(nest.last_axis(range)).is_some()
        };
        let is_whole_group = nest.inner_ranges().into_iter().any(is_exact);
        let (member, slot) = loops.team.map(|team| Member::new(&mut self.writer, team, is_whole_group)).unzip();
        self.member = member;
        if is_whole_group {
            return self.task(&Expr::WorkItem(WorkItem::Group, 0, Type::Uint), items);
        }
        let ((first, count), writer) = (self.first_task(), &mut self.writer);
        let wanted = writer.name_index(
            "wanted",
            first + slot.unwrap_or(Expr::WorkItem(WorkItem::LocalId, 0, Type::Uint).cast(Type::Int)),
        );
        self.is_active = Some(writer.name("is_active", wanted.is_below(&count)));
        self.task(&wanted.least(count - 1), items);
    }

    fn task(&mut self, task: &Expr, items: &[Item]) {
        let (outer, writer) = (self.writer.nest.outer(), &mut self.writer);
        writer.decode(outer, task);
        if let Some(axis) = writer.loops.vector.filter(|axis| outer.contains(axis)) {
            let size = writer.size(axis);
            self.count_lanes(axis, &size);
        }
        self.items(items, &Iteration::default());
    }

    fn count_lanes(&mut self, axis: AxisId, end: &Expr) {
        let writer = &mut self.writer;
        if writer.target.is_cpu() || writer.loops.has_loose_lanes {
            let count = (end - &writer.coordinates[axis]).least(writer.loops.lanes);
            writer.live_lanes = Some(writer.name_index("count", count));
        }
    }

    fn items(&mut self, items: &[Item], iteration: &Iteration) {
        for item in items {
            match *item {
                Item::Compute(term) => match iteration.scanners.iter().find(|it| it.0 == term) {
                    Some((_, scanner)) => {
                        let member = self.member.as_mut().filter(|member| scanner.is_along(member.team.axis));
                        let value = scanner.step(&mut self.writer, member);
                        self.writer.values[term] = self.writer.name("v", value);
                    }
                    None => self.writer.compute(term),
                },
                Item::Recall(term) => self.recall(term, iteration),
                Item::Pass(ref pass) => self.pass(pass),
                Item::Store(_) if iteration.defers_stores => {}
                Item::Store(store) => self.store(store, iteration),
            }
        }
    }

    fn recall(&mut self, term: TermId, iteration: &Iteration) {
        if let (Some(array), Some(step)) = (&self.kept[term], &iteration.step) {
            self.writer.values[term] = self.writer.name("v", element(array, step));
        }
    }

    fn store(&mut self, store: usize, iteration: &Iteration) {
        let (store, writer) = (&self.writer.nest.stores[store], &mut self.writer);
        let value = writer.values[store.value].clone();
        let leader = self.member.as_ref().filter(|member| store.access.walk.stride(member.team.axis) == 0);
        let conditions =
            [self.is_active.clone(), iteration.is_inside.clone(), leader.map(|member| member.number.is(0))];
        let (condition, mask) = (conditions.into_iter().flatten().reduce(|all, it| all.and(&it)), store.mask);
        writer.only_if(condition, |writer| writer.store(store, &value, mask.map(|mask| writer.values[mask].clone())));
    }

    fn fold_of(&self, term: TermId) -> (&'a Fold, TermId, Option<TermId>) {
        match &self.writer.nest.terms[term] {
            Term::Fold { fold, value, position, .. } => (fold, *value, *position),
            other => unreachable!("a pass folds {other:?}"),
        }
    }

    fn pass(&mut self, pass: &Pass) {
        let (nest, loops) = (self.writer.nest, self.writer.loops);
        let (axis, capacity) = (nest.last_axis(pass.range), loops.capacities[pass.range]);
        let is_unrolled = capacity.is_some_and(|capacity| capacity.is_unrolled);
        let mut totals = Vec::new();
        for &term in &pass.folds {
            let ((fold, _, position), lanes) =
                (self.fold_of(term), self.writer.lanes_of(self.writer.dependence[term] | 1 << axis));
            totals.push(Accumulator::begin(
                &mut self.writer,
                fold,
                position.map(|it| nest.type_of(it)),
                lanes,
                !is_unrolled,
            ));
        }
        let mut scanners = Vec::new();
        for item in &pass.body {
            if let Item::Compute(term) = *item
                && let Term::Scan(scan) = &nest.terms[term]
            {
                let lanes = self.writer.lanes_of(self.writer.dependence[term]);
                scanners.push((term, Scanner::begin(&mut self.writer, scan, lanes)));
            }
        }

        // All loads are then in flight before the first store, which might alias them.
        let defers_stores = is_unrolled && loops.team_along(axis).is_some();
        let stored = pass.stores.iter().flat_map(|&store| nest.stores[store].terms()).filter(|_| defers_stores);
        let mut deferred: Vec<_> = stored.filter(|&term| self.writer.dependence[term] >> axis & 1 == 1).collect();
        deferred.dedup();
        let keeps: Vec<_> =
            pass.keeps.iter().chain(&deferred).map(|&term| (term, self.array_for(term, capacity))).collect();

        let outer_lanes = self.writer.live_lanes.clone();
        self.walk(&nest.ranges[pass.range].axes, pass, &totals, &mut |tasks, iteration| {
            let iteration = Iteration { scanners: &scanners, defers_stores, ..iteration };
            tasks.items(&pass.body, &iteration);
            for ((term, array), step) in keeps.iter().zip(iteration.step.iter().cycle()) {
                tasks.writer.assign(&element(array, step), tasks.writer.values[*term].clone());
            }
            pass.folds.iter().zip(&totals).for_each(|(&term, total)| tasks.accumulate(term, total, axis, &iteration));
        });
        keeps.into_iter().for_each(|(term, array)| self.kept[term] = Some(array));
        if defers_stores && !pass.stores.is_empty() {
            self.walk(&[axis], pass, &[], &mut |tasks, iteration| {
                deferred.iter().for_each(|&term| tasks.recall(term, &iteration));
                pass.stores.iter().for_each(|&store| tasks.store(store, &iteration));
            });
        }
        self.writer.live_lanes = outer_lanes;
        for (&term, total) in pass.folds.iter().zip(totals) {
            let member = self.member.as_mut().filter(|member| member.team.axis == axis);
            let state = total.end(&mut self.writer, loops.vector == Some(axis), member);
            let found = nest.terms.iter().position(|other| *other == Term::Found(term));
            found.zip(state.get(1)).inspect(|(found, position)| self.writer.values[*found] = position.cast(Type::Long));
            self.writer.values[term] = state[0].clone();
        }
    }

    fn array_for(&mut self, term: TermId, capacity: Option<Capacity>) -> Variable {
        let ty =
            Ty { scalar: self.writer.nest.type_of(term), lanes: self.writer.lanes_of(self.writer.dependence[term]) };
        let array = self.writer.variable("kept", ty);
        self.writer.block.push(Statement::array(
            Space::Private,
            array.clone(),
            capacity.map_or(1, |capacity| capacity.steps),
        ));
        array
    }

    fn accumulate(&mut self, term: TermId, total: &Accumulator, axis: AxisId, iteration: &Iteration) {
        let ((fold, value, position), writer) = (self.fold_of(term), &mut self.writer);
        let (mut value, position) = (writer.values[value].clone(), position.map(|it| writer.values[it].clone()));
        // Past the end, lanes repeat the last element, unless a scan has gone on through them.
        if total.ignores_repeats() && writer.nest.scans().next().is_none() {
            return total.add(writer, &value, position.as_ref());
        }
        if let Some(count) = writer.live_lanes.clone().filter(|_| writer.loops.vector == Some(axis)) {
            let lanes = writer.loops.lanes;
            value = writer.name("live", value.widened(lanes));
            writer.only_if(Some(count.is_below(lanes)), |writer| {
                writer.assign(&value, padded(fold, &value, &count, lanes))
            });
        }
        writer.only_if(iteration.is_inside.clone(), |writer| total.add(writer, &value, position.as_ref()));
    }

    /// A place past the end repeats the last. Without a branch, the loads of several steps can start at once.
    fn clamped(&mut self, wanted: Expr, end: &Expr, lanes: usize) -> (Expr, Expr) {
        let wanted = self.writer.name_index("wanted", wanted);
        (self.writer.name_index("i", wanted.least(end - lanes)), self.writer.name("is_inside", wanted.is_below(end)))
    }

    /// How many steps of a GPU's light loop go together. It divides a sum's run.
    fn batch(&self, pass: &Pass) -> Option<usize> {
        let mut sizes = BATCHES.into_iter().filter(|_| !self.writer.target.is_cpu() && pass.is_innermost());
        sizes.find(|(items, _)| pass.body.len() <= *items).map(|(_, steps)| steps)
    }

    /// Loops over the axes, and has `body` write what happens inside.
    fn walk(
        &mut self,
        axes: &[AxisId],
        pass: &Pass,
        totals: &[Accumulator],
        body: &mut dyn FnMut(&mut Self, Iteration),
    ) {
        let (axis, loops) = (axes[0], self.writer.loops);
        let (begin, end) = self.writer.bounds(axis);
        if axes.len() > 1 {
            return self.repeat("i", [begin, end, 1.into()], Unroll::By(1), |tasks, at| {
                tasks.writer.coordinates[axis] = at;
                tasks.walk(&axes[1..], pass, totals, body);
            });
        }
        let (lanes, member) = (loops.lanes_along(axis), self.member.as_ref().filter(|member| member.team.axis == axis));
        let (first, stride) =
            member.map_or((begin.clone(), lanes.into()), |it| (&begin + &it.number * lanes, &it.size * lanes));
        let is_shared = member.is_some();
        let mut enter = |tasks: &mut Self, at: Expr, iteration| {
            tasks.writer.coordinates[axis] = at;
            if lanes > 1 {
                tasks.count_lanes(axis, &end);
            }
            body(tasks, iteration);
        };
        match loops.capacities[pass.range] {
            Some(Capacity { steps, is_exact: true, .. }) => {
                let back =
                    if is_shared { self.writer.name_index("back", &begin + &stride * steps - &end) } else { 0.into() };
                self.repeat("step", [0.into(), steps.into(), 1.into()], Unroll::Fully, |tasks, step| {
                    let at = tasks.writer.name_index("i", first - back + &step * stride);
                    let is_inside = is_shared.then(|| tasks.writer.name("is_inside", begin.is_below(&at + 1)));
                    enter(tasks, at, Iteration { step: Some(step), is_inside, ..Iteration::default() });
                })
            }
            Some(Capacity { steps, is_unrolled: true, .. }) => {
                let mut write = |tasks: &mut Self, step: Expr| {
                    let (at, is_inside) = tasks.clamped(&first + &step * &stride, &end, lanes);
                    let iteration = Iteration { step: Some(step), ..Iteration::default() };
                    match is_shared {
                        true => enter(tasks, at, Iteration { is_inside: Some(is_inside), ..iteration }),
                        false => tasks.only_if(is_inside, |tasks| enter(tasks, at, iteration)),
                    }
                };
                // A team's scan has a loop of its own, around which not every compiler unrolls.
                match is_shared && self.writer.nest.scans().any(|scan| scan.range == pass.range) {
                    true => (0..steps).for_each(|step| write(self, step.into())),
                    false => self.repeat("step", [0.into(), steps.into(), 1.into()], Unroll::Fully, write),
                }
            }
            capacity => {
                let step = capacity.map(|_| self.writer.name_index("step", 0.into()));
                // A step past the end would recall what was never kept, so such a loop is left to the compiler.
                let (batch, unroll) =
                    if capacity.is_some() { (None, self.batch(pass).map_or(1, |_| 4)) } else { (self.batch(pass), 1) };
                let mut run = |tasks: &mut Self, from: Expr, to: Expr| {
                    tasks.repeat("i", [from, to, &stride * batch.unwrap_or(1)], Unroll::By(unroll), |tasks, at| {
                        match batch {
                            Some(batch) => tasks.repeat(
                                "turn",
                                [0.into(), batch.into(), 1.into()],
                                Unroll::Fully,
                                |tasks, turn| {
                                    let (at, is_inside) = tasks.clamped(at + turn * &stride, &end, lanes);
                                    enter(tasks, at, Iteration { is_inside: Some(is_inside), ..Iteration::default() });
                                },
                            ),
                            None => {
                                enter(tasks, at, Iteration { step: step.clone(), ..Iteration::default() });
                                step.iter().for_each(|step| tasks.writer.assign(step, step + 1));
                            }
                        }
                    })
                };
                if !totals.iter().any(Accumulator::has_runs) {
                    return run(self, first, end.clone());
                }
                self.repeat("run", [first, end.clone(), &stride * RUN], Unroll::By(1), |tasks, from| {
                    let to = tasks.writer.name_index("stop", (&from + &stride * RUN).least(&end));
                    run(tasks, from, to);
                    totals.iter().for_each(|total| total.settle(&mut tasks.writer));
                });
            }
        }
    }
}
