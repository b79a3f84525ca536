//! `RubyKernel#call`: finds the variant for a launch's types and numbers, has it built if it is new, and launches it
//! as any kernel is.

use std::sync::{Arc, Weak};

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{Opaque, ReprValue};
use magnus::{DataTypeFunctions, IntoValue, Module, RArray, RClass, RModule, Ruby, TypedData, Value, gc, method};
use opencl_rb_array::runtime::target_of;
use opencl_rb_compiler::proof::Shape;
use opencl_rb_compiler::ruby::{Doubts, Purpose, Request, Specialization};
use opencl_rb_compiler::target::Target;
use opencl_rb_core::context::Context;
use opencl_rb_core::context_state::ContextState;
use opencl_rb_core::driver::kernel::{NdRange, Sizes};
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::refuse;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::closure::{NativeClosure, compiling};
use super::gather::Gathering;
use super::reports::reporter;
use crate::arguments::sizes;
use crate::fault::{Fault, Outcome};
use crate::quick_call::{Usual, launch_usual, with_keywords};
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

/// A launch's leaves that are passed on from the stack.
const USUAL_LEAVES: usize = 24;

type Numbers = SmallVec<[u64; 32]>;

struct Variant {
    doubts: Doubts,
    leaves: Vec<usize>,
    reports: bool,
    /// Its place among the kernels.
    kernel: usize,
}

/// A signature in one context.
struct Entry {
    context: Weak<ContextState>,
    specialization: Arc<Specialization>,
    variants: Mutex<Vec<Arc<Variant>>>,
    /// The range and the numbers of the last launch, which spare the next one its proof.
    last: Mutex<Option<(Numbers, Arc<Variant>)>>,
}

#[derive(TypedData)]
#[magnus(class = "OpenCL::Native::Blocks::Dispatcher", free_immediately, mark)]
struct NativeDispatcher {
    /// The Ruby object that chooses contexts and builds; the closure, if it could be made; the Array of kernels that
    /// have been built; and `OpenCL::NULL`.
    objects: [Opaque<Value>; 4],
    name: String,
    is_fast_math: bool,
    checks_indices: bool,
    entries: Mutex<Vec<Arc<Entry>>>,
}

impl DataTypeFunctions for NativeDispatcher {
    fn mark(&self, marker: &gc::Marker) {
        self.objects.into_iter().for_each(|object| marker.mark(object));
    }
}

struct Launch<'a> {
    vm: &'a Vm<'a>,
    dispatcher: &'a NativeDispatcher,
    owner: Value,
    queue: Value,
    given: Gathering<'a>,
    range: NdRange,
    checks_indices: bool,
}

impl<'a> Launch<'a> {
    #[inline]
    fn new(
        (vm, dispatcher): (&'a Vm<'a>, &'a NativeDispatcher),
        arguments: impl ExactSizeIterator<Item = Value>,
        [global, local, offset, queue]: [Value; 4],
        checked: Option<bool>,
    ) -> Outcome<Self> {
        let ([owner, closure, ..], name) = (dispatcher.objects.map(|it| vm.ruby.get_inner(it)), &dispatcher.name);
        let closure = Wrapped::<NativeClosure>::from_ruby(if closure.is_nil() {
            owner.funcall("closure", ())?
        } else {
            closure
        })?;
        let code = &closure.code(vm.ruby)?.code;
        if let Some(complaint) = code.complaint_about(arguments.len()) {
            let names: Vec<_> = code.parameter_names().map(|name| name.unwrap_or("_")).collect();
            refuse!(Argument, "{name}: {}: {})", complaint.trim_end_matches(')'), names.join(", "));
        }
        let mut given = Gathering::of(vm, &closure, Purpose::Kernel)?;
        for (at, argument) in arguments.enumerate() {
            let about =
                || format!("{name}: argument {} ({})", at + 1, code.parameter_names().nth(at).flatten().unwrap_or("_"));
            if let Some(why) = given.argument(argument).map_err(|fault| fault.map(|error| error.about(about())))? {
                refuse!(Type, "{} {why}", about());
            }
        }
        let range = || {
            Ok(NdRange {
                global: sizes("global", global)?,
                local: sizes("local", local)?,
                offset: sizes("offset", offset)?,
            })
        };
        let range = range().map_err(|fault: Fault| fault.map(|error| error.about(format_args!("{name}:"))))?;
        Ok(Self {
            vm,
            dispatcher,
            owner,
            queue,
            given,
            range,
            checks_indices: checked.unwrap_or(dispatcher.checks_indices),
        })
    }

    fn context(&self) -> Outcome<(Value, Arc<Context>)> {
        let object = self.owner.funcall("context_for", (self.given.resource.map(|resource| resource.0), self.queue))?;
        Ok((object, FromRuby::from_ruby(object)?))
    }

    #[inline]
    fn entry(&self) -> Outcome<Arc<Entry>> {
        let state = match self.given.resource {
            Some((_, state)) => state,
            None => Arc::as_ptr(&self.context()?.1.state) as usize,
        };
        let is_it = |it: &&Arc<Entry>| {
            it.context.as_ptr() as usize == state && it.specialization.request.signature[..] == self.given.items[..]
        };
        let known = self.dispatcher.entries.lock().iter().rfind(is_it).cloned();
        known.map_or_else(|| self.new_entry(), Ok)
    }

    #[cold]
    fn new_entry(&self) -> Outcome<Arc<Entry>> {
        let (context, NativeDispatcher { name, is_fast_math, entries, .. }) = (self.context()?.1, self.dispatcher);
        let target = Target { is_fast_math: *is_fast_math, ..target_of(&context.devices()[0])? };
        let request =
            Request { signature: self.given.items.to_vec(), purpose: Purpose::Kernel, name: name.clone(), target };
        let specialization = compiling(self.vm, move || Specialization::new(request))?.into();
        let entry = Arc::new(Entry {
            context: Arc::downgrade(&context.state),
            specialization,
            variants: Mutex::default(),
            last: Mutex::default(),
        });
        let mut entries = entries.lock();
        entries.retain(|entry| entry.context.strong_count() > 0);
        entries.push(entry.clone());
        Ok(entry)
    }

    /// What the launch itself will refuse, or skip, is no concern of the proof.
    fn doubts(&self, entry: &Entry) -> Doubts {
        let NdRange { global, local, offset } = &self.range;
        let (global, local): (Sizes, _) =
            (global.iter().map(|&size| size.max(1)).collect(), if local.contains(&0) { &[] } else { &local[..] });
        entry
            .specialization
            .doubts(Shape { global: &global, local, offset, arguments: &self.given.numbers }, self.checks_indices)
    }

    #[inline]
    fn variant(&self) -> Outcome<Arc<Variant>> {
        let (entry, NdRange { global, local, offset }) = (self.entry()?, &self.range);
        let mut numbers = Numbers::from_slice(&self.given.numbers);
        numbers.extend([global, local, offset].into_iter().flatten().map(|&size| size as u64));
        numbers.push((global.len() << 32 | local.len() << 1 | usize::from(self.checks_indices)) as u64);
        if let Some((_, variant)) = entry.last.lock().as_ref().filter(|last| last.0 == numbers) {
            return Ok(variant.clone());
        }
        let doubts = self.doubts(&entry);
        let known = {
            let variants = entry.variants.lock();
            let covering = variants.iter().filter(|it| entry.specialization.covers(&it.doubts, &doubts));
            covering.min_by_key(|it| it.doubts.sites.len()).cloned()
        };
        let variant = known.map_or_else(|| self.new_variant(&entry, doubts), Ok)?;
        *entry.last.lock() = Some((numbers, variant.clone()));
        Ok(variant)
    }

    #[cold]
    fn new_variant(&self, entry: &Entry, doubts: Doubts) -> Outcome<Arc<Variant>> {
        let specialization = entry.specialization.clone();
        let doubts = specialization.next_variant(doubts, entry.variants.lock().iter().map(|variant| &variant.doubts));
        let wanted = doubts.clone();
        let text = compiling(self.vm, move || specialization.kernel(&wanted))?;
        let prints = !text.templates.is_empty();
        let kernel: Value =
            self.owner.funcall("build", (self.context()?.0, &*text.source, &*text.name, &*text.options, prints))?;
        if text.reports() {
            Arc::<Kernel>::from_ruby(kernel)?.report_through(reporter(&self.dispatcher.name, &text));
        }
        let kernels = self.dispatcher.kernels(self.vm.ruby)?;
        let variant = Arc::new(Variant { doubts, reports: text.reports(), leaves: text.leaves, kernel: kernels.len() });
        kernels.push(kernel)?;
        entry.variants.lock().push(variant.clone());
        Ok(variant)
    }

    /// The variant's kernel, and its arguments.
    #[inline]
    fn resolved<'v>(&'v self, variant: &'v Variant) -> Outcome<(Value, impl Iterator<Item = Value> + 'v)> {
        let (ruby, leaves) = (self.vm.ruby, self.given.leaves.as_raw());
        // SAFETY: both are Arrays, whose entries are Ruby values.
        let entry = |array, at: usize| unsafe { Value::from_raw(rb_sys::rb_ary_entry(array, at as _)) };
        let report = [ruby.get_inner(self.dispatcher.objects[3]), 0.into_value_with(ruby)];
        let arguments = variant
            .leaves
            .iter()
            .map(move |&leaf| entry(leaves, leaf))
            .chain(report.into_iter().filter(|_| variant.reports));
        Ok((entry(self.dispatcher.kernels(ruby)?.as_raw(), variant.kernel), arguments))
    }
}

impl NativeDispatcher {
    #[inline]
    fn kernels(&self, ruby: &Ruby) -> Outcome<RArray> {
        RArray::from_value(ruby.get_inner(self.objects[2]))
            .map_or_else(|| refuse!(Internal, "the kernels are no Array"), Ok)
    }

    fn forget(&self, _: &Vm) -> Outcome<()> {
        self.entries.lock().clear();
        Ok(())
    }

    /// The keywords are `global:`, `local:`, `offset:` and `queue:`.
    fn resolve(
        &self,
        vm: &Vm,
        arguments: RArray,
        keywords: [Value; 4],
        checked: Option<bool>,
    ) -> Outcome<(Value, RArray)> {
        let launch = Launch::new((vm, self), each_of(arguments), keywords, checked)?;
        let variant = launch.variant()?;
        let (kernel, arguments) = launch.resolved(&variant)?;
        Ok((kernel, vm.ruby.ary_from_iter(arguments)))
    }

    fn source(&self, vm: &Vm, arguments: RArray, keywords: [Value; 4], checked: Option<bool>) -> Outcome<String> {
        let launch = Launch::new((vm, self), each_of(arguments), keywords, checked)?;
        let entry = launch.entry()?;
        let (specialization, doubts) = (entry.specialization.clone(), launch.doubts(&entry));
        compiling(vm, move || specialization.kernel(&doubts).map(|text| text.source))
    }
}

pub fn each_of(array: RArray) -> impl ExactSizeIterator<Item = Value> {
    (0..array.len()).map(move |at| array.entry(at as isize).unwrap_or(array.as_value()))
}

fn call(ruby: &Ruby, owner: Value, arguments: &[Value]) -> Result<Value, magnus::Error> {
    with_keywords(ruby, owner, arguments, |vm, arguments, usual| {
        let dispatcher = Wrapped::<NativeDispatcher>::from_ruby(owner)?;
        let nil = ruby.qnil().as_value();
        let keywords = [usual.global, usual.local.unwrap_or(nil), nil, nil];
        let launch = Launch::new((vm, &dispatcher), arguments.iter().copied(), keywords, usual.checked)?;
        let variant = launch.variant()?;
        let ((kernel, arguments), usual) = (launch.resolved(&variant)?, Usual { checked: None, ..usual });
        if variant.leaves.len() + 2 > USUAL_LEAVES {
            let call = (kernel, ruby.ary_from_iter(arguments), usual.global, usual.local);
            return Ok(launch.owner.funcall::<_, _, Value>("forward", call).map(drop)?);
        }
        let (mut room, mut count) = ([nil; USUAL_LEAVES], 0);
        arguments.for_each(|argument| (room[count], count) = (argument, count + 1));
        launch_usual(vm, kernel, &room[..count], usual)
    })
}

fn dispatcher(
    _: &Vm,
    objects: [Value; 4],
    name: String,
    is_fast_math: bool,
    checks_indices: bool,
) -> Outcome<NativeDispatcher> {
    Ok(NativeDispatcher {
        objects: objects.map(Into::into),
        name,
        is_fast_math,
        checks_indices,
        entries: Mutex::default(),
    })
}

fn define_call(_: &Vm, class: Value) -> Outcome<()> {
    Ok(<RClass as magnus::TryConvert>::try_convert(class)?.define_method("call", method!(call, -1))?)
}

pub fn init(ruby: &Ruby, blocks: RModule) -> Result<(), magnus::Error> {
    let class = blocks.define_class("Dispatcher", ruby.class_object())?;
    expose!(class, NativeDispatcher: forget(), resolve(arguments, keywords, checked), source(arguments, keywords, checked));
    expose!(blocks => dispatcher(objects, name, is_fast_math, checks_indices), define_call(class));
    Ok(())
}
