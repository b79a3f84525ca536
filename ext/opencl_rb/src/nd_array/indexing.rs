//! `[]` and `[]=`.

use magnus::value::{LazyId, ReprValue};
use magnus::{
    Error, ExceptionClass, Integer, Module, RArray, RClass, RModule, Range, Ruby, Symbol, Value, kwargs, method,
};
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::slicing::{self, Index};
use opencl_rb_core::refuse;

use super::arguments::{Given, Owned, array_of, companion, result};
use super::mistaken_mask;
use super::object::{Home, NdArray};
use super::shapes;
use crate::boundary::cross;
use crate::check::{self, truth};
use crate::fault::Outcome;
use crate::values::{FromRuby, describe};
use crate::vm::Vm;
use opencl_rb_array::array::Array;
use opencl_rb_array::composed::picking::List;

fn run(ends: [Value; 2], excludes_last: bool, step: i128) -> Outcome<Index> {
    let [first, last] = ends.map(|end| (!end.is_nil()).then(|| check::saturated(end, "an index")).transpose());
    Ok(Index::Run { first: first?, last: last?, excludes_last, step })
}

fn index(vm: &Vm, value: Value) -> Outcome<Index> {
    static NEW: LazyId = LazyId::new("new");
    let steps = || vm.ruby.class_enumerator().const_get::<_, RClass>("ArithmeticSequence");
    Ok(if Integer::from_value(value).is_some() {
        Index::At(check::saturated(value, "an index")?)
    } else if let Some(truth) = truth(value) {
        if truth { Index::Whole } else { Index::Rest }
    } else if let Some(range) = Range::from_value(value) {
        run([range.beg()?, range.end()?], range.excl(), 1)?
    } else if Symbol::from_value(value).is_some_and(|symbol| symbol == LazyId::get_inner_with(&NEW, vm.ruby)) {
        Index::New
    } else if Given::of(value).is_some() || RArray::from_value(value).is_some() {
        Index::List(1)
    } else if value.is_kind_of(steps()?) {
        let step = check::saturated(value.funcall("step", ())?, "a step")?;
        run([value.funcall("begin", ())?, value.funcall("end", ())?], value.funcall("exclude_end?", ())?, step)?
    } else {
        refuse!(Type, "an index is an Integer, Range, Array, NDArray, true, false or :new; not {}", describe(value))
    })
}

fn list(vm: &Vm, home: &Home, given: Value, axis: usize) -> Outcome<List> {
    let indices = array_of(vm, home, given)?;
    let is_seen = indices.size() > 0
        && indices.ty.is_integer()
        && (RArray::from_value(given).is_some() || Integer::from_value(given).is_some());
    let bounds = || -> Outcome<_> {
        let [least, most] =
            vm.ruby.ary_new_from_values(&[given]).funcall::<_, _, RArray>("flatten", ())?.funcall("minmax", ())?;
        Ok([check::saturated(least, "an index")?, check::saturated(most, "an index")?])
    };
    Ok(List { indices, axis, bounds: is_seen.then(bounds).transpose()? })
}

/// The view that leaves the lists' axes whole, and the lists.
fn narrow(vm: &Vm, this: &Given, values: &[Value]) -> Outcome<(Array, Vec<List>)> {
    let (mut indices, mut lists) = (Vec::new(), Vec::new());
    for &value in values {
        let mut index = index(vm, value)?;
        if let Index::List(axes) = &mut index {
            let list = list(vm, &this.home, value, 0)?;
            *axes = if list.indices.ty == Type::Bool { list.indices.shape().len() } else { 1 };
            lists.push(list);
        }
        indices.push(index);
    }
    let (layout, axes) = slicing::slice(&this.array.layout, &indices)?;
    Ok((this.array.view(layout), lists.into_iter().zip(axes).map(|(list, axis)| List { axis, ..list }).collect()))
}

fn get(ruby: &Ruby, object: Value, arguments: &[Value]) -> Result<Value, Error> {
    cross(ruby, |vm| {
        let this = Given::from_ruby(object)?;
        mistaken_mask::refuse(arguments, arguments.len())?;
        let (view, lists) = narrow(vm, &this, arguments)?;
        let part =
            if lists.is_empty() { this.derive(view) } else { this.home.make(vm, |it| it.pick(&view, &lists))? };
        result(vm, part, false)
    })
}

fn set(ruby: &Ruby, object: Value, arguments: &[Value]) -> Result<Value, Error> {
    cross(ruby, |vm| {
        let this = Given::from_ruby(object)?;
        let Some((&value, indices)) = arguments.split_last() else {
            refuse!(Argument, "wrong number of arguments (given 0, expected 1+)")
        };
        refuse_if_frozen(vm, &this)?;
        mistaken_mask::refuse(arguments, indices.len())?;
        let (target, lists) = narrow(vm, &this, indices)?;
        let source = Owned::new(vm, &this.home, value, Some(target.ty))?;
        this.home.with_session(vm, |session| match lists.is_empty() {
            true => session.assign(&target, source.operand(), None),
            false => session.assign_picked(&target, &lists, source.operand()),
        })?;
        Ok(value)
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

/// A view, even of one element.
fn slice(vm: &Vm, array: Given, values: RArray) -> Outcome<NdArray> {
    let indices = check::items(values).map(|value| index(vm, value)).collect::<Outcome<Vec<_>>>()?;
    Ok(array.derive(array.array.view(slicing::slice(&array.array.layout, &indices)?.0)))
}

fn assign(vm: &Vm, target: Given, value: Value) -> Outcome<()> {
    refuse_if_frozen(vm, &target)?;
    let source = Owned::new(vm, &target.home, value, Some(target.array.ty))?;
    target.home.with_session(vm, |session| session.assign(&target.array, source.operand(), None))
}

/// Indices that `are_trusted` are in range.
fn take(vm: &Vm, array: Given, indices: Value, axis: Value, are_trusted: bool) -> Outcome<NdArray> {
    let list = list(vm, &array.home, indices, shapes::axis(axis, array.array.shape().len())?)?;
    let list = List { bounds: if are_trusted { Some([0; 2]) } else { list.bounds }, ..list };
    array.home.make(vm, |session| session.take_list(&array.array, &list))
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
    expose!(arrays => slice(array, indices), assign(target, value), take(array, indices, axis, are_trusted));
    expose!(arrays => take_along_axis(array, indices, axis), scatter(target, indices, value, axis, adds));
    Ok(())
}
