//! A launch of the user's, which runs as a twin unless it is known to stay in bounds.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;

use super::bounds::{bounds_of, number_of};
use super::checks::{Checks, Finding, Key, Policy, Proof, Shape};
use super::function::Kernel;
use super::launch::Launch;
use super::signature::Argument;
use super::twin::{Attempt, ReportReader, Reporter};
use super::verdict::Case;
use crate::commands::order::Order;
use crate::driver::commands::buffer::fill;
use crate::driver::constants::*;
use crate::driver::host_memory::{HostMemory, zeroed};
use crate::driver::kernel::{NdRange, Sizes};
use crate::driver::memory::Memory;
use crate::driver::queue::Place;
use crate::event::Event;
use crate::host_bytes::HostBytes;
use crate::reports::{Entry, PAGE_BYTES, Page};
use crate::runtime::wait::{Host, await_turn};
use crate::{Error, Result};

/// A launch that repeats one whose report is still out waits this long for it, and the next twice as long. Without a
/// wait, a loop would fill the queue with twins. Without a limit, it could hang on a kernel that waits for the host.
const FIRST_PATIENCE: Duration = Duration::from_millis(5);
const MOST_WAITS: u8 = 9;

/// The host, which has the kernel's source.
pub trait Author {
    /// Or why there can be none.
    fn proof(&self) -> Result<std::result::Result<Arc<dyn Proof>, String>>;

    /// One that checks these accesses, or all.
    fn twin(&self, sites: Option<&[usize]>) -> Result<Attempt<Kernel>>;
}

pub struct CheckedLaunch {
    pub plain: Launch,
    twin: Option<Box<TwinLaunch>>,
}

struct TwinLaunch {
    launch: Launch,
    reader: Arc<dyn ReportReader>,
    log_bytes: usize,
    sizes: Vec<u64>,
    key: Key,
    is_strict: bool,
}

impl CheckedLaunch {
    pub fn unchecked(plain: Launch) -> Self {
        Self { plain, twin: None }
    }

    /// `local` is as the user gave it.
    pub fn new(plain: Launch, local: Sizes, policy: Policy, order: &Order, author: &dyn Author) -> Result<Self> {
        if let (Some(Reporter { reader, log_bytes }), [own @ .., Argument::Null, _]) =
            (plain.kernel.reporter(), &plain.arguments[..])
            && !plain.range.is_empty()
        {
            let (kernel, range, indirect) = (plain.kernel.clone(), plain.range.clone(), plain.indirect.clone());
            let (launch, reader) = (Launch { kernel, arguments: own.into(), range, indirect }, reader.clone());
            let twin =
                TwinLaunch { launch, reader, log_bytes: *log_bytes, sizes: Vec::new(), key: Key::ANY, is_strict: true };
            return Ok(Self { plain, twin: Some(twin.into()) });
        }
        let (kernel, range) = (&plain.kernel, NdRange { local, ..plain.range.clone() });
        let key = plain
            .arguments
            .iter()
            .filter_map(bounds_of)
            .fold(Key::of_range(&range.global, &range.local, &range.offset), Key::and);
        if range.is_empty() || kernel.checks.skips(policy, key) {
            return Ok(Self::unchecked(plain));
        }
        let proof = match kernel.checks.proof.get() {
            Some(known) => known,
            None => author.proof().map(|proof| kernel.checks.proof.get_or_init(|| proof))?,
        };
        let arguments: SmallVec<[u64; 16]> = plain.arguments.iter().map(number_of).collect();
        let local = kernel.limits[order.queue.plain.device_index()].settled_local(&range.local, range.global.len());
        let shape = Shape { global: &range.global, local, offset: &range.offset, arguments: &arguments };
        if kernel.checks.clears(policy, key, shape) {
            return Ok(Self::unchecked(plain));
        }
        let twin = match proof {
            Ok(proof) => kernel.twins.covering(proof.doubts(shape), |sites| author.twin(sites))?,
            Err(reason) => Err(reason.clone()),
        };
        let is_strict = policy == Policy::Always;
        let twin = twin.and_then(|twin| {
            let sizes =
                arguments.iter().zip(&twin.bounded).filter(|(_, is_bounded)| **is_bounded).map(|it| *it.0).collect();
            let launch =
                Launch::new(twin.kernel.clone(), order.queue, plain.arguments.clone(), range, plain.indirect.clone());
            let launch = launch.map_err(|error| format!("its checked twin cannot take the launch ({error})"))?;
            Ok(Box::new(TwinLaunch { launch, reader: twin.reader.clone(), log_bytes: 0, sizes, key, is_strict }))
        });
        if let Err(reason) = &twin {
            go_unchecked(kernel, key, is_strict, reason, order.host)?;
        }
        Ok(Self { plain, twin: twin.ok() })
    }

    /// Whether it would run as a twin now. It may wait a little, to learn that it need not.
    pub(crate) fn needs_twin(&self, order: &Order) -> Result<bool> {
        let (Some(twin), checks) = (&self.twin, &self.plain.kernel.checks) else { return Ok(false) };
        let context = &order.queue.context;
        if let (Some(Finding::Pending(waits)), false) = (checks.finding(twin.key), twin.is_strict) {
            checks.note(twin.key, Finding::Pending(waits.saturating_add(1)));
            let may_wait = waits < MOST_WAITS && !context.has_open_user_events();
            context
                .reports
                .await_all(order.host, if may_wait { FIRST_PATIENCE * (1 << waits) } else { Duration::ZERO })?;
        }
        Ok(twin.is_strict || checks.finding(twin.key) != Some(Finding::Clean))
    }

    pub(crate) fn may_need_twin(&self) -> bool {
        let is_open =
            |twin: &TwinLaunch| twin.is_strict || self.plain.kernel.checks.finding(twin.key) != Some(Finding::Clean);
        self.twin.as_deref().is_some_and(is_open)
    }

    #[inline]
    pub fn run(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        match &self.twin {
            Some(_) if self.needs_twin(order)? => self.run_twin(order, wants_event),
            _ => self.plain.run(order, wants_event),
        }
    }

    pub(crate) fn run_twin(&self, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        let Some(twin) = &self.twin else { return self.plain.run(order, wants_event) };
        let kernel = &self.plain.kernel;
        match twin.run(&kernel.checks, order, wants_event) {
            // A twin needs more registers than its kernel, and a large group may not have them.
            Err(Error::Driver { code: CL_OUT_OF_RESOURCES | CL_INVALID_WORK_GROUP_SIZE, message, .. })
                if kernel.reporter().is_none() =>
            {
                let event = self.plain.run(order, wants_event)?;
                let reason = format!("the driver refuses its checked twin ({message})");
                go_unchecked(kernel, twin.key, twin.is_strict, &reason, order.host).map(|()| event)
            }
            outcome => outcome,
        }
    }
}

impl TwinLaunch {
    fn run(&self, checks: &Arc<Checks>, order: &Order, wants_event: bool) -> Result<Option<Arc<Event>>> {
        let (queue, reports) = (order.queue, &order.queue.context.reports);
        let (mut page, entry) = (blank_page(order, self.log_bytes)?, self.entry(checks, order));
        let is_alone = self.log_bytes > 0 || self.launch.is_slow();
        let event = if is_alone || wants_event || !order.after.is_empty() || queue.is_out_of_order() {
            let event = self.launch.run_reporting(order, &page.device, &self.sizes)?;
            let after = Vec::from_iter(queue.is_out_of_order().then(|| event.driver.clone()));
            page.entries.push(entry);
            reports.send_after(&event.driver, Place { after: &after, ..Place::on(queue.current()) }, page)?;
            Some(event)
        } else {
            self.launch.run_sharing(order, page, entry, &self.sizes)?
        };
        checks.note_pending(self.key);
        Ok(event)
    }

    fn entry(&self, checks: &Arc<Checks>, order: &Order) -> Entry {
        let (checks, reader, range) = (checks.clone(), self.reader.clone(), self.launch.range.clone());
        let (key, is_strict, user_events) = (self.key, self.is_strict, Event::user_statuses_of(order.after));
        let memory =
            self.launch.uses().iter().filter(|used| used.writes).map(|used| used.memory.location().0).collect();
        Case { checks, reader, range, key, is_strict, user_events }.into_entry(order.queue, memory)
    }
}

fn go_unchecked(kernel: &Kernel, key: Key, is_strict: bool, reason: &str, host: &dyn Host) -> Result<()> {
    kernel.checks.clear(key);
    if is_strict && !kernel.checks.has_warned_of_no_twin.swap(true, Relaxed) {
        host.warn(&format!("{} runs unchecked: {reason}", kernel.name))?;
    }
    Ok(())
}

fn blank_page(order: &Order, log_bytes: usize) -> Result<Page> {
    let (queue, context) = (order.queue, &order.queue.context);
    let idle = context.reports.take_page(order.host, !context.has_open_user_events())?.filter(|_| log_bytes == 0);
    let mut page = idle.map_or_else(|| new_page(order, log_bytes), Ok)?;
    if log_bytes > 0 {
        // A loop that never waits would otherwise keep all that it has printed.
        context.reports.print_output(order.host)?;
    }
    if !std::mem::replace(&mut page.is_blank, true) {
        await_turn(order.host, None)?;
        let side = queue.side()?.current();
        fill(Place::on(side), &page.device, &[0; 4], 0, PAGE_BYTES + log_bytes)?;
        queue.follow(side)?;
    }
    Ok(page)
}

fn new_page(order: &Order, log_bytes: usize) -> Result<Page> {
    let (context, bytes) = (&order.queue.context.driver, PAGE_BYTES + log_bytes);
    let host = match context.quirks.unpinned_transfers_deadlock {
        true => HostBytes::pinned(order.queue, order.host, bytes)?.memory,
        false => HostMemory::on_heap(zeroed(bytes)?),
    };
    await_turn(order.host, None)?;
    Ok(Page {
        is_blank: false,
        device: Memory::buffer(context, bytes, CL_MEM_READ_WRITE)?,
        host,
        entries: Vec::new(),
        log_bytes,
    })
}
