//! A range of a buffer as it was. It costs nothing until somebody writes to the buffer.

use std::ops::Range;
use std::sync::{Arc, Weak};

use once_cell::sync::OnceCell;

use super::Memory;
use super::commands::Copy;
use crate::queue::command::Order;
use crate::runtime::host::Host;
use crate::{Result, refuse};

pub struct Snapshot {
    span: Range<usize>,
    /// Where the bytes went before the first write: a buffer, and their offset in it.
    pub copy: OnceCell<(Arc<Memory>, usize)>,
}

impl Memory {
    pub fn snapshot(&self, offset: usize, length: usize) -> Result<Arc<Snapshot>> {
        let snapshot = Arc::new(Snapshot { span: self.span(offset, length)?, copy: OnceCell::new() });
        self.usage.refuse_if_mapped(&snapshot.span)?;
        self.usage.add_snapshot(&snapshot);
        Ok(snapshot)
    }

    /// Copies out what live snapshots cover, in one piece, ahead of a write.
    #[inline]
    pub fn preserve_snapshots(self: &Arc<Self>, host: &dyn Host) -> Result<()> {
        // The copy may let other threads take more.
        while self.usage.has_snapshots() {
            self.copy_out(host)?;
        }
        Ok(())
    }

    #[cold]
    fn copy_out(self: &Arc<Self>, host: &dyn Host) -> Result<()> {
        let snapshots = self.usage.live_snapshots();
        let Some(span) =
            snapshots.iter().map(|it| it.span.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        else {
            return Ok(());
        };
        let Some(home) = self.context.home.get().and_then(Weak::upgrade) else {
            refuse!(Released, "the context's default queue has been released");
        };
        let whole = std::iter::successors(Some(self), |memory| memory.parent.as_ref()).last().unwrap_or(self);
        let copy = match self.is_svm() {
            true => self.scratch(span.len())?,
            false => {
                Self::recycled(&self.context, span.len()).map_or_else(|| Self::pooled(&self.context, span.len()), Ok)?
            }
        };
        Copy::new(whole.clone(), span.start, copy.clone(), 0, span.len())?.run(&Order::on(&home, host), false)?;
        for snapshot in snapshots {
            let _ = snapshot.copy.set((copy.clone(), snapshot.span.start - span.start));
        }
        Ok(())
    }
}
