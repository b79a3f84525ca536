//! Kernels: their signatures, and checked launches.

pub mod launch;
pub mod quick;
pub mod range;
pub mod recording;
pub mod signature;

mod command_buffer;

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use opencl3::kernel::*;
use parking_lot::Mutex;

use self::range::GroupLimits;
use self::signature::Parameter;
use crate::info::Subject;
use crate::program::Program;
use crate::runtime::handle::Handle;
use crate::{Result, refuse};

pub struct Kernel {
    pub handle: Handle,
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// One for each of the context's devices.
    pub limits: Vec<GroupLimits>,
    /// The bits or the buffer's id that the driver holds for each argument, where known. Its lock
    /// makes a launch atomic.
    bound: Mutex<Vec<Option<u64>>>,
    has_run: AtomicBool,
    is_exported: AtomicBool,
    pub program: Arc<Program>,
}

/// A parameter as the driver reports it.
pub struct RawParameter {
    pub name: String,
    pub type_name: String,
    pub address_space: u32,
    pub access: u32,
    pub qualifiers: u64,
}

impl Kernel {
    pub fn new(
        program: &Arc<Program>,
        name: String,
        parameters: Vec<Parameter>,
        allows_uneven_groups: bool,
    ) -> Result<Arc<Self>> {
        let handle = program.create_kernel(&name)?;
        let count = Subject::Kernel(handle.raw()).value::<u32>(CL_KERNEL_NUM_ARGS)? as usize;
        if count != parameters.len() {
            refuse!(Argument, "{name} has {count} parameters, but its signature lists {}", parameters.len());
        }
        let limits = program
            .context
            .devices
            .iter()
            .map(|device| GroupLimits::of(handle.raw(), device, allows_uneven_groups))
            .collect::<Result<_>>()?;
        let bound = Mutex::new(vec![None; count]);
        Ok(Arc::new(Self {
            handle,
            name,
            parameters,
            limits,
            bound,
            has_run: false.into(),
            is_exported: false.into(),
            program: program.clone(),
        }))
    }

    /// Each parameter, or `None` in its place where the driver keeps no such information.
    pub fn describe(program: &Program, name: &str) -> Result<Vec<Option<RawParameter>>> {
        let kernel = program.create_kernel(name)?;
        let describe = |index| -> Result<RawParameter> {
            let info = Subject::Parameter { kernel: kernel.raw(), index };
            Ok(RawParameter {
                name: info.text(CL_KERNEL_ARG_NAME)?,
                type_name: info.text(CL_KERNEL_ARG_TYPE_NAME)?,
                address_space: info.value(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?,
                access: info.value(CL_KERNEL_ARG_ACCESS_QUALIFIER)?,
                qualifiers: info.value(CL_KERNEL_ARG_TYPE_QUALIFIER)?,
            })
        };
        Ok((0..Subject::Kernel(kernel.raw()).value(CL_KERNEL_NUM_ARGS)?).map(|index| describe(index).ok()).collect())
    }

    /// Another library may now set arguments behind our back.
    pub fn mark_exported(&self) {
        self.is_exported.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    pub fn sub_group_info(&self, device: usize, query: u32, input: &[usize], words: usize) -> Result<Vec<usize>> {
        let mut output = vec![0usize; words];
        let (device, given) = (
            self.program.context.devices[device].raw,
            if input.is_empty() { std::ptr::null() } else { input.as_ptr() },
        );
        cl!(clGetKernelSubGroupInfo(
            self.handle.ptr(),
            device.0,
            query,
            size_of_val(input),
            given.cast(),
            size_of_val(&*output),
            output.as_mut_ptr().cast(),
            null_mut()
        ))?;
        Ok(output)
    }
}
