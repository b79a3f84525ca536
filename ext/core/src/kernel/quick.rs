//! The common launch, with no allocation and no reference counting: numbers and ordinary buffers,
//! on an uneventful default queue. Whatever it declines, or the driver refuses, takes the full
//! path, which also words the errors.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::checks::{Finding, Key, Policy, Shape};
use super::function::Kernel;
use super::signature::Shortcut;
use super::twin::Reporter;
use super::verdict::Case;
use crate::commands::order::is_uneventful;
use crate::driver::kernel::{NdRange, QuickLaunch, Sizes};
use crate::element::{Element, Number, Scalar};
use crate::memory::Memory;
use crate::memory::usage::Usage;
use crate::queue::{Queue, Role};

type Used<'a> = SmallVec<[&'a Usage; 16]>;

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
    if !matches!(queue.role, Role::Home) || !is_uneventful(queue) || arguments.len() != kernel.parameters.len() {
        return None;
    }
    let (policy, mut used) = (kernel.checks.policy(checked), Used::new());
    // A loop of twins need not set the arguments of a kernel that it never runs.
    let expects_twin = kernel.checks.expects_twin.load(Relaxed);
    if let Some(reporter) = expects_twin.then(|| kernel.reporter()).flatten() {
        launch_reporting((kernel, queue), reporter, arguments, (global, local), &mut used)?;
    } else if !expects_twin
        || launch_twin((kernel, queue), policy, arguments.clone(), (global, local), &mut used).is_none()
    {
        let fitted = fitted_local(kernel, global, local)?;
        let (launch, key) = begin(kernel, queue, arguments.clone(), Key::of_range(global, local, &[]), &mut used)?;
        if !kernel.checks.skips(policy, key) && !is_in_bounds(kernel, (policy, key), arguments, (global, local)) {
            return None;
        }
        launch.enqueue(global, fitted.as_deref().unwrap_or(local))?;
    }
    let command = queue.count_command();
    queue.backlog.add_load(1);
    used.iter().for_each(|usage| usage.note_home_command(command));
    Some(())
}

/// The inner `None` where the range needs no change.
#[inline(always)]
fn fitted_local(kernel: &Kernel, global: &[usize], local: &[usize]) -> Option<Option<Sizes>> {
    let limits = kernel.limits.first().filter(|_| kernel.has_run.load(Relaxed))?;
    if limits.takes_as_it_is(global, local) { Some(None) } else { limits.fitted_local(global, local).map(Some) }
}

/// Sets the arguments, and adds the sizes of their memory to the key.
#[inline(always)]
fn begin<'a: 'b, 'b>(
    kernel: &'b Kernel,
    queue: &'b Queue,
    arguments: impl Iterator<Item = impl Given<'a>>,
    mut key: Key,
    used: &mut Used<'a>,
) -> Option<(QuickLaunch<'b>, Key)> {
    let (shortcuts, mut launch) = (kernel.shortcuts.as_deref()?, QuickLaunch::begin(&kernel.driver, &queue.plain)?);
    for ((shortcut, parameter), given) in shortcuts.iter().zip(&kernel.parameters).zip(arguments) {
        match *shortcut {
            Shortcut::Integer { least, most, size } => {
                launch.number(given.integer().filter(|value| (least..=most).contains(value))? as u64, size)
            }
            Shortcut::Real(Scalar::Float) => launch.number(real_bits(Scalar::Float, given)?, 4),
            Shortcut::Real(scalar) => launch.number(real_bits(scalar, given)?, scalar.size() as u8),
            Shortcut::Buffer => match given.buffer() {
                Some((memory, element)) if parameter.takes_plainly(memory, element) => {
                    used.push(&memory.shared.usage);
                    key = key.and(memory.size as u64);
                    launch.buffer(&memory.driver)
                }
                _ => {
                    key = key.and(0);
                    given.is_null().then(|| launch.null())?
                }
            },
        }?;
    }
    Some((launch, key))
}

#[inline(always)]
fn numbers_of<'a>(arguments: impl Iterator<Item = impl Given<'a>>) -> SmallVec<[u64; 16]> {
    let mut numbers = SmallVec::new();
    for given in arguments {
        let size = || given.buffer().map_or(0, |(memory, _)| memory.size as u64);
        numbers.push(given.integer().map_or_else(size, |integer| integer as u64));
    }
    numbers
}

#[inline(always)]
fn shape_of<'a>(kernel: &'a Kernel, (global, local): (&'a [usize], &'a [usize]), arguments: &'a [u64]) -> Shape<'a> {
    Shape { global, local: kernel.limits[0].settled_local(local, global.len()), offset: &[], arguments }
}

#[inline(never)]
fn is_in_bounds<'a>(
    kernel: &Kernel,
    (policy, key): (Policy, Key),
    arguments: impl Iterator<Item = impl Given<'a>>,
    range: (&[usize], &[usize]),
) -> bool {
    kernel.checks.clears(policy, key, shape_of(kernel, range, &numbers_of(arguments)))
}

/// Launches a twin, if one is called for, and that needs no building and no waiting.
#[inline(never)]
fn launch_twin<'a>(
    (kernel, queue): (&Kernel, &Queue),
    policy: Policy,
    arguments: impl Iterator<Item = impl Given<'a>> + Clone,
    (global, local): (&[usize], &[usize]),
    used: &mut Used<'a>,
) -> Option<()> {
    let (checks, is_strict, numbers) = (&kernel.checks, policy == Policy::Always, numbers_of(arguments.clone()));
    checks.expects_twin.store(false, Relaxed);
    let sizes = kernel.shortcuts.as_deref()?.iter().zip(&numbers).filter(|(it, _)| **it == Shortcut::Buffer);
    let key = sizes.fold(Key::of_range(global, local, &[]), |key, (_, &size)| key.and(size));
    let is_settled_otherwise = || !is_strict && checks.finding(key).is_some_and(|finding| finding != Finding::Strays);
    if checks.skips(policy, key) || !queue.context.reports.is_busy() || is_settled_otherwise() {
        return None;
    }
    let doubts = checks.proof.get()?.as_ref().ok()?.doubts(shape_of(kernel, (global, local), &numbers));
    let twin = kernel.twins.made_for(&doubts).filter(|_| !doubts.is_empty())?.as_ref().ok()?;
    let sizes = numbers.iter().zip(&twin.bounded).filter(|(_, is_bounded)| **is_bounded).map(|it| *it.0);
    let case = |range| Case {
        checks: checks.clone(),
        reader: twin.reader.clone(),
        range,
        key,
        is_strict,
        user_events: Vec::new(),
    };
    launch_with_report((&twin.kernel, queue), case, (arguments, sizes), (global, local), used)?;
    checks.note_pending(key);
    Some(())
}

/// For a kernel that has its own checks.
#[inline(never)]
fn launch_reporting<'a>(
    (kernel, queue): (&Kernel, &Queue),
    Reporter { reader, log_bytes }: &Reporter,
    arguments: impl ExactSizeIterator<Item = impl Given<'a>> + Clone,
    range: (&[usize], &[usize]),
    used: &mut Used<'a>,
) -> Option<()> {
    let own = arguments.len().checked_sub(2).filter(|_| *log_bytes == 0 && !range.0.contains(&0))?;
    arguments.clone().nth(own)?.is_null().then_some(())?;
    let (checks, reader) = (kernel.checks.clone(), reader.clone());
    let case = |range| Case { checks, reader, range, key: Key::ANY, is_strict: true, user_events: Vec::new() };
    launch_with_report((kernel, queue), case, (arguments.take(own), std::iter::empty()), range, used)
}

/// The page and the slot come between the arguments and the sizes.
#[inline(always)]
fn launch_with_report<'a>(
    (kernel, queue): (&Kernel, &Queue),
    case: impl FnOnce(NdRange) -> Case,
    (arguments, mut sizes): (impl Iterator<Item = impl Given<'a>> + Clone, impl Iterator<Item = u64>),
    (global, local): (&[usize], &[usize]),
    used: &mut Used<'a>,
) -> Option<()> {
    let fitted = fitted_local(kernel, global, local)?;
    let local = fitted.as_deref().unwrap_or(local);
    let written = arguments.clone().zip(&kernel.parameters).filter(|(_, parameter)| parameter.writes);
    let memory = written.filter_map(|(given, _)| Some(given.buffer()?.0.location().0)).collect();
    let range = NdRange { global: Sizes::from_slice(global), local: Sizes::from_slice(local), offset: Sizes::new() };
    queue.context.reports.share_quickly(&queue.plain, case(range).into_entry(queue, memory), |page, slot| {
        let (mut launch, _) = begin(kernel, queue, arguments, Key::ANY, used)?;
        launch.buffer(page)?;
        launch.number(slot as u64, 4)?;
        sizes.try_for_each(|size| launch.number(size, 8))?;
        launch.enqueue(global, local)
    })
}

#[inline(always)]
fn real_bits<'a>(scalar: Scalar, given: impl Given<'a>) -> Option<u64> {
    match given.real() {
        Some(value) => scalar.bits_of(Number::Real(value)),
        None => scalar.bits_of(Number::Integer(given.integer()?.into())),
    }
}
