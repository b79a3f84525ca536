//! `Native::Kernel`.

use std::sync::Arc;

use magnus::{IntoValue, RArray, RModule, RString, Ruby, Value};
use opencl_rb_core::element::Element;
use opencl_rb_core::info::Subject;
use opencl_rb_core::kernel::Kernel;
use opencl_rb_core::kernel::launch::Launch;
use opencl_rb_core::kernel::recording::Step;
use opencl_rb_core::kernel::signature::{Argument, Kind, Parameter};
use opencl_rb_core::memory::Memory;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::host::unlocked;

use crate::arguments::Call;
use crate::boundary::Outcome;
use crate::device::query;
use crate::event::NativeEvent;
use crate::held::Held;
use crate::queue::NativeQueue;
use crate::recording::NativeStep;
use crate::values::{FromRuby, Route};
use crate::vm::Vm;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::slot::Slot;

#[magnus::wrap(class = "OpenCL::Native::Kernel", free_immediately)]
pub struct NativeKernel {
    pub held: Held<Kernel>,
    /// The context's default.
    pub queue: Arc<Slot<Queue>>,
}
releasable!(NativeKernel, Kernel);

impl FromRuby for Parameter {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [declaration, kind, type_name, is_struct, size, reads, writes] = FromRuby::from_ruby(value)?;
        let kind = match String::from_ruby(kind)?.as_str() {
            "global" => Kind::Global,
            "constant" => Kind::Constant,
            "local" => Kind::Local,
            "value" => Kind::Value,
            "image" => Kind::Image,
            "sampler" => Kind::Sampler,
            "pipe" => Kind::Pipe,
            "device_queue" => Kind::DeviceQueue,
            _ => Kind::Unknown,
        };
        let type_name = String::from_ruby(type_name)?;
        Ok(Self {
            declaration: FromRuby::from_ruby(declaration)?,
            kind,
            element: Element::parse(&type_name),
            type_name,
            is_struct: FromRuby::from_ruby(is_struct)?,
            size: FromRuby::from_ruby(size)?,
            reads: FromRuby::from_ruby(reads)?,
            writes: FromRuby::from_ruby(writes)?,
            approved_layouts: Default::default(),
        })
    }
}

fn create(
    vm: &Vm,
    program: Arc<Program>,
    queue: &NativeQueue,
    name: String,
    parameters: Vec<Parameter>,
    allows_uneven_groups: bool,
) -> Outcome<NativeKernel> {
    let kernel = unlocked(vm, || Kernel::new(&program, name, parameters, allows_uneven_groups))?;
    Ok(NativeKernel {
        held: Held::new("kernel", kernel.handle.raw(), &program.context, &kernel),
        queue: queue.held.slot.clone(),
    })
}

#[inline]
fn prepare(call: Call, launch: &mut Launch, arguments: RArray, range: [Value; 3], route: &Route) -> Outcome<()> {
    call.fill_in(launch, arguments, range)?;
    Ok(call.kernel.check(launch, &route.queue).map_err(|error| call.kernel.blame_launch(error))?)
}

impl NativeKernel {
    /// A launch without an event.
    #[inline]
    fn call(&self, vm: &Vm, owner: Value, route: Route, arguments: RArray, global: Value, local: Value) -> Outcome<()> {
        let (kernel, mut launch) = (self.get()?, Launch::default());
        prepare(
            Call { kernel: &kernel, owner },
            &mut launch,
            arguments,
            [global, local, vm.ruby.qnil().into_value_with(vm.ruby)],
            &route,
        )?;
        kernel.run(&launch, &route.order(vm), false).map_err(|error| kernel.blame_launch(error))?;
        Ok(())
    }

    fn prepare(
        &self,
        owner: Value,
        route: &Route,
        arguments: RArray,
        range: [Value; 3],
        indirect: Vec<Arc<Memory>>,
    ) -> Outcome<(Arc<Kernel>, Launch)> {
        let (kernel, mut launch) = (self.get()?, Launch { indirect, ..Launch::default() });
        prepare(Call { kernel: &kernel, owner }, &mut launch, arguments, range, route)?;
        Ok((kernel, launch))
    }

    fn enqueue(
        &self,
        vm: &Vm,
        owner: Value,
        route: Route,
        arguments: RArray,
        range: [Value; 3],
        indirect: Vec<Arc<Memory>>,
    ) -> Outcome<Option<NativeEvent>> {
        let (kernel, launch) = self.prepare(owner, &route, arguments, range, indirect)?;
        Ok(kernel.run(&launch, &route.order(vm), true).map_err(|error| kernel.blame_launch(error))?.map(Into::into))
    }

    fn step(
        &self,
        _: &Vm,
        owner: Value,
        route: Route,
        arguments: RArray,
        range: [Value; 3],
        indirect: Vec<Arc<Memory>>,
    ) -> Outcome<NativeStep> {
        let (kernel, launch) = self.prepare(owner, &route, arguments, range, indirect)?;
        Ok(Step::launch(kernel, launch)?.into())
    }

    /// Checks a launch without running it. Gives each value's bytes, each local size, else `nil`.
    fn rehearse(&self, vm: &Vm, owner: Value, route: Route, arguments: RArray, range: [Value; 3]) -> Outcome<RArray> {
        let (_, launch) = self.prepare(owner, &route, arguments, range, Vec::new())?;
        Ok(vm.ruby.ary_from_iter(launch.arguments.iter().map(|argument| match argument {
            Argument::Value(bytes) => Some(vm.ruby.str_from_slice(bytes).into_value_with(vm.ruby)),
            Argument::Local(size) => Some(size.into_value_with(vm.ruby)),
            _ => None,
        })))
    }

    fn approve(&self, _: &Vm, index: usize, layout: u64) -> Outcome<()> {
        self.get()?.parameters[index].approved_layouts.lock().push(layout);
        Ok(())
    }

    fn export(&self, _: &Vm) -> Outcome<usize> {
        let kernel = self.get()?;
        kernel.mark_exported();
        Ok(kernel.handle.raw().address())
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, Subject::Kernel(self.get()?.handle.raw()), name)
    }

    fn work_group_info(&self, vm: &Vm, device: usize, name: u32) -> Outcome<RString> {
        let kernel = self.get()?;
        query(
            vm,
            Subject::WorkGroup { kernel: kernel.handle.raw(), device: kernel.program.context.devices[device].raw },
            name,
        )
    }

    fn max_group_size(&self, _: &Vm, device: usize) -> Outcome<usize> {
        Ok(self.get()?.limits[device].max_size)
    }

    fn sub_group_info(&self, _: &Vm, device: usize, name: u32, input: Vec<usize>, words: usize) -> Outcome<Vec<usize>> {
        Ok(self.get()?.sub_group_info(device, name, &input, words)?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeKernel::define(ruby, native, "Kernel")?;
    expose!(class => create(program, queue, name, parameters, allows_uneven_groups));
    expose!(class, NativeKernel: call(owner, route, arguments, global, local), enqueue(owner, route, arguments, range, indirect));
    expose!(class, NativeKernel: step(owner, route, arguments, range, indirect), rehearse(owner, route, arguments, range));
    expose!(class, NativeKernel: approve(index, layout), export(), info(name), work_group_info(device, name));
    expose!(class, NativeKernel: max_group_size(device), sub_group_info(device, name, input, words));
    Ok(())
}
