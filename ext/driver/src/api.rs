//! The loaded OpenCL library, and the one door that every call goes through.
//!
//! opencl3's own loading remembers a failure and hides a bad path, and its wrappers panic when a release fails.

use std::ffi::c_void;

use libloading::Library;
use once_cell::sync::OnceCell;
use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::system::{fork, libraries};
use crate::{Error, Result, refuse};

pub(crate) type EntryPoints = cl_icd_dispatch;

/// A driver's pointer that is not owned.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Raw(*mut c_void);

// SAFETY: OpenCL objects may be used from any thread. Kernel arguments, the one exception, are set under a lock.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

impl Raw {
    pub const NULL: Self = Self(std::ptr::null_mut());

    #[inline(always)]
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn at(address: usize) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(address))
    }

    #[inline(always)]
    pub fn ptr(self) -> *mut c_void {
        self.0
    }

    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }
}

struct Shared(&'static EntryPoints);

// SAFETY: the table holds only addresses of functions, and never changes.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

static IN_USE: OnceCell<Shared> = OnceCell::new();

/// Calls an entry point, and gives what it returns. Like the two macros below, it needs `unsafe`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match $crate::api::entry_points().map(|table| table.$function) {
            Ok(Some(function)) => {
                let _turn = $crate::turns::Turn::take();
                Ok(function($($argument),*))
            }
            Ok(None) => Err($crate::api::missing(stringify!($function))),
            Err(error) => Err(error),
        }
    };
}

/// Calls an entry point that returns a status.
macro_rules! cl {
    ($function:ident($($argument:expr),* $(,)?)) => {
        call!($function($($argument),*)).and_then(|status| $crate::api::check(stringify!($function), status))
    };
}

/// Calls an entry point that returns a pointer and takes its status last.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        call!($function($($argument,)* &mut status))
            .and_then(|made| $crate::api::check(stringify!($function), status).map(|()| $crate::api::Raw::new(made)))
    }};
}

#[inline(always)]
pub(crate) fn entry_points() -> Result<&'static EntryPoints> {
    fork::refuse_if_forked()?;
    match IN_USE.get() {
        Some(shared) => Ok(shared.0),
        None => refuse!(Loader, "no OpenCL library is loaded"),
    }
}

#[cold]
pub(crate) fn missing(function: &str) -> Error {
    Error::Unsupported(format!("the OpenCL loader has no {function}; install a newer one"))
}

#[inline(always)]
pub(crate) fn check(function: &'static str, status: i32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::driver(function, status)) }
}

/// Opens a library for the life of the process, as drivers leave threads and exit handlers behind.
pub(crate) fn open_library(path: &str) -> Result<&'static Library> {
    // SAFETY: the library is the user's choice, or the system's; nothing can vouch further for its initialisers.
    let library = unsafe { libraries::open(path) }.map_err(Error::Loader)?;
    Ok(Box::leak(Box::new(library)))
}

/// Gives the library in use, or else this one's entry points.
pub(crate) fn load(path: &str) -> Result<&'static EntryPoints> {
    if let Some(shared) = IN_USE.get() {
        return Ok(shared.0);
    }
    let library = open_library(path)?;
    fork::watch();
    // SAFETY: the table holds optional pointers, for which zeros are valid.
    let mut table: EntryPoints = unsafe { std::mem::zeroed() };
    macro_rules! find {
        ($($name:ident)+) => {$(
            // SAFETY: the field has the type that OpenCL gives the function of its name.
            table.$name = unsafe { library.get(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol);
        )+};
    }
    find! {
        clBuildProgram clCompileProgram clCreateBuffer clCreateCommandQueue clCreateCommandQueueWithProperties
        clCreateContext clCreateImage clCreateKernel clCreatePipe clCreateProgramWithBinary
        clCreateProgramWithBuiltInKernels clCreateProgramWithIL clCreateProgramWithSource clCreateSampler
        clCreateSubBuffer clCreateSubDevices clCreateUserEvent clEnqueueBarrierWithWaitList clEnqueueCopyBuffer
        clEnqueueCopyBufferRect clEnqueueCopyBufferToImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
        clEnqueueFillBuffer clEnqueueFillImage clEnqueueMapBuffer clEnqueueMarkerWithWaitList
        clEnqueueMigrateMemObjects clEnqueueNDRangeKernel clEnqueueReadBuffer clEnqueueReadBufferRect
        clEnqueueReadImage clEnqueueSVMMap clEnqueueSVMMemFill clEnqueueSVMMemcpy clEnqueueSVMMigrateMem
        clEnqueueSVMUnmap clEnqueueUnmapMemObject clEnqueueWriteBuffer clEnqueueWriteBufferRect clEnqueueWriteImage
        clFlush clGetCommandQueueInfo clGetContextInfo clGetDeviceAndHostTimer clGetDeviceIDs clGetDeviceInfo
        clGetEventInfo clGetEventProfilingInfo clGetExtensionFunctionAddressForPlatform clGetImageInfo
        clGetKernelArgInfo clGetKernelInfo clGetKernelSubGroupInfo clGetKernelWorkGroupInfo clGetMemObjectInfo
        clGetPlatformIDs clGetPlatformInfo clGetProgramBuildInfo clGetProgramInfo clGetSupportedImageFormats
        clLinkProgram clReleaseCommandQueue clReleaseContext clReleaseDevice clReleaseEvent clReleaseKernel
        clReleaseMemObject clReleaseProgram clReleaseSampler clRetainCommandQueue clRetainContext clRetainDevice
        clRetainEvent clRetainMemObject clRetainProgram clSVMAlloc clSVMFree clSetEventCallback clSetKernelArg
        clSetKernelArgSVMPointer clSetKernelExecInfo clSetProgramSpecializationConstant clSetUserEventStatus
        clWaitForEvents
    }
    Ok(Box::leak(Box::new(table)))
}

/// The file of the library with these entry points.
pub(crate) fn file_of(table: &EntryPoints) -> Option<std::path::PathBuf> {
    libraries::containing(table.clGetPlatformIDs? as *const c_void)
}

/// Makes these the entry points of all later calls, unless others already are.
pub(crate) fn adopt(table: &'static EntryPoints) {
    let _ = IN_USE.set(Shared(table));
}

/// # Safety
/// `F` must be the pointer type of the function at `address`, if that is not null.
pub(crate) unsafe fn as_function<F>(address: *mut c_void) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}
