//! Joins the neighbouring axes that every access walks through as one.

use std::cmp::Reverse;

use crate::nest::{Nest, OUTER, RangeId, Term};

pub fn merge_axes(nest: &mut Nest) {
    let sides = nest.product().map(|(_, product)| [product.left.side, product.right.side]);
    for range in 0..nest.ranges.len() {
        follow_memory(nest, range);
        for at in (1..nest.ranges[range].axes.len()).rev() {
            let (slow, fast) = (nest.ranges[range].axes[at - 1], nest.ranges[range].axes[at]);
            let size = nest.axes[fast].size as i64;
            let mut walks = nest.walks_mut();
            if sides.is_some_and(|sides| sides.contains(&slow))
                || walks.iter().any(|walk| Some(walk.stride(slow)) != walk.stride(fast).checked_mul(size))
            {
                continue;
            }
            walks.iter_mut().for_each(|walk| walk.0.retain(|step| step.0 != slow));
            nest.axes[fast].size *= nest.axes[slow].size;
            nest.ranges[range].axes.remove(at - 1);
        }
    }
}

/// Where the order is free, the axis with the shortest stride goes last.
fn follow_memory(nest: &mut Nest, range: RangeId) {
    let is_bound = nest.scans().any(|scan| scan.range == range)
        || nest
            .terms
            .iter()
            .any(|term| matches!(term, Term::Fold { position: Some(_), range: own, .. } if *own == range));
    let axes = nest.axes_of(range);
    let stores = nest.stores.iter().map(|store| &store.access);
    let guide = stores.chain(nest.loads()).find(|access| access.walk.axes() & axes == axes);
    if let Some(walk) = guide.filter(|_| range == OUTER || !is_bound).map(|access| access.walk.clone()) {
        nest.ranges[range].axes.sort_by_key(|&axis| Reverse(walk.stride(axis).abs()));
    }
}

#[cfg(test)]
mod tests {
    use crate::operations::Op;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    fn sizes_of_ranges(program: Program, result: usize) -> Vec<Vec<usize>> {
        let nest = nest_of(program, result, 0);
        nest.ranges.iter().map(|range| range.axes.iter().map(|&axis| nest.axes[axis].size).collect()).collect()
    }

    #[test]
    fn dense_axes_join_and_a_broadcast_parts_them() {
        let ranges = |other: &[usize]| {
            let mut program = Program::default();
            let operands = [program.input(&[2, 3, 5]), program.input(other)];
            let sum = program.map(Op::Add, &operands);
            sizes_of_ranges(program, sum)
        };
        assert_eq!([ranges(&[2, 3, 5]), ranges(&[5]), ranges(&[3, 1])], [[vec![30]], [vec![6, 5]], [vec![2, 3, 5]]]);
    }

    #[test]
    fn a_sum_of_a_transpose_follows_memory_but_a_search_keeps_its_order() {
        let ranges = |op| {
            let mut program = Program::default();
            let x = program.input(&[2, 3]);
            let flipped = program.transpose(x);
            let total = program.reduce(op, flipped, &[0, 1]);
            sizes_of_ranges(program, total).remove(1)
        };
        assert_eq!([Op::Add, Op::Outdoes].map(ranges), [vec![6], vec![3, 2]]);
    }
}
