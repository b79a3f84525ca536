//! A device, with the limits that the checks need at hand.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl3::device::*;
use opencl3::error_codes::CL_DEVICE_NOT_FOUND;

use crate::info::Subject;
use crate::runtime::driver;
use crate::runtime::handle::{Handle, Kind, Raw};
use crate::{Error, Result};

const NVIDIA_VENDOR_ID: u32 = 0x10DE;

pub struct Device {
    pub raw: Raw,
    pub platform: Raw,
    pub name: String,
    pub is_cpu: bool,
    pub is_nvidia: bool,
    pub is_pocl: bool,
    pub is_pocl_before_7: bool,
    /// Oclgrind, which runs nothing until a flush and then runs it inside that call.
    pub is_simulator: bool,
    /// Reached through PoCL-Remote.
    pub is_remote: bool,
    pub max_allocation: usize,
    pub global_memory: usize,
    pub local_memory: usize,
    pub constant_memory: usize,
    pub max_group_size: usize,
    pub max_item_sizes: Vec<usize>,
    pub base_alignment: usize,
    /// Only sub-devices are counted references.
    _owned: Option<Handle>,
}

fn major_version(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

impl Device {
    fn describe(raw: Raw, owned: Option<Handle>) -> Result<Arc<Self>> {
        let info = Subject::Device(raw);
        let name = info.text(CL_DEVICE_NAME)?;
        let size = |query| info.value::<u64>(query).map(|size| size as usize);
        let version = info.text(CL_DEVICE_VERSION)?.to_lowercase();
        let is_remote = version.contains("pocl-remote");
        if is_remote {
            driver::linger();
        }
        let is_pocl = version.contains("pocl");
        Ok(Arc::new(Self {
            raw,
            is_remote,
            is_pocl,
            is_pocl_before_7: is_pocl
                && !is_remote
                && major_version(&info.text(CL_DRIVER_VERSION)?).is_some_and(|major| major < 7),
            platform: info.handle(CL_DEVICE_PLATFORM)?,
            is_cpu: info.value::<u64>(CL_DEVICE_TYPE)? & CL_DEVICE_TYPE_CPU != 0,
            is_nvidia: info.value::<u32>(CL_DEVICE_VENDOR_ID)? == NVIDIA_VENDOR_ID,
            is_simulator: name.starts_with("Oclgrind"),
            name,
            max_allocation: size(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            global_memory: size(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            local_memory: size(CL_DEVICE_LOCAL_MEM_SIZE)?,
            constant_memory: size(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            max_group_size: info.value(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_item_sizes: info.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES)?,
            base_alignment: (info.value::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1),
            _owned: owned,
        }))
    }

    pub fn list(platform: Raw) -> Result<Vec<Arc<Self>>> {
        let mut count = 0;
        match cl!(clGetDeviceIDs(platform.0, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count)) {
            Err(Error::Driver { code: CL_DEVICE_NOT_FOUND, .. }) => return Ok(Vec::new()),
            other => other?,
        }
        let mut devices = vec![Raw::NULL; count as usize];
        if count > 0 {
            cl!(clGetDeviceIDs(platform.0, CL_DEVICE_TYPE_ALL, count, devices.as_mut_ptr().cast(), null_mut()))?;
        }
        devices.into_iter().map(|raw| Self::describe(raw, None)).collect()
    }

    pub fn import(raw: Raw) -> Result<Arc<Self>> {
        Self::describe(raw, Some(Handle::retain(Kind::Device, raw)?))
    }

    /// PoCL-Remote calls the commands of a server that has died complete.
    pub(crate) fn is_lost(&self) -> bool {
        self.is_remote && Subject::Device(self.raw).value::<u32>(CL_DEVICE_AVAILABLE) != Ok(1)
    }

    pub fn partition(&self, properties: &[isize]) -> Result<Vec<Arc<Self>>> {
        let properties = [properties, &[0, 0]].concat();
        let mut count = 0;
        cl!(clCreateSubDevices(self.raw.0, properties.as_ptr(), 0, null_mut(), &mut count))?;
        let mut parts = vec![Raw::NULL; count as usize];
        cl!(clCreateSubDevices(self.raw.0, properties.as_ptr(), count, parts.as_mut_ptr().cast(), null_mut()))?;
        let owned: Vec<_> = parts.into_iter().map(|raw| Handle::own(Kind::Device, raw)).collect();
        owned.into_iter().map(|handle| Self::describe(handle.raw(), Some(handle))).collect()
    }

    /// The device's clock and the host's, in nanoseconds. Needs OpenCL 2.1.
    pub fn clocks(&self) -> Result<(u64, u64)> {
        let (mut device, mut host) = (0, 0);
        cl!(clGetDeviceAndHostTimer(self.raw.0, &mut device, &mut host))?;
        Ok((device, host))
    }
}
