//! `Native::Context`.

use std::sync::Arc;
use std::time::Duration;

use magnus::{RArray, RModule, Ruby};
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::context::Context as DriverContext;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::job;

use crate::device::wrap_devices;
use crate::fault::Outcome;
use crate::held::Held;
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Context", free_immediately)]
pub struct NativeContext {
    pub held: Held<Context>,
    /// The default queue.
    pub home: Held<Queue>,
    /// A copy's release leaves what was made in the context alone.
    is_copy: bool,
}
releasable!(NativeContext, Context);

fn wrap((context, home): (Arc<Context>, Arc<Queue>)) -> NativeContext {
    let state = context.state.clone();
    NativeContext {
        held: Held::new("context", state.driver.address(), &state, context),
        home: Held::new("command queue", home.plain.address(), &state, home),
        is_copy: false,
    }
}

fn create(vm: &Vm, devices: Vec<Arc<Device>>, queue_properties: u64) -> Outcome<NativeContext> {
    Ok(wrap(job::run(vm, move || Context::new(DriverContext::new(devices)?, queue_properties))?))
}

fn import(vm: &Vm, address: usize) -> Outcome<NativeContext> {
    // SAFETY: the user's promise; see docs/interop.md.
    let imported = unsafe { DriverContext::import(address) }?;
    Ok(wrap(job::run(vm, move || Context::new(imported, 0))?))
}

fn raise_overrun(vm: &Vm, context: Arc<Context>) -> Outcome<()> {
    Ok(context.raise_any_overrun(vm)?)
}

/// The first line of one's message. An `inspect` never raises, and must not use up what a real wait is to raise.
fn peek_at_overrun(vm: &Vm, context: Arc<Context>, limit: Duration) -> Outcome<Option<String>> {
    context.reports.await_all(vm, limit)?;
    Ok(context.reports.first_overrun().and_then(|message| message.lines().next().map(Into::into)))
}

impl NativeContext {
    fn share(&self, _: &Vm) -> Outcome<Self> {
        Ok(Self { held: self.held.share(), home: self.home.clone(), is_copy: true })
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        if let (Ok(context), false) = (self.get(), self.is_copy) {
            context.release_members();
        }
        self.held.release();
        Ok(())
    }

    fn devices(&self, vm: &Vm) -> Outcome<RArray> {
        Ok(wrap_devices(vm, self.get()?.devices().to_vec()))
    }

    fn census(&self, _: &Vm) -> Outcome<Vec<(&'static str, usize)>> {
        Ok(self.get()?.members.census())
    }

    /// All bytes allocated, and those of them that lie idle in the pool.
    fn memory_stock(&self, _: &Vm) -> Outcome<(usize, usize)> {
        let context = self.get()?;
        Ok((context.account.in_use(), context.pool.stock().1))
    }

    fn trim_pool(&self, _: &Vm) -> Outcome<()> {
        self.get()?.trim();
        Ok(())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeContext::define(ruby, native, "Context")?;
    expose!(class => create(devices, queue_properties), import(address));
    expose!(class => raise_overrun(context), peek_at_overrun(context, limit));
    expose!(class, NativeContext: devices(), census(), memory_stock(), trim_pool());
    Ok(())
}
