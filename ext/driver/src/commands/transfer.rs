//! Commands that move bytes between a device and the host.

use std::ffi::c_void;
use std::sync::Arc;

use crate::Result;
use crate::event::Event;
use crate::geometry::{Rect, Region, Window};
use crate::host_memory::HostMemory;
use crate::memory::Memory;
use crate::queue::{Enqueued, Place, enqueue};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// The window's size on the host, if it lies within the memory.
pub fn length_of(memory: &Memory, window: Window) -> Result<usize> {
    match window {
        Window::Bytes { offset, length } => memory.span(offset, length).map(|_| length),
        Window::Pixels(region) => memory.layout()?.bytes_of(region),
        Window::Rect(rect) => {
            memory.check_ordinary(&memory.context, "a rectangular transfer")?;
            rect.span(memory.size()).map(|_| rect.region.count())
        }
    }
}

/// Moves the window to or from the first bytes of `host`.
pub fn transfer(
    place: Place,
    memory: &Arc<Memory>,
    window: Window,
    host: &HostMemory,
    direction: Direction,
) -> Result<Arc<Event>> {
    place.queue.context.admit(&memory.context, "memory")?;
    let length = length_of(memory, window)?;
    host.lend(place, length, direction == Direction::ToHost, |place, bytes| {
        // SAFETY: the window lies within the memory, and `host` keeps that many bytes until the command ends.
        place.keeping(memory.is_unretained().then(|| memory.clone()), |place| unsafe {
            if length == 0 { place.marker() } else { enqueue(place, memory, window, bytes.cast(), direction) }
        })
    })
}

/// # Safety
/// The window must lie within the memory, and `host` must hold its bytes until the command has ended.
unsafe fn enqueue(place: Place, memory: &Memory, window: Window, host: *mut c_void, direction: Direction) -> Enqueued {
    use Direction::{ToDevice, ToHost};

    let raw = memory.raw.ptr();
    macro_rules! rectangle {
        ($function:ident, $rect:expr) => {{
            let (Rect { region: Region { origin, size }, row_pitch, slice_pitch }, corner) = ($rect, [0; 3]);
            let (origin, corner, region, area) = (origin.as_ptr(), corner.as_ptr(), size.as_ptr(), size[0] * size[1]);
            enqueue!(place, $function(raw, 0, origin, corner, region, row_pitch, slice_pitch, size[0], area, host))
        }};
    }
    // SAFETY: the caller's promise.
    unsafe {
        match (window, direction) {
            (Window::Bytes { offset, length }, ToHost) if memory.is_svm() => {
                enqueue!(place, clEnqueueSVMMemcpy(0, host, memory.svm_pointer(offset), length))
            }
            (Window::Bytes { offset, length }, ToDevice) if memory.is_svm() => {
                enqueue!(place, clEnqueueSVMMemcpy(0, memory.svm_pointer(offset), host, length))
            }
            (Window::Bytes { offset, length }, ToHost) => {
                enqueue!(place, clEnqueueReadBuffer(raw, 0, offset, length, host))
            }
            (Window::Bytes { offset, length }, ToDevice) => {
                enqueue!(place, clEnqueueWriteBuffer(raw, 0, offset, length, host))
            }
            (Window::Rect(rect), ToHost) => rectangle!(clEnqueueReadBufferRect, rect),
            (Window::Rect(rect), ToDevice) => rectangle!(clEnqueueWriteBufferRect, rect),
            (Window::Pixels(Region { origin, size }), ToHost) => {
                enqueue!(place, clEnqueueReadImage(raw, 0, origin.as_ptr(), size.as_ptr(), 0, 0, host))
            }
            (Window::Pixels(Region { origin, size }), ToDevice) => {
                enqueue!(place, clEnqueueWriteImage(raw, 0, origin.as_ptr(), size.as_ptr(), 0, 0, host))
            }
        }
    }
}
