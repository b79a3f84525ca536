//! `Native::Kernel`.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use magnus::{RArray, RHash, RModule, Ruby, Value};
use opencl_rb_builds::function::Function;
use opencl_rb_builds::isolated_launch::Isolated;
use opencl_rb_builds::recipe::Recipe;
use opencl_rb_builds::signature::Declaration;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::driver::constants::CL_KERNEL_ATTRIBUTES;
use opencl_rb_core::driver::kernel::{NdRange, Sizes};
use opencl_rb_core::kernel::checked_launch::CheckedLaunch;
use opencl_rb_core::kernel::checks::Policy;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::kernel::launch::Launch;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::recording::Step;
use opencl_rb_core::runtime::wait::await_turn;
use opencl_rb_doctor::simulator::races;

use crate::arguments::Call;
use crate::check::items;
use crate::context::NativeContext;
use crate::event::NativeEvent;
use crate::fault::Outcome;
use crate::held::Held;
use crate::program::NativeProgram;
use crate::queries;
use crate::queue::Route;
use crate::recorder::NativeRecorder;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Kernel", free_immediately)]
pub struct NativeKernel {
    pub held: Held<Kernel>,
    /// The context's default queue.
    pub home: Held<Queue>,
    function: Arc<Function>,
    /// Known only under `opencl_rb check`.
    has_races: OnceLock<bool>,
}
releasable!(NativeKernel, Kernel);

fn create(
    vm: &Vm,
    context: Wrapped<NativeContext>,
    program: Wrapped<NativeProgram>,
    name: String,
) -> Outcome<NativeKernel> {
    let (kernel, function) = Function::new(vm, (&program.get()?, &program.build), &name)?;
    let held = Held::new("kernel", kernel.driver.address(), &kernel.program.context.state, kernel.clone());
    Ok(NativeKernel { held, home: context.home.clone(), function, has_races: OnceLock::new() })
}

/// `global:`, `local:`, `offset:` and `checked:`.
type Keywords = [Value; 4];
type Indirect = Vec<Arc<Memory>>;

impl NativeKernel {
    fn share(&self, _: &Vm) -> Outcome<Self> {
        Ok(Self {
            held: self.held.share(),
            home: self.home.clone(),
            function: self.function.clone(),
            has_races: self.has_races.clone(),
        })
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        self.held.release();
        Ok(())
    }

    /// With the group size that was asked for.
    #[inline]
    fn plain(
        &self,
        vm: &Vm,
        queue: &Arc<Queue>,
        arguments: RArray,
        range: [Value; 3],
        indirect: Indirect,
    ) -> Outcome<(Launch, Sizes)> {
        let kernel = self.get()?;
        let call = Call { vm, kernel: &kernel, function: &self.function };
        let (arguments, range) = (call.arguments(arguments)?, call.range(range)?);
        if kernel.needs_private_bytes() {
            kernel.learn_private_bytes(self.function.inquirer(vm, &kernel.program).private_bytes()?);
        }
        let local = range.local.clone();
        Ok((Launch::new(kernel, queue, arguments, range, indirect)?, local))
    }

    #[inline]
    fn prepare(
        &self,
        vm: &Vm,
        queue: &Arc<Queue>,
        arguments: RArray,
        [global, local, offset, checked]: Keywords,
        indirect: Indirect,
    ) -> Outcome<CheckedLaunch> {
        let ((launch, local), kernel) =
            (self.plain(vm, queue, arguments, [global, local, offset], indirect)?, self.get()?);
        let (policy, author) =
            (kernel.checks.policy(FromRuby::from_ruby(checked)?), self.function.inquirer(vm, &kernel.program));
        Ok(CheckedLaunch::new(launch, local, policy, &Order::on(queue, vm), &author)?)
    }

    /// A launch on the default queue, without an event.
    pub fn call_at_home(&self, vm: &Vm, arguments: RArray, keywords: Keywords) -> Outcome<()> {
        let home = self.home.get()?;
        Ok(self.prepare(vm, &home, arguments, keywords, Vec::new())?.run(&Order::on(&home, vm), false).map(drop)?)
    }

    fn launch(
        &self,
        vm: &Vm,
        route: Route,
        arguments: RArray,
        keywords: Keywords,
        indirect: Indirect,
        wants_event: bool,
    ) -> Outcome<Option<NativeEvent>> {
        let launch = self.prepare(vm, &route.queue, arguments, keywords, indirect)?;
        Ok(launch.run(&route.order(vm), wants_event)?.filter(|_| wants_event).map(Into::into))
    }

    /// Gives the arguments as the step holds them.
    fn record(
        &self,
        vm: &Vm,
        recorder: Wrapped<NativeRecorder>,
        arguments: RArray,
        keywords: Keywords,
        indirect: Indirect,
    ) -> Outcome<RArray> {
        let (home, kernel) = (self.home.get()?, self.get()?);
        let call = Call { vm, kernel: &kernel, function: &self.function };
        let adapted =
            |(index, value)| call.adapted(index, value).map_err(|fault| fault.map(|error| kernel.blame(index, error)));
        let arguments = vm.ruby.ary_try_from_iter(items(arguments).enumerate().map(adapted))?;
        recorder.add(Step::launch(self.prepare(vm, &home, arguments, keywords, indirect)?, &home)?).map(|()| arguments)
    }

    fn isolated<'a>(&'a self, (kernel, recipe): &'a (Arc<Kernel>, Arc<Recipe>), launch: &'a Launch) -> Isolated<'a> {
        Isolated {
            kernel,
            drivers_name: &self.function.drivers_name,
            recipe,
            launch,
            timeout: None,
            variables: Vec::new(),
        }
    }

    fn portable(&self, vm: &Vm) -> Outcome<(Arc<Kernel>, Arc<Recipe>)> {
        let kernel = self.get()?;
        Ok((kernel.clone(), self.function.build.portable_recipe(vm, &kernel.program)?))
    }

    fn isolate(
        &self,
        vm: &Vm,
        route: Route,
        arguments: RArray,
        range: [Value; 3],
        timeout: Option<Duration>,
    ) -> Outcome<()> {
        let ((launch, _), portable) = (self.plain(vm, &route.queue, arguments, range, Vec::new())?, self.portable(vm)?);
        let isolated = Isolated { timeout, ..self.isolated(&portable, &launch) };
        let outcome = isolated.run(&route.order(vm))?;
        vm.write("$stdout", &outcome.printed)?;
        Ok(isolated.bring_back(&route.order(vm), &outcome.results)?)
    }

    /// Runs a large launch of a kernel that races, without the simulator's detector. Says whether it has.
    fn screen(&self, vm: &Vm, route: Route, arguments: RArray, range: [Value; 3]) -> Outcome<bool> {
        if self.has_races.get() == Some(&false) {
            return Ok(false);
        }
        let ((launch, _), order) = (self.plain(vm, &route.queue, arguments, range, Vec::new())?, &route.order(vm));
        let (NdRange { global, local, offset }, portable) = (launch.range().clone(), self.portable(vm)?);
        if global.iter().product::<usize>() <= races::FEW_ITEMS {
            return Ok(false);
        }
        if self.has_races.get().is_none() {
            let range =
                NdRange { local: if local.is_empty() { races::group_for(&global) } else { local }, global, offset };
            let sample = Launch::new(self.get()?, &route.queue, launch.arguments().into(), range, Vec::new())?;
            let reports = races::scout(self.isolated(&portable, &sample), order)?;
            self.has_races.get_or_init(|| reports.is_some());
            let Some(reports) = reports else { return Ok(false) };
            vm.write("$stderr", &reports)?;
        }
        let (printed, reports) = races::run_without_detector(self.isolated(&portable, &launch), order)?;
        Ok(vm.write("$stdout", &printed).and_then(|()| vm.write("$stderr", &reports)).map(|()| true)?)
    }

    /// Each as `Kernel::Parameter` takes it.
    fn parameters(&self, vm: &Vm) -> Outcome<RArray> {
        let symbol = |word: Option<&str>| word.map(|word| vm.ruby.to_symbol(word));
        let row = |it: &Declaration| {
            let words = (symbol(it.address_space.as_deref()), symbol(it.access.as_deref()), symbol(it.element_name()));
            (
                it.to_string(),
                (it.name.clone(), it.type_name.clone()),
                words,
                (it.is_pointer(), it.is_const(), it.is_struct()),
            )
        };
        Ok(vm.ruby.ary_from_iter(self.function.declarations.iter().map(row)))
    }

    /// Each with its file, its line and the reason.
    fn unchecked(&self, vm: &Vm) -> Outcome<RArray> {
        let obstacles = self.function.inquirer(vm, &self.get()?.program).unchecked()?.into_iter();
        Ok(vm.ruby.ary_from_iter(
            obstacles
                .map(|it| (it.location.as_ref().map(|at| at.file.clone()), it.location.map(|at| at.line), it.reason)),
        ))
    }

    fn checks_all(&self, _: &Vm, checked: Option<bool>) -> Outcome<bool> {
        Ok(self.get()?.checks.policy(checked) == Policy::Always)
    }

    fn export(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.get()?.driver.export())
    }

    fn attributes(&self, vm: &Vm) -> Outcome<String> {
        await_turn(vm, None)?;
        Ok(self.get()?.driver.info().text(CL_KERNEL_ATTRIBUTES)?)
    }

    fn work_group_info(&self, vm: &Vm, device: usize) -> Outcome<RHash> {
        queries::answers(vm, self.get()?.driver.work_group_info(device)?, queries::WORK_GROUP)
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
    expose!(class => create(context, program, name));
    expose!(class, NativeKernel: launch(route, arguments, keywords, indirect, wants_event), record(recorder, arguments, keywords, indirect));
    expose!(class, NativeKernel: isolate(route, arguments, range, timeout), screen(route, arguments, range), checks_all(checked));
    expose!(class, NativeKernel: parameters(), unchecked(), export(), attributes(), work_group_info(device));
    expose!(class, NativeKernel: max_group_size(device), sub_group_info(device, name, input));
    Ok(())
}
