//! Has a long sum of squared deviations read its input along with the mean's sum, and not after it.
//!
//! A task holds a piece of `n` elements, and sums their gaps `g` from the piece's own mean. If that lies `d` above the
//! mean of all, the piece adds `Σg² + d(2Σg + nd)`. `Σg` is only rounding error, but with it nothing is lost to a
//! large mean.

use crate::function::Function;
use crate::graph::{Graph, Id, Operation, Placement};
use crate::operations::Op;
use crate::shape::{self, Shape};
use crate::types::Constant;

/// A second pass over no more bytes than this comes from a cache.
const CACHED: usize = 16 << 20;
/// The elements of a piece that lies along rows, and of one that lies down a column.
const ROW_PIECE: [usize; 2] = [128, 4096];
const COLUMN_PIECE: [usize; 2] = [16, 32];

/// In the old graph: `squares` sums `(values - mean)²`, and `mean` is a multiple of `total`, the sum of `values`.
struct Variance {
    values: Id,
    total: Id,
    mean: Id,
    squares: Id,
}

/// Each has an element for each piece.
struct Pieces {
    count: Id,
    means: Id,
    gaps: Id,
    squares: Id,
}

/// With what each of the old nodes has become. `None` if there is no such sum.
pub fn in_one_pass(old: &Graph) -> Option<(Graph, Vec<Id>)> {
    let found: Vec<_> = (0..old.nodes.len()).filter_map(|id| variance(old, id)).collect();
    if found.is_empty() {
        return None;
    }
    let mut by_total = Vec::<(Id, Pieces)>::new();
    let rewritten = old.rewritten(|graph, id, node, renamed| {
        if let Some(it) = found.iter().find(|it| it.total == id) {
            let (total, pieces) = sum_by_pieces(graph, renamed[it.values], &node.shape)?;
            by_total.push((id, pieces));
            return Some(total);
        }
        let it = found.iter().find(|it| it.squares == id)?;
        let pieces = &by_total.iter().find(|known| known.0 == it.total)?.1;
        Some(join(graph, pieces, renamed[it.mean], &node.shape))
    });
    (!by_total.is_empty()).then_some(rewritten)
}

fn variance(graph: &Graph, squares: Id) -> Option<Variance> {
    let summed = |id: Id| match &graph.nodes[id].operation {
        Operation::Reduce(fold) if fold.is_real_sum() => Some(graph.nodes[id].operands[0]),
        _ => None,
    };
    let applied = |id: Id| match graph.nodes[id].operation {
        Operation::Map(Function::Row(op, _)) => Some((op, &graph.nodes[id].operands[..])),
        _ => None,
    };
    let gaps = match applied(summed(squares)?)? {
        (Op::Square, &[gaps]) => gaps,
        (Op::Multiply, &[gaps, again]) if gaps == again => gaps,
        _ => return None,
    };
    let (Op::Subtract, &[values, mean]) = applied(gaps)? else { return None };
    let mut total = mean;
    while matches!(graph.nodes[total].operation, Operation::View(..))
        || matches!(applied(total), Some((Op::Divide | Op::Multiply, _)))
    {
        total = graph.nodes[total].operands[0];
    }
    let shape = |id: Id| &graph.nodes[id].shape;
    let is_constant_along_sum =
        shape(mean).iter().rev().zip(shape(squares).iter().rev()).all(|(&own, &kept)| own == 1 || own == kept);
    (summed(total)? == values
        && (shape(total), shape(values)) == (shape(squares), shape(gaps))
        && is_constant_along_sum
        && graph.nodes[values].size() > CACHED / graph.nodes[values].ty.size())
    .then_some(Variance { values, total, mean, squares })
}

/// The shape with an element for each piece. A piece takes the last summed axes whole, and a divisor of the next.
fn shape_of_pieces(sides: &[usize], kept: &[usize]) -> Option<Shape> {
    let is_along_rows = sides.iter().zip(kept).rfind(|it| *it.0 > 1)?.1 == &1;
    let [least, most] = if is_along_rows { ROW_PIECE } else { COLUMN_PIECE };
    let (mut shape, mut count) = (Shape::from(sides), 1);
    for axis in (0..sides.len()).rev().filter(|&axis| sides[axis] > kept[axis]) {
        let part = (1..=most / count).rfind(|&part| sides[axis].is_multiple_of(part))?;
        // Cutting an axis is not worth a few elements more.
        if part < sides[axis] && count >= least {
            break;
        }
        (shape[axis], count) = (sides[axis] / part, count * part);
        if shape[axis] > 1 {
            break;
        }
    }
    (count >= least && shape[..] != *kept).then_some(shape)
}

fn sum_by_pieces(graph: &mut Graph, values: Id, kept: &[usize]) -> Option<(Id, Pieces)> {
    let (ty, sides) = (graph.nodes[values].ty, graph.nodes[values].shape.clone());
    let shape = shape_of_pieces(&sides, kept)?;
    let (mut values, mut by_piece) = (values, shape.clone());
    if let Some(axis) = (0..sides.len()).find(|&axis| 1 < shape[axis] && shape[axis] < sides[axis]) {
        values = cut(graph, values, sides.len() - axis, shape[axis], &mut Vec::new())?;
        by_piece.insert(axis + 1, 1);
    }
    let count = Constant::real(ty, (shape::count(&sides) / shape::count(&shape)) as f64);
    let count = graph.push(Operation::Count(count), &[], ty, Shape::new());
    let totals = graph.push_sum(values, &by_piece);
    let means = apply(graph, Op::Divide, &[totals, count]);
    let gaps = apply(graph, Op::Subtract, &[values, means]);
    let squares = apply(graph, Op::Square, &[gaps]);
    let sums = [totals, graph.push_sum(gaps, &by_piece), graph.push_sum(squares, &by_piece)];
    let [totals, gaps, squares] =
        sums.map(|id| graph.push(Operation::View(shape::row_major(&shape), 0), &[id], ty, shape.clone()));
    let means = apply(graph, Op::Divide, &[totals, count]);
    Some((graph.push_sum(totals, kept), Pieces { count, means, gaps, squares }))
}

/// The same elements with an axis, counted from the end, cut in two. `None` if that would take storing them.
fn cut(graph: &mut Graph, id: Id, from_end: usize, pieces: usize, known: &mut Vec<(Id, Id)>) -> Option<Id> {
    let mut node = graph.nodes[id].clone();
    let Some(axis) = node.shape.len().checked_sub(from_end) else { return Some(id) };
    if let Some(&(_, new)) = known.iter().find(|it| it.0 == id) {
        return Some(new);
    }
    let pieces = pieces.min(node.shape[axis]);
    node.shape[axis] /= pieces;
    match &mut node.operation {
        Operation::Input { placement: Placement { strides, .. }, .. } => {
            strides.insert(axis, strides[axis] * node.shape[axis] as i64)
        }
        Operation::Map(function) if !matches!(function, Function::Routine(_)) => {
            for operand in &mut node.operands {
                *operand = cut(graph, *operand, from_end, pieces, known)?;
            }
        }
        _ => return None,
    }
    node.shape.insert(axis, pieces);
    known.push((id, graph.push(node.operation, &node.operands, node.ty, node.shape)));
    known.last().map(|it| it.1)
}

fn join(graph: &mut Graph, pieces: &Pieces, mean: Id, kept: &[usize]) -> Id {
    let ty = graph.nodes[mean].ty;
    let distance = apply(graph, Op::Subtract, &[pieces.means, mean]);
    let (twice, scaled) =
        (apply(graph, Op::Add, &[pieces.gaps; 2]), apply(graph, Op::Multiply, &[distance, pieces.count]));
    let factor = apply(graph, Op::Add, &[twice, scaled]);
    let shift = apply(graph, Op::Multiply, &[distance, factor]);
    let share = apply(graph, Op::Add, &[pieces.squares, shift]);
    // Rounding must not leave a square root with less than nothing.
    let zero = graph.push(Operation::Literal(Constant::integer(ty, 0)), &[], ty, Shape::new());
    let share = apply(graph, Op::Maximum, &[share, zero]);
    graph.push_sum(share, kept)
}

/// The result is as its first operand.
fn apply(graph: &mut Graph, op: Op, operands: &[Id]) -> Id {
    let (ty, shape) = (graph.nodes[operands[0]].ty, graph.nodes[operands[0]].shape.clone());
    graph.push(Operation::Map(Function::Row(op, ty)), operands, ty, shape)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile;
    use crate::target::Target;
    use crate::testing::Program;

    #[test]
    fn a_piece_is_whole_rows_or_divides_an_axis() {
        let pieces = |sides: &[usize], kept: &[usize]| shape_of_pieces(sides, kept).map(|it| it.to_vec());
        assert_eq!(pieces(&[64, 128, 56, 56], &[1, 128, 1, 1]), Some(vec![64, 128, 1, 1]));
        assert_eq!(pieces(&[1_000_000, 64], &[1, 64]), Some(vec![31_250, 64]));
        assert_eq!(pieces(&[1_000_000], &[1]), Some(vec![250]));
        assert_eq!([pieces(&[1_000_003], &[1]), pieces(&[1000, 2048], &[1000, 1])], [None, None]);
    }

    #[test]
    fn a_long_variance_reads_its_input_once() {
        for (shape, axes) in [(&[1 << 26][..], &[0][..]), (&[1 << 20, 64], &[0]), (&[64, 128, 56, 56], &[0, 2, 3])] {
            let mut program = Program::default();
            let x = program.input(shape);
            let total = program.reduce(Op::Add, x, axes);
            let mean = program.with_number(Op::Divide, total, 1.0);
            let gaps = program.map(Op::Subtract, &[x, mean]);
            let squares = program.map(Op::Square, &[gaps]);
            let sum = program.reduce(Op::Add, squares, axes);
            let plan = compile(&program.finish(&[sum]), &Target::gpu()).unwrap();
            let read: usize = plan.steps.iter().map(|step| step.bytes_read).sum();
            assert_eq!(read / (4 * shape::count(shape)), 1, "{}", plan.explain());
        }
    }
}
