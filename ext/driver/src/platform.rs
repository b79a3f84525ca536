//! Opening a loader, and the platforms that it finds.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use parking_lot::Mutex;

use crate::api::{self, Raw, as_function};
use crate::info::{Info, Subject};
use crate::system::{descriptors, fork};
use crate::{Result, refuse};

/// Enough for a loader, a driver and its libraries.
const DESCRIPTORS_TO_LOAD: usize = 8;

/// Loaders and drivers set themselves up in the first calls, without locks. Such calls hold this.
pub(crate) static FIRST_CALLS: Mutex<()> = Mutex::new(());

/// Platforms last as long as the process.
#[derive(Clone, Copy, PartialEq)]
pub struct Platform(pub(crate) Raw);

impl Platform {
    /// Opens a loader and lists its platforms. The first one to see any serves from then on.
    pub fn list(loader: &str) -> Result<Vec<Self>> {
        fork::refuse_if_forked()?;
        let _alone = FIRST_CALLS.lock();
        descriptors::require_spare(DESCRIPTORS_TO_LOAD)?;
        let (table, mut count) = (api::load(loader)?, 0);
        let Some(list) = table.clGetPlatformIDs else {
            refuse!(Loader, "{loader} is not an OpenCL library: it has no clGetPlatformIDs");
        };
        // SAFETY: asks only for the count.
        if unsafe { list(0, null_mut(), &mut count) } != 0 || count == 0 {
            return Ok(Vec::new());
        }
        api::adopt(table);
        let mut platforms = vec![Raw::NULL; count as usize];
        // SAFETY: there is room for that many.
        unsafe { cl!(clGetPlatformIDs(count, platforms.as_mut_ptr().cast(), null_mut())) }?;
        Ok(platforms.into_iter().map(Self).collect())
    }

    /// Asks a driver directly, as a loader would, how many platforms it has.
    pub fn count_in_driver(path: &str) -> Result<u32> {
        type Lookup = unsafe extern "C" fn(*const c_char) -> *mut c_void;
        type List = unsafe extern "C" fn(u32, *mut c_void, *mut u32) -> i32;
        let (library, name, mut count) = (api::open_library(path)?, c"clIcdGetPlatformIDsKHR", 0);
        // SAFETY: both signatures are those of cl_khr_icd.
        unsafe {
            let lookup = library.get::<Lookup>(b"clGetExtensionFunctionAddress").ok();
            let list = lookup.and_then(|lookup| as_function::<List>(lookup(name.as_ptr())));
            let Some(list) = list.or_else(|| library.get(name.to_bytes()).ok().map(|symbol| *symbol)) else {
                refuse!(Loader, "it is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR");
            };
            list(0, null_mut(), &mut count);
        }
        Ok(count)
    }

    pub fn address(self) -> usize {
        self.0.address()
    }

    pub fn info(self) -> Info<'static> {
        // SAFETY: a platform is never released.
        unsafe { Info::of(Subject::Platform(self.0)) }
    }

    /// The loader does not export an extension's functions; the platform does.
    ///
    /// # Safety
    /// `F` must be the function's pointer type.
    pub(crate) unsafe fn extension_function<F>(self, name: &CStr) -> Option<F> {
        // SAFETY: the name is a C string, and the caller vouches for the type.
        unsafe { as_function(call!(clGetExtensionFunctionAddressForPlatform(self.0.ptr(), name.as_ptr())).ok()?) }
    }
}
