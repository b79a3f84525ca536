//! Device memory of every kind: buffers, sub-buffers, shared virtual memory, images and pipes.

pub mod asynchronous;
pub mod commands;
pub mod image;
pub mod mapping;
pub mod pool;
pub mod rect;
pub mod snapshot;
pub mod transfer;
pub mod usage;

mod host_bytes;
mod parallel_copy;
mod parts;

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cl3::memory::*;

pub use self::host_bytes::zeroed;
use self::image::Layout;
use self::parts::{Part, Parts};
use self::usage::Usage;
use crate::context::Context;
use crate::info::Subject;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::host::Host;
use crate::runtime::{custodian, driver};
use crate::{Error, Result, refuse};

/// OpenCL has no empty buffers, so ours get this much room, unseen.
const ROOM_WHEN_EMPTY: usize = 128;

pub enum Form {
    Buffer,
    Svm,
    Image(Layout),
    Pipe { packet_size: usize },
}

/// Bytes on a context's account, until dropped.
pub(crate) struct Charge(Arc<AtomicUsize>, usize);

impl Charge {
    /// CPU drivers promise any amount and are killed on using it, so the count is ours to keep.
    pub(crate) fn new(context: &Context, bytes: usize) -> Result<Self> {
        let in_use = context.allocated_bytes();
        for device in &context.devices {
            let (name, most, all) = (&device.name, device.max_allocation, device.global_memory);
            if bytes > most {
                return Err(Error::allocation(format!(
                    "cannot allocate {bytes} bytes: {name} allows at most {most} at a time"
                )));
            }
            if in_use + bytes > all {
                return Err(Error::allocation(format!(
                    "cannot allocate {bytes} bytes: {in_use} of {name}'s {all} are in use; release buffers that are no longer needed"
                )));
            }
        }
        context.allocated.fetch_add(bytes, Relaxed);
        context.fresh_bytes.fetch_add(bytes, Relaxed);
        Ok(Self(context.allocated.clone(), bytes))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

/// What a memory object owns. Shared virtual memory has no handle, only its pointer.
#[derive(Default)]
pub(crate) struct Allocation {
    handle: Option<Handle>,
    _charge: Option<Charge>,
}

pub struct Memory {
    allocation: Allocation,
    pub raw: Raw,
    pub form: Form,
    pub size: usize,
    pub flags: u64,
    /// Where it starts in the allocation that `usage` describes.
    pub origin: usize,
    pub usage: Arc<Usage>,
    /// Never repeats, unlike the handle.
    pub id: u64,
    pool_bin: Option<usize>,
    parts: Parts,
    /// Ahead of the parent, so that it is released first.
    part: Option<Arc<Part>>,
    parent: Option<Arc<Memory>>,
    pub context: Arc<Context>,
}

impl Memory {
    fn new(context: &Arc<Context>, allocation: Allocation, form: Form, size: usize, flags: u64) -> Self {
        let raw = allocation.handle.as_ref().map_or(Raw::NULL, Handle::raw);
        let usage = Arc::new(Usage::default());
        Self {
            allocation,
            raw,
            form,
            size,
            flags,
            origin: 0,
            id: usage.id,
            usage,
            pool_bin: None,
            parts: Parts::default(),
            part: None,
            parent: None,
            context: context.clone(),
        }
    }

    fn within(mut self, parent: &Arc<Self>, offset: usize) -> Arc<Self> {
        (self.origin, self.usage, self.parent) = (parent.origin + offset, parent.usage.clone(), Some(parent.clone()));
        Arc::new(self)
    }

    pub fn buffer(context: &Arc<Context>, size: usize, flags: u64) -> Result<Arc<Self>> {
        Ok(Arc::new(Self::new(context, Allocation::buffer(context, size, flags)?, Form::Buffer, size, flags)))
    }

    pub fn svm(context: &Arc<Context>, size: usize, flags: u64) -> Result<Arc<Self>> {
        let charge = Charge::new(context, size)?;
        let pointer = driver::enter()?.0.clSVMAlloc(context.handle.ptr(), flags, size.max(ROOM_WHEN_EMPTY), 0);
        let Some(pointer) = pointer.filter(|pointer| !pointer.is_null()) else {
            return Err(Error::allocation(format!("cannot allocate {size} bytes of shared virtual memory")));
        };
        let mut memory = Self::new(context, Allocation { handle: None, _charge: Some(charge) }, Form::Svm, size, flags);
        memory.raw = Raw(pointer);
        Ok(Arc::new(memory))
    }

    /// New memory that a device copy can join with this.
    fn scratch(&self, size: usize) -> Result<Arc<Self>> {
        if self.is_svm() {
            Self::svm(&self.context, size, CL_MEM_READ_WRITE)
        } else {
            Self::buffer(&self.context, size, CL_MEM_READ_WRITE)
        }
    }

    pub fn pipe(context: &Arc<Context>, packet_size: u32, capacity: u32) -> Result<Arc<Self>> {
        let size = packet_size as usize * capacity as usize;
        let charge = Charge::new(context, size)?;
        let raw = create!(clCreatePipe(context.handle.ptr(), 0, packet_size, capacity, null()))?;
        let form = Form::Pipe { packet_size: packet_size as usize };
        Ok(Arc::new(Self::new(context, Allocation::owning(raw, Some(charge)), form, size, CL_MEM_READ_WRITE)))
    }

    pub fn import_buffer(context: &Arc<Context>, raw: Raw) -> Result<Arc<Self>> {
        let info = Subject::Memory(raw);
        context.admit_import(info, CL_MEM_CONTEXT)?;
        if info.value::<u32>(CL_MEM_TYPE)? != CL_MEM_OBJECT_BUFFER {
            refuse!(Argument, "that handle is not a buffer");
        }
        let allocation = Allocation { handle: Some(Handle::retain(Kind::Memory, raw)?), _charge: None };
        Ok(Arc::new(Self::new(context, allocation, Form::Buffer, info.value(CL_MEM_SIZE)?, info.value(CL_MEM_FLAGS)?)))
    }

    pub fn sub_buffer(self: &Arc<Self>, host: &dyn Host, offset: usize, size: usize) -> Result<Arc<Self>> {
        self.span(offset, size)?;
        if let Some(parent) = &self.parent {
            return parent.sub_buffer(host, self.origin + offset, size);
        }
        if size == 0 {
            return Self::buffer(&self.context, 0, self.flags);
        }
        if let Some(device) = self.context.devices.iter().find(|device| !offset.is_multiple_of(device.base_alignment)) {
            refuse!(
                Argument,
                "a sub-buffer cannot start at byte {offset}: {} needs a multiple of {}",
                device.name,
                device.base_alignment
            );
        }
        if self.is_svm() {
            let mut part = Self::new(&self.context, Allocation::default(), Form::Svm, size, self.flags);
            part.raw = Raw(self.svm_pointer(offset));
            return Ok(part.within(self, offset));
        }
        let part = self.parts.get(&self.context, host, self.raw, offset..offset + size)?;
        let mut memory = Self::new(&self.context, Allocation::default(), Form::Buffer, size, self.flags);
        (memory.raw, memory.part) = (part.raw, Some(part));
        Ok(memory.within(self, offset))
    }

    #[inline]
    pub fn is_svm(&self) -> bool {
        matches!(self.form, Form::Svm)
    }

    #[inline]
    pub(crate) fn is_image_over_buffer(&self) -> bool {
        matches!(self.form, Form::Image(_)) && self.parent.is_some()
    }

    /// The device memory that dropping this would free.
    pub fn owned_bytes(&self) -> usize {
        if self.parent.is_some() { 0 } else { self.size }
    }

    fn svm_pointer(&self, offset: usize) -> *mut std::ffi::c_void {
        self.raw.0.wrapping_byte_add(offset)
    }

    /// The same bytes within the whole allocation, once they are known to be in bounds.
    pub(crate) fn span(&self, offset: usize, length: usize) -> Result<Range<usize>> {
        match offset.checked_add(length) {
            Some(end) if end <= self.size => Ok(self.origin + offset..self.origin + end),
            _ => refuse!(Index, "{length} bytes at offset {offset} pass the end of a buffer of {} bytes", self.size),
        }
    }

    /// The handle, for calls that shared virtual memory has no counterpart of.
    fn handle_for(&self, purpose: &str) -> Result<Raw> {
        if self.is_svm() {
            refuse!(Argument, "{purpose} needs an ordinary buffer, not shared virtual memory");
        }
        Ok(self.raw)
    }
}

impl Allocation {
    fn owning(raw: Raw, charge: Option<Charge>) -> Self {
        Self { handle: Some(Handle::own(Kind::Memory, raw)), _charge: charge }
    }

    fn buffer(context: &Context, size: usize, flags: u64) -> Result<Self> {
        let charge = Charge::new(context, size)?;
        let room = if size == 0 { ROOM_WHEN_EMPTY } else { size };
        Ok(Self::owning(create!(clCreateBuffer(context.handle.ptr(), flags, room, null_mut()))?, Some(charge)))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let had_parts = self.parts.release();
        if let Some(bin) = self.pool_bin {
            let is_recyclable = self.usage.is_recyclable() && !had_parts;
            self.context.pool.take_back(bin, std::mem::take(&mut self.allocation), is_recyclable);
        } else if self.is_svm() && self.parent.is_none() {
            let (context, pointer) = (self.context.clone(), self.raw);
            custodian::release(context.handle.raw(), move || {
                _ = driver::enter().map(|(api, _turn)| api.clSVMFree(context.handle.ptr(), pointer.ptr()))
            });
        }
    }
}
