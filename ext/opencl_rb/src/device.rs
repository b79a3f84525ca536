//! `Native::Platform` and `Native::Device`.

use std::sync::Arc;

use magnus::{Module, RArray, RModule, RString, Ruby, Symbol, TryConvert, Value};
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::info::Info;
use opencl_rb_core::driver::platform::Platform;
use opencl_rb_core::refuse;
use opencl_rb_core::runtime::job;
use opencl_rb_core::runtime::wait::await_turn;

use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Platform", free_immediately)]
struct NativePlatform(Platform);

#[magnus::wrap(class = "OpenCL::Native::Device", free_immediately)]
pub struct NativeDevice(Arc<Device>);

pub fn query(vm: &Vm, info: Info, query: u32) -> Outcome<RString> {
    await_turn(vm, None)?;
    Ok(vm.ruby.str_from_slice(&info.bytes(query)?))
}

pub fn wrap_devices(vm: &Vm, devices: Vec<Arc<Device>>) -> RArray {
    vm.ruby.ary_from_iter(devices.into_iter().map(NativeDevice))
}

impl FromRuby for Arc<Device> {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(Wrapped::<NativeDevice>::from_ruby(value)?.0.clone())
    }
}

fn open_loader(vm: &Vm, path: String) -> Outcome<RArray> {
    Ok(vm.ruby.ary_from_iter(job::run(vm, move || Platform::list(&path))?.into_iter().map(NativePlatform)))
}

fn count_driver_platforms(vm: &Vm, library: String) -> Outcome<u32> {
    Ok(job::run(vm, move || Platform::count_in_driver(&library))?)
}

fn has_quirk(_: &Vm, device: Arc<Device>, name: Value) -> Outcome<bool> {
    let name = Symbol::try_convert(name)?.name()?;
    device.quirks.named(&name).map_or_else(|| refuse!(Internal, "there is no quirk named {name}"), Ok)
}

impl NativePlatform {
    fn address(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.0.address())
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, self.0.info(), name)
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

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, self.0.info(), name)
    }

    fn platform(&self, _: &Vm) -> Outcome<NativePlatform> {
        Ok(NativePlatform(self.0.platform))
    }

    fn partition(&self, vm: &Vm, properties: Vec<isize>) -> Outcome<RArray> {
        let device = self.0.clone();
        Ok(wrap_devices(vm, job::run(vm, move || device.partition(&properties))?))
    }

    fn clocks(&self, _: &Vm) -> Outcome<(u64, u64)> {
        Ok(self.0.clocks()?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => open_loader(path), count_driver_platforms(library), has_quirk(device, name));
    let platform = native.define_class("Platform", ruby.class_object())?;
    expose!(platform, NativePlatform: address(), info(name), devices());
    let device = native.define_class("Device", ruby.class_object())?;
    expose!(device => import(address));
    expose!(device, NativeDevice: address(), info(name), platform(), partition(properties), clocks());
    Ok(())
}
