//! Cuts a matrix product into tiles that suit its shape and the device.

use super::cost;
use super::simplify::SMALLEST_TILING_GROUP;
use crate::loops::{Blocking, Scheme, Stage};
use crate::nest::{Factor, Nest, Product, Term};
use crate::target::Target;
use crate::types::Type;

const fn gpu_class(tile: [usize; 2], patch: [usize; 2], depth: usize, slices: usize) -> Blocking {
    Blocking { tile, patch, depth, slices, is_for_tensor_cores: false }
}

const LARGE: Blocking = gpu_class([128, 128], [16, 8], 16, 1);
const MEDIUM: Blocking = gpu_class([64, 64], [8, 8], 16, 2);
const WIDE: Blocking = gpu_class([16, 128], [8, 4], 32, 1);
const TALL: Blocking = gpu_class([128, 16], [4, 8], 32, 1);
const SMALL: Blocking = gpu_class([16, 32], [4, 4], 64, 8);
const SMALLEST: Blocking = gpu_class([32, 32], [4, 4], 8, 1);
const LARGE_TENSOR: Blocking = Blocking { is_for_tensor_cores: true, ..gpu_class([128, 128], [64, 64], 32, 3) };
const SMALL_TENSOR: Blocking = Blocking { is_for_tensor_cores: true, ..gpu_class([64, 64], [32, 32], 32, 4) };
const _: () = assert!(SMALLEST.work_items() == SMALLEST_TILING_GROUP);

/// The rows of a CPU's patch: with two registers each, they leave four of sixteen free.
const CPU_PATCH_ROWS: usize = 6;
/// A piece of the depth is at least this long.
const SHORTEST_PIECE: usize = 512;

fn sides(nest: &Nest, product: &Product) -> [usize; 2] {
    [&product.left, &product.right].map(|factor| nest.axes[factor.side].size)
}

fn tiles(nest: &Nest, product: &Product, tile: [usize; 2]) -> usize {
    let [rows, columns] = sides(nest, product);
    nest.count(nest.outer()) / (rows * columns) * rows.div_ceil(tile[0]) * columns.div_ceil(tile[1])
}

/// The length of a piece, if the result has too few tiles to keep the device busy and the depth is long.
pub fn piece_of_depth(nest: &Nest, target: &Target) -> Option<usize> {
    let (_, product) = nest.product()?;
    let (tile, wanted) = if target.is_cpu() { ([96, 128], 2) } else { (MEDIUM.tile, 4) };
    let pieces = (wanted * target.compute_units / tiles(nest, product, tile)).min(product.depth / SHORTEST_PIECE);
    (pieces >= if target.is_cpu() { 2 } else { 4 }).then(|| product.depth.div_ceil(pieces).next_multiple_of(64))
}

pub fn block(mut nest: Nest, target: &Target) -> Option<Stage> {
    let (id, mut product) = nest.product().map(|(id, product)| (id, product.clone()))?;
    let blocking =
        if target.is_cpu() { for_cpu(&nest, &mut product, target) } else { for_gpu(&nest, &product, target) };
    let depth = product.pieces.map_or(product.depth, |(_, span)| span);
    let per_operation = if target.is_cpu() { target.vector_bytes / 4 } else { 1 };
    let depth = if blocking.is_for_tensor_cores { depth / 8 } else { depth };
    let after: u32 = nest.terms.iter().map(|term| if let Term::Apply(it, _) = term { it.cost() } else { 0 }).sum();
    let operations = nest.count(nest.outer()) as f64 * (depth + after as usize) as f64 / per_operation as f64;
    let (bytes, busy) = (cost::bytes_of(&nest, nest.accesses()), tiles(&nest, &product, blocking.tile));
    // The two times add, so that work after the product is never taken for free.
    let seconds =
        cost::seconds(target, operations, 0.0, busy as f64) + cost::seconds(target, 0.0, bytes as f64, busy as f64);
    nest.terms[id] = Term::Product(Box::new(product));
    Some(Stage { nest, scheme: Scheme::Product(blocking), seconds: seconds - cost::LAUNCH_SECONDS })
}

fn for_gpu(nest: &Nest, product: &Product, target: &Target) -> Blocking {
    let ([rows, columns], size) = (sides(nest, product), product.left.access.ty.size());
    let is_plenty = |class: &Blocking| 3 * tiles(nest, product, class.tile) >= 2 * target.compute_units;
    if product.left.access.ty == Type::Half {
        let large = Blocking { slices: if target.can_fill_local_memory { 3 } else { 2 }, ..LARGE_TENSOR };
        return if rows.min(columns) > 64 && is_plenty(&large) { large } else { SMALL_TENSOR };
    }
    let classes = [
        (rows <= 32).then_some(WIDE).filter(|class| columns >= 128 && is_plenty(class)),
        (columns <= 32).then_some(TALL).filter(|class| rows >= 128 && is_plenty(class)),
        (rows.min(columns) > 64 && size == 4).then_some(LARGE).filter(is_plenty),
        (rows.min(columns) > 32).then_some(MEDIUM).filter(is_plenty),
        Some(SMALL),
    ];
    // Two slabs of each factor, with padding; and later in their place, the slices' sums.
    let local_bytes = |Blocking { tile, depth, slices, .. }: &Blocking| {
        size * (2 * depth * (tile[0] + tile[1] + 8)).max((slices - 1) * tile[0] * tile[1])
    };
    let shallower = |class: Blocking| {
        (0..3).map(move |bit| Blocking {
            depth: (class.depth >> bit).max(4),
            slices: (class.slices >> bit).max(1),
            ..class
        })
    };
    let fits =
        |class: &Blocking| class.work_items() <= target.largest_group && local_bytes(class) <= target.local_memory;
    classes.into_iter().flatten().flat_map(shallower).find(fits).unwrap_or(SMALLEST)
}

/// The right factor is packed and its columns are the lanes, so the two trade places where that is less work.
fn for_cpu(nest: &Nest, product: &mut Product, target: &Target) -> Blocking {
    let (ty, [rows, columns]) = (product.left.access.ty, sides(nest, product));
    let lanes = target.lanes_of(ty);
    let (depth, result) = (product.depth as f64, &nest.stores[0].access.walk);
    let cycles = |packed: &Factor, rows: usize, columns: usize| {
        let per_element = |stride: i64| if stride == 1 { 0.2 } else { 2.0 };
        let packing = per_element(packed.access.walk.stride(packed.side)) * (columns * rows.div_ceil(96)) as f64;
        let multiplying = (rows.next_multiple_of(CPU_PATCH_ROWS) * columns.div_ceil(lanes)) as f64;
        depth * (packing + multiplying) + per_element(result.stride(packed.side)) * (rows * columns) as f64
    };
    if cycles(&product.left, columns, rows) < 0.9 * cycles(&product.right, rows, columns) {
        std::mem::swap(&mut product.left, &mut product.right);
    }
    let (mut tile, mut depth) = ([16 * CPU_PATCH_ROWS, 8 * lanes], 128);
    while (tile[0] * tile[1] + depth * (tile[0] + tile[1])) * ty.size() > target.local_memory && depth > 16 {
        (tile, depth) = (tile.map(|side| side / 2), depth / 2);
    }
    Blocking { tile, patch: [CPU_PATCH_ROWS, lanes], depth, slices: 1, is_for_tensor_cores: false }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    fn product_nest(rows: usize, depth: usize, columns: usize) -> Nest {
        let mut program = Program::default();
        let (left, right) = (program.input(&[rows, depth]), program.input(&[columns, depth]));
        let right = program.transpose(right);
        let product = program.product(left, right);
        nest_of(program, product, 0)
    }

    fn blocked(sides: [usize; 2], target: &Target) -> (Blocking, Stage) {
        let stage = block(product_nest(sides[0], 384, sides[1]), target).unwrap();
        let Scheme::Product(blocking) = stage.scheme else { panic!() };
        (blocking, stage)
    }

    #[test]
    fn a_gpus_tile_follows_the_shape_and_the_limits() {
        let tiles = [[4096; 2], [16, 1 << 20], [1 << 20, 10], [256; 2]].map(|it| blocked(it, &Target::gpu()).0.tile);
        assert_eq!(tiles, [LARGE.tile, WIDE.tile, TALL.tile, SMALL.tile]);
        let small_device = Target { largest_group: 64, local_memory: 16 << 10, ..Target::gpu() };
        assert_eq!(blocked([4096; 2], &small_device).0.work_items(), 64);
    }

    #[test]
    fn a_cpu_packs_the_few_queries_and_streams_the_many_rows() {
        let stage = blocked([16, 100_000], &Target::cpu()).1;
        assert_eq!(sides(&stage.nest, stage.nest.product().unwrap().1), [100_000, 16]);
    }

    #[test]
    fn only_a_deep_product_with_a_small_result_is_cut_along_its_depth() {
        let is_cut = |side, depth| piece_of_depth(&product_nest(side, depth, side), &Target::gpu()).is_some();
        assert_eq!([is_cut(64, 1 << 20), is_cut(64, 512), is_cut(4096, 1 << 14)], [true, false, false]);
    }
}
