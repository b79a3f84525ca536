//! `Native::Kernel`.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{IntoValue, RArray, RModule, RString, Ruby, Value};
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::element::Element;
use opencl_rb_core::kernel::checked_launch::CheckedLaunch;
use opencl_rb_core::kernel::checks::Policy;
use opencl_rb_core::kernel::function::{Description, Kernel};
use opencl_rb_core::kernel::launch::Launch;
use opencl_rb_core::kernel::signature::{Argument, Kind, Parameter};
use opencl_rb_core::memory::Memory;
use opencl_rb_core::program::Program;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::recording::Step;
use opencl_rb_core::runtime::wait::{await_turn, unlocked};

use crate::arguments::Call;
use crate::context::NativeContext;
use crate::device::query;
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::held::Held;
use crate::queue::Route;
use crate::recorder::NativeRecorder;
use crate::twin::RubyAuthor;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Kernel", free_immediately)]
pub struct NativeKernel {
    pub held: Held<Kernel>,
    /// The context's default queue.
    pub home: Held<Queue>,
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

impl FromRuby for Description {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [name, drivers_name, parameters, allows_uneven_groups, checked, prints] = FromRuby::from_ruby(value)?;
        Ok(Self {
            name: FromRuby::from_ruby(name)?,
            drivers_name: FromRuby::from_ruby(drivers_name)?,
            parameters: FromRuby::from_ruby(parameters)?,
            allows_uneven_groups: FromRuby::from_ruby(allows_uneven_groups)?,
            checked: FromRuby::from_ruby(checked)?,
            prints: FromRuby::from_ruby(prints)?,
        })
    }
}

fn create(
    vm: &Vm,
    context: Wrapped<NativeContext>,
    program: Arc<Program>,
    description: Description,
) -> Outcome<NativeKernel> {
    await_turn(vm, None)?;
    let kernel = unlocked(vm, || Kernel::new(&program, description))?;
    let held = Held::new("kernel", kernel.driver.address(), &program.context.state, kernel);
    Ok(NativeKernel { held, home: context.home.clone() })
}

/// `global:`, `local:`, `offset:` and `checked:`.
type Keywords = [Value; 4];
type Indirect = Vec<Arc<Memory>>;

impl NativeKernel {
    fn share(&self, _: &Vm) -> Outcome<Self> {
        Ok(Self { held: self.held.share(), home: self.home.clone() })
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        self.held.release();
        Ok(())
    }

    /// Without an owner, the kernel is one of the gem's own.
    #[inline]
    fn prepare(
        &self,
        vm: &Vm,
        (owner, queue): (Value, &Arc<Queue>),
        arguments: RArray,
        [global, local, offset, checked]: Keywords,
        indirect: Indirect,
    ) -> Outcome<CheckedLaunch> {
        let kernel = self.get()?;
        let call = Call { kernel: &kernel, owner };
        let (arguments, range) = (call.arguments(arguments)?, call.range([global, local, offset])?);
        if kernel.needs_private_bytes() && !owner.is_nil() {
            kernel.learn_private_bytes(owner.funcall("private_bytes", ())?);
        }
        let (policy, local) = (kernel.checks.policy(FromRuby::from_ruby(checked)?), range.local.clone());
        let launch = Launch::new(kernel, queue, arguments, range, indirect)?;
        if owner.is_nil() {
            return Ok(CheckedLaunch::unchecked(launch));
        }
        Ok(CheckedLaunch::new(launch, local, policy, &Order::on(queue, vm), &RubyAuthor { vm, owner })?)
    }

    /// A launch on the default queue, without an event.
    pub fn call_at_home(&self, vm: &Vm, owner: Value, arguments: RArray, keywords: Keywords) -> Outcome<()> {
        let home = self.home.get()?;
        let launch = self.prepare(vm, (owner, &home), arguments, keywords, Vec::new())?;
        Ok(launch.run(&Order::on(&home, vm), false).map(drop)?)
    }

    fn enqueue(
        &self,
        vm: &Vm,
        owner: Value,
        route: Route,
        arguments: RArray,
        keywords: Keywords,
        indirect: Indirect,
    ) -> Outcome<Option<NativeEvent>> {
        self.launch(vm, (owner, route), arguments, keywords, indirect, true)
    }

    /// A launch without an event.
    fn call(
        &self,
        vm: &Vm,
        owner: Value,
        route: Route,
        arguments: RArray,
        keywords: Keywords,
        indirect: Indirect,
    ) -> Outcome<()> {
        self.launch(vm, (owner, route), arguments, keywords, indirect, false).map(drop)
    }

    fn launch(
        &self,
        vm: &Vm,
        (owner, route): (Value, Route),
        arguments: RArray,
        keywords: Keywords,
        indirect: Indirect,
        wants_event: bool,
    ) -> Outcome<Option<NativeEvent>> {
        let launch = self.prepare(vm, (owner, &route.queue), arguments, keywords, indirect)?;
        Ok(launch.run(&route.order(vm), wants_event)?.filter(|_| wants_event).map(Into::into))
    }

    fn record(
        &self,
        vm: &Vm,
        owner: Value,
        recorder: Wrapped<NativeRecorder>,
        arguments: RArray,
        keywords: Keywords,
        indirect: Indirect,
    ) -> Outcome<()> {
        let home = self.home.get()?;
        recorder.add(Step::launch(self.prepare(vm, (owner, &home), arguments, keywords, indirect)?, &home)?)
    }

    /// Checks a launch without running it. Gives each value's bytes, each local size, else `nil`; and the
    /// size of a group, if that is settled.
    fn rehearse(
        &self,
        vm: &Vm,
        owner: Value,
        route: Route,
        arguments: RArray,
        [global, local, offset]: [Value; 3],
    ) -> Outcome<(RArray, Option<Vec<usize>>)> {
        let keywords = [global, local, offset, vm.ruby.qfalse().as_value()];
        let launch = self.prepare(vm, (owner, &route.queue), arguments, keywords, Vec::new())?.plain;
        let values = vm.ruby.ary_from_iter(launch.arguments().iter().map(|argument| match argument {
            Argument::Value(bytes) => Some(vm.ruby.str_from_slice(bytes).as_value()),
            Argument::Local(size) => Some(size.into_value_with(vm.ruby)),
            _ => None,
        }));
        Ok((values, Some(launch.local_size().to_vec()).filter(|local| !local.is_empty())))
    }

    fn has_approved(&self, _: &Vm, index: usize, layout: u64) -> Outcome<bool> {
        Ok(self.get()?.parameters[index].approved_layouts.lock().contains(&layout))
    }

    fn approve(&self, _: &Vm, index: usize, layout: u64) -> Outcome<()> {
        let kernel = self.get()?;
        let mut approved = kernel.parameters[index].approved_layouts.lock();
        if !approved.contains(&layout) {
            approved.push(layout);
        }
        Ok(())
    }

    fn checks_all(&self, _: &Vm, checked: Option<bool>) -> Outcome<bool> {
        Ok(self.get()?.checks.policy(checked) == Policy::Always)
    }

    fn export(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.get()?.driver.export())
    }

    fn info(&self, vm: &Vm, name: u32) -> Outcome<RString> {
        query(vm, self.get()?.driver.info(), name)
    }

    fn work_group_info(&self, vm: &Vm, device: usize, name: u32) -> Outcome<RString> {
        query(vm, self.get()?.driver.work_group_info(device)?, name)
    }

    fn max_group_size(&self, _: &Vm, device: usize) -> Outcome<usize> {
        Ok(self.get()?.limits[device].max_size)
    }

    fn sub_group_info(&self, _: &Vm, device: usize, name: u32, input: Vec<usize>) -> Outcome<usize> {
        Ok(self.get()?.driver.sub_group_info(device, name, &input)?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeKernel::define(ruby, native, "Kernel")?;
    expose!(class => create(context, program, description));
    expose!(class, NativeKernel: checks_all(checked), call(owner, route, arguments, keywords, indirect));
    expose!(class, NativeKernel: enqueue(owner, route, arguments, keywords, indirect));
    expose!(class, NativeKernel: record(owner, recorder, arguments, keywords, indirect), rehearse(owner, route, arguments, sizes));
    expose!(class, NativeKernel: has_approved(index, layout), approve(index, layout));
    expose!(class, NativeKernel: export(), info(name), work_group_info(device, name));
    expose!(class, NativeKernel: max_group_size(device), sub_group_info(device, name, input));
    Ok(())
}
