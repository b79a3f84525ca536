//! Programs: creating, building and linking them, and fetching their binaries. These calls may take minutes.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use crate::api::{Raw, check};
use crate::context::Context;
use crate::handle::{Handle, Kind};
use crate::host_memory::zeroed;
use crate::info::{Info, Subject};
use crate::release::watched_queues;
use crate::system::descriptors;
use crate::{Error, Result, binary, event, refuse};

/// Enough for a compiler's files, and its linker's pipes.
const DESCRIPTORS_TO_COMPILE: usize = 6;

pub struct Program {
    pub(crate) handle: Arc<Handle>,
    pub(crate) context: Arc<Context>,
}

/// Compilers abort when they cannot open a file.
pub fn require_room_to_compile() -> Result<()> {
    descriptors::require_spare(DESCRIPTORS_TO_COMPILE)
}

impl Program {
    /// # Safety
    /// `raw` must be a reference to a program of this context, which the caller gives up.
    unsafe fn own(context: &Arc<Context>, raw: Raw) -> Arc<Self> {
        // SAFETY: the caller's promise.
        Self::around(unsafe { context.own(Kind::Program, raw) }, context)
    }

    fn around(handle: Handle, context: &Arc<Context>) -> Arc<Self> {
        let handle = if context.quirks.builds_race_releases { handle.outlived_by(context.clone()) } else { handle };
        Arc::new(Self { handle: Arc::new(handle), context: context.clone() })
    }

    pub fn from_source(context: &Arc<Context>, source: &CStr) -> Result<Arc<Self>> {
        // SAFETY: the list is one C string.
        unsafe {
            let raw = create!(clCreateProgramWithSource(context.handle.ptr(), 1, &mut source.as_ptr(), null()))?;
            Ok(Self::own(context, raw))
        }
    }

    /// One binary for each of the context's devices.
    pub fn from_binaries(context: &Arc<Context>, binaries: &[Vec<u8>]) -> Result<Arc<Self>> {
        const FUNCTION: &str = "clCreateProgramWithBinary";
        let devices = context.raw_devices();
        if binaries.len() != devices.len() {
            refuse!(Argument, "got {} binaries for {} devices", binaries.len(), devices.len());
        }
        if binaries.iter().any(|binary| binary::is_cut_short(binary)) {
            return Err(Error::driver(FUNCTION, CL_INVALID_BINARY));
        }
        require_room_to_compile()?;
        let sizes: Vec<_> = binaries.iter().map(Vec::len).collect();
        let mut pointers: Vec<_> = binaries.iter().map(Vec::as_ptr).collect();
        let mut statuses = vec![0; devices.len()];
        // SAFETY: each list has an entry for each device, and each size is its binary's.
        let program = unsafe {
            let raw = create!(clCreateProgramWithBinary(
                context.handle.ptr(),
                devices.len() as u32,
                devices.as_ptr().cast(),
                sizes.as_ptr(),
                pointers.as_mut_ptr(),
                statuses.as_mut_ptr()
            ))?;
            Self::own(context, raw)
        };
        statuses.into_iter().try_for_each(|status| check(FUNCTION, status))?;
        Ok(program)
    }

    pub fn from_il(context: &Arc<Context>, il: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<Arc<Self>> {
        context.require(if constants.is_empty() { (2, 1) } else { (2, 2) }, "this SPIR-V module")?;
        require_room_to_compile()?;
        // SAFETY: each size is that of its bytes.
        unsafe {
            let raw = create!(clCreateProgramWithIL(context.handle.ptr(), il.as_ptr().cast(), il.len()))?;
            let program = Self::own(context, raw);
            for (id, value) in constants {
                cl!(clSetProgramSpecializationConstant(raw.ptr(), *id, value.len(), value.as_ptr().cast()))
                    .map_err(|error| error.about(format_args!("specialization constant {id}:")))?;
            }
            Ok(program)
        }
    }

    pub fn from_built_ins(context: &Arc<Context>, names: &CStr) -> Result<Arc<Self>> {
        let devices = context.raw_devices();
        let (count, list) = (devices.len() as u32, devices.as_ptr().cast());
        // SAFETY: the count is the list's, and the names are a C string.
        unsafe {
            let raw = create!(clCreateProgramWithBuiltInKernels(context.handle.ptr(), count, list, names.as_ptr()))?;
            Ok(Self::own(context, raw))
        }
    }

    /// # Safety
    /// The address must be a live `cl_program`.
    pub unsafe fn import(context: &Arc<Context>, address: usize) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        Ok(Self::around(unsafe { context.retain(Kind::Program, address) }?, context))
    }

    pub fn address(&self) -> usize {
        self.handle.raw().address()
    }

    pub fn info(&self) -> Info<'_> {
        // SAFETY: we own the program.
        unsafe { Info::of(Subject::Program(self.handle.raw())) }
    }

    pub fn build(&self, options: &CStr) -> Result<()> {
        require_room_to_compile()?;
        let _building = self.context.building();
        // SAFETY: the options are a C string, and there is no list or callback.
        unsafe { cl!(clBuildProgram(self.handle.ptr(), 0, null(), options.as_ptr(), None, null_mut())) }
    }

    pub fn compile(&self, options: &CStr) -> Result<()> {
        require_room_to_compile()?;
        let (program, _building) = (self.handle.ptr(), self.context.building());
        // SAFETY: as in `build`.
        unsafe { cl!(clCompileProgram(program, 0, null(), options.as_ptr(), 0, null(), null_mut(), None, null_mut())) }
    }

    /// The status, and the program, which a failed link may still return for the sake of its log.
    pub fn link(context: &Arc<Context>, parts: &[&Self], options: &CStr) -> Result<(i32, Option<Arc<Self>>)> {
        parts.iter().try_for_each(|part| context.admit(&part.context, "a program"))?;
        require_room_to_compile()?;
        let (parts, mut status) = (parts.iter().map(|part| part.handle.ptr()).collect::<Vec<_>>(), 0);
        let _building = context.building();
        // SAFETY: the count is the list's, its programs are live, and one that is returned is ours.
        unsafe {
            let linked = call!(clLinkProgram(
                context.handle.ptr(),
                0,
                null(),
                options.as_ptr(),
                parts.len() as u32,
                parts.as_ptr(),
                None,
                null_mut(),
                &mut status
            ))?;
            Ok((status, (!linked.is_null()).then(|| Self::own(context, Raw::new(linked)))))
        }
    }

    /// # Safety
    /// The device must be the context's or the program's.
    unsafe fn build_info(&self, device: Raw) -> Info<'_> {
        // SAFETY: we own the program, which keeps such a device alive.
        unsafe { Info::of(Subject::Build { program: self.handle.raw(), device }) }
    }

    pub fn log(&self, device_index: usize) -> Result<Vec<u8>> {
        // SAFETY: the device is the context's.
        unsafe { self.build_info(self.context.device(device_index)?.raw) }.bytes(CL_PROGRAM_BUILD_LOG)
    }

    /// In the order of the context's devices; empty for a device that has none.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        require_room_to_compile()?;
        let mut devices = self.info().handles(CL_PROGRAM_DEVICES)?;
        let (device_count, sizes) = (devices.len(), self.info().sizes(CL_PROGRAM_BINARY_SIZES)?);
        if sizes.len() < device_count {
            // PoCL 3.1 gives sizes for the built devices only.
            // SAFETY: the devices are the program's.
            let status = |device| unsafe { self.build_info(device) }.u32(CL_PROGRAM_BUILD_STATUS);
            devices.retain(|&device| status(device) == Ok(CL_BUILD_SUCCESS as u32));
        }
        let mut binaries = sizes.iter().map(|&size| zeroed(size)).collect::<Result<Vec<_>>>()?;
        let mut pointers: Vec<_> = binaries
            .iter_mut()
            .map(|binary| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() })
            .collect();
        pointers.resize(sizes.len().max(device_count).max(self.context.devices().len()), null_mut());
        if sizes.iter().any(|&size| size > 0) {
            // The size to claim is that of the pointers: AMD's runtime zeroes all that it is told of.
            let (size, list) = (size_of_val(&*pointers), pointers.as_mut_ptr().cast());
            // SAFETY: each pointer has room for the size that the driver gave.
            unsafe { cl!(clGetProgramInfo(self.handle.ptr(), CL_PROGRAM_BINARIES, size, list, null_mut())) }?;
        }
        let mut take =
            |wanted: Raw| Some(std::mem::take(binaries.get_mut(devices.iter().position(|&device| device == wanted)?)?));
        Ok(self.context.raw_devices().into_iter().map(|device| take(device).unwrap_or_default()).collect())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Our reference must be the last, so that the program ends when we choose.
        if self.context.quirks.builds_race_releases {
            for queue in watched_queues::of(|owner| owner == self.context.handle.raw()) {
                event::keep_past_commands(queue, &self.context, &self.handle);
            }
        }
    }
}
