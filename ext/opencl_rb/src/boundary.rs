//! The one boundary that every method crosses: errors and panics become Ruby exceptions here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use magnus::{Exception, ExceptionClass, IntoValue, RClass, RModule, Ruby, TypedData, Value, kwargs, value::ReprValue};
use opencl_rb_core::Error;
use opencl_rb_core::driver::constants::CL_OUT_OF_HOST_MEMORY;
use opencl_rb_core::driver::error::{Overrun, is_out_of_memory, status_name};
use opencl_rb_core::runtime::job::panic_error;

use crate::diagnostics;
use crate::fault::{Fault, Outcome};
use crate::values::{constant, key_error};
use crate::vm::{Vm, format};

/// Defines methods `name(&self, vm, arguments…)`, or functions `name(vm, arguments…)`, which Ruby may know by another
/// name. An argument that is left out is `nil`.
macro_rules! expose {
    ($class:expr, $owner:ty: $($name:ident($($argument:ident),*)),+ $(,)?) => {$(
        $crate::boundary::bind::<$owner>($class);
        magnus::Module::define_method($class, stringify!($name), expose!(@shim vm, this, ($($argument),*) {
            <$crate::wrapped::Wrapped<$owner> as $crate::values::FromRuby>::from_ruby(this)?.$name(vm, $($crate::values::FromRuby::from_ruby($argument)?),*)
        }))?;
    )+};
    ($module:expr => $($name:ident($($argument:ident),*) $(as $alias:literal)?),+ $(,)?) => {$(
        magnus::Object::define_singleton_method($module, [$($alias,)? stringify!($name)][0], expose!(@shim vm, _this, ($($argument),*) {
            $name(vm, $($crate::values::FromRuby::from_ruby($argument)?),*)
        }))?;
    )+};
    (@shim $vm:ident, $this:ident, ($($argument:ident),*) $call:block) => {{
        fn shim(ruby: &magnus::Ruby, $this: magnus::Value, arguments: &[magnus::Value]) -> std::result::Result<magnus::Value, magnus::Error> {
            $crate::boundary::cross(ruby, |$vm| {
                let mut given = arguments.iter().copied();
                $(let $argument = given.next().unwrap_or(magnus::value::ReprValue::as_value(ruby.qnil()));)*
                if given.next().is_some() {
                    opencl_rb_core::refuse!(Argument, "wrong number of arguments");
                }
                $call
            })
        }
        magnus::method!(shim, -1)
    }};
}

/// Defines functions whose bodies are too short to need names in Rust.
macro_rules! functions {
    ($module:expr, $vm:pat_param => $($name:literal ($($argument:ident: $type:ty),*) -> $result:ty $body:block)+) => {$({
        fn function($vm: &$crate::vm::Vm, $($argument: $type),*) -> $crate::fault::Outcome<$result> $body
        expose!($module => function($($argument),*) as $name);
    })+};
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

/// The line of the user's that first used OpenCL.
pub static FIRST_USE: OnceLock<String> = OnceLock::new();

fn fork_message(error: &Error) -> String {
    FIRST_USE.get().map_or_else(|| error.to_string(), |place| format!("{error}. OpenCL was first used at {place}"))
}

#[cold]
fn exception(ruby: &Ruby, error: Error) -> Result<magnus::Error, magnus::Error> {
    let ours = |name| constant::<ExceptionClass>(ruby, name);
    let with_status = |message: &str, code: i32, function: Option<&str>| {
        let class = ours(if is_out_of_memory(code) { "AllocationError" } else { "DriverError" })?;
        let details =
            kwargs!(ruby, "code" => code, "status" => ruby.to_symbol(status_name(code)), "function" => function);
        Ok(class.funcall::<_, _, Exception>("new", (message, details))?.into())
    };
    let class = match &error {
        Error::Argument(_) => ruby.exception_arg_error(),
        Error::Type(_) => ruby.exception_type_error(),
        Error::Range(_) => ruby.exception_range_error(),
        Error::Index(_) => ruby.exception_index_error(),
        Error::Bounds(overrun) => {
            let Overrun { message, kernel, argument, index, size, work_item, file, line, raised } = (**overrun).clone();
            if let Some((class, message)) = raised {
                let blocks: RModule = constant(ruby, "Blocks")?;
                let details = (class, format(ruby, &message)?, file, line, kernel);
                return Ok(blocks.funcall::<_, _, Exception>("exception", details)?.into());
            }
            let work_item = match *work_item {
                [] => None,
                [only] => Some(only.into_value_with(ruby)),
                _ => Some(work_item.into_value_with(ruby)),
            };
            let details = kwargs!(ruby, "kernel" => kernel, "argument" => argument, "index" => index, "size" => size,
                "work_item" => work_item, "file" => file, "line" => line);
            return Ok(ours("BoundsError")?.funcall::<_, _, Exception>("new", (message, details))?.into());
        }
        Error::Build(failure) => {
            let details = kwargs!(ruby, "log" => &*failure.log, "diagnostics" => diagnostics::for_ruby(ruby, &failure.diagnostics)?);
            let class = match &failure.crash {
                Some(fate) => {
                    details.0.aset(ruby.to_symbol("signal"), fate.signal()).and(ours("CompilerCrashError"))?
                }
                None => ours("BuildError")?,
            };
            return Ok(class.funcall::<_, _, Exception>("new", (&*failure.message, details))?.into());
        }
        Error::KernelCrash { message, signal } => {
            let details = kwargs!(ruby, "signal" => signal.as_deref());
            return Ok(ours("KernelCrashError")?.funcall::<_, _, Exception>("new", (&**message, details))?.into());
        }
        Error::Key { message, key, known } => return key_error(ruby, message, (None, ruby.into_value(&**key)), known),
        Error::InvalidBinary(_) => ours("InvalidBinaryError")?,
        Error::NoPlatform(_) => ours("NoPlatformError")?,
        Error::Forked => return Ok(magnus::Error::new(ours("ForkError")?, fork_message(&error))),
        Error::ZeroDivision => ruby.exception_zero_div_error(),
        Error::Released(_) => ours("ReleasedError")?,
        Error::Unsupported(_) => ours("UnsupportedError")?,
        Error::File { code: Some(code), message } => {
            return Ok(ruby
                .exception_system_call_error()
                .funcall::<_, _, Exception>("new", (&**message, *code))?
                .into());
        }
        Error::File { .. } => ruby.exception_io_error(),
        Error::Format(_) => ours("FileFormatError")?,
        Error::Singular(_) => ours("SingularMatrixError")?,
        Error::Linalg(_) => ours("LinalgError")?,
        Error::Timeout(_) => ours("TimeoutError")?,
        Error::Loader(_) => ours("LoaderError")?,
        Error::Internal(_) | Error::Interrupted => ours("Error")?,
        Error::Shortage(message) => return with_status(message, CL_OUT_OF_HOST_MEMORY, None),
        Error::Driver { code, function, message } => return with_status(message, *code, Some(*function)),
    };
    Ok(magnus::Error::new(class, error.to_string()))
}
