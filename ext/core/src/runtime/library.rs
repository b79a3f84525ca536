//! Shared libraries other than the loader in use: CLBlast, and drivers that the doctor probes.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use super::handle::Raw;
use crate::{Error, Result, refuse};

/// Open for the life of the process, and never in global scope.
pub struct Library(Raw);

impl Library {
    pub fn open(name: &str) -> Result<Self> {
        let name = CString::new(name).map_err(|error| Error::Loader(error.to_string()))?;
        // SAFETY: the name is a C string, and dlerror gives one after a failed dlopen.
        unsafe {
            let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
            if library.is_null() {
                refuse!(Loader, "{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
            }
            Ok(Self(Raw(library)))
        }
    }

    /// # Safety
    /// `F` must be the function's pointer type.
    pub(crate) unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the library is open, and the caller vouches for the type.
        unsafe { as_function(libc::dlsym(self.0.0, name.as_ptr())) }
    }

    /// Asks a driver directly, as a loader would, how many platforms it has.
    pub fn count_platforms(&self) -> Result<u32> {
        type Lookup = unsafe extern "C" fn(*const c_char) -> *mut c_void;
        type List = unsafe extern "C" fn(u32, *mut c_void, *mut u32) -> i32;
        let (name, mut count) = (c"clIcdGetPlatformIDsKHR", 0);
        // SAFETY: both signatures are those of cl_khr_icd.
        unsafe {
            let lookup = self.function::<Lookup>(c"clGetExtensionFunctionAddress");
            let list = lookup.and_then(|lookup| as_function::<List>(lookup(name.as_ptr())));
            let Some(list) = list.or_else(|| self.function(name)) else {
                refuse!(Loader, "it is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR");
            };
            list(0, null_mut(), &mut count);
        }
        Ok(count)
    }
}

/// # Safety
/// `F` must be the pointer type of the function at `address`, if that is not null.
pub(crate) unsafe fn as_function<F>(address: *mut c_void) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}
