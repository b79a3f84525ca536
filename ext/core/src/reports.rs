//! Bringing checked launches' reports back to the host, and keeping what they found for the wait that must raise it.
//!
//! Launches on one queue share a page of reports. It is read back ahead of the next command that anyone can wait for.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::driver::commands::transfer::{Direction, transfer};
use crate::driver::error::{Formatted, Overrun};
use crate::driver::event::Event;
use crate::driver::geometry::Window;
use crate::driver::host_memory::HostMemory;
use crate::driver::memory::Memory;
use crate::driver::queue::{Enqueued, Place, Queue};
use crate::driver::turns;
use crate::runtime::wait::{Bell, Host, Wait, await_turn};
use crate::{Error, Result};

/// A page holds what its launches share, and then a report for each.
pub const SHARED_BYTES: usize = 4096;
pub const REPORT_BYTES: usize = 96;
const REPORTS: usize = 640;
pub(crate) const PAGE_BYTES: usize = SHARED_BYTES + REPORTS * REPORT_BYTES;
/// Launches wait rather than have more on their way back.
const MOST_PAGES: usize = 16;
/// For a report whose launch has ended. Another thread's command may have got in between.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a report came to.
#[derive(Default)]
pub(crate) struct Verdict {
    pub overrun: Option<Overrun>,
    pub warning: Option<String>,
    pub output: Vec<Formatted>,
}

/// Takes the page, and the number of its report there.
pub(crate) type Judge = Box<dyn FnOnce(&[u8], usize) -> Verdict + Send>;

/// A launch whose report has yet to be judged.
pub(crate) struct Entry {
    pub judge: Judge,
    pub waiters: Waiters,
}

/// The waits that are to raise a launch's overrun.
pub(crate) struct Waiters {
    /// The user's queue, and the twin that stood in for it in a trace.
    pub queues: [Weak<Queue>; 2],
    /// The allocations that it may have written.
    pub memory: SmallVec<[u64; 4]>,
}

pub(crate) struct Page {
    /// Whether it holds only zeros on the device, as a launch needs it to.
    pub is_blank: bool,
    pub device: Arc<Memory>,
    pub host: HostMemory,
    pub entries: Vec<Entry>,
    /// After its one report. Such a page is not used again.
    pub log_bytes: usize,
}

impl Page {
    fn bytes_in_use(&self) -> usize {
        SHARED_BYTES + self.entries.len() * REPORT_BYTES + self.log_bytes
    }
}

struct Returning {
    page: Page,
    read: Arc<Event>,
    /// Of a launch that has the page to itself.
    launch: Option<Arc<Event>>,
}

#[derive(Default)]
struct Pages {
    idle: Vec<Page>,
    open: Vec<(Arc<Queue>, Page)>,
    returning: Vec<Returning>,
    overruns: Vec<(Overrun, Waiters)>,
    warnings: Vec<String>,
    output: VecDeque<Formatted>,
}

#[derive(Default)]
pub struct Reports {
    /// Whether any page is in use, or anything is left to tell.
    is_busy: AtomicBool,
    pages: Mutex<Pages>,
}

impl Reports {
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Relaxed)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Pages) -> T) -> T {
        let mut pages = self.pages.lock();
        let outcome = change(&mut pages);
        let Pages { open, returning, overruns, warnings, output, .. } = &*pages;
        self.is_busy.store(open.len() + returning.len() + overruns.len() + warnings.len() + output.len() > 0, Relaxed);
        outcome
    }

    /// A driver that takes one call at a time says that every command is running while it is occupied.
    fn in_turn<T>(&self, host: &dyn Host, change: impl Fn(&mut Pages) -> T) -> Result<T> {
        loop {
            if let Some(outcome) = self.change(|pages| turns::unless_occupied(|| change(pages))) {
                return Ok(outcome);
            }
            await_turn(host, None)?;
        }
    }

    fn try_judging(&self) {
        self.change(|pages| turns::unless_occupied(|| pages.judge_returned()));
    }

    /// An idle page, if there is one.
    pub(crate) fn take_page(&self, host: &dyn Host, may_wait: bool) -> Result<Option<Page>> {
        if self.pages.lock().idle.is_empty() {
            self.try_judging();
        }
        let (page, oldest) = self.change(|pages| {
            (
                pages.idle.pop(),
                pages.returning.first().filter(|_| pages.returning.len() >= MOST_PAGES).map(|it| it.read.clone()),
            )
        });
        let (None, Some(oldest), true) = (&page, oldest, may_wait) else { return Ok(page) };
        await_end(&oldest, host, PATIENCE)?;
        self.take_page(host, false)
    }

    /// Makes a launch that shares its queue's open page, which `spare` becomes if there is none.
    pub(crate) fn share(
        &self,
        place: Place,
        spare: Page,
        entry: Entry,
        launch: impl FnOnce(&Arc<Memory>, u32) -> Enqueued,
    ) -> Enqueued {
        self.change(|pages| {
            let mut page = match pages.open.iter().position(|(queue, _)| Arc::ptr_eq(queue, place.queue)) {
                Some(index) => {
                    pages.idle.push(spare);
                    pages.open.swap_remove(index).1
                }
                None => spare,
            };
            let event = launch(&page.device, page.entries.len() as u32);
            page.entries.extend(event.is_ok().then_some(entry));
            match page.entries.len() {
                0 => pages.idle.push(page),
                REPORTS => pages.send_back(Place::on(place.queue), page, None)?,
                _ => pages.open.push((place.queue.clone(), page)),
            }
            event
        })
    }

    /// The same for the quick path, which takes neither a page's first report nor its last.
    pub(crate) fn share_quickly(
        &self,
        queue: &Arc<Queue>,
        entry: Entry,
        launch: impl FnOnce(&Memory, usize) -> Option<()>,
    ) -> Option<()> {
        let mut pages = self.pages.lock();
        let (_, page) =
            pages.open.iter_mut().find(|(own, page)| Arc::ptr_eq(own, queue) && page.entries.len() + 1 < REPORTS)?;
        launch(&page.device, page.entries.len()).map(|()| page.entries.push(entry))
    }

    /// Sends back the page of a launch that had it to itself.
    pub(crate) fn send_after(&self, launch: &Arc<Event>, place: Place, page: Page) -> Result<()> {
        self.change(|pages| pages.send_back(place, page, Some(launch.clone())))
    }

    /// Sends back every open page.
    #[inline]
    pub(crate) fn close_pages(&self) -> Result<()> {
        if !self.is_busy() {
            return Ok(());
        }
        self.change(|pages| {
            let open = std::mem::take(&mut pages.open);
            open.into_iter().try_for_each(|(queue, page)| pages.send_back(Place::on(&queue), page, None))
        })
    }

    /// Judges the reports of the launches so far, waiting up to `limit` for them.
    pub fn await_all(&self, host: &dyn Host, limit: Duration) -> Result<()> {
        self.close_pages()?;
        let last = self.change(|pages| pages.returning.last().map(|it| it.read.clone()));
        last.map_or(Ok(()), |read| await_end(&read, host, limit))?;
        self.try_judging();
        Ok(())
    }

    /// For the end of a wait. Gives the output and the warnings that are due, and raises one overrun that concerns this wait.
    #[cold]
    pub(crate) fn conclude(&self, host: &dyn Host, concerns: impl Fn(&Waiters) -> bool) -> Result<()> {
        let is_due = |it: &&Returning| it.launch.as_ref().is_some_and(|launch| launch.is_complete());
        let due: Vec<_> =
            self.in_turn(host, |pages| pages.returning.iter().filter(is_due).map(|it| it.read.clone()).collect())?;
        due.iter().try_for_each(|read| await_end(read, host, PATIENCE))?;
        self.in_turn(host, Pages::judge_returned)?;
        self.print_output(host)?;
        while let Some(warning) = self.change(|pages| (!pages.warnings.is_empty()).then(|| pages.warnings.remove(0))) {
            host.warn(&warning)?;
        }
        self.change(|pages| match pages.overruns.iter().position(|(_, waiters)| concerns(waiters)) {
            Some(index) => Err(Error::Bounds(pages.overruns.remove(index).0.into())),
            None => Ok(()),
        })
    }

    pub(crate) fn print_output(&self, host: &dyn Host) -> Result<()> {
        std::iter::from_fn(|| self.change(|pages| pages.output.pop_front())).try_for_each(|text| host.print(&text))
    }

    /// The message of an overrun that a wait has yet to raise.
    pub fn first_overrun(&self) -> Option<String> {
        self.pages.lock().overruns.first().map(|(overrun, _)| overrun.message.clone())
    }

    pub(crate) fn clear(&self) {
        self.change(std::mem::take);
    }
}

impl Pages {
    fn send_back(&mut self, place: Place, page: Page, launch: Option<Arc<Event>>) -> Result<()> {
        let window = Window::Bytes { offset: 0, length: page.bytes_in_use() };
        let read = transfer(place, &page.device, window, &page.host, Direction::ToHost)?;
        self.returning.push(Returning { page, read: read.clone(), launch });
        read.flush()
    }

    /// A page whose read failed with its launch is dropped.
    fn judge_returned(&mut self) {
        let returned: Vec<_> = self.returning.extract_if(.., |it| it.page.host.forget_ended()).collect();
        for Returning { mut page, .. } in returned.into_iter().filter(|it| it.read.is_complete()) {
            let (length, entries) = (page.bytes_in_use(), std::mem::take(&mut page.entries));
            let is_clean = page.host.read(0, length, |bytes| {
                for (slot, Entry { judge, waiters }) in entries.into_iter().enumerate() {
                    self.note(judge(bytes, slot), waiters);
                }
                bytes.iter().fold(0, |bits, byte| bits | byte) == 0
            });
            page.is_blank = is_clean == Ok(Some(true));
            self.idle.extend((self.idle.len() <= MOST_PAGES && page.log_bytes == 0).then_some(page));
        }
    }

    /// A loop that makes the same mistake many times has it raised once.
    fn note(&mut self, Verdict { overrun, warning, output }: Verdict, waiters: Waiters) {
        self.output.extend(output);
        self.warnings.extend(warning);
        let Some(overrun) = overrun else { return };
        let is_same = |(known, those): &&mut (Overrun, Waiters)| {
            (&known.kernel, &known.file, known.line) == (&overrun.kernel, &overrun.file, overrun.line)
                && those.queues[0].ptr_eq(&waiters.queues[0])
        };
        match self.overruns.iter_mut().find(is_same) {
            Some((_, those)) => {
                those.memory.retain(|allocation| !waiters.memory.contains(allocation));
                those.memory.extend(waiters.memory);
            }
            None => self.overruns.push((overrun, waiters)),
        }
    }
}

impl Waiters {
    pub fn include_queue(&self, is_it: impl Fn(&Queue) -> bool) -> bool {
        self.queues.iter().filter_map(Weak::upgrade).any(|queue| is_it(&queue))
    }
}

/// Returns when the time is up, too.
fn await_end(event: &Event, host: &dyn Host, limit: Duration) -> Result<()> {
    let bell = Arc::new(Bell::default());
    let (wait, ringer) =
        (Wait { host, bell: &bell, timeout: Some(limit), polling: Duration::from_micros(200) }, bell.clone());
    match wait.until(|| event.wake_at_end(move || ringer.ring()), || Ok(event.status()? <= 0)) {
        Err(Error::Timeout(_)) => Ok(()),
        other => other,
    }
}
