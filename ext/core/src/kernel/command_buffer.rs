//! `cl_khr_command_buffer`, for the revisions that are tested. Its signatures changed before 1.0.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::device::CL_DEVICE_EXTENSIONS_WITH_VERSION;

use super::launch::optional;
use super::recording::Step;
use crate::Result;
use crate::device::Device;
use crate::info::Subject;
use crate::queue::Queue;
use crate::queue::command::Place;
use crate::runtime::handle::Raw;
use crate::runtime::library::as_function;
use crate::runtime::{custodian, driver};

const fn version(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

/// Each revision, with the properties that let a buffer be enqueued while it is still pending.
const REVISIONS: [(u32, &[u64]); 2] = [(version(0, 9, 6), &[0x1293, 1, 0]), (version(1, 0, 0), &[0])];

type Object = *mut c_void;
type Create = unsafe extern "C" fn(u32, *const Object, *const u64, *mut i32) -> Object;
type AddLaunch = unsafe extern "C" fn(
    Object,
    Object,
    *const u64,
    Object,
    u32,
    *const usize,
    *const usize,
    *const usize,
    u32,
    *const u32,
    *mut u32,
    *mut Object,
) -> i32;
type Enqueue = unsafe extern "C" fn(u32, *mut Object, Object, u32, *const Object, *mut Object) -> i32;
type Act = unsafe extern "C" fn(Object) -> i32;

pub(super) struct CommandBuffer {
    raw: Raw,
    enqueue: Enqueue,
    release: Act,
    queue: Arc<Queue>,
}

fn properties_for(device: &Device) -> Option<&'static [u64]> {
    let extensions = Subject::Device(device.raw).bytes(CL_DEVICE_EXTENSIONS_WITH_VERSION).ok()?;
    let entry =
        extensions.as_chunks::<68>().0.iter().find(|entry| entry[4..].starts_with(b"cl_khr_command_buffer\0"))?;
    let revision = u32::from_ne_bytes(*entry.first_chunk()?);
    REVISIONS.iter().find(|(known, _)| *known == revision).map(|(_, properties)| *properties)
}

impl CommandBuffer {
    /// `None` where the device or the steps do not allow one.
    pub fn of(queue: &Arc<Queue>, steps: &[Arc<Step>]) -> Option<Self> {
        let properties =
            properties_for(queue.device()).filter(|_| !steps.is_empty() && !crate::queue::trace::is_on())?;
        let api = driver::enter().ok()?.0;
        // The loader does not export extension functions; the platform does.
        let find = |name: &CStr| api.clGetExtensionFunctionAddressForPlatform(queue.device().platform.0, name.as_ptr());
        // SAFETY: the types are those of the revisions above, and every pointer outlives its call.
        unsafe {
            let create: Create = as_function(find(c"clCreateCommandBufferKHR")?)?;
            let add_launch: AddLaunch = as_function(find(c"clCommandNDRangeKernelKHR")?)?;
            let finalize: Act = as_function(find(c"clFinalizeCommandBufferKHR")?)?;
            let enqueue = as_function(find(c"clEnqueueCommandBufferKHR")?)?;
            let release = as_function(find(c"clReleaseCommandBufferKHR")?)?;
            let raw = Some(create(1, &queue.raw().0, properties.as_ptr(), &mut 0)).filter(|raw| !raw.is_null())?;
            let buffer = Self { raw: Raw(raw), enqueue, release, queue: queue.clone() };
            let mut previous = None;
            for step in steps {
                let Step::Launch { bound, launch, .. } = &**step else { return None };
                let (range, mut point) = (&launch.range, 0);
                let (count, waits) = previous.as_ref().map_or((0, null()), |point| (1, std::ptr::from_ref(point)));
                let (dimensions, global) = (range.global.len() as u32, range.global.as_ptr());
                if range.is_empty()
                    || add_launch(
                        raw,
                        null_mut(),
                        null(),
                        bound.ptr(),
                        dimensions,
                        optional(&range.offset),
                        global,
                        optional(&range.local),
                        count,
                        waits,
                        &mut point,
                        null_mut(),
                    ) != 0
                {
                    return None;
                }
                previous = Some(point);
            }
            (finalize(raw) == 0).then_some(buffer)
        }
    }

    pub fn enqueue(&self, place: Place) -> Result<()> {
        let _launching = crate::runtime::lull::launching();
        // SAFETY: the buffer is live and finalized, and `place` is valid for the call.
        let status = unsafe { (self.enqueue)(0, null_mut(), self.raw.0, place.count, place.waits, place.event) };
        driver::check("clEnqueueCommandBufferKHR", Some(status))
    }
}

struct Release(Raw, Act);

impl Drop for Release {
    fn drop(&mut self) {
        // SAFETY: gives up the one reference that `create` returned.
        unsafe { self.1(self.0.0) };
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        let (release, queue) = (Release(self.raw, self.release), self.queue.clone());
        custodian::defer(move || match queue.marker() {
            Ok(marker) => custodian::keep_until(marker, release),
            Err(_) => drop(release),
        });
    }
}
