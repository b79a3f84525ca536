//! A device, with its quirks and the limits that checks need at hand.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys::*;

use crate::api::Raw;
use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::platform::{FIRST_CALLS, Platform};
use crate::quirks::{Identity, Quirks};
use crate::system::memory::container_limit;
use crate::{Error, Result, refuse, turns};

/// Major and minor.
pub type Version = (u32, u32);

pub struct Device {
    pub(crate) raw: Raw,
    pub platform: Platform,
    pub name: String,
    pub version: Version,
    pub quirks: Quirks,
    pub is_cpu: bool,
    pub compute_units: usize,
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

/// From "OpenCL 1.2 and more".
fn parse_version(text: &str) -> Option<Version> {
    let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

impl Device {
    /// # Safety
    /// `raw` must be a platform's own device, or the one that `owned` holds.
    unsafe fn describe(raw: Raw, owned: Option<Handle>) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let info = unsafe { Info::of(Subject::Device(raw)) };
        let platform = Platform(info.handle(CL_DEVICE_PLATFORM)?);
        let identity = Identity {
            platform_name: platform.info().text(CL_PLATFORM_NAME)?,
            platform_vendor: platform.info().text(CL_PLATFORM_VENDOR)?,
            device_name: info.text(CL_DEVICE_NAME)?,
            device_version: info.text(CL_DEVICE_VERSION)?,
            driver_version: info.text(CL_DRIVER_VERSION)?,
            is_cpu: info.u64(CL_DEVICE_TYPE)? & CL_DEVICE_TYPE_CPU != 0,
        };
        let quirks = Quirks::of(&identity);
        if quirks.writes_after_returning {
            turns::begin_pausing();
        }
        let host_limit = container_limit().filter(|_| identity.is_cpu && !quirks.completes_lost_commands);
        Ok(Arc::new(Self {
            raw,
            platform,
            name: identity.device_name,
            version: parse_version(&identity.device_version).unwrap_or((1, 2)),
            quirks,
            is_cpu: identity.is_cpu,
            compute_units: (info.u32(CL_DEVICE_MAX_COMPUTE_UNITS)? as usize).max(1),
            max_allocation: info.size(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            global_memory: info.size(CL_DEVICE_GLOBAL_MEM_SIZE)?.min(host_limit.unwrap_or(usize::MAX)),
            local_memory: info.size(CL_DEVICE_LOCAL_MEM_SIZE)?,
            constant_memory: info.size(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            max_group_size: info.size(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_item_sizes: info.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES)?,
            base_alignment: (info.u32(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1),
            _owned: owned,
        }))
    }

    pub fn list(platform: Platform) -> Result<Vec<Arc<Self>>> {
        let (_alone, platform, mut count) = (FIRST_CALLS.lock(), platform.0.ptr(), 0);
        // SAFETY: the list has room for the count that it is said to have, and gets the platform's own devices.
        unsafe {
            match cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count)) {
                Err(Error::Driver { code: CL_DEVICE_NOT_FOUND, .. }) => return Ok(Vec::new()),
                other => other?,
            }
            let mut devices = vec![Raw::NULL; count as usize];
            if count > 0 {
                cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.as_mut_ptr().cast(), null_mut()))?;
            }
            devices.into_iter().map(|raw| Self::describe(raw, None)).collect()
        }
    }

    /// # Safety
    /// The address must be a live `cl_device_id`.
    pub unsafe fn import(address: usize) -> Result<Arc<Self>> {
        let raw = Raw::at(address);
        // SAFETY: the caller's promise.
        unsafe {
            // Before 1.2 there is no call to retain it.
            Self::describe(raw, None)?.require((1, 2), "opencl_rb")?;
            Self::describe(raw, Some(Handle::retain(Kind::Device, raw, &Quirks::default())?))
        }
    }

    pub fn address(&self) -> usize {
        self.raw.address()
    }

    pub fn info(&self) -> Info<'_> {
        // SAFETY: the device lives as long as we do.
        unsafe { Info::of(Subject::Device(self.raw)) }
    }

    /// Loaders call a driver's missing entry points unchecked.
    pub(crate) fn require(&self, version: Version, user: &str) -> Result<()> {
        if self.version < version {
            let ((major, minor), (its_major, its_minor)) = (version, self.version);
            refuse!(
                Unsupported,
                "{user} needs OpenCL {major}.{minor} or later, and {} has {its_major}.{its_minor}",
                self.name
            );
        }
        Ok(())
    }

    pub(crate) fn is_available(&self) -> bool {
        self.info().u32(CL_DEVICE_AVAILABLE) == Ok(1)
    }

    pub fn partition(&self, properties: &[isize]) -> Result<Vec<Arc<Self>>> {
        self.require((1, 2), "partitioning")?;
        let (properties, mut count) = ([properties, &[0, 0]].concat(), 0);
        // SAFETY: the properties end in zeros, the list has room for the count, and each part is ours.
        unsafe {
            cl!(clCreateSubDevices(self.raw.ptr(), properties.as_ptr(), 0, null_mut(), &mut count))?;
            let mut parts = vec![Raw::NULL; count as usize];
            cl!(clCreateSubDevices(self.raw.ptr(), properties.as_ptr(), count, parts.as_mut_ptr().cast(), null_mut()))?;
            let owned: Vec<_> = parts.into_iter().map(|raw| Handle::own(Kind::Device, raw, &self.quirks)).collect();
            owned.into_iter().map(|handle| Self::describe(handle.raw(), Some(handle))).collect()
        }
    }

    /// The device's clock and the host's, in nanoseconds.
    pub fn clocks(&self) -> Result<(u64, u64)> {
        self.require((2, 1), "reading the clocks")?;
        let (mut device, mut host) = (0, 0);
        // SAFETY: the device is live, and each pointer is to a number.
        unsafe { cl!(clGetDeviceAndHostTimer(self.raw.ptr(), &mut device, &mut host)) }?;
        Ok((device, host))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_the_second_word() {
        let versions = ["OpenCL 1.1 Mesa 22.3.6", "OpenCL 3.0", "unknown"].map(super::parse_version);
        assert_eq!(versions, [Some((1, 1)), Some((3, 0)), None]);
    }
}
