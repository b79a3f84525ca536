//! `Native::Program`.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{RArray, RHash, RModule, Ruby, Value};
use opencl_rb_builds::builder::Policy;
use opencl_rb_builds::built::{self, Build, Built};
use opencl_rb_builds::dump;
use opencl_rb_builds::function::Function;
use opencl_rb_builds::recipe::{Making, Recipe};
use opencl_rb_builds::spirv::{Constant, Module};
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::CL_DEVICE_BUILT_IN_KERNELS;
use opencl_rb_core::driver::program::Program as DriverProgram;
use opencl_rb_core::element::Element;
use opencl_rb_core::program::Program;
use opencl_rb_core::refuse;
use opencl_rb_core::runtime::wait::await_turn;

use crate::check::{self, items};
use crate::diagnostics::{self, diagnostic_text};
use crate::element::encode;
use crate::element_type::{self, NativeElement};
use crate::fault::Outcome;
use crate::held::Held;
use crate::source::{NativeSource, each_pair, only_flags};
use crate::strings::string_of;
use crate::values::{Binary, FromRuby, excerpt, key_error};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Program", free_immediately)]
pub struct NativeProgram {
    held: Held<Program>,
    pub build: Arc<Build>,
}
releasable!(NativeProgram, Program);

fn wrap((program, build): Built) -> NativeProgram {
    NativeProgram {
        held: Held::new("program", program.driver.address(), &program.context.state, program.clone()),
        build,
    }
}

/// `cache:`, `isolate:`, `timeout:` and `checked:`.
type Keywords = [Value; 4];

fn policy(vm: &Vm, [cache, isolate, timeout, checked]: Keywords) -> Outcome<Policy> {
    let (checked, timeout) = (check::checked(checked)?, check::timeout(vm, FromRuby::from_ruby(timeout)?)?);
    Ok(Policy { caches: cache.to_bool(), isolates: isolate.to_bool(), timeout, checked })
}

fn run(vm: &Vm, context: &Arc<Context>, keywords: Keywords, recipe: Recipe) -> Outcome<NativeProgram> {
    Ok(wrap(Build::run(vm, context, policy(vm, keywords)?, recipe, None)?))
}

fn of_source(
    vm: &Vm,
    context: Arc<Context>,
    keywords: Keywords,
    source: Wrapped<NativeSource>,
) -> Outcome<NativeProgram> {
    let recipe = source.0.recipe(&context.devices()[0])?;
    Ok(wrap(Build::run(vm, &context, policy(vm, keywords)?, recipe, Some(source.0.source.clone()))?))
}

fn link(
    vm: &Vm,
    context: Arc<Context>,
    keywords: Keywords,
    parts: Value,
    is_library: bool,
    options: Option<Value>,
) -> Outcome<NativeProgram> {
    let recipe = |part| {
        let part = Wrapped::<NativeProgram>::of(check::ours(part, "Program", "each part")?);
        if part.as_ref().map(|part| part.get()).transpose()?.is_some_and(|it| !Arc::ptr_eq(&it.context, &context)) {
            refuse!(Argument, "a part belongs to another context");
        }
        let recipe = part.filter(|part| part.build.is_part()).and_then(|part| part.build.recipe.clone());
        recipe.map_or_else(
            || refuse!(Argument, "link takes parts from compile, and libraries; not finished programs"),
            Ok,
        )
    };
    let parts: Vec<_> = items(check::list(parts, "the list of parts")?).map(recipe).collect::<Outcome<_>>()?;
    if parts.is_empty() {
        refuse!(Argument, "link needs at least one part");
    }
    run(vm, &context, keywords, Recipe::new(Making::Link { parts, is_library }, only_flags(vm, options)?))
}

/// `binary` is for all the `devices`, or a Hash by them.
fn of_binary(
    vm: &Vm,
    context: Arc<Context>,
    keywords: Keywords,
    binary: Value,
    devices: RArray,
    options: Option<Value>,
) -> Outcome<NativeProgram> {
    let names = context.devices().iter().map(|device| &*device.name);
    let own = |(device, name)| {
        let Some(bytes) = RHash::from_value(binary).map_or(Some(binary), |all| all.get(device)) else {
            refuse!(Argument, "no binary for {name}");
        };
        Ok((name, Binary::from_ruby(check::bytes(bytes, "a binary")?.as_value())?.0))
    };
    let binaries = items(devices).zip(names).map(own).collect::<Outcome<_>>()?;
    run(vm, &context, keywords, Recipe::of_binaries(binaries, only_flags(vm, options)?)?)
}

fn specialized(id: u32, constant: Constant, value: Value) -> Outcome<Vec<u8>> {
    let scalar = match constant {
        Constant::Truth => match check::truth(value) {
            Some(truth) => return Ok(vec![truth.into()]),
            None => refuse!(Argument, "constant {id} must be one of false, true; not {}", excerpt(value)),
        },
        Constant::Integer(_, unsigned) if check::saturated(value, "").is_ok_and(|integer| integer > 0) => unsigned,
        Constant::Real(scalar) | Constant::Integer(scalar, _) => scalar,
    };
    let mut bytes = vec![0; scalar.size()];
    encode(&scalar.into(), value, &mut bytes)
        .map_err(|fault| fault.about(format_args!("constant {id}")))
        .map(|()| bytes)
}

fn of_spirv(
    vm: &Vm,
    context: Arc<Context>,
    keywords: Keywords,
    module: Value,
    given: Value,
    options: Option<Value>,
) -> Outcome<NativeProgram> {
    context.require_feature("spirv")?;
    let Binary(module) = Binary::from_ruby(check::bytes(module, "a SPIR-V module")?.as_value())?;
    let (known, mut constants) = (Module::read(&module)?.constants(), Vec::new());
    each_pair(given, "constants:", |id, value| {
        let Some((&id, &constant)) =
            check::saturated(id, "").ok().and_then(|id| known.get_key_value(&id.try_into().ok()?))
        else {
            refuse!(Argument, "the module has no specialization constant {}; it has {:?}", excerpt(id), known.keys());
        };
        specialized(id, constant, value).map(|bytes| constants.push((id, bytes)))
    })?;
    run(
        vm,
        &context,
        keywords,
        Recipe::new(Making::SpirV { module: module.into(), constants }, only_flags(vm, options)?),
    )
}

fn of_built_ins(vm: &Vm, context: Arc<Context>, keywords: Keywords, names: Value) -> Outcome<NativeProgram> {
    context.require_feature("built_in_kernels")?;
    await_turn(vm, None)?;
    let lists =
        context.devices().iter().map(|it| it.info().text(CL_DEVICE_BUILT_IN_KERNELS)).collect::<Result<Vec<_>, _>>()?;
    let is_known =
        |name: &str| !name.is_empty() && lists.iter().all(|list| list.split(';').any(|own| own.trim() == name));
    let names: Vec<_> = items(check::list(names, "the list of names")?)
        .map(|it| check::text(it, "a kernel's name"))
        .collect::<Outcome<_>>()?;
    if names.is_empty() || !names.iter().all(|name| is_known(name)) {
        let known: Vec<_> = lists[0].split(';').map(str::trim).filter(|name| is_known(name)).collect();
        refuse!(Argument, "name some of the built-in kernels: {}", known.join(", "));
    }
    run(vm, &context, keywords, Recipe::new(Making::BuiltIns(names.join(";")), Vec::new()))
}

fn of_dump(vm: &Vm, context: Arc<Context>, keywords: Keywords, bytes: Value) -> Outcome<NativeProgram> {
    let (policy, Binary(bytes)) =
        (policy(vm, keywords)?, Binary::from_ruby(check::bytes(bytes, "a dump")?.as_value())?);
    Ok(wrap(dump::load(vm, &context, policy, &bytes)?))
}

fn import(vm: &Vm, context: Arc<Context>, address: usize) -> Outcome<NativeProgram> {
    // SAFETY: the user's promise; see docs/interop.md.
    let program = Program::new(&context, unsafe { DriverProgram::import(&context.driver, address) }?);
    Ok(wrap((program.clone(), Build::unknown(vm, &program)?)))
}

impl NativeProgram {
    fn share(&self, _: &Vm) -> Outcome<Self> {
        Ok(Self { held: self.held.share(), build: self.build.clone() })
    }

    fn release(&self, _: &Vm) -> Outcome<()> {
        self.held.release();
        Ok(())
    }

    fn log(&self, _: &Vm) -> Outcome<String> {
        Ok(self.build.log.clone())
    }

    fn diagnostics(&self, vm: &Vm) -> Outcome<RArray> {
        Ok(diagnostics::for_ruby(vm.ruby, &self.build.diagnostics())?)
    }

    fn source(&self, _: &Vm) -> Outcome<Option<String>> {
        Ok(self.build.source.as_ref().map(|source| source.text.clone()))
    }

    fn kernel_names(&self, _: &Vm) -> Outcome<Vec<String>> {
        Ok(self.build.names.keys().cloned().collect())
    }

    /// The user's name for a kernel, from that or from the driver's.
    fn kernel_name(&self, vm: &Vm, owner: Value, key: Value) -> Outcome<String> {
        let (wanted, names) = (check::text(key, "a kernel's name")?, &self.build.names);
        if let Some((name, _)) =
            names.get_key_value(&wanted).or_else(|| names.iter().find(|(_, drivers)| **drivers == wanted))
        {
            return Ok(name.clone());
        }
        let known = self.kernel_names(vm)?;
        let listed = if known.is_empty() { "none".into() } else { known.join(", ") };
        let hint = if self.build.is_part() { " (this is a part: link it first)" } else { "" };
        Err(key_error(
            vm.ruby,
            &format!("no kernel named {wanted:?}; the program has {listed}{hint}"),
            (Some(owner), key),
            &known,
        )?
        .into())
    }

    fn own_struct(&self, vm: &Vm, name: Value) -> Outcome<NativeElement> {
        let (program, name) = (self.get()?, check::text(name, "a struct's name")?);
        let record = self.build.own_struct(vm, &program, name.strip_prefix("struct ").unwrap_or(&name))?;
        Ok(element_type::wrap(vm.ruby, Element::Record(record)))
    }

    fn binaries(&self, vm: &Vm) -> Outcome<RArray> {
        vm.ruby.ary_try_from_iter(built::binaries(vm, &self.get()?)?.iter().map(|binary| string_of(binary)))
    }

    fn dump(&self, vm: &Vm, holds_source: bool) -> Outcome<Value> {
        string_of(&dump::create(vm, &self.get()?, &self.build, holds_source)?)
    }

    /// For a driver that would overflow its stack unawares.
    pub fn private_bytes(&self, vm: &Vm, kernel: &str) -> Outcome<Option<usize>> {
        let program = self.get()?;
        Ok(Function::new(vm, (&program, &self.build), kernel)?.1.inquirer(vm, &program).private_bytes()?)
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = NativeProgram::define(ruby, native, "Program")?;
    expose!(native => diagnostic_text(fields));
    expose!(class => of_source(context, keywords, source), link(context, keywords, parts, is_library, options));
    expose!(class => of_binary(context, keywords, binary, devices, options), of_spirv(context, keywords, module, constants, options));
    expose!(class => of_built_ins(context, keywords, names), of_dump(context, keywords, bytes), import(context, address));
    expose!(class, NativeProgram: log(), diagnostics(), source(), kernel_names(), kernel_name(owner, key));
    expose!(class, NativeProgram: own_struct(name), binaries(), dump(holds_source));
    Ok(())
}
