//! `cl_khr_command_buffer`, for the revisions that are known to work. Its signatures changed before 1.0.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::CL_DEVICE_EXTENSIONS_WITH_VERSION;

use crate::api::{Raw, check};
use crate::device::Device;
use crate::kernel::BoundLaunch;
use crate::queue::{Enqueued, Place, Queue};
use crate::refuse;
use crate::release::custodian;
use crate::turns::Turn;

const fn version(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

/// Each revision, with the properties that let a buffer be enqueued while it is still pending.
const REVISIONS: [(u32, &[u64]); 2] = [(version(0, 9, 6), &[0x1293, 1, 0]), (version(1, 0, 0), &[0])];

type Object = *mut c_void;
type Sizes = *const usize;
type Create = unsafe extern "C" fn(u32, *const Object, *const u64, *mut i32) -> Object;
type AddLaunch = unsafe extern "C" fn(
    Object,
    Object,
    *const u64,
    Object,
    u32,
    Sizes,
    Sizes,
    Sizes,
    u32,
    *const u32,
    *mut u32,
    *mut Object,
) -> i32;
type Enqueue = unsafe extern "C" fn(u32, *mut Object, Object, u32, *const Object, *mut Object) -> i32;
type Act = unsafe extern "C" fn(Object) -> i32;

pub struct CommandBuffer {
    raw: Raw,
    enqueue: Enqueue,
    release: Act,
    launches: Vec<Arc<BoundLaunch>>,
    queue: Arc<Queue>,
}

fn properties_for(device: &Device) -> Option<&'static [u64]> {
    if device.quirks.command_buffers_leak {
        return None;
    }
    let extensions = device.info().bytes(CL_DEVICE_EXTENSIONS_WITH_VERSION).ok()?;
    let entry =
        extensions.as_chunks::<68>().0.iter().find(|entry| entry[4..].starts_with(b"cl_khr_command_buffer\0"))?;
    let revision = u32::from_ne_bytes(*entry.first_chunk()?);
    REVISIONS.iter().find(|(known, _)| *known == revision).map(|(_, properties)| *properties)
}

impl CommandBuffer {
    /// `None` where the device or the launches do not allow one.
    pub fn of(queue: &Arc<Queue>, launches: Vec<Arc<BoundLaunch>>) -> Option<Self> {
        let suits = |launch: &Arc<BoundLaunch>| launch.is_plain() && launch.check_queue(queue).is_ok();
        let properties =
            properties_for(queue.device()).filter(|_| !launches.is_empty() && launches.iter().all(suits))?;
        let (platform, _turn) = (queue.device().platform, Turn::take());
        // SAFETY: the types are those of the revisions above, and every pointer outlives its call.
        unsafe {
            let create: Create = platform.extension_function(c"clCreateCommandBufferKHR")?;
            let add: AddLaunch = platform.extension_function(c"clCommandNDRangeKernelKHR")?;
            let finalize: Act = platform.extension_function(c"clFinalizeCommandBufferKHR")?;
            let enqueue = platform.extension_function(c"clEnqueueCommandBufferKHR")?;
            let release = platform.extension_function(c"clReleaseCommandBufferKHR")?;
            let raw = Some(create(1, &queue.handle.ptr(), properties.as_ptr(), &mut 0)).filter(|raw| !raw.is_null())?;
            let buffer = Self { raw: Raw::new(raw), enqueue, release, launches, queue: queue.clone() };
            let mut previous = None;
            for launch in &buffer.launches {
                let (axes, [offset, global, local]) = launch.range.as_pointers().ok()?;
                let (count, waits) = previous.as_ref().map_or((0, null()), |point| (1, std::ptr::from_ref(point)));
                let (kernel, mut point) = (launch.kernel.handle.ptr(), 0);
                let status = add(
                    raw,
                    null_mut(),
                    null(),
                    kernel,
                    axes,
                    offset,
                    global,
                    local,
                    count,
                    waits,
                    &mut point,
                    null_mut(),
                );
                previous = Some((status == 0).then_some(point)?);
            }
            (finalize(raw) == 0).then_some(buffer)
        }
    }

    /// Whether this is the queue that it was made for.
    pub fn runs_on(&self, queue: &Queue) -> bool {
        std::ptr::eq(queue, &*self.queue)
    }

    pub fn enqueue(&self, place: Place) -> Enqueued {
        if !self.runs_on(place.queue) {
            refuse!(Internal, "a command buffer runs on its own queue");
        }
        let _guards = (self.queue.context.launching(), Turn::take());
        // SAFETY: the buffer is live and finalized, and is released only after its queue's commands.
        unsafe {
            place.enqueue(|common| {
                let status = (self.enqueue)(0, null_mut(), self.raw.ptr(), common.count, common.waits, common.event);
                check("clEnqueueCommandBufferKHR", status)
            })
        }
    }
}

/// Dropped only by the custodian.
struct Release {
    raw: Raw,
    release: Act,
    _launches: Vec<Arc<BoundLaunch>>,
}

impl Drop for Release {
    fn drop(&mut self) {
        let _turn = Turn::take();
        // SAFETY: gives up the one reference that `create` returned.
        unsafe { (self.release)(self.raw.ptr()) };
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        let release = Release { raw: self.raw, release: self.release, _launches: std::mem::take(&mut self.launches) };
        let queue = self.queue.clone();
        custodian::defer(move || match queue.marker() {
            Ok(marker) => custodian::keep_until(marker, release),
            Err(_) => drop(release),
        });
    }
}
