//! A product's kernel: its tiles are written by hand, and call generated routines for the rest.

use super::writer::Writer;
use crate::ir::{Entry, Expr, Kernel, Routine, Statement, Ty};
use crate::loops::{Blocking, Loops};
use crate::nest::{AxisId, Factor, Nest, Product, Term};
use crate::passes::order::order;
use crate::source::definitions;
use crate::target::Target;

/// The kernel, its groups, and their size.
pub fn kernel(nest: &Nest, blocking: &Blocking, target: &Target) -> Option<(Kernel, usize, usize)> {
    let (id, product) = nest.product()?;
    let (factors, ty) = ([&product.left, &product.right], nest.type_of(id));
    let [rows, columns] = factors.map(|factor| nest.axes[factor.side].size);
    let stack: Vec<_> = nest.outer().iter().copied().filter(|&axis| factors.iter().all(|it| it.side != axis)).collect();
    let lanes = if target.is_cpu() { blocking.patch[1] } else { finishing_lanes(nest, product.right.side) };
    let loops = Loops::plain(nest, 1).with_vector(product.right.side, lanes);
    let mut writer = Writer::new(nest, &loops, target);

    let tile = if target.is_cpu() { cpu_tile(nest, product, blocking, target) } else { blocking.tile };
    let (down, across) = (rows.div_ceil(tile[0]), columns.div_ceil(tile[1]));
    let (pieces, piece) = product.pieces.map_or((1, product.depth), |(axis, span)| (nest.axes[axis].size, span));
    let sizes = [("rows", rows), ("columns", columns), ("depth", product.depth), ("pieces", pieces), ("piece", piece)];
    let tiling = [("down", down), ("across", across), ("tile_rows", tile[0]), ("tile_columns", tile[1])];
    sizes.into_iter().chain(tiling).for_each(|(name, size)| _ = writer.setting(name, size as i64));
    for (factor, names) in factors.into_iter().zip([["left_side", "left_step"], ["right_side", "right_step"]]) {
        writer.setting(names[0], factor.access.walk.stride(factor.side));
        writer.setting(names[1], factor.step);
    }
    let buffers = factors.map(|factor| writer.buffer(factor.access.place, factor.access.ty, false).name);
    let mut routines = Vec::new();
    for (factor, name) in factors.into_iter().zip(["orb_left_start", "orb_right_start"]) {
        let matrix = writer.variable("matrix", writer.index);
        let body = writer.nested(|writer| {
            writer.decode(&stack, &(&matrix).into());
            let start = writer.index_of(&factor.access);
            writer.block.push(Statement::Return(Some(start)));
        });
        routines.push(Routine { name, parameters: vec![matrix], result: Some(writer.index.into()), body });
    }
    routines.push(finishing(&mut writer, id, product, &stack));

    let is_along_depth = |factor: &Factor| factor.step.abs() < factor.access.walk.stride(factor.side).abs();
    let [left_order, right_order] = factors.map(|factor| usize::from(is_along_depth(factor)));
    let has_quads =
        !target.is_cpu() && factors.iter().all(|factor| comes_in_quads(nest, product, factor, is_along_depth(factor)));
    let work = if ty.is_real() { ty } else { ty.unsigned() };
    let text = definitions(&[
        ("T", &work),
        ("T4", &format!("{work}4")),
        ("VECTOR", &format!("{work}{lanes}")),
        ("RESULT(sum)", &format!("as_{ty}{}(sum)", if lanes > 1 { lanes.to_string() } else { String::new() })),
        ("LANES", &lanes),
        ("INDEX", &writer.index),
        ("LEFT", &buffers[0]),
        ("RIGHT", &buffers[1]),
        ("LEFT_ALONG_DEPTH", &left_order),
        ("RIGHT_ALONG_DEPTH", &right_order),
        ("QUADS", &usize::from(has_quads)),
        ("TILE_ROWS", &blocking.tile[0]),
        ("TILE_COLUMNS", &blocking.tile[1]),
        ("PATCH_ROWS", &blocking.patch[0]),
        ("PATCH_COLUMNS", &blocking.patch[1]),
        ("DEPTH", &blocking.depth),
        ("SLICES", &blocking.slices),
    ]) + match (target.is_cpu(), blocking.is_for_tensor_cores) {
        (true, _) => include_str!("product_cpu.cl"),
        (false, false) => include_str!("product_gpu.cl"),
        (false, true) => include_str!("product_tensor.cl"),
    };
    let (groups, group_size) =
        (nest.count(&stack) * down * across, if target.is_cpu() { 1 } else { blocking.work_items() });
    Some((writer.finish("matmul", Entry::Written { text, routines, combine: None }), groups, group_size))
}

/// A narrow result leaves room for more rows; and every core should have a tile.
fn cpu_tile(nest: &Nest, product: &Product, blocking: &Blocking, target: &Target) -> [usize; 2] {
    let (sides, patch) = ([&product.left, &product.right].map(|it| nest.axes[it.side].size), blocking.patch);
    let even = |at: usize, most: usize| sides[at].div_ceil(sides[at].div_ceil(most)).next_multiple_of(patch[at]);
    let columns = even(1, blocking.tile[1]);
    let is_streamed = product.left.step.abs() < product.left.access.walk.stride(product.left.side).abs();
    let most_rows = blocking.tile[0] * if is_streamed { blocking.tile[1] / columns } else { 1 };
    let others = nest.count(nest.outer()) / (sides[0] * sides[1]) * sides[1].div_ceil(columns);
    let shared_out = (sides[0] * others).div_ceil(2 * target.compute_units).next_multiple_of(patch[0]);
    [even(0, most_rows.min(shared_out.max(4 * patch[0]))), columns]
}

fn finishing_lanes(nest: &Nest, column: AxisId) -> usize {
    let loads = nest.terms.iter().filter(|term| !matches!(term, Term::Product(_))).flat_map(Term::accesses);
    let mut accesses = loads.chain(nest.stores.iter().map(|store| &store.access));
    let is_in_quads = nest.axes[column].size.is_multiple_of(4)
        && nest.count(nest.outer()) >= 1 << 16
        && !nest.terms.iter().any(|term| matches!(term, Term::Gather { .. }))
        && accesses.all(|access| access.walk.stride(column) == 0 || access.comes_in_quads(column));
    if is_in_quads { 4 } else { 1 }
}

fn comes_in_quads(
    nest: &Nest,
    product: &Product,
    Factor { access, side, step }: &Factor,
    is_along_depth: bool,
) -> bool {
    match is_along_depth {
        true => {
            *step == 1
                && product.depth.is_multiple_of(4)
                && access.is_aligned
                && access.walk.0.iter().all(|it| it.1 % 4 == 0)
        }
        false => step % 4 == 0 && nest.axes[*side].size.is_multiple_of(4) && access.comes_in_quads(*side),
    }
}

/// Takes sums that lie side by side in a row, does all that follows the product, and stores.
fn finishing(writer: &mut Writer, id: usize, product: &Product, stack: &[AxisId]) -> Routine {
    let [matrix, row, column, count] =
        ["matrix", "row", "column", "count"].map(|stem| writer.variable(stem, writer.index));
    let sum = writer.variable("sum", Ty { scalar: writer.nest.type_of(id), lanes: writer.loops.lanes });
    let body = writer.nested(|writer| {
        writer.decode(stack, &(&matrix).into());
        (writer.coordinates[product.left.side], writer.coordinates[product.right.side]) =
            ((&row).into(), (&column).into());
        writer.live_lanes = writer.target.is_cpu().then(|| Expr::from(&count));
        writer.values[id] = (&sum).into();
        writer.straight_through(&order(writer.nest, writer.loops, writer.target));
    });
    Routine { name: "orb_finish", parameters: vec![matrix, row, column, count, sum], result: None, body }
}
