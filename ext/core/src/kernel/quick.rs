//! The common launch, with no allocation and no reference counting: numbers and ordinary buffers,
//! on an uneventful default queue. Whatever it declines, or the driver refuses, takes the full
//! path, which also words the errors.

use std::sync::atomic::Ordering::Relaxed;

use super::function::Kernel;
use super::signature::{Kind, Parameter};
use crate::commands::order::is_uneventful;
use crate::driver::kernel::{Argument, NdRange};
use crate::driver::queue::Place;
use crate::driver::turns;
use crate::element::{Element, Number};
use crate::memory::Memory;
use crate::queue::{Queue, Role};

/// What the host was given for a parameter.
pub enum Given<'a> {
    Number(Number),
    Buffer(&'a Memory, &'a Element),
    Null,
}

/// Whether it launched. If not, nothing has happened. `given` tells an argument by its index.
#[inline(always)]
pub fn launch<'a>(
    kernel: &Kernel,
    queue: &Queue,
    range: &mut NdRange,
    given: impl Fn(usize) -> Option<Given<'a>>,
) -> bool {
    let is_ready = kernel.has_run.load(Relaxed) && matches!(queue.role, Role::Home) && is_uneventful(queue);
    let limits = &kernel.limits[0];
    if !is_ready
        || turns::are_taken()
        || limits.static_local_memory > queue.device().local_memory
        || limits.fit(range).is_err()
    {
        return false;
    }
    // Setting up the arrays costs in proportion to their room.
    match kernel.parameters.len() {
        0..=8 => launch_up_to::<8>(kernel, queue, range, given),
        9..=32 => launch_up_to::<32>(kernel, queue, range, given),
        _ => None,
    }
    .is_some()
}

#[inline(always)]
fn launch_up_to<'a, const MOST: usize>(
    kernel: &Kernel,
    queue: &Queue,
    range: &NdRange,
    given: impl Fn(usize) -> Option<Given<'a>>,
) -> Option<()> {
    let (mut arguments, mut memories, count) = ([Argument::Null; MOST], [None; MOST], kernel.parameters.len());
    for (index, parameter) in kernel.parameters.iter().enumerate().take(MOST) {
        (arguments[index], memories[index]) = admit(kernel, parameter, given(index)?)?;
    }
    kernel.driver.launch(Place::on(&queue.plain), arguments.get(..count)?, &[], range).ok()?;
    let command = queue.count_command();
    queue.backlog.add_load(1);
    memories.iter().take(count).flatten().for_each(|memory| memory.shared.usage.note_home_command(command));
    Some(())
}

#[inline(always)]
fn admit<'a>(kernel: &Kernel, parameter: &Parameter, given: Given<'a>) -> Option<(Argument<'a>, Option<&'a Memory>)> {
    match (given, parameter.kind, &parameter.element) {
        (Given::Number(number), Kind::Value, Some(Element::Numeric { scalar, lanes: 1 })) => {
            Some((Argument::Number { bits: scalar.bits_of(number)?, size: scalar.size() as u8 }, None))
        }
        (Given::Buffer(memory, element), Kind::Global | Kind::Constant, _) => {
            let is_plain =
                parameter.takes_plainly(memory, element, &kernel.program.context) && memory.is_plain(parameter.writes);
            is_plain.then_some((Argument::Memory(&memory.driver), Some(memory)))
        }
        (Given::Null, Kind::Global | Kind::Constant, _) => Some((Argument::Null, None)),
        _ => None,
    }
}
