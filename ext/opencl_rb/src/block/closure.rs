//! A block's code, which all its Procs share, and one Proc's way to the values around it.

use std::sync::Arc;

use magnus::rb_sys::{AsRawId, AsRawValue, FromRawValue, protect};
use magnus::value::{Id, LazyId, Opaque, ReprValue, StaticSymbol};
use magnus::{DataTypeFunctions, Module, RArray, RModule, Ruby, TypedData, Value, gc};
use opencl_rb_compiler::ruby::{Calculation, Code, Outside, Text};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::kernel::signature::Argument;

use super::compiling::compiling;
use super::variants::Variants;
use crate::arguments::NativeLiteral;
use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::{Wrapped, raw_id};

enum Lookup {
    Local(Opaque<StaticSymbol>),
    InstanceVariable(rb_sys::ID),
    Constant(Vec<rb_sys::ID>),
}

#[magnus::wrap(class = "OpenCL::Native::Blocks::Code", free_immediately)]
pub struct NativeCode {
    pub code: Arc<Code>,
    lookups: Vec<Lookup>,
    /// What it has been translated into for arrays.
    pub translations: parking_lot::Mutex<Vec<Arc<Variants<Calculation>>>>,
}

#[derive(TypedData)]
#[magnus(class = "OpenCL::Native::Blocks::Closure", free_immediately, mark)]
pub struct NativeClosure {
    /// Its code, its Binding, that one's receiver, and the modules that it is written in, the innermost first.
    objects: [Opaque<Value>; 4],
    pub real: Option<Type>,
}

impl DataTypeFunctions for NativeClosure {
    fn mark(&self, marker: &gc::Marker) {
        self.objects.into_iter().for_each(|object| marker.mark(object));
    }
}

impl NativeClosure {
    pub fn code(&self, ruby: &Ruby) -> Outcome<Wrapped<NativeCode>> {
        Wrapped::from_ruby(ruby.get_inner(self.objects[0]))
    }

    /// One of the things that its code takes from outside, as it is now; and whether that is a constant.
    #[inline]
    pub fn look_up(&self, ruby: &Ruby, code: &NativeCode, at: usize) -> Outcome<(Option<Value>, bool)> {
        static GET: LazyId = LazyId::new("local_variable_get");
        let [_, binding, receiver, nesting] = self.objects.map(|object| ruby.get_inner(object));
        Ok(match &code.lookups[at] {
            Lookup::Local(name) => (Some(binding.funcall(*GET, (ruby.get_inner(*name),))?), false),
            Lookup::InstanceVariable(id) => {
                // SAFETY: reading an instance variable never raises, and gives a Ruby value.
                (Some(unsafe { Value::from_raw(rb_sys::rb_attr_get(receiver.as_raw(), *id)) }), false)
            }
            Lookup::Constant(path) => (constant(ruby, RArray::from_ruby(nesting)?, path)?, true),
        })
    }
}

/// As Ruby finds it: in the modules around, and then among the innermost one's ancestors.
fn constant(ruby: &Ruby, nesting: RArray, path: &[rb_sys::ID]) -> Outcome<Option<Value>> {
    let is_module = |value: Value| magnus::RClass::from_value(value).is_some() || RModule::from_value(value).is_some();
    let modules = (0..nesting.len()).filter_map(|at| nesting.entry::<Value>(at as isize).ok());
    // SAFETY: each is a module, and asking runs no Ruby.
    let owner =
        modules.clone().find(|it| is_module(*it) && unsafe { rb_sys::rb_const_defined_at(it.as_raw(), path[0]) } != 0);
    let mut found = owner.or(modules.clone().next()).unwrap_or(ruby.class_object().as_value());
    for &id in path {
        // SAFETY: it is a module, and the loading that a constant may start is protected against jumps.
        unsafe {
            if !is_module(found) || rb_sys::rb_const_defined(found.as_raw(), id) == 0 {
                return Ok(None);
            }
            found = Value::from_raw(protect(|| rb_sys::rb_const_get(found.as_raw(), id))?);
        }
    }
    Ok(Some(found))
}

/// The block's lines are given as the text before it, its own, and the text after it.
fn parse(
    vm: &Vm,
    file: String,
    first_line: i64,
    parts: [String; 3],
    wrapping: [String; 2],
    around: Vec<String>,
) -> Outcome<NativeCode> {
    let block = parts[0].len()..parts[0].len() + parts[1].len();
    let text = Text { file, first_line, lines: parts.concat(), block, wrapping };
    let code = compiling(vm, move || Code::of_block(text, &around))?;
    let id = |name: &String| Id::as_raw(vm.ruby.intern(name));
    let lookups = code.outside.iter().map(|outside| match outside {
        Outside::Local(name) => Lookup::Local(vm.ruby.sym_new(name.as_str()).into()),
        Outside::InstanceVariable(name) => Lookup::InstanceVariable(id(name)),
        Outside::Constant(path) => Lookup::Constant(path.iter().map(id).collect()),
    });
    Ok(NativeCode { lookups: lookups.collect(), code: code.into(), translations: Default::default() })
}

fn close(
    _: &Vm,
    code: Value,
    binding: Value,
    receiver: Value,
    nesting: Value,
    real: Option<Type>,
) -> Outcome<NativeClosure> {
    Ok(NativeClosure { objects: [code, binding, receiver, nesting].map(Into::into), real })
}

/// What the block gives, kept out of sight on the object unless that is frozen.
fn remembered(vm: &Vm, object: Value) -> Outcome<Value> {
    static MEMO: LazyId = LazyId::new("opencl_rb_memo");
    let id = raw_id(&MEMO, object);
    // SAFETY: reading an instance variable never raises, and gives a Ruby value.
    let known = unsafe { Value::from_raw(rb_sys::rb_attr_get(object.as_raw(), id)) };
    let value = if known.is_nil() { vm.ruby.yield_values(())? } else { known };
    if known.is_nil() && !object.is_frozen() {
        // SAFETY: called with the GVL, and protected against jumps.
        protect(|| unsafe { rb_sys::rb_ivar_set(object.as_raw(), id, value.as_raw()) })?;
    }
    Ok(value)
}

/// A value's bytes, or the size of local memory.
fn contents(vm: &Vm, literal: Wrapped<NativeLiteral>) -> Outcome<Option<Value>> {
    Ok(match &literal.0 {
        Argument::Value(bytes) => Some(vm.ruby.str_from_slice(bytes).as_value()),
        Argument::Local(size) => Some(vm.ruby.into_value(*size)),
        _ => None,
    })
}

impl NativeCode {
    fn outside(&self, _: &Vm) -> Outcome<Vec<String>> {
        Ok(self.code.outside.iter().map(Outside::name).collect())
    }

    fn parameter_names(&self, _: &Vm) -> Outcome<Vec<Option<String>>> {
        Ok(self.code.parameter_names().map(|name| name.map(Into::into)).collect())
    }

    /// Where it says `it`, in bytes from its start.
    fn its(&self, _: &Vm) -> Outcome<Vec<usize>> {
        Ok(self.code.its.iter().map(|span| span.start - self.code.text.block.start).collect())
    }
}

pub fn init(ruby: &Ruby, blocks: RModule) -> Result<(), magnus::Error> {
    let code = blocks.define_class("Code", ruby.class_object())?;
    crate::boundary::bind::<NativeClosure>(blocks.define_class("Closure", ruby.class_object())?);
    expose!(code, NativeCode: outside(), parameter_names(), its());
    expose!(blocks => parse(file, first_line, parts, wrapping, around), close(code, binding, receiver, nesting, real));
    expose!(blocks => remembered(object), contents(literal));
    Ok(())
}
