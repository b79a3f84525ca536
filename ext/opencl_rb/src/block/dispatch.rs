//! `RubyKernel#call`: finds the variant for a launch's types and numbers, has it built if it is new, and launches it
//! as any kernel is.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::{Opaque, ReprValue};
use magnus::{DataTypeFunctions, IntoValue, Module, RArray, RClass, RModule, Ruby, TypedData, Value, gc, method};
use opencl_rb_array::runtime::target_of;
use opencl_rb_compiler::ir::WorkItem;
use opencl_rb_compiler::proof::Shape;
use opencl_rb_compiler::ruby::{Doubts, Purpose, Request, Specialization};
use opencl_rb_compiler::target::Target;
use opencl_rb_core::context::Context;
use opencl_rb_core::context_state::ContextState;
use opencl_rb_core::driver::kernel::{NdRange, Sizes};
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::refuse;
use parking_lot::Mutex;

use super::closure::NativeClosure;
use super::compiling::compiling;
use super::gather::Gathering;
use super::reports::reporter;
use super::values::Values;
use super::variants::Variants;
use crate::arguments::sizes;
use crate::fault::Outcome;
use crate::quick_call::{Usual, launch_usual, with_keywords};
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

/// A loop may take turns among so many sets of numbers, and still need no proof.
const RECENT: usize = 4;

struct Variant {
    leaves: Vec<usize>,
    reports: bool,
    ids: Vec<WorkItem>,
    /// Its place among the kernels.
    kernel: usize,
}

/// A signature in one context.
struct Entry {
    context: Weak<ContextState>,
    ranges_count_in_32_bits: bool,
    variants: Variants<Variant>,
    /// The numbers and the ranges of the latest launches, the latest last.
    recent: Mutex<VecDeque<(Vec<u64>, Arc<Variant>)>>,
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
    /// It is large, so it is filled in where it stays.
    #[inline(always)]
    fn new(vm: &'a Vm<'a>, dispatcher: &'a NativeDispatcher, queue: Value, checked: Option<bool>) -> Self {
        let (owner, given) = (vm.ruby.get_inner(dispatcher.objects[0]), Gathering::new(vm, Purpose::Kernel));
        let checks_indices = checked.unwrap_or(dispatcher.checks_indices);
        Self { vm, dispatcher, owner, queue, given, range: NdRange::default(), checks_indices }
    }

    #[inline(always)]
    fn take(&mut self, arguments: impl ExactSizeIterator<Item = Value>, range: [Value; 3]) -> Outcome<()> {
        let (vm, owner, given) = (self.vm, self.owner, &mut self.given);
        let (closure, name) = (vm.ruby.get_inner(self.dispatcher.objects[1]), &self.dispatcher.name);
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
        given.block(&closure)?;
        for (at, argument) in arguments.enumerate() {
            let about =
                || format!("{name}: argument {} ({})", at + 1, code.parameter_names().nth(at).flatten().unwrap_or("_"));
            if let Some(why) = given.argument(argument).map_err(|fault| fault.map(|error| error.about(about())))? {
                refuse!(Type, "{} {why}", about());
            }
        }
        let NdRange { global, local, offset } = &mut self.range;
        for ((keyword, own), value) in [("global", global), ("local", local), ("offset", offset)].into_iter().zip(range)
        {
            if !value.is_nil() {
                *own =
                    sizes(keyword, value).map_err(|fault| fault.map(|error| error.about(format_args!("{name}:"))))?;
            }
            // They follow the leaves' numbers, so that one comparison tells whether the launch has been seen.
            own.iter().for_each(|&size| given.numbers.push(size as u64));
            given.numbers.push((own.len() << 1 | usize::from(self.checks_indices)) as u64);
        }
        Ok(())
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
            it.context.as_ptr() as usize == state
                && it.variants.specialization.request.signature[..] == self.given.items[..]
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
        let entry = Arc::new(Entry {
            context: Arc::downgrade(&context.state),
            ranges_count_in_32_bits: context.state.driver.quirks.ranges_count_in_32_bits,
            variants: Variants::new(self.vm, request)?,
            recent: Mutex::default(),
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
        let shape = Shape { global: &global, local, offset, arguments: &self.given.numbers };
        entry.variants.specialization.doubts(shape, self.checks_indices)
    }

    #[inline]
    fn variant(&self) -> Outcome<Arc<Variant>> {
        let (entry, numbers) = (self.entry()?, &self.given.numbers[..]);
        if let Some((_, variant)) = entry.recent.lock().iter().rfind(|recent| recent.0 == numbers) {
            return Ok(variant.clone());
        }
        let build = |specialization, doubts| self.new_variant(specialization, doubts);
        let variant = entry.variants.covering(self.doubts(&entry), build)?;
        if entry.ranges_count_in_32_bits {
            self.refuse_past_32_bits(&variant.ids)?;
        }
        let mut recent = entry.recent.lock();
        let mut room =
            if recent.len() == RECENT { recent.pop_front().map(|oldest| oldest.0) } else { None }.unwrap_or_default();
        numbers.clone_into(&mut room);
        recent.push_back((room, variant.clone()));
        Ok(variant)
    }

    /// The proof takes the ids to be right, so wrong ones would go unchecked.
    fn refuse_past_32_bits(&self, ids: &[WorkItem]) -> Outcome<()> {
        let (NdRange { global, local, offset }, name) = (&self.range, &self.dispatcher.name);
        let is_large = |&size: &usize| size > i32::MAX as usize;
        let mut groups =
            global.iter().enumerate().map(|(axis, size)| size / local.get(axis).map_or(1, |&it| it.max(1)));
        let asks_groups = ids.contains(&WorkItem::Group) || ids.contains(&WorkItem::GroupCount);
        let (what, advice) = match () {
            _ if offset.iter().any(is_large) => ("offset:", "Pass it as an argument, and add it to global_id"),
            _ if ids.contains(&WorkItem::GlobalSize) && global.iter().any(is_large) => {
                ("global_size", "Pass it as an argument")
            }
            _ if asks_groups && groups.any(|count| is_large(&count)) => ("group_count", "Pass a larger local:"),
            _ => return Ok(()),
        };
        refuse!(Range, "{name}: on this driver {what} must be below 2**31. {advice}.")
    }

    #[cold]
    fn new_variant(&self, specialization: Arc<Specialization>, doubts: Doubts) -> Outcome<Variant> {
        let text = compiling(self.vm, move || specialization.kernel(&doubts))?;
        let prints = !text.templates.is_empty();
        let kernel: Value =
            self.owner.funcall("build", (self.context()?.0, &*text.source, &*text.name, &*text.options, prints))?;
        if text.reports() {
            Arc::<Kernel>::from_ruby(kernel)?.report_through(reporter(&self.dispatcher.name, &text));
        }
        let kernels = self.dispatcher.kernels(self.vm.ruby)?;
        let variant = Variant { reports: text.reports(), ids: text.ids, leaves: text.leaves, kernel: kernels.len() };
        Ok(kernels.push(kernel).map(|()| variant)?)
    }

    /// Gives the kernel, and adds its arguments.
    #[inline(always)]
    fn resolve(&self, arguments: &mut Values) -> Outcome<Value> {
        let (ruby, variant) = (self.vm.ruby, self.variant()?);
        variant.leaves.iter().for_each(|&leaf| arguments.push(self.given.leaves.get(leaf)));
        if variant.reports {
            arguments.push(ruby.get_inner(self.dispatcher.objects[3]));
            arguments.push(0.into_value_with(ruby));
        }
        // SAFETY: an Array's entries are Ruby values.
        Ok(unsafe {
            Value::from_raw(rb_sys::rb_ary_entry(self.dispatcher.kernels(ruby)?.as_raw(), variant.kernel as _))
        })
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

    fn resolve(
        &self,
        vm: &Vm,
        arguments: RArray,
        range: [Value; 3],
        queue: Value,
        checked: Option<bool>,
    ) -> Outcome<(Value, RArray)> {
        let (mut launch, mut values) = (Launch::new(vm, self, queue, checked), Values::new(vm.ruby));
        launch.take(each_of(arguments), range)?;
        Ok((launch.resolve(&mut values)?, vm.ruby.ary_from_iter(values.iter())))
    }

    fn source(
        &self,
        vm: &Vm,
        arguments: RArray,
        range: [Value; 3],
        queue: Value,
        checked: Option<bool>,
    ) -> Outcome<String> {
        let mut launch = Launch::new(vm, self, queue, checked);
        launch.take(each_of(arguments), range)?;
        let entry = launch.entry()?;
        let (specialization, doubts) = (entry.variants.specialization.clone(), launch.doubts(&entry));
        compiling(vm, move || specialization.kernel(&doubts).map(|text| text.source))
    }
}

fn each_of(array: RArray) -> impl ExactSizeIterator<Item = Value> {
    (0..array.len()).map(move |at| array.entry(at as isize).unwrap_or(array.as_value()))
}

fn call(ruby: &Ruby, owner: Value, arguments: &[Value]) -> Result<Value, magnus::Error> {
    with_keywords(ruby, owner, arguments, |vm, arguments, usual| {
        let dispatcher = Wrapped::<NativeDispatcher>::from_ruby(owner)?;
        let nil = ruby.qnil().as_value();
        let (mut launch, mut values) = (Launch::new(vm, &dispatcher, nil, usual.checked), Values::new(ruby));
        launch.take(arguments.iter().copied(), [usual.global, usual.local.unwrap_or(nil), nil])?;
        match (launch.resolve(&mut values)?, values.as_slice()) {
            (kernel, Some(arguments)) => launch_usual(vm, kernel, arguments, Usual { checked: None, ..usual }),
            (kernel, None) => {
                let call = (kernel, ruby.ary_from_iter(values.iter()), usual.global, usual.local);
                Ok(launch.owner.funcall::<_, _, Value>("forward", call).map(drop)?)
            }
        }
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
    expose!(class, NativeDispatcher: forget(), resolve(arguments, range, queue, checked), source(arguments, range, queue, checked));
    expose!(blocks => dispatcher(objects, name, is_fast_math, checks_indices), define_call(class));
    Ok(())
}
