//! Opening a loader, and the platforms that it finds.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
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

type List = unsafe extern "C" fn(u32, *mut *mut c_void, *mut u32) -> i32;

/// Platforms last as long as the process.
#[derive(Clone, Copy, PartialEq)]
pub struct Platform(pub(crate) Raw);

impl Platform {
    /// Opens a loader, and gives its file and its platforms. The first one to see any serves from then on.
    pub fn list(loader: &str) -> Result<(Option<PathBuf>, Vec<Self>)> {
        fork::refuse_if_forked()?;
        let _alone = FIRST_CALLS.lock();
        descriptors::require_spare(DESCRIPTORS_TO_LOAD)?;
        let table = api::load(loader)?;
        let Some(list) = table.clGetPlatformIDs else {
            refuse!(Loader, "{loader} is not an OpenCL library: it has no clGetPlatformIDs");
        };
        // SAFETY: it is the loader's function of that name.
        let platforms = unsafe { Self::listed_by(list) };
        if !platforms.is_empty() {
            api::adopt(table);
        }
        Ok((api::file_of(table), platforms))
    }

    /// Opens a driver as a loader would. Its own entry points serve from then on, so this is for a helper process.
    pub fn list_in_driver(path: &str) -> Result<Vec<Self>> {
        type Lookup = unsafe extern "C" fn(*const c_char) -> *mut c_void;
        let (library, name) = (api::open_library(path)?, c"clIcdGetPlatformIDsKHR");
        // SAFETY: all as in cl_khr_icd, by which each object starts with the address of its driver's entry points.
        unsafe {
            let lookup = library.get::<Lookup>(b"clGetExtensionFunctionAddress").ok();
            let list = lookup.and_then(|lookup| as_function::<List>(lookup(name.as_ptr())));
            let Some(list) = list.or_else(|| library.get(name.to_bytes()).ok().map(|symbol| *symbol)) else {
                refuse!(Loader, "it is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR");
            };
            let platforms = Self::listed_by(list);
            platforms.iter().take(1).for_each(|first| api::adopt(*first.0.ptr().cast()));
            Ok(platforms)
        }
    }

    /// # Safety
    /// `list` must be `clGetPlatformIDs`, or its like.
    unsafe fn listed_by(list: List) -> Vec<Self> {
        let mut count = 0;
        // SAFETY: there is room for as many as are asked for.
        unsafe {
            let mut platforms = vec![Raw::NULL; if list(0, null_mut(), &mut count) == 0 { count as usize } else { 0 }];
            if !platforms.is_empty() && list(count, platforms.as_mut_ptr().cast(), null_mut()) != 0 {
                platforms.clear();
            }
            platforms.into_iter().map(Self).collect()
        }
    }

    pub fn name(self) -> Result<String> {
        self.info().text(opencl_sys::CL_PLATFORM_NAME)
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
