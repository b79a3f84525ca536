//! `Native::Source`: users' C, and the functions that read its directives. Preprocessing is a job, for its stack.

use std::sync::Arc;

use magnus::{IntoValue, Module, RArray, RModule, Ruby, Value};
use opencl_rb_compiler::c::predefined::{self, Predefined};
use opencl_rb_compiler::c::preprocess::{self, Survey, Texts};
use opencl_rb_compiler::c::structs::{self, Lookup, Member};
use opencl_rb_compiler::c::{Obstacle, Unit, directives};
use opencl_rb_core::runtime::job;

use crate::fault::Outcome;
use crate::values::{Binary, FromRuby};
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Source", free_immediately)]
pub struct NativeSource(pub Arc<Unit>);

impl FromRuby for Texts {
    fn from_ruby(value: Value) -> Outcome<Self> {
        let [code, headers] = FromRuby::from_ruby(value)?;
        let headers = Vec::<[Binary; 2]>::from_ruby(headers)?.into_iter();
        let headers = headers.map(|[path, text]| (String::from_utf8_lossy(&path.0).into_owned(), text.0)).collect();
        Ok(Self { code: Binary::from_ruby(code)?.0, headers })
    }
}

/// The file, the line and the reason.
pub fn obstacle_for_ruby(Obstacle { location, reason }: Obstacle) -> (Option<String>, Option<u32>, String) {
    let (file, line) = location.map(|location| (location.file, location.line)).unzip();
    (file, line, reason)
}

/// A value, or the obstacle's Array in its place.
pub fn or_obstacle(vm: &Vm, outcome: Result<impl IntoValue, Obstacle>) -> Value {
    outcome.map_or_else(|it| obstacle_for_ruby(it).into_value_with(vm.ruby), |value| value.into_value_with(vm.ruby))
}

/// Each with its word, where that starts, and the bytes of its operand.
fn inclusions(vm: &Vm, text: Binary) -> Outcome<RArray> {
    let found = job::run(vm, move || Ok(directives::inclusions(&text.0)))?.into_iter();
    Ok(vm.ruby.ary_from_iter(found.map(|it| (it.word, it.word_bytes.start, it.operand.map(|at| (at.start, at.end))))))
}

fn survey(vm: &Vm, texts: Texts) -> Outcome<(Vec<String>, bool)> {
    let Survey { missing, includes_too_often } = job::run(vm, move || Ok(preprocess::survey(&texts)))?;
    Ok((missing, includes_too_often))
}

/// The names in conditions: those to ask the driver about, and the others.
fn consulted_names(vm: &Vm, texts: Texts) -> Outcome<(Vec<String>, Vec<String>)> {
    let all = move || {
        Ok(directives::consulted_names(
            [&texts.code].into_iter().chain(texts.headers.iter().map(|it| &it.1)).map(|it| &it[..]),
        ))
    };
    let names = job::run(vm, all)?.into_iter().filter(|name| !predefined::is_built_in(name));
    Ok(names.partition(|name| predefined::may_be_predefined(name)))
}

fn read(
    vm: &Vm,
    texts: Texts,
    defined: Vec<[String; 2]>,
    presumed_undefined: Vec<String>,
    address_bits: u32,
) -> Outcome<Value> {
    let predefined = Predefined { defined: defined.into_iter().map(Into::into).collect(), presumed_undefined };
    let unit = job::run(vm, move || Ok(Unit::read(&texts, &predefined, address_bits as u8)))?;
    Ok(or_obstacle(vm, unit.map(|unit| NativeSource(unit.into()))))
}

fn members_for_ruby(ruby: &Ruby, members: Vec<Member>) -> RArray {
    ruby.ary_from_iter(members.into_iter().map(|Member { name, rank, inner }| {
        (name, rank, inner.map(|(name, members)| (name, members_for_ruby(ruby, members))))
    }))
}

impl NativeSource {
    fn expanded(&self, _: &Vm) -> Outcome<String> {
        Ok(self.0.expanded())
    }

    /// A Symbol that tells what follows it.
    fn look_up_struct(&self, vm: &Vm, name: String) -> Outcome<Value> {
        let (unit, ruby) = (self.0.clone(), vm.ruby);
        Ok(match job::run(vm, move || Ok(structs::look_up(&unit, &name)))? {
            Ok(Lookup::Found(spelling, members)) => {
                (ruby.to_symbol("found"), spelling, members_for_ruby(ruby, members)).into_value_with(ruby)
            }
            Ok(Lookup::Missing(names)) => (ruby.to_symbol("missing"), names).into_value_with(ruby),
            Ok(Lookup::Unusable(reason)) | Err(Obstacle { reason, .. }) => {
                (ruby.to_symbol("unusable"), reason).into_value_with(ruby)
            }
        })
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Source", ruby.class_object())?;
    magnus::Module::const_set(class, "MOST_INCLUSIONS", preprocess::MOST_INCLUSIONS)?;
    expose!(class => inclusions(text), survey(texts), consulted_names(texts), read(texts, defined, undefined, bits));
    expose!(class, NativeSource: expanded(), look_up_struct(name));
    Ok(())
}
