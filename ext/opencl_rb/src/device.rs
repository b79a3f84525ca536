//! `Native::Platform` and `Native::Device`.

use std::sync::Arc;

use magnus::{Module, RArray, RModule, RString, Ruby, Value};
use opencl_rb_core::device::Device;
use opencl_rb_core::info::Subject;
use opencl_rb_core::queue::command::await_turn;
use opencl_rb_core::runtime::handle::Raw;
use opencl_rb_core::runtime::{driver, job};

use crate::boundary::Outcome;
use crate::values::FromRuby;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Platform", free_immediately)]
struct NativePlatform(Raw);

#[magnus::wrap(class = "OpenCL::Native::Device", free_immediately)]
pub struct NativeDevice(Arc<Device>);

pub fn query(vm: &Vm, subject: Subject, query: u32) -> Outcome<RString> {
    await_turn(vm, None)?;
    Ok(vm.ruby.str_from_slice(&subject.bytes(query)?))
}

pub fn wrap_devices(vm: &Vm, devices: Vec<Arc<Device>>) -> RArray {
    vm.ruby.ary_from_iter(devices.into_iter().map(NativeDevice))
}

/// An address that the user has asked us, by name, to trust.
impl FromRuby for Raw {
    fn from_ruby(value: Value) -> Outcome<Self> {
        // SAFETY: the user's promise; see docs/interop.md.
        Ok(unsafe { Self::from_address(usize::from_ruby(value)?) })
    }
}

impl FromRuby for Arc<Device> {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(<&NativeDevice>::from_ruby(value)?.0.clone())
    }
}

fn open_loader(vm: &Vm, path: String) -> Outcome<RArray> {
    Ok(vm.ruby.ary_from_iter(job::run(vm, move || driver::open(&path))?.into_iter().map(NativePlatform)))
}

impl NativePlatform {
    fn address(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.0.address())
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, Subject::Platform(self.0), name)
    }

    fn devices(&self, vm: &Vm) -> Outcome<RArray> {
        let platform = self.0;
        Ok(wrap_devices(vm, job::run(vm, move || Device::list(platform))?))
    }
}

fn import(_: &Vm, raw: Raw) -> Outcome<NativeDevice> {
    Ok(NativeDevice(Device::import(raw)?))
}

impl NativeDevice {
    fn address(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.0.raw.address())
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, Subject::Device(self.0.raw), name)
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
    expose!(native => open_loader(path));
    let platform = native.define_class("Platform", ruby.class_object())?;
    expose!(platform, NativePlatform: address(), info(name), devices());
    let device = native.define_class("Device", ruby.class_object())?;
    expose!(device => import(raw));
    expose!(device, NativeDevice: address(), info(name), platform(), partition(properties), clocks());
    Ok(())
}
