//! `[]` and `[]=`. Those with arrays of indices or masks go on to Ruby, which calls back with their parts.

use magnus::value::{LazyId, ReprValue};
use magnus::{
    Error, ExceptionClass, Integer, IntoValue, Module, RArray, RClass, RModule, Range, Ruby, Symbol, Value, kwargs,
    method,
};
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::slicing::{self, Index};
use opencl_rb_core::refuse;

use super::arguments::{Given, Owned, boolean, companion};
use super::call_site;
use super::object::NdArray;
use crate::boundary::cross;
use crate::fault::Outcome;
use crate::values::{FromRuby, describe};
use crate::vm::Vm;

fn integer(value: Value, noun: &str) -> Outcome<i128> {
    let Some(integer) = Integer::from_value(value) else {
        refuse!(Type, "{noun} must be an Integer, not {}", describe(value))
    };
    // One that large is out of any range, and any step.
    let vast = |_| value.funcall("negative?", ()).map(|is_negative| if is_negative { -1 << 126 } else { 1 << 126 });
    Ok(integer.to_i128().or_else(vast)?.clamp(-1 << 126, 1 << 126))
}

fn run(ends: [Value; 2], excludes_last: bool, step: i128) -> Outcome<Index> {
    let [first, last] = ends.map(|end| (!end.is_nil()).then(|| integer(end, "an index")).transpose());
    Ok(Index::Run { first: first?, last: last?, excludes_last, step })
}

fn index(vm: &Vm, value: Value) -> Outcome<Index> {
    static NEW: LazyId = LazyId::new("new");
    let steps = || vm.ruby.class_enumerator().const_get::<_, RClass>("ArithmeticSequence");
    Ok(if Integer::from_value(value).is_some() {
        Index::At(integer(value, "an index")?)
    } else if let Some(truth) = boolean(value) {
        if truth { Index::Whole } else { Index::Rest }
    } else if let Some(range) = Range::from_value(value) {
        run([range.beg()?, range.end()?], range.excl(), 1)?
    } else if Symbol::from_value(value).is_some_and(|symbol| symbol == LazyId::get_inner_with(&NEW, vm.ruby)) {
        Index::New
    } else if let Some(list) = Given::of(value) {
        Index::List(if list.array.ty == Type::Bool { list.array.shape().len() } else { 1 })
    } else if RArray::from_value(value).is_some() {
        Index::List(1)
    } else if value.is_kind_of(steps()?) {
        let step = integer(value.funcall("step", ())?, "a step")?;
        run([value.funcall("begin", ())?, value.funcall("end", ())?], value.funcall("exclude_end?", ())?, step)?
    } else {
        refuse!(Type, "an index is an Integer, Range, Array, NDArray, true, false or :new; not {}", describe(value))
    })
}

/// `None` if one is a list.
fn plain_indices(vm: &Vm, values: &[Value]) -> Outcome<Option<Vec<Index>>> {
    let indices = values.iter().map(|&value| index(vm, value)).collect::<Outcome<Vec<_>>>()?;
    Ok((!indices.iter().any(|index| matches!(index, Index::List(_)))).then_some(indices))
}

fn get(ruby: &Ruby, object: Value, arguments: &[Value]) -> Result<Value, Error> {
    cross(ruby, |vm| {
        let this = Given::from_ruby(object)?;
        call_site::refuse_mistaken_mask(vm, &this.home, arguments, arguments.len())?;
        let Some(indices) = plain_indices(vm, arguments)? else {
            return Ok(object.funcall("pick", (ruby.ary_new_from_values(arguments),))?);
        };
        let layout = slicing::slice(&this.array.layout, &indices)?.0;
        let (is_element, view) = (layout.shape.is_empty(), this.derive(this.array.view(layout)).into_value_with(ruby));
        Ok(if is_element { view.funcall("item", ())? } else { view })
    })
}

fn set(ruby: &Ruby, object: Value, arguments: &[Value]) -> Result<Value, Error> {
    cross(ruby, |vm| {
        let this = Given::from_ruby(object)?;
        let Some((&value, indices)) = arguments.split_last() else {
            refuse!(Argument, "wrong number of arguments (given 0, expected 1+)")
        };
        refuse_if_frozen(vm, &this)?;
        call_site::refuse_mistaken_mask(vm, &this.home, arguments, indices.len())?;
        let Some(indices) = plain_indices(vm, indices)? else {
            return Ok(object.funcall("assign_picked", (ruby.ary_new_from_values(indices), value))?);
        };
        let target = this.array.view(slicing::slice(&this.array.layout, &indices)?.0);
        let source = Owned::new(vm, &this.home, value, Some(target.ty))?;
        this.home.with_session(vm, |session| session.assign(&target, source.operand(), None)).map(|()| value)
    })
}

fn refuse_if_frozen(vm: &Vm, array: &Given) -> Outcome<()> {
    let objects = [Some(array.object()), array.base.map(|base| vm.ruby.get_inner(base))];
    let Some(frozen) = objects.into_iter().flatten().find(|object| object.is_frozen()) else { return Ok(()) };
    let what = if array.object().is_frozen() { "frozen" } else { "a view of a frozen" };
    let (class, message): (ExceptionClass, _) =
        (vm.ruby.exception_frozen_error(), format!("can't modify {what} OpenCL::NDArray"));
    Err(Error::from(
        class.funcall::<_, _, magnus::Exception>("new", (message, kwargs!(vm.ruby, "receiver" => frozen)))?,
    )
    .into())
}

/// The view that leaves each list's axes whole, and the axis at which each begins there.
fn slice(vm: &Vm, array: Given, values: RArray) -> Outcome<(NdArray, Vec<usize>)> {
    let indices = (0..values.len()).map(|at| index(vm, values.entry(at as isize)?)).collect::<Outcome<Vec<_>>>()?;
    let (layout, lists) = slicing::slice(&array.array.layout, &indices)?;
    Ok((array.derive(array.array.view(layout)), lists))
}

fn assign(vm: &Vm, target: Given, value: Value, mask: Option<Given>) -> Outcome<()> {
    refuse_if_frozen(vm, &target)?;
    let (source, mask) = (
        Owned::new(vm, &target.home, value, Some(target.array.ty))?,
        mask.as_ref().map(|it| companion(&target, it)).transpose()?,
    );
    target.home.with_session(vm, |session| session.assign(&target.array, source.operand(), mask))
}

/// `nil` if an index may be out of range.
fn take(vm: &Vm, array: Given, indices: Given, axis: usize, are_trusted: bool) -> Outcome<Option<NdArray>> {
    let indices = companion(&array, &indices)?;
    let taken = array.home.with_session(vm, |session| session.take(&array.array, indices, axis, are_trusted))?;
    Ok(taken.map(|taken| array.home.wrap(taken)))
}

fn take_along_axis(vm: &Vm, array: Given, indices: Given, axis: usize) -> Outcome<NdArray> {
    let indices = companion(&array, &indices)?;
    array.home.make(vm, |session| session.take_along_axis(&array.array, indices, axis))
}

fn scatter(vm: &Vm, target: Given, indices: Given, value: Value, axis: usize, adds: bool) -> Outcome<()> {
    refuse_if_frozen(vm, &target)?;
    let (indices, source) =
        (companion(&target, &indices)?, Owned::new(vm, &target.home, value, Some(target.array.ty))?);
    target.home.with_session(vm, |session| session.scatter(&target.array, indices, source.operand(), axis, adds))
}

pub fn init(class: RClass, arrays: RModule) -> Result<(), Error> {
    class.define_method("[]", method!(get, -1))?;
    class.define_method("[]=", method!(set, -1))?;
    expose!(arrays => slice(array, indices), assign(target, value, mask), take(array, indices, axis, are_trusted));
    expose!(arrays => take_along_axis(array, indices, axis), scatter(target, indices, value, axis, adds));
    Ok(())
}
