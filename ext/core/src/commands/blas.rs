//! Matrix products by CLBlast.

use std::sync::Arc;

use super::order::{Command, Order, Use};
use crate::driver::clblast;
use crate::memory::Memory;
use crate::{Result, trace};

/// `product = left × right`, all row-major: `rows × inner` by `inner × columns`.
pub fn multiply(order: &Order, matrices: [Arc<Memory>; 3], sizes: [usize; 3], is_double: bool) -> Result<()> {
    let ([left, right, product], [rows, inner, columns]) = (&matrices, sizes);
    clblast::require_small_enough(sizes)?;
    let matrix = |memory, writes, height: usize, width: usize| {
        Use::part(memory, writes, 0, height.saturating_mul(width).saturating_mul(if is_double { 8 } else { 4 }))
    };
    let uses = [
        matrix(left, false, rows, inner)?,
        matrix(right, false, inner, columns)?,
        matrix(product, true, rows, columns)?,
    ];

    order.prepare(&uses)?;
    // CLBlast gives an event only for the last of its kernels, so a profile times it between two markers.
    let since = trace::is_on().then(|| order.marker()).transpose()?;
    let (queue, held) = (order.queue.clone(), matrices.clone());
    // CLBlast compiles its kernels inside the first call.
    order.queue.context.stragglers.run(order.host, move || {
        let current = queue.current();
        clblast::multiply(current, held.each_ref().map(|matrix| &*matrix.driver), sizes, is_double)?;
        let command = queue.count_command();
        held.iter().for_each(|matrix| matrix.shared.usage.note(&queue, command));
        queue.follow(current)
    })?;
    order
        .submit(Command { label: "clblast", uses: &uses, since, ..Command::default() }, |place| place.marker())
        .map(drop)
}
