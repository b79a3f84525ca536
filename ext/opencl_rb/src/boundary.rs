//! The one boundary that every method crosses: errors and panics become Ruby exceptions here.

use std::panic::{AssertUnwindSafe, catch_unwind};

use magnus::{
    Exception, ExceptionClass, IntoValue, Module, RClass, RModule, Ruby, TypedData, Value, kwargs, value::ReprValue,
};
use opencl_rb_core::Error;
use opencl_rb_core::error::{is_out_of_memory, status_name};
use opencl_rb_core::runtime::job::panic_error;

use crate::vm::Vm;

pub type Outcome<T> = Result<T, Fault>;

pub enum Fault {
    Core(Error),
    Ruby(magnus::Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

impl From<magnus::Error> for Fault {
    fn from(error: magnus::Error) -> Self {
        Self::Ruby(error)
    }
}

impl Fault {
    /// Rewrites our own errors, and leaves Ruby's alone.
    pub fn map(self, rewrite: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Core(error) => Self::Core(rewrite(error)),
            ruby => ruby,
        }
    }
}

/// Defines methods `name(&self, vm, arguments…)`, or functions `name(vm, arguments…)`.
macro_rules! expose {
    ($class:expr, $owner:ty: $($name:ident($($argument:ident),*)),+ $(,)?) => {$(
        $crate::boundary::bind::<$owner>($class);
        magnus::Module::define_method($class, stringify!($name), expose!(@shim vm, this, ($($argument),*) {
            <&$owner as $crate::values::FromRuby>::from_ruby(this)?.$name(vm, $($crate::values::FromRuby::from_ruby($argument)?),*)
        }))?;
    )+};
    ($module:expr => $($name:ident($($argument:ident),*)),+ $(,)?) => {$(
        magnus::Object::define_singleton_method($module, stringify!($name), expose!(@shim vm, _this, ($($argument),*) {
            $name(vm, $($crate::values::FromRuby::from_ruby($argument)?),*)
        }))?;
    )+};
    (@shim $vm:ident, $this:ident, ($($argument:ident),*) $call:block) => {{
        fn shim(ruby: &magnus::Ruby, $this: magnus::Value, arguments: &[magnus::Value]) -> Result<magnus::Value, magnus::Error> {
            $crate::boundary::cross(ruby, |$vm| {
                let &[$($argument),*] = arguments else { opencl_rb_core::refuse!(Argument, "wrong number of arguments") };
                $call
            })
        }
        magnus::method!(shim, -1)
    }};
}

/// Has magnus look `T`'s class up now, before `Native` becomes a private constant.
pub fn bind<T: TypedData>(class: RClass) {
    T::class(&Ruby::get_with(class));
}

/// magnus would raise a panic as `fatal`, which nothing rescues.
#[inline]
pub fn cross<T: IntoValue>(ruby: &Ruby, call: impl FnOnce(&Vm) -> Outcome<T>) -> Result<Value, magnus::Error> {
    let vm = Vm::new(ruby);
    let outcome = catch_unwind(AssertUnwindSafe(|| call(&vm))).unwrap_or_else(|panic| Err(panic_error(panic).into()));
    if let Some(interrupt) = vm.take_interrupt() {
        return Err(interrupt);
    }
    match outcome {
        Ok(value) => Ok(value.into_value_with(ruby)),
        Err(Fault::Ruby(error)) => Err(error),
        Err(Fault::Core(error)) => Err(exception(ruby, error)?),
    }
}

#[cold]
fn exception(ruby: &Ruby, error: Error) -> Result<magnus::Error, magnus::Error> {
    let ours = |name| ruby.class_object().const_get::<_, RModule>("OpenCL")?.const_get::<_, ExceptionClass>(name);
    let class = match &error {
        Error::Argument(_) => ruby.exception_arg_error(),
        Error::Type(_) => ruby.exception_type_error(),
        Error::Range(_) => ruby.exception_range_error(),
        Error::Index(_) => ruby.exception_index_error(),
        Error::Released(_) => ours("ReleasedError")?,
        Error::Unsupported(_) => ours("UnsupportedError")?,
        Error::Timeout(_) => ours("TimeoutError")?,
        Error::Loader(_) => ours("LoaderError")?,
        Error::Forked => ours("ForkError")?,
        Error::Internal(_) | Error::Interrupted => ours("Error")?,
        Error::Driver { code, function, message } => {
            let class = ours(if is_out_of_memory(*code) { "AllocationError" } else { "DriverError" })?;
            let status = ruby.to_symbol(status_name(*code));
            let details = kwargs!(ruby, "code" => *code, "status" => status, "function" => *function);
            return Ok(class.funcall::<_, _, Exception>("new", (message.as_str(), details))?.into());
        }
    };
    Ok(magnus::Error::new(class, error.to_string()))
}
