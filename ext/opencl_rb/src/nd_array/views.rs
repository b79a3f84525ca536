//! An array's shape, its views, its evaluation and its memory.

use magnus::value::ReprValue;
use magnus::{Error, Module, RArray, RClass, RModule, Ruby, Symbol, Value, method};
use opencl_rb_array::array::Array;
use opencl_rb_array::compiler::shape::Shape;
use opencl_rb_array::folds::check_axes;
use opencl_rb_array::layout;
use opencl_rb_array::runtime::Session;
use opencl_rb_core::element::Element;
use opencl_rb_core::refuse;

use super::arguments::{Given, companion};
use super::object::NdArray;
use super::shapes;
use crate::boundary::cross;
use crate::fault::Outcome;
use crate::memory::NativeMemory;
use crate::values::FromRuby;
use crate::vm::Vm;

/// Defines public methods that take no arguments.
macro_rules! readers {
    ($class:expr, $($name:literal => |$vm:pat_param, $this:ident| $value:expr),+ $(,)?) => {$({
        fn reader(ruby: &Ruby, object: Value) -> Result<Value, Error> {
            cross(ruby, |$vm| Given::from_ruby(object).and_then(|$this| $value))
        }
        $class.define_method($name, method!(reader, 0))?;
    })+};
}

fn shape(vm: &Vm, array: &Given) -> Outcome<RArray> {
    let sides = vm.ruby.ary_from_iter(array.array.shape().iter().copied());
    sides.freeze();
    Ok(sides)
}

fn keeper(vm: &Vm, array: Given) -> Outcome<Value> {
    Ok(vm.ruby.get_inner(array.home.keeper))
}

fn reshape(vm: &Vm, array: Given, sides: Value) -> Outcome<NdArray> {
    let shape = shapes::reshaped(array.array.shape(), sides)?;
    array.home.with_session(vm, |session| session.reshape(&array.array, shape)).map(|view| array.derive(view))
}

/// Without an order, the reverse.
fn permute(_: &Vm, array: Given, order: Option<Shape>) -> Outcome<NdArray> {
    let rank = array.array.shape().len();
    let order = order.unwrap_or_else(|| (0..rank).rev().collect());
    if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
        refuse!(Argument, "transpose needs all {rank} axes, not {order:?}");
    }
    Ok(array.derive(array.array.view(array.array.layout.permuted(&order))))
}

fn diagonal(_: &Vm, array: Given, axes: [usize; 2]) -> Outcome<NdArray> {
    check_axes(&array.array, &axes)?;
    if axes[0] == axes[1] {
        refuse!(Argument, "a diagonal needs two axes, not {axes:?}");
    }
    Ok(array.derive(array.array.view(array.array.layout.diagonal(axes))))
}

fn broadcast(_: &Vm, array: Given, shape: Shape) -> Outcome<NdArray> {
    Ok(array.derive(array.array.view(array.array.layout.broadcast_to(&shape)?)))
}

fn broadcast_shapes(_: &Vm, shapes: Vec<Shape>) -> Outcome<Vec<usize>> {
    Ok(shapes.iter().try_fold(Shape::new(), |all, shape| layout::broadcast(&all, shape))?.to_vec())
}

fn copy(vm: &Vm, array: Given) -> Outcome<NdArray> {
    array.home.make(vm, |session| session.copy(&array.array))
}

fn is_whole(_: &Vm, array: Given) -> Outcome<bool> {
    Ok(array.array.is_whole()?)
}

/// The user's own Buffer, or else native memory; and the array's offset there.
fn memory(vm: &Vm, array: Given, element: Element, is_for_user: bool) -> Outcome<(Value, usize)> {
    let held =
        array.home.with_session(vm, |it| if is_for_user { it.share(&array.array) } else { it.peek(&array.array) })?;
    let memory = array
        .buffer
        .map_or_else(|| vm.ruby.into_value(NativeMemory::beside(held, element)), |it| vm.ruby.get_inner(it));
    Ok((memory, array.array.layout.offset))
}

/// `None` unless they are all arrays of one context.
fn with_all<T>(
    vm: &Vm,
    values: RArray,
    work: impl FnOnce(&Session, &[&Array]) -> opencl_rb_core::Result<T>,
) -> Outcome<Option<T>> {
    let Some(first) = Given::of(values.entry(0)?) else { return Ok(None) };
    let array =
        |at| Given::of(values.entry(at as isize).ok()?).and_then(|given| companion(&first, &given).ok().cloned());
    let arrays: Option<Vec<_>> = (0..values.len()).map(array).collect();
    arrays
        .map(|arrays| first.home.with_session(vm, |session| work(session, &arrays.iter().collect::<Vec<_>>())))
        .transpose()
}

fn eval(vm: &Vm, arrays: RArray) -> Outcome<bool> {
    with_all(vm, arrays, |session, arrays| session.eval(arrays)).map(|done| done.is_some())
}

fn explain(vm: &Vm, arrays: RArray) -> Outcome<Option<String>> {
    with_all(vm, arrays, |session, arrays| session.plan(arrays, false).map(|plan| plan.explain()))
}

pub fn init(class: RClass, arrays: RModule) -> Result<(), Error> {
    readers!(
        class,
        "shape" => |vm, this| shape(vm, &this),
        "type" => |vm, this| Outcome::<Symbol>::Ok(vm.ruby.to_symbol(this.array.ty.name())),
        "size" => |_, this| Ok(this.array.size()),
        "ndim" => |_, this| Ok(this.array.shape().len()),
        "lazy?" => |_, this| Ok(this.array.is_lazy()),
        "contiguous?" => |_, this| Ok(this.array.layout.is_contiguous()),
        "eval" => |vm, this| this.home.with_session(vm, |session| session.eval(&[&this.array])).map(|()| this.object()),
        "to_source" => |vm, this| this.home.with_session(vm, |session| session.source(&this.array)),
    );
    expose!(arrays => keeper(array), reshape(array, shape), permute(array, order), broadcast(array, shape), copy(array));
    expose!(arrays => is_whole(array), memory(array, element, is_for_user), eval(arrays), explain(arrays), diagonal(array, axes));
    expose!(arrays => broadcast_shapes(shapes));
    Ok(())
}
