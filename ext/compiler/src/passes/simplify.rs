//! Rewrites what needs no kernel of its own kind: folds of nothing, products too thin for tiles, and products of
//! halves where there are no tensor cores.

use smallvec::SmallVec;

use crate::function::Function;
use crate::graph::{Graph, Id, Node, Operation};
use crate::operations::Op;
use crate::shape;
use crate::target::Target;
use crate::types::Constant;

/// The smallest group that a GPU's tiled product works with.
pub const SMALLEST_TILING_GROUP: usize = 64;

/// With what each of the old nodes has become.
pub fn simplify(old: &Graph, target: &Target) -> (Graph, Vec<Id>) {
    old.rewritten(|graph, _, node, _| replace(graph, node, target))
}

fn replace(graph: &mut Graph, node: &Node, target: &Target) -> Option<Id> {
    let has_empty_operand = node.operands.iter().any(|&operand| graph.nodes[operand].size() == 0);
    Some(match &node.operation {
        Operation::Reduce(fold) if has_empty_operand && !fold.finds_position => {
            filled(graph, fold.identity, &node.shape)
        }
        Operation::Product if has_empty_operand => filled(graph, Constant::integer(node.ty, 0), &node.shape),
        Operation::Product if is_thin(graph, node, target) => {
            let product = in_its_own_type(graph, node);
            sum_of_products(graph, &product)
        }
        Operation::Product if !target.fits_tensor_tiles() => {
            let Node { operation, operands, ty, shape } = in_its_own_type(graph, node);
            graph.push(operation, &operands, ty, shape)
        }
        _ => return None,
    })
}

/// The product, with factors that have been cast to its type.
fn in_its_own_type(graph: &mut Graph, product: &Node) -> Node {
    let cast = |&factor: &Id| match graph.nodes[factor].clone() {
        Node { ty, .. } if ty == product.ty => factor,
        Node { ty: from, shape, .. } => {
            graph.push(Operation::Map(Function::Cast { from, to: product.ty }), &[factor], product.ty, shape)
        }
    };
    Node { operands: product.operands.iter().map(cast).collect(), ..product.clone() }
}

fn filled(graph: &mut Graph, value: Constant, shape: &[usize]) -> Id {
    graph.push(Operation::Literal(value), &[], value.ty, shape.into())
}

/// As a reduction it fuses on both sides, and wastes no tile.
fn is_thin(graph: &Graph, product: &Node, target: &Target) -> bool {
    let left = &graph.nodes[product.operands[0]].shape;
    let (depth, &[.., rows, columns]) = (left[left.len() - 1], &product.shape[..]) else { return false };
    let is_small = product.size().saturating_mul(depth) <= 1 << 21;
    rows.min(columns) == 1
        || depth <= 4
        || rows * columns <= 16
        || rows.max(columns).max(depth) <= 8
        || (!target.is_cpu()
            && (target.largest_group < SMALLEST_TILING_GROUP || (is_small && rows.min(columns).min(depth) <= 16)))
}

fn sum_of_products(graph: &mut Graph, product: &Node) -> Id {
    // Each factor gets the axes rows, columns and depth: these of its last two, or a side of one.
    let mut spread = |factor: Id, order: [Option<usize>; 3]| {
        let sides = graph.nodes[factor].shape.clone();
        let (stack, strides) = (sides.len() - 2, shape::row_major(&sides));
        let axes = || (0..stack).map(Some).chain(order.map(|axis| axis.map(|axis| stack + axis)));
        let view = Operation::View(axes().map(|axis| axis.map_or(0, |axis| strides[axis])).collect(), 0);
        graph.push(view, &[factor], product.ty, axes().map(|axis| axis.map_or(1, |axis| sides[axis])).collect())
    };
    let factors =
        [spread(product.operands[0], [Some(0), None, Some(1)]), spread(product.operands[1], [None, Some(1), Some(0)])];
    let depth = graph.nodes[factors[0]].shape.last().copied();
    let with_last = |side| product.shape.iter().copied().chain(side).collect::<SmallVec<_>>();
    let terms =
        graph.push(Operation::Map(Function::Row(Op::Multiply, product.ty)), &factors, product.ty, with_last(depth));
    let sums = graph.push_sum(terms, &with_last(Some(1)));
    graph.push(Operation::View(shape::row_major(&product.shape), 0), &[sums], product.ty, product.shape.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Program;
    use crate::types::Type;

    fn simplified_product(left: &[usize], right: &[usize]) -> Vec<Node> {
        let mut program = Program::default();
        let (left, right) = (program.input(left), program.input(right));
        let product = program.product(left, right);
        simplify(&program.finish(&[product]), &Target::cpu()).0.nodes
    }

    #[test]
    fn a_product_with_a_vector_is_a_sum_and_a_large_one_stays() {
        let nodes = simplified_product(&[7, 50, 60], &[60, 1]);
        let shapes: Vec<_> = nodes[2..].iter().map(|node| &node.shape[..]).collect();
        assert_eq!(shapes, [&[7, 50, 1, 60][..], &[1, 1, 60], &[7, 50, 1, 60], &[7, 50, 1, 1], &[7, 50, 1]]);
        assert_eq!(simplified_product(&[50, 60], &[60, 70])[2].operation, Operation::Product);
    }

    #[test]
    fn a_product_of_no_depth_is_zeros() {
        let zero = Operation::Literal(Constant::integer(Type::Float, 0));
        assert_eq!(simplified_product(&[50, 0], &[0, 70])[2].operation, zero);
    }
}
