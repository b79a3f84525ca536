//! Memory objects of every kind: buffers, sub-buffers, shared virtual memory, images and pipes.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl_sys::*;

use crate::api::Raw;
use crate::context::Context;
use crate::geometry::{Layout, span};
use crate::handle::{Handle, Kind, release_timing};
use crate::info::{Info, Subject};
use crate::release::custodian;
use crate::system::memory::can_reserve;
use crate::{Error, Result, refuse};

/// OpenCL has no empty buffers, so ours get this much room, unseen.
const ROOM_WHEN_EMPTY: usize = 128;
/// From this size on, a CPU's memory is first asked of the system, with as much again for the driver's own use.
const WORTH_A_TRIAL: usize = 1 << 20;
const SVM_ATTEMPTS: usize = 8;
/// Flags that name a pointer of the host's, which we never pass.
const POINTER_FLAGS: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;

static LAST_ID: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub enum Form {
    Buffer,
    Svm,
    Image(Layout),
    Pipe { packet_size: usize },
}

pub struct Memory {
    /// Shared virtual memory has none.
    _handle: Option<Handle>,
    /// The handle, or the shared memory's address.
    pub(crate) raw: Raw,
    form: Form,
    size: usize,
    /// Never repeats, unlike the handle.
    pub(crate) id: u64,
    /// What it is a part of, or lies over, and the byte where it starts there.
    parent: Option<(Arc<Memory>, usize)>,
    pub(crate) context: Arc<Context>,
}

/// The flags that get an allocation made at once, if there is room for it.
fn prepare_allocation(context: &Context, size: usize, flags: u64) -> Result<u64> {
    let is_on_host = context.devices()[0].is_cpu;
    if is_on_host && size >= WORTH_A_TRIAL && !can_reserve(size.saturating_add(WORTH_A_TRIAL)) {
        return Err(Error::allocation(format!("cannot allocate {size} bytes: the system refuses this process more")));
    }
    Ok(flags & !POINTER_FLAGS
        | if is_on_host && context.quirks.allocates_at_first_use { CL_MEM_ALLOC_HOST_PTR } else { 0 })
}

impl Memory {
    fn new(context: &Arc<Context>, handle: Option<Handle>, form: Form, size: usize) -> Self {
        let (raw, id) = (handle.as_ref().map_or(Raw::NULL, Handle::raw), LAST_ID.fetch_add(1, Relaxed) + 1);
        Self { _handle: handle, raw, form, size, id, parent: None, context: context.clone() }
    }

    fn within(mut self, parent: &Arc<Self>, offset: usize) -> Arc<Self> {
        self.parent = Some((parent.clone(), offset));
        Arc::new(self)
    }

    pub fn buffer(context: &Arc<Context>, size: usize, flags: u64) -> Result<Arc<Self>> {
        let (flags, room) = (prepare_allocation(context, size, flags)?, if size == 0 { ROOM_WHEN_EMPTY } else { size });
        // SAFETY: no flag names a pointer, and the new buffer is ours.
        let handle = unsafe {
            context.own(Kind::Memory, create!(clCreateBuffer(context.handle.ptr(), flags, room, null_mut()))?)
        };
        Ok(Arc::new(Self::new(context, Some(handle), Form::Buffer, size)))
    }

    pub fn svm(context: &Arc<Context>, size: usize, flags: u64) -> Result<Arc<Self>> {
        context.require((2, 0), "shared virtual memory")?;
        prepare_allocation(context, size, flags)?;
        for _ in 0..if context.quirks.refuses_svm_in_passing { SVM_ATTEMPTS } else { 1 } {
            // SAFETY: the context is live.
            let pointer = unsafe { call!(clSVMAlloc(context.handle.ptr(), flags, size.max(ROOM_WHEN_EMPTY), 0)) }?;
            if !pointer.is_null() {
                let mut memory = Self::new(context, None, Form::Svm, size);
                memory.raw = Raw::new(pointer);
                return Ok(Arc::new(memory));
            }
        }
        Err(Error::allocation(format!("cannot allocate {size} bytes of shared virtual memory")))
    }

    pub fn pipe(context: &Arc<Context>, packet_size: u32, capacity: u32) -> Result<Arc<Self>> {
        context.require((2, 0), "a pipe")?;
        let size = packet_size as usize * capacity as usize;
        prepare_allocation(context, size, 0)?;
        // SAFETY: there are no properties, and the new pipe is ours.
        let handle = unsafe {
            context.own(Kind::Memory, create!(clCreatePipe(context.handle.ptr(), 0, packet_size, capacity, null()))?)
        };
        Ok(Arc::new(Self::new(context, Some(handle), Form::Pipe { packet_size: packet_size as usize }, size)))
    }

    pub fn image(context: &Arc<Context>, layout: Layout, flags: u64, buffer: Option<&Arc<Self>>) -> Result<Arc<Self>> {
        let size = layout.bytes()?;
        let flags = match buffer {
            Some(buffer) => buffer.check_ordinary(context, "an image").and(buffer.span(0, size)).map(|_| flags)?,
            None => prepare_allocation(context, size, flags)?,
        };
        let format =
            cl_image_format { image_channel_order: layout.order, image_channel_data_type: layout.channel_type };
        let description = describe_image(&layout, buffer.map_or(Raw::NULL, |buffer| buffer.raw));
        // SAFETY: no flag names a pointer, the buffer is live, and the new image is ours.
        let (handle, pixel_size) = unsafe {
            let raw = create!(clCreateImage(
                context.handle.ptr(),
                flags & !POINTER_FLAGS,
                &format,
                &description,
                null_mut()
            ))?;
            (context.own(Kind::Memory, raw), Info::of(Subject::Image(raw)).size(CL_IMAGE_ELEMENT_SIZE)?)
        };
        if pixel_size != layout.pixel_size {
            refuse!(Unsupported, "the driver does not store this image format in {} bytes a pixel", layout.pixel_size);
        }
        let image = Self::new(context, Some(handle), Form::Image(layout), size);
        Ok(match buffer {
            Some(buffer) => image.within(buffer, 0),
            None => Arc::new(image),
        })
    }

    /// Channel orders and types, in pairs.
    pub fn image_formats(context: &Context, flags: u64, kind: u32) -> Result<Vec<[u32; 2]>> {
        let (context, mut count) = (context.handle.ptr(), 0);
        // SAFETY: a format is two numbers, and the list has room for the count.
        unsafe {
            cl!(clGetSupportedImageFormats(context, flags, kind, 0, null_mut(), &mut count))?;
            let mut formats = vec![[0u32; 2]; count as usize];
            if count > 0 {
                cl!(clGetSupportedImageFormats(context, flags, kind, count, formats.as_mut_ptr().cast(), null_mut()))?;
            }
            Ok(formats)
        }
    }

    /// The buffer, and its flags.
    ///
    /// # Safety
    /// The address must be a live `cl_mem`.
    pub unsafe fn import_buffer(context: &Arc<Context>, address: usize) -> Result<(Arc<Self>, u64)> {
        // SAFETY: the caller's promise.
        let (handle, info) =
            unsafe { (context.retain(Kind::Memory, address)?, Info::of(Subject::Memory(Raw::at(address)))) };
        if info.u32(CL_MEM_TYPE)? != CL_MEM_OBJECT_BUFFER {
            refuse!(Argument, "that handle is not a buffer");
        }
        let memory = Self::new(context, Some(handle), Form::Buffer, info.size(CL_MEM_SIZE)?);
        Ok((Arc::new(memory), info.u64(CL_MEM_FLAGS)?))
    }

    /// `claim` is dropped once the driver has released the part.
    pub fn part(self: &Arc<Self>, bytes: Range<usize>, claim: impl Send + Sync + 'static) -> Result<Arc<Self>> {
        self.span(bytes.start, bytes.len())?;
        let context = &self.context;
        if self.is_svm() {
            let mut part = Self::new(context, None, Form::Svm, bytes.len());
            part.raw = Raw::new(self.svm_pointer(bytes.start));
            return Ok(part.within(self, bytes.start));
        }
        let region = cl_buffer_region { origin: bytes.start, size: bytes.len() };
        // SAFETY: the region is of the type that is named, and the new sub-buffer is ours.
        let handle = unsafe {
            let region = (&raw const region).cast();
            context
                .own(Kind::Memory, create!(clCreateSubBuffer(self.raw.ptr(), 0, CL_BUFFER_CREATE_TYPE_REGION, region))?)
        };
        let part = Self::new(context, Some(handle.outlived_by(claim)), Form::Buffer, bytes.len());
        Ok(part.within(self, bytes.start))
    }

    pub fn address(&self) -> usize {
        self.raw.address()
    }

    #[inline(always)]
    pub fn form(&self) -> &Form {
        &self.form
    }

    pub fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn is_svm(&self) -> bool {
        matches!(self.form, Form::Svm)
    }

    pub fn layout(&self) -> Result<&Layout> {
        match &self.form {
            Form::Image(layout) => Ok(layout),
            _ => refuse!(Type, "not an image"),
        }
    }

    /// For an image, the buffer that it lies over.
    #[inline(always)]
    pub fn backing(&self) -> Option<&Arc<Self>> {
        self.parent.as_ref().filter(|_| matches!(self.form, Form::Image(_))).map(|(buffer, _)| buffer)
    }

    /// Whether the driver would let it go while a command uses it.
    #[inline(always)]
    pub(crate) fn is_unretained(&self) -> bool {
        self.is_svm() || self.backing().is_some() && self.context.quirks.forgets_to_retain
    }

    /// The buffer that it is a part of, or itself, and the byte where it starts there.
    pub(crate) fn whole(&self) -> (Raw, usize) {
        self.parent.as_ref().map_or((self.raw, 0), |(parent, origin)| (parent.raw, *origin))
    }

    pub(crate) fn svm_pointer(&self, offset: usize) -> *mut c_void {
        self.raw.ptr().wrapping_byte_add(offset)
    }

    /// Refuses bytes beyond its end, and anything but a buffer or shared virtual memory.
    pub(crate) fn span(&self, offset: usize, length: usize) -> Result<Range<usize>> {
        match self.form {
            Form::Buffer | Form::Svm => span(offset, length, self.size),
            _ => refuse!(Type, "not a buffer"),
        }
    }

    /// For calls that shared virtual memory has no counterpart of.
    pub fn check_ordinary(&self, context: &Context, purpose: &str) -> Result<()> {
        context.admit(&self.context, "a buffer")?;
        if !matches!(self.form, Form::Buffer) {
            refuse!(Argument, "{purpose} needs an ordinary buffer, not shared virtual memory");
        }
        Ok(())
    }
}

fn describe_image(layout: &Layout, buffer: Raw) -> cl_image_desc {
    let [width, second, third] = layout.extent;
    let (height, depth, layers) = match layout.kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, second),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => (second, 0, third),
        CL_MEM_OBJECT_IMAGE2D => (second, 0, 0),
        CL_MEM_OBJECT_IMAGE3D => (second, third, 0),
        _ => (0, 0, 0),
    };
    cl_image_desc {
        image_type: layout.kind,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: layers,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: buffer.ptr(),
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.is_svm() && self.parent.is_none() {
            let (context, pointer) = (self.context.clone(), self.raw);
            custodian::release(release_timing(Kind::Memory, &context.quirks), move || {
                // SAFETY: the pointer is this context's, and every command and mapping held us while it used it.
                let _ = unsafe { call!(clSVMFree(context.handle.ptr(), pointer.ptr())) };
            });
        }
    }
}
