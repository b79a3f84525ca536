//! Chooses a nest's loops for the target: it tries each axis for neighbours to lie along, whole and split.

use super::split::{self, Temporaries};
use super::{block_products, cost, spread};
use crate::loops::{Loops, Scheme, Stage, Tiles};
use crate::nest::{AxisId, Nest, OUTER, RangeId, SHORT_SCAN};
use crate::target::Target;

/// A way that gains less than this over the usual one is not worth a kernel of its own.
const LEAST_GAIN: f64 = 2e-6;
/// What a CPU's task takes of an elementwise kernel, and of one that reads across memory.
const CPU_RUN: usize = 8192;
const CPU_BLOCK: usize = 64;
/// A task scans at most this much of a column, which keeps the device busy and the rounding error small.
const LONGEST_COLUMN_SCAN: usize = 256;

/// Stages, and the temporaries that there are with them.
struct Choice(Vec<Stage>, Temporaries);

pub fn seconds(stages: &[Stage]) -> f64 {
    stages.iter().map(|stage| stage.seconds).sum()
}

pub fn schedule(nest: Nest, target: &Target, temporaries: &mut Temporaries) -> Vec<Stage> {
    if nest.product().is_some() {
        return product(nest, target, temporaries);
    }
    if let Some(range) = nest.lone_scan().map(|scan| scan.range).filter(|&range| is_long_scan(&nest, range)) {
        return scan(nest, range, target, temporaries);
    }
    let whole = |stage| Choice(vec![stage], temporaries.clone());
    let mut choices: Vec<_> = match nest.inner_ranges().is_empty() {
        true => maps(&nest, target).into_iter().map(whole).collect(),
        false => folds(&nest, target).into_iter().map(whole).collect(),
    };
    choices.extend(splits(&nest, target, temporaries));
    let is_better = |new: &Choice, old: &Choice| seconds(&new.0) + LEAST_GAIN < 0.9 * seconds(&old.0);
    let best = choices.into_iter().reduce(|best, choice| if is_better(&choice, &best) { choice } else { best });
    best.map_or(Vec::new(), |Choice(stages, with_them)| {
        *temporaries = with_them;
        stages
    })
}

fn stage(nest: Nest, loops: Loops, target: &Target) -> Stage {
    Stage { seconds: cost::estimate(&nest, &loops, target), nest, scheme: Scheme::Loops(loops) }
}

fn along(nest: Nest, range: RangeId, target: &Target) -> Stage {
    let loops = spread::along(&nest, range, target);
    stage(nest, loops, target)
}

fn across(mut nest: Nest, axis: Option<AxisId>, shares: bool, target: &Target) -> Stage {
    nest.ranges[OUTER].axes.sort_by_key(|&other| Some(other) == axis);
    let loops = if axis.is_some() { spread::across(&nest, shares, target) } else { spread::serial(&nest, target) };
    stage(nest, loops, target)
}

fn is_chunk(nest: &Nest, axis: AxisId) -> bool {
    nest.axes.iter().any(|it| it.window.is_some_and(|window| window.chunk == axis))
}

/// The outer axis along which most elements lie side by side; of equals, the last that is not short.
fn best_outer_axis(nest: &Nest) -> Option<AxisId> {
    let adjacent = |axis| nest.loads().filter(|it| it.walk.stride(axis) == 1).map(|it| nest.reach(it)).max();
    let axes = nest.outer().iter().copied().filter(|&axis| !is_chunk(nest, axis));
    axes.max_by_key(|&axis| (nest.axes[axis].size >= 8, adjacent(axis)))
}

fn maps(nest: &Nest, target: &Target) -> Vec<Stage> {
    let mut nest = nest.clone();
    if nest.outer().is_empty() {
        // A single element goes through the kernel that many would.
        let axis = nest.add_axis(OUTER, 1);
        nest.walks_mut().into_iter().for_each(|walk| walk.0.push((axis, 1)));
    }
    let (range, last) = (nest.add_range(1), nest.ranges[OUTER].axes.pop());
    nest.ranges[range].axes.extend(last);
    nest.stores.iter_mut().for_each(|store| store.range = range);
    let axis = nest.last_axis(range);
    let other = best_outer_axis(&nest).filter(|_| target.is_cpu() && nest.axes[axis].size < 16);
    let by_rows = other.map(|other| across(nest.clone(), Some(other), false, target));

    let is_transposing = !nest.outer().is_empty() && nest.loads().any(|it| it.walk.stride(axis).abs() >= 64);
    let span = match (target.is_cpu(), is_transposing) {
        (true, true) => CPU_BLOCK,
        (true, false) => CPU_RUN,
        (false, true) => 8 * spread::ELEMENTS_OF_A_MAP.min(spread::group_size(target)),
        (false, false) => spread::group_size(target) * spread::elements_of_a_map(&nest, axis, target),
    };
    split::cut(&mut nest, range, span);
    if is_transposing {
        // Neighbouring tasks then use the rest of each cache line.
        let outer = &mut nest.ranges[OUTER].axes;
        let rows = outer.len() - 2;
        outer.swap(rows, rows + 1);
    }
    let loops = spread::map(&nest, range, target);
    [stage(nest, loops, target)].into_iter().chain(by_rows).collect()
}

fn folds(nest: &Nest, target: &Target) -> Vec<Stage> {
    let mut ranges = nest.inner_ranges();
    ranges.sort_by_key(|&range| nest.ranges[range].depth);
    // A team's members meet at each step of a scan, so its loop must be one that is unrolled.
    let is_possible = |stage: &Stage| match &stage.scheme {
        Scheme::Loops(Loops { team: Some(team), capacities, .. }) => nest.scans().all(|scan| {
            nest.last_axis(scan.range) != team.axis || capacities[scan.range].is_some_and(|it| it.is_unrolled)
        }),
        _ => true,
    };
    let shared = ranges.into_iter().filter(|_| !nest.is_ordered).map(|range| along(nest.clone(), range, target));
    let (mut stages, axis) = (shared.filter(is_possible).collect::<Vec<_>>(), best_outer_axis(nest));
    stages.extend((axis.is_some() || stages.is_empty()).then(|| across(nest.clone(), axis, false, target)));
    let work = nest
        .inner_ranges()
        .iter()
        .fold(nest.count(nest.outer()), |work, &it| work.saturating_mul(nest.count(&nest.ranges[it].axes)));
    if !target.is_cpu() && work >= spread::WORTH_A_CLASS && !nest.has_complex_numbers() {
        let short = nest
            .outer()
            .iter()
            .copied()
            .rfind(|&other| Some(other) != axis && nest.axes[other].size <= 4 && !is_chunk(nest, other));
        stages.extend(axis.into_iter().chain(short).map(|axis| across(nest.clone(), Some(axis), true, target)));
    }
    stages
}

/// For few tasks with long folds, and on a CPU for long walks down columns.
fn splits(nest: &Nest, target: &Target, temporaries: &Temporaries) -> Vec<Choice> {
    let is_cut = nest.axes.iter().any(|axis| axis.window.is_some());
    let Some(range) = split::splittable(nest).filter(|_| !is_cut) else { return Vec::new() };
    let (tasks, length) = (nest.count(nest.outer()), nest.count(&nest.ranges[range].axes));
    let (saturation, group) = (spread::saturation(target), spread::group_size(target));
    let pieces_for = |wanted: usize| length.div_ceil(wanted.div_ceil(tasks));
    let column_span = if target.is_cpu() { 32 } else { pieces_for(16 * saturation).clamp(16, 128) };
    let row_span = match target.is_cpu() {
        true => pieces_for(saturation).next_multiple_of(256),
        false => pieces_for(8 * saturation / group).next_multiple_of(16 * group),
    };
    // Inner loops make each step long, so that a short piece is work enough.
    let nested_span = (nest.inner_ranges().len() > 1).then(|| pieces_for(saturation).next_multiple_of(16));
    let ways = [(Some(row_span), false), (nested_span, false), ((tasks >= 8).then_some(column_span), true)];
    let split = |(span, is_piece_major): (Option<usize>, bool)| {
        let (span, mut temporaries) = (span.filter(|&span| 2 * span <= length)?, temporaries.clone());
        let nests = split::split_folds(nest, range, span, is_piece_major, &mut temporaries);
        let stages = nests.into_iter().flat_map(|nest| schedule(nest, target, &mut temporaries)).collect();
        Some(Choice(stages, temporaries))
    };
    ways.into_iter().filter_map(split).collect()
}

fn is_along_memory(nest: &Nest, range: RangeId) -> bool {
    nest.stores[0].access.walk.stride(nest.last_axis(range)) == 1
}

fn is_long_scan(nest: &Nest, range: RangeId) -> bool {
    let longest = if is_along_memory(nest, range) { SHORT_SCAN } else { LONGEST_COLUMN_SCAN };
    nest.ranges[range].axes.len() > 1 || nest.count(&nest.ranges[range].axes) > longest
}

fn scan(nest: Nest, range: RangeId, target: &Target, temporaries: &mut Temporaries) -> Vec<Stage> {
    let (is_along_memory, length) = (is_along_memory(&nest, range), nest.axes[nest.last_axis(range)].size);
    let fits_tiles = !target.is_cpu() && !nest.stores[0].access.ty.is_complex();
    let tiles = (fits_tiles && is_along_memory && length > SHORT_SCAN).then(|| {
        let rounds = if nest.stores[0].access.ty.size() <= 4 { 8 } else { 4 };
        Tiles { team: spread::group_size(target), rounds, is_totals: false }
    });
    let whole = |nest: Nest, is_totals, temporaries: &mut Temporaries| match tiles {
        Some(tiles) => {
            let (bytes, busy) = (cost::bytes_of(&nest, nest.accesses()), nest.count(nest.outer()));
            let seconds = cost::seconds(target, 0.0, bytes as f64, busy as f64);
            vec![Stage { nest, scheme: Scheme::Tiles(Tiles { is_totals, ..tiles }), seconds }]
        }
        None => schedule(nest, target, temporaries),
    };
    let span = tiles.map_or(if is_along_memory { SHORT_SCAN } else { LONGEST_COLUMN_SCAN }, |tiles| tiles.size());
    let is_whole = length <= span && nest.ranges[range].axes.len() == 1;
    let pieces = if is_whole { None } else { split::split_scan(&nest, span, !is_along_memory, temporaries) };
    let Some([totals, carries, pieces]) = pieces else { return whole(nest, false, temporaries) };
    let stages =
        [whole(totals, true, temporaries), schedule(carries, target, temporaries), whole(pieces, false, temporaries)];
    stages.into_iter().flatten().collect()
}

fn product(nest: Nest, target: &Target, temporaries: &mut Temporaries) -> Vec<Stage> {
    match block_products::piece_of_depth(&nest, target).and_then(|span| split::split_product(&nest, span, temporaries))
    {
        Some([pieces, sum]) => {
            block_products::block(pieces, target).into_iter().chain(schedule(sum, target, temporaries)).collect()
        }
        None => block_products::block(nest, target).into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::Op;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    /// For each stage, whether its lanes lie along an outer axis.
    fn sum_stages(shape: &[usize], axes: &[usize], target: &Target) -> Vec<bool> {
        let mut program = Program::default();
        let x = program.input(shape);
        let sum = program.reduce(Op::Add, x, axes);
        let is_across = |stage: Stage| match stage.scheme {
            Scheme::Loops(loops) => loops.vector.is_some_and(|axis| stage.nest.outer().contains(&axis)),
            _ => panic!(),
        };
        schedule(nest_of(program, sum, 0), target, &mut Vec::new()).into_iter().map(is_across).collect()
    }

    #[test]
    fn a_long_sum_is_split_and_many_rows_are_not() {
        for target in [Target::gpu(), Target::cpu()] {
            assert_eq!(sum_stages(&[1 << 26], &[0], &target), [false, false]);
            assert_eq!(sum_stages(&[8192, 8192], &[1], &target), [false]);
            assert_eq!(sum_stages(&[100], &[0], &target), [false]);
        }
    }

    #[test]
    fn the_lanes_of_a_column_sum_lie_along_the_row() {
        assert!([Target::gpu(), Target::cpu()].iter().all(|target| sum_stages(&[8192, 8192], &[0], target)[0]));
    }
}
