//! A buffer's sub-buffers, as the driver knows them. Drivers crash in releasing one: PoCL 7 while
//! its buffer is in use, so they stay until the buffer goes; NVIDIA if it overlaps another, so none may.

use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cl3::memory::CL_BUFFER_CREATE_TYPE_REGION;
use parking_lot::Mutex;

use super::usage::overlap;
use crate::context::Context;
use crate::runtime::custodian;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::host::Host;
use crate::{Result, refuse};

const WAIT_FOR_RELEASE: Duration = Duration::from_secs(1);

pub(super) struct Part {
    pub raw: Raw,
    handle: Option<Handle>,
    claim: Arc<()>,
    context: Arc<Context>,
}

impl Drop for Part {
    /// The claim on its bytes ends only once the driver has released it.
    fn drop(&mut self) {
        drop(self.handle.take());
        let claim = std::mem::take(&mut self.claim);
        custodian::release(self.context.handle.raw(), move || drop(claim));
    }
}

struct Entry {
    bytes: Range<usize>,
    part: Weak<Part>,
    claim: Weak<()>,
    _kept: Option<Arc<Part>>,
}

#[derive(Default)]
pub(super) struct Parts(Mutex<Vec<Entry>>);

impl Parts {
    pub fn get(&self, context: &Arc<Context>, host: &dyn Host, buffer: Raw, bytes: Range<usize>) -> Result<Arc<Part>> {
        loop {
            if let Some(part) = self.find_or_make(context, buffer, &bytes)? {
                return Ok(part);
            }
            custodian::catch_up(host, WAIT_FOR_RELEASE)?;
        }
    }

    /// `None` while an overlapping one is on its way out.
    fn find_or_make(&self, context: &Arc<Context>, buffer: Raw, bytes: &Range<usize>) -> Result<Option<Arc<Part>>> {
        let (mut entries, device) = (self.0.lock(), &context.devices[0]);
        entries.retain(|entry| entry.claim.strong_count() > 0);
        if let Some(part) = entries.iter().filter(|entry| entry.bytes == *bytes).find_map(|entry| entry.part.upgrade())
        {
            return Ok(Some(part));
        }
        if let Some(other) = entries.iter().find(|entry| device.is_nvidia && overlap(&entry.bytes, bytes)) {
            // Behind a user event, the release may be waiting for this very caller.
            if other.part.strong_count() == 0 && !context.has_open_gates() {
                return Ok(None);
            }
            refuse!(
                Unsupported,
                "{} does not support overlapping_sub_buffers: bytes {bytes:?} meet one of bytes {:?}; \
                 release that first, or pass the whole buffer and an offset",
                device.name,
                other.bytes
            );
        }
        let region = [bytes.start, bytes.len()];
        let raw = create!(clCreateSubBuffer(buffer.0, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()))?;
        let handle = Some(Handle::own(Kind::Memory, raw));
        let part = Arc::new(Part { raw, handle, claim: Arc::default(), context: context.clone() });
        entries.push(Entry {
            bytes: bytes.clone(),
            part: Arc::downgrade(&part),
            claim: Arc::downgrade(&part.claim),
            _kept: (!device.is_nvidia).then(|| part.clone()),
        });
        Ok(Some(part))
    }

    /// Says whether there were any, as the driver may know them for a while yet.
    pub fn release(&mut self) -> bool {
        !std::mem::take(self.0.get_mut()).is_empty()
    }
}
