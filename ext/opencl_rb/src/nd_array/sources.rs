//! How each kind of data becomes an array.

use magnus::value::ReprValue;
use magnus::{Error, RArray, RModule, Range, Value};
use opencl_rb_array::array::Array;
use opencl_rb_array::compiler::shape::Shape;
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::layout::Layout;
use opencl_rb_core::element::Element;
use opencl_rb_core::refuse;

use super::object::{Home, NdArray};
use super::shapes::{self, unnest};
use super::types::{element_of, fit, infer};
use crate::buffer::Typed;
use crate::check::{self, items, truth};
use crate::element::is_number;
use crate::fault::Outcome;
use crate::foreign_view;
use crate::host_data::bounded;
use crate::memory::NativeMemory;
use crate::new_buffer::{Kind, Maker};
use crate::numo::NArray;
use crate::values::{FromRuby, describe};
use crate::vm::Vm;

/// `data` is as a buffer takes it. Without a shape, it makes a vector.
fn upload(vm: &Vm, home: &Home, ty: Type, data: Value, shape: Option<Shape>) -> Outcome<Array> {
    let (ty, context) =
        (home.runtime.supported(ty)?, &home.with_session(vm, |it| it.host.refuse_if_recording().and(it.context()))?);
    let Some(queue) = &context.home() else { refuse!(Released, "the command queue has been released") };
    let memory = Maker { vm, context, home: queue, kind: Kind::Pooled }.loaded(&element_of(ty), data)?;
    let (held, shape) =
        (NativeMemory::from_pool(&memory, Element::Void).held, shape.unwrap_or([memory.size / ty.size()][..].into()));
    Ok(Array::over(held, ty, Layout::dense(shape), false)?)
}

fn from_values(vm: &Vm, home: &Home, shape: Shape, values: RArray, ty: Option<Type>) -> Outcome<Array> {
    let ty = ty.map_or_else(|| infer(values, home.runtime.real()), Ok)?;
    let stored = |value: Value| match ty {
        Type::Bool => fit(value, ty).map(|()| vm.ruby.into_value(u8::from(value.to_bool()))),
        _ => Ok(check::instance(value, vm.ruby.class_numeric().as_value(), "each element")?.funcall("rect", ())?),
    };
    let values = if ty == Type::Bool || ty.is_complex() {
        vm.ruby.ary_try_from_iter(items(values).map(stored))?
    } else {
        values
    };
    upload(vm, home, ty, values.as_value(), Some(shape))
}

fn require_room(vm: &Vm, home: &Home, count: usize, ty: Option<Type>) -> Outcome<()> {
    home.with_session(vm, |it| {
        it.context()?.account.require_allowed(count.saturating_mul(ty.map_or(1, Type::size)).min(check::LARGEST_SIZE))
    })
}

fn from_range(vm: &Vm, home: &Home, range: Range, ty: Option<Type>) -> Outcome<Array> {
    match (bounded(range)?.1, ty) {
        (count @ 0, _) | (count, Some(Type::Bool)) => {
            from_values(vm, home, [count][..].into(), range.funcall("first", (1,))?, ty)
        }
        (_, Some(ty)) if ty.is_complex() => {
            let parts = from_range(vm, home, range, Some(ty.part()))?;
            home.with_session(vm, |session| session.cast(&parts, ty))
        }
        _ => upload(
            vm,
            home,
            ty.map_or_else(|| infer(range.funcall("minmax", ())?, Type::Float), Ok)?,
            range.as_value(),
            None,
        ),
    }
}

fn named(name: &str) -> Option<Type> {
    Type::ALL.into_iter().find(|ty| ty.name() == name)
}

/// In its own type.
fn from_foreign(vm: &Vm, home: &Home, data: Value) -> Outcome<Array> {
    if let Some(array) = NArray::of(data) {
        let Some(ty) = array.type_name().and_then(named) else { return array.refuse() };
        let (shape, source) = (
            shapes::shape(data.funcall("shape", ())?)?,
            if ty.is_complex() { array.bytes()?.as_value() } else { data },
        );
        return upload(vm, home, if array.is_of_bits() { Type::Bool } else { ty }, source, Some(shape));
    }
    match foreign_view::read(data)?.and_then(|(scalar, shape, bytes)| Some((named(scalar.name())?, shape, bytes))) {
        Some((ty, shape, bytes)) => {
            upload(vm, home, ty, bytes.as_value(), Some(shape.into_iter().map(|side| side as usize).collect()))
        }
        None => refuse!(Type, "cannot make an array from {}; for raw bytes use from_binary", describe(data)),
    }
}

fn from(vm: &Vm, home: Home, data: Value, ty: Option<Type>) -> Outcome<NdArray> {
    Ok(home.wrap(match (RArray::from_value(data), Range::from_value(data)) {
        (Some(nested), _) => {
            let (shape, values) = unnest(nested, |count| require_room(vm, &home, count, ty))?;
            from_values(vm, &home, shape, values, ty)?
        }
        (_, Some(range)) => from_range(vm, &home, range, ty)?,
        _ if is_number(data) || truth(data).is_some() => {
            from_values(vm, &home, Shape::new(), vm.ruby.ary_new_from_values(&[data]), ty)?
        }
        _ => {
            let array = from_foreign(vm, &home, data)?;
            home.with_session(vm, |session| session.cast(&array, ty.unwrap_or(array.ty)))?
        }
    }))
}

/// A vector. Any byte but zero is true.
fn from_bytes(vm: &Vm, home: Home, bytes: Value, ty: Type) -> Outcome<NdArray> {
    if bytes.is_nil() || RArray::from_value(bytes).is_some() {
        refuse!(Type, "the bytes must be a String or an IO, not {}", describe(bytes));
    }
    Ok(home.wrap(upload(vm, &home, ty.storage(), bytes, None)?))
}

/// Over the user's own buffer. A vector type makes a last dimension.
fn over(vm: &Vm, home: Home, object: Value) -> Outcome<NdArray> {
    let buffer = Typed::from_ruby(object)?;
    let (element, count) = (&buffer.element, buffer.get()?.size / buffer.element.size());
    let Some(ty) = element.scalar().and_then(|scalar| named(scalar.name())) else {
        let advice = if *element == Element::Void {
            "name its type with `as`"
        } else {
            "pass a field of its `to_a` to OpenCL.array"
        };
        refuse!(Type, "an array cannot hold {element}; {advice}");
    };
    let (layout, object) = match element.lanes() {
        1 => (Layout::dense([count][..].into()), object),
        lanes => {
            let rows = Layout::dense([count, lanes.next_power_of_two()][..].into());
            (rows.part(1, 0..lanes), object.funcall("as", (vm.ruby.to_symbol(ty.name()),))?)
        }
    };
    Ok(NdArray {
        buffer: Some(object.into()),
        ..home.wrap(Array::over(buffer.held.clone(), home.runtime.supported(ty)?, layout, true)?)
    })
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => from(home, data, ty), from_bytes(home, bytes, ty), over(home, buffer));
    Ok(())
}
