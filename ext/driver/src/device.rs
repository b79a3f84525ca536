//! A device, with its quirks and the limits that checks need at hand.

use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use opencl_sys::*;

use crate::api::Raw;
use crate::features::Features;
use crate::handle::{Handle, Kind};
use crate::info::{Info, Subject};
use crate::platform::{FIRST_CALLS, Platform};
use crate::quirks::{Identity, Quirks};
use crate::system::memory::container_limit;
use crate::{Error, Result, refuse, turns};

/// Major and minor.
pub type Version = (u32, u32);

/// Older ones lack calls that every context makes.
const OLDEST: Version = (1, 2);

pub struct Device {
    pub(crate) raw: Raw,
    pub platform: Platform,
    pub name: String,
    pub version: Version,
    pub identity: Identity,
    pub root: Root,
    pub quirks: Quirks,
    pub features: Features,
    /// Whether OpenCL C 2 may leave the last work-group smaller.
    pub has_uneven_groups: bool,
    pub address_bits: u32,
    pub is_cpu: bool,
    pub compute_units: usize,
    pub max_allocation: usize,
    pub global_memory: usize,
    pub local_memory: usize,
    pub constant_memory: usize,
    pub max_group_size: usize,
    pub max_item_sizes: Vec<usize>,
    pub base_alignment: usize,
    clock_rate: OnceLock<u32>,
    /// Only sub-devices are counted references.
    _owned: Option<Handle>,
}

/// The whole device that this one is, or is a part of.
#[derive(Clone)]
pub struct Root {
    /// Among its platform's.
    pub index: usize,
    pub name: String,
}

/// From "OpenCL 1.2 and more".
fn parse_version(text: &str) -> Option<Version> {
    let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

impl Device {
    /// # Safety
    /// `raw` must be a platform's own device, or the one that `owned` holds.
    unsafe fn describe(raw: Raw, owned: Option<Handle>, root: impl FnOnce(&str) -> Result<Root>) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let info = unsafe { Info::of(Subject::Device(raw)) };
        let platform = Platform(info.handle(CL_DEVICE_PLATFORM)?);
        let identity = Identity {
            platform_name: platform.name()?,
            platform_version: platform.info().text(CL_PLATFORM_VERSION)?,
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
        let version = parse_version(&identity.device_version).unwrap_or((1, 2));
        Ok(Arc::new(Self {
            raw,
            platform,
            name: identity.device_name.clone(),
            version,
            root: root(&identity.device_name)?,
            quirks,
            features: Features::of(info, platform.info(), version, &quirks),
            // They are a part of OpenCL 2.x, which has no query for them.
            has_uneven_groups: version.0 == 2
                || (version.0 > 2 && info.u32(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) == Ok(1)),
            address_bits: info.u32(CL_DEVICE_ADDRESS_BITS)?,
            is_cpu: identity.is_cpu,
            compute_units: (info.u32(CL_DEVICE_MAX_COMPUTE_UNITS)? as usize).max(1),
            max_allocation: info.size(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            global_memory: info.size(CL_DEVICE_GLOBAL_MEM_SIZE)?.min(host_limit.unwrap_or(usize::MAX)),
            local_memory: info.size(CL_DEVICE_LOCAL_MEM_SIZE)?,
            constant_memory: info.size(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            max_group_size: info.size(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_item_sizes: info.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES)?,
            base_alignment: (info.u32(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1),
            identity,
            clock_rate: OnceLock::new(),
            _owned: owned,
        }))
    }

    /// In MHz, or 0. Asked for late and once: NVIDIA takes most of a millisecond, and PoCL warns without /proc.
    pub fn clock_rate(&self) -> u32 {
        *self.clock_rate.get_or_init(|| self.info().u32(CL_DEVICE_MAX_CLOCK_FREQUENCY).unwrap_or(0))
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
            let describe = |(index, raw)| Self::describe(raw, None, |name| Ok(Root { index, name: name.into() }));
            devices.into_iter().enumerate().map(describe).collect()
        }
    }

    /// # Safety
    /// The address must be a live `cl_device_id`.
    pub unsafe fn import(address: usize) -> Result<Arc<Self>> {
        let raw = Raw::at(address);
        // SAFETY: the caller's promise.
        unsafe {
            // Before 1.2 there is no call to retain it.
            let lent = Self::describe(raw, None, |name| Ok(Root { index: 0, name: name.into() }))?;
            lent.require(OLDEST, "opencl_rb")?;
            let parent = |&part: &Raw| {
                Info::of(Subject::Device(part)).handle(CL_DEVICE_PARENT_DEVICE).ok().filter(|&it| it != Raw::NULL)
            };
            let top = std::iter::successors(Some(raw), parent).last();
            let whole = Self::list(lent.platform)?.into_iter().find(|device| Some(device.raw) == top);
            Self::describe(raw, Some(Handle::retain(Kind::Device, raw, &Quirks::default())?), |_| {
                Ok(whole.unwrap_or(lent).root.clone())
            })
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

    pub fn is_recent_enough(&self) -> bool {
        self.version >= OLDEST
    }

    pub fn require_feature(&self, name: &str) -> Result<()> {
        if self.features.named(name) != Some(true) {
            refuse!(Unsupported, "{} does not support {name}; ask device.supports?(:{name}) first", self.name);
        }
        Ok(())
    }

    pub fn is_available(&self) -> bool {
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
            owned
                .into_iter()
                .map(|handle| Self::describe(handle.raw(), Some(handle), |_| Ok(self.root.clone())))
                .collect()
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
