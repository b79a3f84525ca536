//! Spreads a nest over a device's lanes and work-items, once an axis has been picked for neighbours to lie along.
//! Sizes fall into few classes here, since each class is a kernel to build.

use super::split;
use crate::loops::{Capacity, Loops, Team};
use crate::nest::{AxisId, Nest, RangeId, Term};
use crate::target::Target;
use crate::types::Type;

/// No more, so that a work-item may have all the registers that it asks for.
const GPU_GROUP: usize = 256;
/// What a GPU's work-item takes of an elementwise kernel, and the two classes of what it holds of a row.
pub const ELEMENTS_OF_A_MAP: usize = 4;
const ELEMENTS_OF_A_ROW: [usize; 2] = [8, 32];
/// The classes of a short loop that a GPU unrolls.
const SHORT_LOOPS: [usize; 6] = [2, 3, 4, 8, 16, 32];
/// Below this much work, a kernel for a narrow class of sizes does not pay.
pub const WORTH_A_CLASS: usize = 1 << 20;
/// The elements that a CPU's task keeps of a row, and the steps that it keeps of any other loop.
const CPU_ROW: usize = 8192;
const CPU_STEPS: usize = 256;

pub fn group_size(target: &Target) -> usize {
    if target.is_cpu() { 1 } else { GPU_GROUP.min(target.largest_group) }
}

/// The work-items, or the CPU's tasks, that keep the device busy.
pub fn saturation(target: &Target) -> usize {
    target.compute_units * if target.is_cpu() { 8 } else { 1024 }
}

pub fn lanes(nest: &Nest, axis: AxisId, target: &Target) -> usize {
    if nest.has_complex_numbers() {
        return 1;
    }
    if target.is_cpu() {
        let computed = (0..nest.terms.len()).filter(|&term| !matches!(nest.terms[term], Term::Found(_)));
        return computed.map(|term| target.lanes_of(nest.type_of(term))).min().unwrap_or(1);
    }
    let gathers_in_quads = |term: &Term| match term {
        Term::Gather { access, stride, .. } => access.walk.stride(axis) == 0 || stride % 4 == 0,
        _ => true,
    };
    let is_in_quads = nest.axes[axis].size.is_multiple_of(4)
        && nest.accesses().all(|access| access.walk.stride(axis) == 0 || access.comes_in_quads(axis))
        && nest.terms.iter().all(gathers_in_quads);
    if is_in_quads { 4 } else { 1 }
}

/// What a GPU's work-item takes of an elementwise kernel along this axis, before it is cut into windows.
pub fn elements_of_a_map(nest: &Nest, axis: AxisId, target: &Target) -> usize {
    let (size, group) = (nest.axes[axis].size, group_size(target));
    let is_long =
        size >= 4 * ELEMENTS_OF_A_MAP * group - group && size.saturating_mul(nest.count(nest.outer())) >= WORTH_A_CLASS;
    // Single elements need twice as many loads in flight as vectors.
    let is_light = nest.loads().count() <= 6 && lanes(nest, axis, target) == 1;
    ELEMENTS_OF_A_MAP * if is_long && is_light { 2 } else { 1 }
}

/// For an elementwise kernel, whose one inner axis has a window.
pub fn map(nest: &Nest, range: RangeId, target: &Target) -> Loops {
    if target.is_cpu() {
        return along(nest, range, target);
    }
    let (axis, group) = (nest.last_axis(range), group_size(target));
    let mut loops = Loops::plain(nest, group).with_vector(axis, lanes(nest, axis, target));
    let length = nest.axes[axis].length();
    let each = ELEMENTS_OF_A_MAP.max(length.div_ceil(group).next_power_of_two());
    let is_fixed = length == each * group && loops.tasks(nest).saturating_mul(length) >= WORTH_A_CLASS;
    loops.capacities[range] = Some(Capacity { steps: each / loops.lanes, is_unrolled: true, is_exact: is_fixed });
    let size = length.div_ceil(each).next_power_of_two().min(group);
    with_team(nest, loops, Team { axis, size, is_interleaved: false }, target)
}

/// Neighbours share the loop over the range's last axis.
pub fn along(nest: &Nest, range: RangeId, target: &Target) -> Loops {
    let (axis, group) = (nest.last_axis(range), group_size(target));
    let mut loops = serial(nest, target).with_vector(axis, lanes(nest, axis, target));
    let (length, is_single) = (nest.axes[axis].length(), nest.ranges[range].axes.len() == 1);
    if target.is_cpu() {
        let capacity = Capacity { steps: CPU_ROW / loops.lanes, is_unrolled: false, is_exact: false };
        loops.capacities[range] = (is_single && length <= CPU_ROW).then_some(capacity);
        return share_tasks(nest, loops, target);
    }
    let is_innermost = nest.inner_ranges().iter().all(|&other| nest.ranges[other].depth <= nest.ranges[range].depth);
    let is_walked_again = nest.ranges[range].depth > 1 || split::splittable(nest).is_none();
    // Each step of a scan goes through the whole team, so a small one is best where rows are plenty.
    let is_scanned =
        nest.scans().any(|scan| scan.range == range) && length >= 128 && loops.tasks(nest) >= saturation(target) / 8;
    let mut classes = ELEMENTS_OF_A_ROW.into_iter().skip(usize::from(is_scanned && loops.lanes > 1));
    let held = classes.find(|each| is_single && is_walked_again && length <= each * group);
    let each = held.unwrap_or(8 * loops.lanes);
    let mut size = length.div_ceil(each).next_power_of_two().min(group);
    if held.is_none() || !is_innermost {
        while size < group && size * loops.lanes < length && loops.tasks(nest) * size < saturation(target) {
            size *= 2;
        }
    }
    loops.capacities[range] =
        held.map(|each| Capacity { steps: each / loops.lanes, is_unrolled: is_innermost, is_exact: false });
    // Around a team's barriers, the loops of one group's tasks must be equally long.
    if nest.ranges[range].depth > 1 && nest.axes.iter().any(|axis| axis.window.is_some()) {
        size = size.max(32.min(group));
        loops.group_size = size;
    }
    with_team(nest, loops, Team { axis, size, is_interleaved: false }, target)
}

/// Neighbours take neighbouring tasks, along the last outer axis. With `shares`, a GPU's work-item takes up to four
/// of them even where they are no aligned vector, so that they share what they have in common.
pub fn across(nest: &Nest, shares: bool, target: &Target) -> Loops {
    let loops = serial(nest, target);
    let Some(&axis) = nest.outer().last() else { return loops };
    if target.is_cpu() {
        return share_tasks(nest, loops.with_vector(axis, lanes(nest, axis, target)), target);
    }
    let has_vectors = loops.tasks(nest) >= saturation(target) && nest.inner_ranges().len() == 1;
    let own = if has_vectors { lanes(nest, axis, target) } else { 1 };
    let loops = Loops { has_loose_lanes: shares && lanes(nest, axis, target) == 1, ..loops }
        .with_vector(axis, if shares { 4 } else { own });
    let tasks = loops.tasks(nest);
    let top = nest.inner_ranges().into_iter().filter(|&range| nest.ranges[range].depth == 1);
    let Some(range) = top.max_by_key(|&range| nest.count(&nest.ranges[range].axes)) else { return loops };
    let axis = nest.last_axis(range);
    let wanted = (2 * saturation(target) / tasks).min(nest.axes[axis].length() / 4).min(loops.group_size / 8);
    if wanted < 4 || nest.is_ordered || nest.scans().any(|scan| scan.range == range) {
        return loops;
    }
    let mut loops = with_team(nest, loops, Team { axis, size: 1 << wanted.ilog2(), is_interleaved: true }, target);
    loops.capacities[range] = None;
    loops
}

/// Each work-item runs a task's loops by itself, in scalars.
pub fn serial(nest: &Nest, target: &Target) -> Loops {
    let mut loops = Loops::plain(nest, group_size(target));
    let ranges = nest.inner_ranges();
    let work =
        ranges.iter().fold(loops.tasks(nest), |work, &it| work.saturating_mul(nest.count(&nest.ranges[it].axes)));
    for &range in ranges.iter().filter(|&&range| nest.ranges[range].axes.len() == 1) {
        let length = nest.count(&nest.ranges[range].axes);
        let is_innermost = ranges.iter().all(|&other| nest.ranges[other].depth <= nest.ranges[range].depth);
        loops.capacities[range] = if target.is_cpu() || !is_innermost {
            let steps = if target.is_cpu() { CPU_STEPS } else { SHORT_LOOPS[5] };
            (length <= steps).then_some(Capacity { steps, is_unrolled: false, is_exact: false })
        } else {
            let class = SHORT_LOOPS.into_iter().find(|&steps| length <= steps && work >= WORTH_A_CLASS);
            class.map(|steps| Capacity {
                steps,
                is_unrolled: true,
                is_exact: steps == length && nest.axes[nest.last_axis(range)].window.is_none(),
            })
        };
    }
    if target.is_cpu() { share_tasks(nest, loops, target) } else { loops }
}

/// A smaller group if its folds would not fit local memory.
fn with_team(nest: &Nest, mut loops: Loops, mut team: Team, target: &Target) -> Loops {
    // Each type has an array, and so have positions.
    let types = Type::ALL.into_iter().filter(|&ty| nest.folds().any(|fold| nest.type_of(fold.0) == ty));
    let lanes = if loops.vector == Some(team.axis) { 1 } else { loops.lanes };
    let each = lanes * (types.map(|ty| ty.size().max(4)).sum::<usize>() + 12);
    while team.is_interleaved && loops.group_size * each > target.local_memory && loops.group_size > 1 {
        loops.group_size /= 2;
    }
    team.size = team.size.min(loops.group_size);
    if target.loses_arrays_at_barriers {
        loops.capacities.iter_mut().for_each(|capacity| _ = capacity.take_if(|it| !it.is_unrolled));
    }
    Loops { team: Some(team), tasks_per_group: loops.group_size / team.size, ..loops }
}

/// A CPU's work-item takes a run of tasks. Little work stays on one core, which spares waking another.
fn share_tasks(nest: &Nest, loops: Loops, target: &Target) -> Loops {
    let inner = nest.inner_ranges().into_iter().map(|range| nest.count(&nest.ranges[range].axes));
    let work = inner.fold(nest.count(nest.outer()), usize::saturating_mul).saturating_mul(nest.terms.len());
    let items = (work >> 16).clamp(1, saturation(target));
    Loops { tasks_per_group: loops.tasks(nest).div_ceil(items), ..loops }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    fn softmax_loops(length: usize, target: &Target) -> (usize, usize, Option<usize>) {
        let mut program = Program::default();
        let soft = program.softmax(&[4096, length]);
        let loops = along(&nest_of(program, soft, 0b10), 1, target);
        (loops.team.map_or(1, |team| team.size), loops.lanes, loops.capacities[1].map(|it| it.steps))
    }

    #[test]
    fn a_gpus_team_holds_a_row_in_registers_until_it_is_too_long() {
        let classes = [10, 2048, 2049, 100_000].map(|length| softmax_loops(length, &Target::gpu()));
        assert_eq!(classes, [(2, 1, Some(8)), (256, 4, Some(2)), (128, 1, Some(32)), (256, 4, None)]);
        assert_eq!(softmax_loops(2048, &Target { largest_group: 64, ..Target::gpu() }), (64, 4, Some(8)));
    }

    #[test]
    fn a_cpus_work_item_takes_whole_rows_in_vectors() {
        assert_eq!([10, 2048].map(|length| softmax_loops(length, &Target::cpu())), [(1, 16, Some(512)); 2]);
    }
}
