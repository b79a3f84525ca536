//! The common launch, with no allocation and no reference counting: numbers and ordinary buffers,
//! on an uneventful default queue. Whatever it declines, or the driver refuses, takes the full
//! path, which also words the errors.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::checks::{Key, Policy, Shape};
use super::function::Kernel;
use super::signature::Shortcut;
use crate::commands::order::is_uneventful;
use crate::driver::kernel::QuickLaunch;
use crate::element::{Element, Number, Scalar};
use crate::memory::Memory;
use crate::memory::usage::Usage;
use crate::queue::{Queue, Role};

/// One of the host's values, which may or may not be what a parameter takes.
pub trait Given<'a>: Copy {
    fn integer(self) -> Option<i64>;

    fn real(self) -> Option<f64>;

    fn buffer(self) -> Option<(&'a Memory, &'a Element)>;

    fn is_null(self) -> bool;
}

/// `None` if nothing has been launched. `local` is empty when not given.
#[inline(always)]
pub fn launch<'a>(
    kernel: &'a Kernel,
    queue: &'a Queue,
    arguments: impl ExactSizeIterator<Item = impl Given<'a>> + Clone,
    (global, local): (&[usize], &[usize]),
    checked: Option<bool>,
) -> Option<()> {
    let (limits, shortcuts) = (kernel.limits.first()?, kernel.shortcuts.as_deref()?);
    if arguments.len() != shortcuts.len()
        || !kernel.has_run.load(Relaxed)
        || !matches!(queue.role, Role::Home)
        || !is_uneventful(queue)
    {
        return None;
    }
    let fitted = if limits.takes_as_it_is(global, local) { None } else { Some(limits.fitted_local(global, local)?) };
    let (mut launch, mut used) = (QuickLaunch::begin(&kernel.driver, &queue.plain)?, SmallVec::<[&Usage; 16]>::new());
    let mut key = Key::of_range(global, local, &[]);
    for ((shortcut, parameter), given) in shortcuts.iter().zip(&kernel.parameters).zip(arguments.clone()) {
        match *shortcut {
            Shortcut::Integer { least, most, size } => {
                launch.number(given.integer().filter(|value| (least..=most).contains(value))? as u64, size)
            }
            Shortcut::Real(Scalar::Float) => launch.number(real_bits(Scalar::Float, given)?, 4),
            Shortcut::Real(scalar) => launch.number(real_bits(scalar, given)?, scalar.size() as u8),
            Shortcut::Buffer => match given.buffer() {
                Some((memory, element)) if parameter.takes_plainly(memory, element) => {
                    used.push(&memory.shared.usage);
                    key = key.and(memory.size);
                    launch.buffer(&memory.driver)
                }
                _ => {
                    key = key.and(0);
                    given.is_null().then(|| launch.null())?
                }
            },
        }?;
    }
    match kernel.checks.policy(checked) {
        Policy::Never => {}
        Policy::First if kernel.checks.was_just_cleared(key) => {}
        policy => is_in_bounds(kernel, policy, key, arguments, (global, local)).then_some(())?,
    }
    launch.enqueue(global, fitted.as_deref().unwrap_or(local))?;
    let command = queue.count_command();
    queue.backlog.add_load(1);
    used.iter().for_each(|usage| usage.note_home_command(command));
    Some(())
}

#[inline(never)]
fn is_in_bounds<'a>(
    kernel: &Kernel,
    policy: Policy,
    key: Key,
    arguments: impl Iterator<Item = impl Given<'a>>,
    (global, local): (&[usize], &[usize]),
) -> bool {
    let mut numbers = SmallVec::<[u64; 16]>::new();
    for given in arguments {
        let size = || given.buffer().map_or(0, |(memory, _)| memory.size as u64);
        numbers.push(given.integer().map_or_else(size, |integer| integer as u64));
    }
    let local = kernel.limits[0].settled_local(local, global.len());
    kernel.checks.clears(policy, key, Shape { global, local, offset: &[], arguments: &numbers })
}

#[inline(always)]
fn real_bits<'a>(scalar: Scalar, given: impl Given<'a>) -> Option<u64> {
    match given.real() {
        Some(value) => scalar.bits_of(Number::Real(value)),
        None => scalar.bits_of(Number::Integer(given.integer()?.into())),
    }
}
