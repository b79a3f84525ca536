//! `Native::Context`.

use std::sync::Arc;

use magnus::{RArray, RModule, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::device::Device;
use opencl_rb_core::runtime::handle::Raw;
use opencl_rb_core::runtime::{driver, job};

use crate::boundary::Outcome;
use crate::device::wrap_devices;
use crate::held::Held;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Context", free_immediately)]
struct NativeContext {
    held: Held<Context>,
}
releasable!(NativeContext, Context);

fn wrap(context: &Arc<Context>) -> NativeContext {
    NativeContext { held: Held::new("context", context.handle.raw(), context, context) }
}

fn create(vm: &Vm, devices: Vec<Arc<Device>>) -> Outcome<NativeContext> {
    Ok(wrap(&job::run(vm, move || Context::new(devices))?))
}

fn import(_: &Vm, raw: Raw) -> Outcome<NativeContext> {
    Ok(wrap(&Context::import(raw)?))
}

impl NativeContext {
    fn devices(&self, vm: &Vm) -> Outcome<RArray> {
        Ok(wrap_devices(vm, self.get()?.devices.clone()))
    }

    fn open_device_queue(&self, vm: &Vm, device: usize, size: u32) -> Outcome<()> {
        let context = self.get()?;
        Ok(job::run(vm, move || context.open_device_queue(device, size))?)
    }

    fn release_members(&self, _: &Vm) -> Outcome<()> {
        if !driver::is_forked()
            && let Ok(context) = self.get()
        {
            context.members.release_all();
            context.pool.trim();
        }
        Ok(())
    }

    fn census(&self, _: &Vm) -> Outcome<Vec<(&'static str, usize)>> {
        Ok(self.get()?.members.census())
    }

    /// All bytes allocated; of those, the pool's lent and idle ones; and the pool's budget.
    fn memory_stock(&self, _: &Vm) -> Outcome<(usize, usize, usize, usize)> {
        let context = self.get()?;
        let (lent, idle) = context.pool.stock();
        Ok((context.allocated_bytes(), lent, idle, context.pool.budget))
    }

    fn trim_pool(&self, _: &Vm) -> Outcome<()> {
        self.get()?.pool.trim();
        Ok(())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeContext::define(ruby, native, "Context")?;
    expose!(class => create(devices), import(raw));
    expose!(class, NativeContext: devices(), release_members(), census(), memory_stock(), trim_pool());
    expose!(class, NativeContext: open_device_queue(device, size));
    Ok(())
}
