//! A launch's Ruby values, converted and checked against the kernel's signature.

use magnus::value::ReprValue;
use magnus::{Fixnum, Integer, Module, RArray, RHash, RModule, Ruby, Value, kwargs};
use opencl_rb_builds::function::Function;
use opencl_rb_core::driver::host_memory::zeroed;
use opencl_rb_core::driver::kernel::{NdRange, Sizes};
use opencl_rb_core::element::Element;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::kernel::launch::Arguments;
use opencl_rb_core::kernel::signature::{Argument, Bytes, Kind, Parameter};
use opencl_rb_core::refuse;

use crate::element::{encode, is_number};
use crate::fault::{Fault, Outcome};
use crate::memory::NativeMemory;
use crate::sampler::NativeSampler;
use crate::values::{Binary, describe};
use crate::vm::Vm;
use crate::wrapped::{Wrapped, native_of};

/// An argument that states its own type.
#[magnus::wrap(class = "OpenCL::Native::Literal", free_immediately)]
pub struct NativeLiteral(pub Argument, pub Element);

/// One call's arguments.
pub struct Call<'a> {
    pub vm: &'a Vm<'a>,
    pub kernel: &'a Kernel,
    pub function: &'a Function,
}

impl Call<'_> {
    #[inline]
    pub fn arguments(&self, values: RArray) -> Outcome<Arguments> {
        self.kernel.check_count(values.len())?;
        let mut arguments = Arguments::new();
        for index in 0..self.kernel.parameters.len() {
            let argument = self.argument(index, values.entry(index as isize)?);
            arguments.push(argument.map_err(|fault| fault.map(|error| self.kernel.blame(index, error)))?);
        }
        Ok(arguments)
    }

    #[inline]
    pub fn range(&self, [global, local, offset]: [Value; 3]) -> Outcome<NdRange> {
        let range = || {
            Ok(NdRange {
                global: sizes("global", global)?,
                local: sizes("local", local)?,
                offset: sizes("offset", offset)?,
            })
        };
        range().map_err(|fault: Fault| fault.map(|error| self.kernel.blame_launch(error)))
    }

    #[inline]
    fn argument(&self, index: usize, value: Value) -> Outcome<Argument> {
        self.known_argument(index, value)?.map_or_else(|| self.unusual_argument(index, value), Ok)
    }

    fn unusual_argument(&self, index: usize, value: Value) -> Outcome<Argument> {
        let parameter = &self.kernel.parameters[index];
        if parameter.is_struct
            && RHash::from_value(value).is_some()
            && let Some(element) =
                self.function.inquirer(self.vm, &self.kernel.program).struct_for(index)?.map(Element::Record)
        {
            let mut bytes = zeroed(element.size())?;
            encode(&element, value, &mut bytes)?;
            return Ok(self.approved(index, &element)?.accept_literal(&Argument::Value(bytes.into()), &element)?);
        }
        self.known_argument(index, self.adapted(index, value)?)?
            .map_or_else(|| Ok(parameter.refuse(&describe(value))?), Ok)
    }

    /// The buffer of whatever stands for one, as an array does.
    pub fn adapted(&self, index: usize, value: Value) -> Outcome<Value> {
        let is_adaptable = value.respond_to("to_opencl_buffer", false)?;
        let Some(declaration) = self.function.declarations.get(index).filter(|_| is_adaptable) else {
            return Ok(value);
        };
        let buffer = value.funcall("to_opencl_buffer", (kwargs!(self.vm.ruby, "writable" => !declaration.is_const()),));
        buffer.map_err(|error| Fault::from(error).adopted(self.vm.ruby))
    }

    /// The parameter, once a struct has been compared with the compiler's.
    #[inline]
    fn approved(&self, index: usize, element: &Element) -> Outcome<&Parameter> {
        let parameter = &self.kernel.parameters[index];
        if let Element::Record(record) = element
            && parameter.needs_approval(element)
        {
            self.function.inquirer(self.vm, &self.kernel.program).verify_layout(index, record)?;
            parameter.approved_layouts.lock().push(record.id);
        }
        Ok(parameter)
    }

    #[inline]
    fn known_argument(&self, index: usize, value: Value) -> Outcome<Option<Argument>> {
        let (parameter, context) = (&self.kernel.parameters[index], &*self.kernel.program.context);
        let Some(native) = native_of(value).filter(|native| !native.is_nil()) else {
            let Some(element) = parameter.element.as_ref().filter(|_| parameter.kind == Kind::Value) else {
                return Ok(None);
            };
            if !is_number(value) && RArray::from_value(value).is_none() {
                return Ok(None);
            }
            let mut bytes = Bytes::from_elem(0, element.size());
            encode(element, value, &mut bytes)?;
            return Ok(Some(Argument::Value(bytes)));
        };
        Ok(if let Some(memory) = Wrapped::<NativeMemory>::of(native) {
            let (element, memory) = (&memory.element, memory.get()?);
            self.approved(index, element)?.check_memory(&memory, element, context)?;
            Some(Argument::Memory(memory))
        } else if let Some(literal) = Wrapped::<NativeLiteral>::of(native) {
            Some(self.approved(index, &literal.1)?.accept_literal(&literal.0, &literal.1)?)
        } else if let Some(sampler) = Wrapped::<NativeSampler>::of(native) {
            Some(parameter.accept_sampler(sampler.get()?, context)?)
        } else {
            None
        })
    }
}

#[inline]
pub fn sizes(keyword: &str, value: Value) -> Outcome<Sizes> {
    let mut sizes = Sizes::new();
    match RArray::from_value(value) {
        Some(array) if array.is_empty() => refuse!(Argument, "{keyword}: needs 1 to 3 sizes, not 0"),
        Some(array) => (0..array.len())
            .try_for_each(|index| size(keyword, array.entry(index as isize)?).map(|size| sizes.push(size)))?,
        None if value.is_nil() => {}
        None => sizes.push(size(keyword, value)?),
    }
    Ok(sizes)
}

#[inline]
fn size(keyword: &str, value: Value) -> Outcome<usize> {
    if let Some(Ok(size)) = Fixnum::from_value(value).map(|size| usize::try_from(size.to_i64())) {
        return Ok(size);
    }
    match Integer::from_value(value) {
        None => refuse!(Type, "{keyword}: takes an Integer or an Array of them, not {}", describe(value)),
        Some(_) if value.funcall("negative?", ())? => {
            refuse!(Argument, "{keyword}: cannot be negative ({})", value.inspect())
        }
        Some(size) => size.to_usize().or_else(|_| refuse!(Range, "{keyword}: {} overflows 64 bits", value.inspect())),
    }
}

fn value(_: &Vm, element: Element, bytes: Binary) -> Outcome<NativeLiteral> {
    Ok(NativeLiteral(Argument::Value(bytes.0.into()), element))
}

fn local(_: &Vm, element: Element, size: usize) -> Outcome<NativeLiteral> {
    Ok(NativeLiteral(Argument::Local(size), element))
}

fn null(_: &Vm) -> Outcome<NativeLiteral> {
    Ok(NativeLiteral(Argument::Null, Element::Void))
}

fn device_queue(_: &Vm) -> Outcome<NativeLiteral> {
    Ok(NativeLiteral(Argument::DeviceQueue, Element::Void))
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Literal", ruby.class_object())?;
    crate::boundary::bind::<NativeLiteral>(class);
    expose!(class => value(element, bytes), local(element, size), null(), device_queue());
    Ok(())
}
