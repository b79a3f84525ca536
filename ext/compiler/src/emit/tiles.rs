//! A GPU's scan along memory: its tile is written by hand, and calls generated routines to fetch and to store.

use super::writer::Writer;
use crate::ir::{Entry, Expr, Kernel, Routine, Statement, Ty, Variable};
use crate::loops::{Loops, Tiles};
use crate::nest::{AxisId, Nest, Term, TermId};
use crate::passes::spread;
use crate::source::definitions;
use crate::target::Target;

pub fn kernel(nest: &Nest, tiles: &Tiles, target: &Target) -> Option<Kernel> {
    let store = &nest.stores[0];
    let (fold, range, value, carry) = match &nest.terms[store.value] {
        Term::Scan(scan) => (&scan.fold, scan.range, scan.value, scan.carry),
        Term::Fold { fold, range, value, .. } => (fold, *range, *value, None),
        _ => return None,
    };
    let (axis, ty) = (nest.last_axis(range), fold.ty());
    let lanes = spread::lanes(nest, axis, target);
    let loops = Loops::plain(nest, tiles.team).with_vector(axis, lanes);
    let (mut writer, values) = (Writer::new(nest, &loops, target), Ty { scalar: ty.storage(), lanes });
    let (index, identity) = (Ty::from(writer.index), Expr::Constant(fold.identity));

    let length = routine(&mut writer, "orb_length", axis, None, |writer, [begin, end], _| {
        Some((end - begin).cast(writer.index))
    });
    let fetch = routine(&mut writer, "orb_fetch", axis, Some(&[index]), |writer, _, _| {
        Some(computed(writer, value).cast(ty.storage()).widened(lanes))
    });
    let nothing = routine(&mut writer, "orb_identity", axis, None, |_, _, _| Some(identity.cast(ty.storage())));
    let before = routine(&mut writer, "orb_carry", axis, None, |writer, _, _| {
        Some(carry.map_or(identity.clone(), |carry| computed(writer, carry)).cast(ty.storage()))
    });
    let stored = if tiles.is_totals { ty.storage().into() } else { values };
    let put = routine(&mut writer, "orb_put", axis, Some(&[index, stored]), |writer, _, given| {
        writer.store(store, &(&given[1]).into(), None);
        None
    });
    let text = definitions(&[
        ("VALUE", &ty.storage()),
        ("VALUE4", &format!("{}4", ty.storage())),
        ("INDEX", &writer.index),
        ("QUADS", &usize::from(lanes == 4)),
        ("TEAM", &tiles.team),
        ("ROUNDS", &tiles.rounds),
        ("TOTALS", &usize::from(tiles.is_totals)),
        ("EXCLUSIVE", &usize::from(nest.scans().any(|scan| scan.is_exclusive))),
    ]) + include_str!("tiles.cl");
    let routines = vec![length, fetch, nothing, before, put];
    Some(writer.finish("scan", Entry::Written { text, routines, combine: Some(fold.combine.clone()) }))
}

/// It takes a tile's number, and then `own`, of which the first is a place in that tile.
fn routine(
    writer: &mut Writer,
    name: &'static str,
    axis: AxisId,
    own: Option<&[Ty]>,
    write: impl FnOnce(&mut Writer, [Expr; 2], &[Variable]) -> Option<Expr>,
) -> Routine {
    let mut parameters = vec![writer.variable("tile", writer.index)];
    parameters.extend(own.unwrap_or_default().iter().map(|&ty| writer.variable("given", ty)));
    let mut result = None;
    let body = writer.nested(|writer| {
        writer.decode(writer.nest.outer(), &(&parameters[0]).into());
        let (begin, end) = writer.bounds(axis);
        writer.coordinates[axis] = parameters.get(1).map_or(begin.clone(), |at| &begin + at);
        if let Some(value) = write(writer, [begin, end], &parameters[1..]) {
            result = Some(value.ty());
            writer.block.push(Statement::Return(Some(value)));
        }
    });
    Routine { name, parameters, result, body }
}

fn computed(writer: &mut Writer, root: TermId) -> Expr {
    let mut is_needed = vec![false; root + 1];
    is_needed[root] = true;
    for term in (0..=root).rev() {
        if is_needed[term] {
            writer.nest.terms[term].operands().into_iter().for_each(|operand| is_needed[operand] = true);
        }
    }
    (0..=root).filter(|&term| is_needed[term]).for_each(|term| writer.compute(term));
    writer.values[root].clone()
}
