//! Programs: creating, building and linking them, and fetching their binaries.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::program::*;

use crate::context::Context;
use crate::info::Subject;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::runtime::{driver, lull};
use crate::{Error, Result, refuse};

pub struct Program {
    pub handle: Handle,
    pub context: Arc<Context>,
}

/// Waits outside NVIDIA's lock for what its build would wait for inside. Commands behind a user
/// event may be waiting for this very build.
fn make_way(context: &Context) {
    if context.devices[0].is_nvidia {
        lull::outwait(context.handle.raw(), || context.has_open_gates());
    }
}

impl Program {
    fn own(context: &Arc<Context>, raw: Raw) -> Arc<Self> {
        Arc::new(Self { handle: Handle::own(Kind::Program, raw), context: context.clone() })
    }

    pub fn from_source(context: &Arc<Context>, source: &CStr) -> Result<Arc<Self>> {
        let raw = create!(clCreateProgramWithSource(context.handle.ptr(), 1, &source.as_ptr(), null()))?;
        Ok(Self::own(context, raw))
    }

    /// One binary for each of the context's devices.
    pub fn from_binaries(context: &Arc<Context>, binaries: &[Vec<u8>]) -> Result<Arc<Self>> {
        let devices = context.raw_devices();
        if binaries.len() != devices.len() {
            refuse!(Argument, "got {} binaries for {} devices", binaries.len(), devices.len());
        }
        let sizes: Vec<_> = binaries.iter().map(Vec::len).collect();
        let pointers: Vec<_> = binaries.iter().map(Vec::as_ptr).collect();
        let mut statuses = vec![0; devices.len()];
        let raw = create!(clCreateProgramWithBinary(
            context.handle.ptr(),
            devices.len() as u32,
            devices.as_ptr().cast(),
            sizes.as_ptr(),
            pointers.as_ptr(),
            statuses.as_mut_ptr()
        ))?;
        let program = Self::own(context, raw);
        statuses.into_iter().try_for_each(|status| driver::check("clCreateProgramWithBinary", Some(status)))?;
        Ok(program)
    }

    pub fn from_il(context: &Arc<Context>, il: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<Arc<Self>> {
        let program =
            Self::own(context, create!(clCreateProgramWithIL(context.handle.ptr(), il.as_ptr().cast(), il.len()))?);
        for (id, value) in constants {
            cl!(clSetProgramSpecializationConstant(program.handle.ptr(), *id, value.len(), value.as_ptr().cast()))
                .map_err(|error| error.about(format_args!("specialization constant {id}:")))?;
        }
        Ok(program)
    }

    pub fn from_built_ins(context: &Arc<Context>, names: &CStr) -> Result<Arc<Self>> {
        let devices = context.raw_devices();
        let raw = create!(clCreateProgramWithBuiltInKernels(
            context.handle.ptr(),
            devices.len() as u32,
            devices.as_ptr().cast(),
            names.as_ptr()
        ))?;
        Ok(Self::own(context, raw))
    }

    pub fn import(context: &Arc<Context>, raw: Raw) -> Result<Arc<Self>> {
        context.admit_import(Subject::Program(raw), CL_PROGRAM_CONTEXT)?;
        Ok(Arc::new(Self { handle: Handle::retain(Kind::Program, raw)?, context: context.clone() }))
    }

    pub fn build(&self, options: &CStr) -> Result<()> {
        make_way(&self.context);
        cl!(clBuildProgram(self.handle.ptr(), 0, null(), options.as_ptr(), None, null_mut()))
    }

    pub fn compile(&self, options: &CStr) -> Result<()> {
        cl!(clCompileProgram(self.handle.ptr(), 0, null(), options.as_ptr(), 0, null(), null(), None, null_mut()))
    }

    /// The status, and the program, which a failed link may still return for the sake of its log.
    pub fn link(context: &Arc<Context>, parts: &[Arc<Self>], options: &CString) -> Result<(i32, Option<Arc<Self>>)> {
        parts.iter().try_for_each(|part| context.admit(&part.context, "a program"))?;
        make_way(context);
        let parts: Vec<_> = parts.iter().map(|part| part.handle.ptr()).collect();
        let ((api, _turn), mut status) = (driver::enter()?, 0);
        let linked = api.clLinkProgram(
            context.handle.ptr(),
            0,
            null(),
            options.as_ptr(),
            parts.len() as u32,
            parts.as_ptr(),
            None,
            null_mut(),
            &mut status,
        );
        driver::check("clLinkProgram", linked.map(|_| 0))?;
        Ok((status, linked.filter(|raw| !raw.is_null()).map(|raw| Self::own(context, Raw(raw)))))
    }

    pub fn log(&self, device: usize) -> Result<Vec<u8>> {
        Subject::Build { program: self.handle.raw(), device: self.context.devices[device].raw }
            .bytes(CL_PROGRAM_BUILD_LOG)
    }

    /// In the order of the context's devices; empty for a device that has none.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let info = Subject::Program(self.handle.raw());
        let mut devices = info.handles(CL_PROGRAM_DEVICES)?;
        let sizes = info.sizes(CL_PROGRAM_BINARY_SIZES)?;
        if sizes.len() < devices.len() {
            // PoCL 3.1 gives sizes for the built devices only.
            let status = |device| Subject::Build { program: self.handle.raw(), device }.value(CL_PROGRAM_BUILD_STATUS);
            devices.retain(|&device| status(device) == Ok(CL_BUILD_SUCCESS));
        }
        let mut binaries = sizes.iter().map(|&size| crate::memory::zeroed(size)).collect::<Result<Vec<_>>>()?;
        let mut pointers: Vec<_> = binaries
            .iter_mut()
            .map(|binary| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() })
            .collect();
        pointers.resize(sizes.len().max(self.context.devices.len()), null_mut());
        if sizes.iter().any(|&size| size > 0) {
            // The size to claim is that of the pointers: AMD's runtime zeroes all that it is told of.
            cl!(clGetProgramInfo(
                self.handle.ptr(),
                CL_PROGRAM_BINARIES,
                size_of_val(&*pointers),
                pointers.as_mut_ptr().cast(),
                null_mut()
            ))?;
        }
        let mut take =
            |wanted: Raw| Some(std::mem::take(binaries.get_mut(devices.iter().position(|&device| device == wanted)?)?));
        Ok(self.context.raw_devices().into_iter().map(|device| take(device).unwrap_or_default()).collect())
    }

    pub(crate) fn create_kernel(&self, name: &str) -> Result<Handle> {
        let name = CString::new(name).map_err(|_| Error::Argument("a kernel's name cannot hold a NUL".into()))?;
        Ok(Handle::own(Kind::Kernel, create!(clCreateKernel(self.handle.ptr(), name.as_ptr()))?))
    }
}
