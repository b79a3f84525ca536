//! Estimates a stage's time. It has only to rank the ways of doing the same work.

use super::order::{Item, order};
use crate::function::Function;
use crate::loops::Loops;
use crate::nest::{Access, Axes, AxisId, Nest, Term};
use crate::target::Target;

pub const LAUNCH_SECONDS: f64 = 5e-6;

/// Rates for one compute unit.
struct Rates {
    bytes: f64,
    /// On a CPU, of whole registers.
    operations: f64,
    /// What stays near at hand between two reads.
    cache: f64,
    cache_of_a_task: f64,
}

const GPU: Rates = Rates { bytes: 25e9, operations: 200e9, cache: 16e6, cache_of_a_task: 128e3 };
const CPU: Rates = Rates { bytes: 8e9, operations: 6e9, cache: 1e6, cache_of_a_task: 1e6 };
/// What a GPU's work-item takes over an operation, and over a load among a few others, when nothing hides the wait.
const GPU_STEP_SECONDS: f64 = 2e-9;
const GPU_LOAD_SECONDS: f64 = 60e-9;
/// In operations, what it takes to start a work-item and find its task.
const GPU_START: f64 = 60.0;
/// The lanes that each unit must be loading for, to reach its rate.
const GPU_ELEMENTS_IN_FLIGHT: f64 = 2048.0;

fn rates(target: &Target) -> &'static Rates {
    if target.is_cpu() { &CPU } else { &GPU }
}

/// For work that keeps `busy` of the device's units busy.
pub fn seconds(target: &Target, operations: f64, bytes: f64, busy: f64) -> f64 {
    let units = busy.clamp(1.0, target.compute_units as f64);
    // Arithmetic and memory overlap, but not wholly.
    LAUNCH_SECONDS + (operations / rates(target).operations).hypot(bytes / rates(target).bytes) / units
}

pub fn bytes_of<'a>(nest: &Nest, accesses: impl Iterator<Item = &'a Access>) -> usize {
    let mut distinct = Vec::<&Access>::new();
    for access in accesses {
        if !distinct.iter().any(|known| known.walks_beside(access)) {
            distinct.push(access);
        }
    }
    distinct.iter().fold(0, |bytes, access| nest.reach(access).saturating_mul(access.ty.size()).saturating_add(bytes))
}

/// What one work-item does in one task.
struct Tally<'a> {
    nest: &'a Nest,
    loops: &'a Loops,
    target: &'a Target,
    dependence: Vec<Axes>,
    operations: f64,
    loads: f64,
    /// Those of buffers that no cache holds.
    far_bytes: f64,
}

pub fn estimate(nest: &Nest, loops: &Loops, target: &Target) -> f64 {
    let dependence = nest.dependence();
    let mut tally = Tally {
        nest,
        loops,
        target,
        dependence,
        operations: if target.is_cpu() { 20.0 } else { GPU_START },
        loads: 0.0,
        far_bytes: 0.0,
    };
    tally.add(&order(nest, loops, target), 1.0, None);
    let items = loops.tasks(nest) as f64 * loops.team.map_or(1, |team| team.size) as f64;
    let once = bytes_of(nest, nest.accesses()) as f64;
    // What a task reads again is still in a cache, unless it reads much.
    let is_long = once / loops.tasks(nest) as f64 > rates(target).cache_of_a_task;
    let bytes = once + (tally.far_bytes * items - once).max(0.0) * if is_long { 1.0 } else { 0.3 };
    let in_flight = (items * loops.lanes as f64 / target.compute_units as f64 / GPU_ELEMENTS_IN_FLIGHT).min(1.0);
    // Memory is slower in the short runs that a few neighbouring tasks read.
    let run = loops
        .team
        .filter(|team| team.is_interleaved)
        .map_or(f64::MAX, |_| (loops.tasks_per_group * loops.lanes) as f64);
    let bytes = if target.is_cpu() { bytes } else { bytes * (1.0 + 6.0 / run) / in_flight.max(0.5) };
    let in_bulk = seconds(target, tally.operations * items, bytes, loops.groups(nest) as f64);
    let alone = LAUNCH_SECONDS + tally.operations * GPU_STEP_SECONDS + tally.loads * GPU_LOAD_SECONDS;
    if target.is_cpu() { in_bulk } else { in_bulk.max(alone) }
}

impl Tally<'_> {
    /// `along` is the axis of the innermost loop.
    fn add(&mut self, items: &[Item], times: f64, along: Option<AxisId>) {
        let nest = self.nest;
        for item in items {
            match item {
                Item::Compute(term) => match &nest.terms[*term] {
                    Term::Load(access) => self.add_access(access, times, along),
                    Term::Gather { access, .. } => {
                        self.add_access(access, times, along);
                        self.operations += times * 8.0 * self.lanes(self.dependence[*term]);
                    }
                    Term::Apply(function, _) => self.operations += times * self.cost(function, self.dependence[*term]),
                    Term::Scan(scan) => {
                        let axis = nest.last_axis(scan.range);
                        let sharing =
                            self.loops.lanes_along(axis) * self.loops.team_along(axis).map_or(1, |team| team.size);
                        self.operations += times * (4.0 + 6.0 * f64::from(sharing.ilog2()));
                    }
                    _ => {}
                },
                Item::Recall(_) => self.operations += times * if self.target.is_cpu() { 1.0 } else { 0.0 },
                Item::Store(store) => self.add_access(&nest.stores[*store].access, times, along),
                Item::Pass(pass) => {
                    let last = nest.last_axis(pass.range);
                    let steps: f64 =
                        nest.ranges[pass.range].axes.iter().map(|&it| self.loops.steps(nest, it) as f64).product();
                    self.add(&pass.body, times * steps, Some(last));
                    self.operations += times * (steps + 4.0);
                    for &term in &pass.folds {
                        let Term::Fold { fold, .. } = &nest.terms[term] else { continue };
                        let join = self.cost(&fold.combine, self.dependence[term] | 1 << last);
                        let lanes = f64::from(self.loops.lanes_along(last).ilog2());
                        let members = self.loops.team_along(last).map_or(0.0, |team| f64::from(team.size.ilog2()));
                        self.operations += times * (join * (steps + lanes) + 6.0 * (lanes + members));
                    }
                }
            }
        }
    }

    fn lanes(&self, axes: Axes) -> f64 {
        self.loops.vector.filter(|axis| axes >> axis & 1 == 1).map_or(1.0, |_| self.loops.lanes as f64)
    }

    fn cost(&self, function: &Function, axes: Axes) -> f64 {
        let has_vector_form = match *function {
            Function::Row(op, ty) => op.form(ty).is_some_and(|form| form.vector.is_some()),
            Function::Snippet(_) | Function::Routine(_) => false,
            _ => true,
        };
        let lanes = self.lanes(axes);
        f64::from(function.cost()) * if self.target.is_cpu() && has_vector_form { lanes.min(2.0) } else { lanes }
    }

    fn add_access(&mut self, access: &Access, times: f64, along: Option<AxisId>) {
        let (lanes, size) = (self.lanes(access.walk.axes()), access.ty.size() as f64);
        let bytes_apart = |axis: Option<AxisId>| axis.map_or(0.0, |axis| access.walk.stride(axis).abs() as f64 * size);
        let is_far = self.nest.reach(access) as f64 * size > rates(self.target).cache;
        let mut waste = 1.0;
        if self.target.is_cpu() {
            self.operations += times * if bytes_apart(self.loops.vector) > size { 3.0 * lanes } else { lanes.min(8.0) };
            // A long walk down a column defeats the prefetcher.
            if bytes_apart(along) >= 512.0 && along.is_some_and(|axis| self.nest.axes[axis].length() > 64) {
                waste = 10.0;
            }
        } else {
            let by_team = self.loops.team.filter(|team| !team.is_interleaved && team.size > 1).map(|team| team.axis);
            // Each cache line that 32 neighbours touch takes a turn.
            let lines = (bytes_apart(by_team.or(self.nest.outer().last().copied())) * lanes / 4.0).clamp(1.0, 32.0);
            let loads = if self.loops.has_loose_lanes { lanes } else { 1.0 };
            let loads = if self.loops.quad_axis(self.nest, access).is_some() { loads / 4.0 } else { loads };
            self.operations += times * loads * (3.0 + lines.max(3.0));
            self.loads += times;
        }
        let is_first = self.nest.accesses().find(|it| it.walks_beside(access)) == Some(access);
        self.far_bytes += if is_far && is_first { times * lanes * size * waste } else { 0.0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::Op;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    #[test]
    fn lanes_are_cheaper_along_memory_than_across_it() {
        let mut program = Program::default();
        let x = program.input(&[200, 300]);
        let sums = program.reduce(Op::Add, x, &[1]);
        let nest = nest_of(program, sums, 0);
        let time = |axis| estimate(&nest, &Loops::plain(&nest, 1).with_vector(axis, 16), &Target::cpu());
        assert!(time(nest.last_axis(1)) < time(nest.outer()[0]));
    }
}
