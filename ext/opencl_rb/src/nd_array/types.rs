//! `Native::Types`: the element types, by their Symbols.

use magnus::value::ReprValue;
use magnus::{Error, Fixnum, Integer, Module, RArray, RComplex, RHash, RModule, Symbol, Value};
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::number::{self, Number};
use opencl_rb_core::element::Element;
use opencl_rb_core::refuse;

use crate::check::{items, truth};
use crate::fault::Outcome;
use crate::values::{FromRuby, excerpt};
use crate::vm::Vm;

pub fn symbol(vm: &Vm, ty: Type) -> Outcome<Symbol> {
    Ok(vm.ruby.to_symbol(ty.name()))
}

/// What a buffer holds it as.
pub fn element_of(ty: Type) -> Element {
    let lanes = if ty.is_complex() { "2" } else { "" };
    Element::parse(&[ty.part().storage().name(), lanes].concat()).expect("each has the name of a scalar")
}

/// Fails unless the type holds the number.
pub fn fit(value: Value, ty: Type) -> Outcome<()> {
    match truth(value) {
        Some(_) => Ok(()),
        None if ty == Type::Bool => refuse!(Type, "{} is not true or false", excerpt(value)),
        None if ty.is_complex() => Ok(Number::from_ruby(value)?.parts(ty).map(drop)?),
        None => Ok(Number::from_ruby(value)?.fit(ty).map(drop)?),
    }
}

/// The smallest of the usual types that holds them all.
pub fn infer(values: RArray, real: Type) -> Outcome<Type> {
    if truth(values.entry(0)?).is_some() {
        return Ok(Type::Bool);
    }
    let (mut least, mut most) = (0, 0);
    // SAFETY: no Ruby runs while the slice is held.
    let are_small = unsafe { values.as_slice() }.iter().all(|&value| {
        Fixnum::from_value(value)
            .map(Fixnum::to_i64)
            .inspect(|&it| (least, most) = (it.min(least), it.max(most)))
            .is_some()
    });
    let bounds = match are_small {
        true if values.is_empty() => return Ok(real),
        true => [least, most].map(|bound| Number::Integer(bound.into())),
        false if items(values).all(|value| Integer::from_value(value).is_some()) => {
            FromRuby::from_ruby(values.funcall("minmax", ())?)?
        }
        // SAFETY: as above.
        false if unsafe { values.as_slice() }.iter().any(|&value| RComplex::from_value(value).is_some()) => {
            return Ok(real.complex());
        }
        false => return Ok(real),
    };
    Ok(number::infer(bounds.into_iter(), real).unwrap_or(real))
}

pub fn require_span(span: f64, real: Type) -> Outcome<()> {
    if span.is_nan() || span.abs() > real.largest() {
        refuse!(Range, "cannot divide a span of {span:?}");
    }
    Ok(())
}

fn info(vm: &Vm, ty: Type) -> Outcome<RHash> {
    let (ruby, info) = (vm.ruby, vm.ruby.hash_new());
    let kinds =
        [(ty == Type::Bool, "bool"), (ty.is_complex(), "complex"), (ty.is_real(), "real"), (ty.is_signed(), "signed")];
    let kind = kinds.into_iter().find(|kind| kind.0).map_or("unsigned", |kind| kind.1);
    let names = [
        ("type", symbol(vm, ty)?.as_value()),
        ("kind", ruby.to_symbol(kind).as_value()),
        ("bits", ruby.into_value(8 * ty.size())),
    ];
    names.into_iter().try_for_each(|(key, value)| info.aset(ruby.to_symbol(key), value))?;
    if ty.is_inexact() {
        let limits = [
            ("min", -ty.largest()),
            ("max", ty.largest()),
            ("epsilon", ty.epsilon()),
            ("smallest_normal", 0.5f64.powi(ty.precision().1 - 1)),
        ];
        limits.into_iter().try_for_each(|(key, limit)| info.aset(ruby.to_symbol(key), limit))?;
    } else if ty.is_integer() {
        let limits = [("min", ty.range().0), ("max", ty.range().1)];
        limits
            .into_iter()
            .try_for_each(|(key, limit)| info.aset(ruby.to_symbol(key), ruby.integer_from_i128(limit)))?;
    }
    Ok(info)
}

pub fn init(native: RModule) -> Result<(), Error> {
    let types = native.define_module("Types")?;
    expose!(types => symbol(ty) as "check", info(ty));
    functions! { types, vm =>
        "part" (ty: Type) -> Symbol { symbol(vm, ty.part()) }
        "accumulator" (ty: Type) -> Symbol { symbol(vm, ty.accumulator()) }
        "storage" (ty: Type) -> Symbol { Ok(vm.ruby.to_symbol(element_of(ty).to_string())) }
        "infer" (values: RArray, real: Type) -> Symbol { symbol(vm, infer(values, real)?) }
        // On a device with doubles.
        "promote" (all: Vec<Type>) -> Symbol { symbol(vm, all.into_iter().fold(Type::Bool, |all, ty| all.promote(ty, Type::Double))) }
    }
    functions! { types, _ =>
        "real?" (ty: Type) -> bool { Ok(ty.is_real()) }
        "complex?" (ty: Option<Type>) -> bool { Ok(ty.is_some_and(Type::is_complex)) }
        "inexact?" (ty: Type) -> bool { Ok(ty.is_inexact()) }
        "fit" (value: Value, ty: Type) -> Value { fit(value, ty).map(|()| value) }
    }
    Ok(())
}
