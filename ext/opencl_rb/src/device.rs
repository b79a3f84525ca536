//! `Native::Platform` and `Native::Device`.

use std::sync::Arc;

use magnus::{Module, RArray, RModule, Ruby, Symbol, TryConvert, Value};
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::features::Features;
use opencl_rb_core::driver::platform::Platform;
use opencl_rb_core::refuse;
use opencl_rb_core::runtime::job;
use opencl_rb_core::runtime::wait::await_turn;

use crate::check::{self, LARGEST_SIZE, items};
use crate::fault::Outcome;
use crate::queries::{self, AFFINITY_DOMAINS, PARTITIONS};
use crate::values::text_of;
use crate::values::{FromRuby, symbols};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Platform", free_immediately)]
pub struct NativePlatform(pub Platform);

#[magnus::wrap(class = "OpenCL::Native::Device", free_immediately)]
pub struct NativeDevice(Arc<Device>);

pub fn wrap_devices(vm: &Vm, devices: Vec<Arc<Device>>) -> RArray {
    vm.ruby.ary_from_iter(devices.into_iter().map(NativeDevice))
}

impl FromRuby for Arc<Device> {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(Wrapped::<NativeDevice>::from_ruby(value)?.0.clone())
    }
}

fn has_quirk(_: &Vm, device: Arc<Device>, name: Value) -> Outcome<bool> {
    let name = Symbol::try_convert(name)?.name()?;
    device.quirks.named(&name).map_or_else(|| refuse!(Internal, "there is no quirk named {name}"), Ok)
}

impl NativePlatform {
    fn address(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.0.address())
    }

    fn answer(&self, vm: &Vm, query: usize) -> Outcome<Option<Value>> {
        queries::answer(vm, self.0.info(), &queries::PLATFORM[query])
    }

    fn devices(&self, vm: &Vm) -> Outcome<RArray> {
        let platform = self.0;
        Ok(wrap_devices(vm, job::run(vm, move || Device::list(platform))?))
    }
}

fn import(_: &Vm, address: usize) -> Outcome<NativeDevice> {
    // SAFETY: the user's promise; see docs/interop.md.
    Ok(NativeDevice(unsafe { Device::import(address) }?))
}

impl NativeDevice {
    fn address(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.0.address())
    }

    fn answer(&self, vm: &Vm, query: usize) -> Outcome<Option<Value>> {
        queries::answer(vm, self.0.info(), &queries::DEVICE[query])
    }

    fn reference_count(&self, vm: &Vm) -> Outcome<Option<u32>> {
        await_turn(vm, None)?;
        Ok(self.0.info().u32(CL_DEVICE_REFERENCE_COUNT).ok())
    }

    fn parent_address(&self, vm: &Vm) -> Outcome<Option<usize>> {
        await_turn(vm, None)?;
        Ok(Some(self.0.info().size(CL_DEVICE_PARENT_DEVICE)?).filter(|&address| address != 0))
    }

    fn supports(&self, _: &Vm, feature: Value) -> Outcome<Option<bool>> {
        check::choice(
            feature,
            &Vec::from_iter(Features::NAMES.iter().map(|&name| (name, self.0.features.named(name)))),
            "a feature",
        )
    }

    fn platform(&self, _: &Vm) -> Outcome<NativePlatform> {
        Ok(NativePlatform(self.0.platform))
    }

    fn partition(
        &self,
        vm: &Vm,
        equally: Option<Value>,
        counts: Option<Value>,
        affinity: Option<Value>,
    ) -> Outcome<RArray> {
        let device = self.0.clone();
        let ((way, code), values) = match (equally, counts, affinity) {
            (Some(count), None, None) => (PARTITIONS[0], self.units(vm.ruby.ary_new_from_values(&[count]))?),
            (None, Some(counts), None) => (PARTITIONS[1], self.units(check::array(counts, "counts:")?)?),
            (None, None, Some(domain)) => {
                let bits = Vec::from_iter(AFFINITY_DOMAINS.iter().copied().zip((0..).map(|bit| 1 << bit)));
                (PARTITIONS[2], vec![check::choice(domain, &bits, "affinity:")?])
            }
            _ => refuse!(Argument, "give one of equally:, counts: and affinity:"),
        };
        device.require_feature("partitioning")?;
        let split = move || match device.info().sizes(CL_DEVICE_PARTITION_PROPERTIES)?.contains(&(code as usize)) {
            true => device.partition(&[vec![code], values].concat()),
            false => refuse!(Unsupported, "{} cannot be partitioned {way}", device.name),
        };
        Ok(wrap_devices(vm, job::run(vm, split)?))
    }

    fn units(&self, counts: RArray) -> Outcome<Vec<isize>> {
        self.0.require_feature("partitioning")?;
        let count =
            |count| check::positive(count, "a count of compute units", LARGEST_SIZE).map(|count| count as isize);
        let counts: Vec<_> = items(counts).map(count).collect::<Outcome<_>>()?;
        match counts.iter().map(|&count| count as u128).sum::<u128>() {
            total if (1..=self.0.compute_units as u128).contains(&total) => Ok(counts),
            total => {
                refuse!(Argument, "asked for {total} compute units, but {} has {}", self.0.name, self.0.compute_units)
            }
        }
    }

    fn clocks(&self, _: &Vm) -> Outcome<(u64, u64)> {
        self.0.require_feature("timers")?;
        Ok(self.0.clocks()?)
    }
}

fn is_recent_enough(_: &Vm, device: Arc<Device>) -> Outcome<bool> {
    Ok(device.is_recent_enough())
}

fn require_feature(_: &Vm, feature: Value, devices: Vec<Arc<Device>>) -> Outcome<()> {
    let feature = text_of(feature)?;
    Ok(devices.iter().try_for_each(|device| device.require_feature(&feature))?)
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => has_quirk(device, name), is_recent_enough(device), require_feature(feature, devices));
    let platform = native.define_class("Platform", ruby.class_object())?;
    platform.const_set("QUERIES", queries::names(ruby, queries::PLATFORM))?;
    expose!(platform, NativePlatform: address(), answer(query), devices());
    let device = native.define_class("Device", ruby.class_object())?;
    device.const_set("QUERIES", queries::names(ruby, queries::DEVICE))?;
    device.const_set("FEATURES", symbols(ruby, Features::NAMES))?;
    expose!(device => import(address));
    expose!(device, NativeDevice: address(), answer(query), reference_count(), parent_address(), platform(), clocks());
    expose!(device, NativeDevice: supports(feature), partition(equally, counts, affinity));
    Ok(())
}
