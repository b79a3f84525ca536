//! What an array's Ruby object holds, and Ruby as the host of arrays.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use magnus::value::{Opaque, ReprValue};
use magnus::{DataTypeFunctions, Module, RArray, RClass, RModule, Ruby, TypedData, Value, gc};
use opencl_rb_array::array::Array;
use opencl_rb_array::runtime::{ArrayHost, Runtime, Session};
use opencl_rb_core::driver::error::Formatted;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result};

use crate::fault::{Fault, Outcome};
use crate::program::NativeProgram;
use crate::recorder;
use crate::values::FromRuby;
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::ArrayRuntime", free_immediately)]
pub struct NativeRuntime(pub Arc<Runtime>);

/// A context's runtime, with the Ruby object that holds it and builds for it.
#[derive(Clone)]
pub struct Home {
    pub runtime: Arc<Runtime>,
    pub keeper: Opaque<Value>,
}

impl FromRuby for Home {
    fn from_ruby(keeper: Value) -> Outcome<Self> {
        Ok(Self { runtime: Wrapped::<NativeRuntime>::from_ruby(keeper)?.0.clone(), keeper: keeper.into() })
    }
}

/// Its Ruby objects never change, so it needs no write barrier.
#[derive(TypedData)]
#[magnus(class = "OpenCL::NDArray", free_immediately, mark, wb_protected)]
pub struct NdArray {
    pub array: Array,
    pub home: Home,
    /// The array that this is a view of, or the first of such arrays to be frozen.
    pub base: Option<Opaque<Value>>,
    /// The user's own Buffer, if it lies over one.
    pub buffer: Option<Opaque<Value>>,
}

impl DataTypeFunctions for NdArray {
    fn mark(&self, marker: &gc::Marker) {
        [Some(self.home.keeper), self.base, self.buffer].into_iter().flatten().for_each(|object| marker.mark(object));
    }
}

impl Home {
    pub fn with_session<T>(&self, vm: &Vm, work: impl FnOnce(&Session) -> Result<T>) -> Outcome<T> {
        let host = RubyHost { vm, keeper: vm.ruby.get_inner(self.keeper), has_collected: Cell::new(false) };
        Ok(work(&Session { runtime: &self.runtime, host: &host })?)
    }

    pub fn wrap(&self, array: Array) -> NdArray {
        NdArray { array, home: self.clone(), base: None, buffer: None }
    }

    pub fn make(&self, vm: &Vm, work: impl FnOnce(&Session) -> Result<Array>) -> Outcome<NdArray> {
        self.with_session(vm, work).map(|array| self.wrap(array))
    }

    pub fn make_all<All: IntoIterator<Item = Array>>(
        &self,
        vm: &Vm,
        work: impl FnOnce(&Session) -> Result<All>,
    ) -> Outcome<RArray> {
        Ok(vm.ruby.ary_from_iter(self.with_session(vm, work)?.into_iter().map(|array| self.wrap(array))))
    }
}

impl Wrapped<NdArray> {
    /// For an array that may share this one's storage.
    pub fn derive(&self, array: Array) -> NdArray {
        let (object, mut derived) = (self.object(), self.home.wrap(array));
        if derived.array.shares_storage(&self.array) {
            derived.base = self.base.filter(|_| !object.is_frozen()).or(Some(object.into()));
            derived.buffer = self.buffer;
        }
        derived
    }
}

struct RubyHost<'a> {
    vm: &'a Vm<'a>,
    keeper: Value,
    has_collected: Cell<bool>,
}

impl Host for RubyHost<'_> {
    fn unlocked(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.vm.unlocked(work)
    }

    fn pause(&self, waited: Duration, sleep: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.vm.pause(waited, sleep)
    }

    fn warn(&self, message: &str) -> Result<()> {
        self.vm.warn(message)
    }

    fn print(&self, text: &Formatted) -> Result<()> {
        self.vm.print(text)
    }

    fn collection_seconds(&self) -> f64 {
        self.vm.collection_seconds()
    }

    fn collect_garbage(&self, is_full: bool) -> Result<bool> {
        // A second within one call would find nothing, and age the call's own arrays until only a full one frees them.
        if self.has_collected.replace(true) && !is_full { Ok(false) } else { self.vm.collect_garbage(is_full) }
    }
}

impl ArrayHost for RubyHost<'_> {
    fn build(&self, text: &str, options: &str, foreign: Option<&str>) -> Result<(Arc<Program>, Option<usize>)> {
        let build = || -> Outcome<_> {
            let program: Value = self.keeper.funcall("build", (text, options, foreign.is_some()))?;
            let native = Wrapped::<NativeProgram>::from_ruby(program)?;
            let private_bytes = foreign
                .filter(|_| self.is_stack_at_risk())
                .map_or(Ok(None), |name| native.private_bytes(self.vm, name))?;
            let built = FromRuby::from_ruby(program)?;
            program.funcall::<_, _, Value>("release", ())?;
            Ok((built, private_bytes))
        };
        build().or_else(|fault| match fault {
            Fault::Core(error) => Err::<_, Error>(error),
            Fault::Ruby(error) => self.vm.hold(Err(error)),
        })
    }

    fn refuse_if_recording(&self) -> Result<()> {
        match recorder::is_any_open() {
            true => self.vm.hold(self.keeper.funcall::<_, _, Value>("refuse_if_recording", ())).map(drop),
            false => Ok(()),
        }
    }
}

impl RubyHost<'_> {
    fn is_stack_at_risk(&self) -> bool {
        Home::from_ruby(self.keeper).is_ok_and(|home| home.runtime.device.quirks.private_memory_on_stack)
    }
}

pub fn init(ruby: &Ruby, class: RClass, native: RModule) -> std::result::Result<(), magnus::Error> {
    crate::boundary::bind::<NdArray>(class);
    crate::boundary::bind::<NativeRuntime>(native.define_class("ArrayRuntime", ruby.class_object())?);
    Ok(())
}
