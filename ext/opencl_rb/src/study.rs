//! `Native::Study`: what is known of one kernel's accesses.

use std::sync::Arc;

use magnus::{Module, RArray, RModule, Ruby, Value};
use opencl_rb_compiler::c::{self, Form, Object, Study};
use opencl_rb_compiler::proof;
use opencl_rb_core::kernel::checks::{Proof, Shape};
use opencl_rb_core::runtime::job;

use crate::fault::Outcome;
use crate::source::{NativeSource, obstacle_for_ruby, or_obstacle};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

#[magnus::wrap(class = "OpenCL::Native::Study", free_immediately)]
#[derive(Clone)]
pub struct NativeStudy(pub Arc<Study>);

/// What a twin's reports refer to.
#[magnus::wrap(class = "OpenCL::Native::TwinNames", free_immediately)]
pub struct NativeTwinNames {
    pub objects: Vec<Object>,
    pub bounded: Vec<bool>,
}

fn for_compiler(Shape { global, local, offset, arguments }: Shape) -> proof::Shape {
    proof::Shape { global, local, offset, arguments }
}

impl Proof for NativeStudy {
    fn holds(&self, shape: Shape) -> bool {
        self.0.proof.holds(for_compiler(shape))
    }

    fn doubts(&self, shape: Shape) -> Vec<usize> {
        self.0.proof.doubts(for_compiler(shape))
    }
}

fn of(vm: &Vm, source: Wrapped<NativeSource>, kernel: String) -> Outcome<Value> {
    let unit = source.0.clone();
    let study = job::run(vm, move || Ok(Study::of(&unit, &kernel)))?;
    Ok(or_obstacle(vm, study.map(|study| NativeStudy(study.into()))))
}

impl NativeStudy {
    fn unchecked(&self, vm: &Vm) -> Outcome<RArray> {
        Ok(vm.ruby.ary_from_iter(self.0.unchecked.iter().cloned().map(obstacle_for_ruby)))
    }

    /// The file and line of each access.
    fn locations(&self, vm: &Vm) -> Outcome<RArray> {
        Ok(vm
            .ruby
            .ary_from_iter(self.0.locations().map(|it| it.map(|location| (location.file, location.line)).unzip())))
    }

    fn bounded(&self, _: &Vm) -> Outcome<Vec<bool>> {
        Ok(self.0.bounded().collect())
    }

    fn calls_other_parts(&self, _: &Vm) -> Outcome<bool> {
        Ok(self.0.calls_other_parts)
    }

    fn mentions(&self, _: &Vm, word: String) -> Outcome<bool> {
        Ok(self.0.mentions(&word))
    }

    /// Its source, and its names.
    fn twin(
        &self,
        vm: &Vm,
        sites: Option<Vec<usize>>,
        [is_part, is_scalar, is_inlined]: [bool; 3],
    ) -> Outcome<(String, NativeTwinNames)> {
        let study = self.0.clone();
        let twin = job::run(vm, move || Ok(study.twin(sites.as_deref(), Form { is_part, is_scalar, is_inlined })))?;
        Ok((twin.source, NativeTwinNames { objects: twin.objects, bounded: self.0.bounded().collect() }))
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Study", ruby.class_object())?;
    class.const_set("TWIN", c::TWIN)?;
    crate::boundary::bind::<NativeTwinNames>(native.define_class("TwinNames", ruby.class_object())?);
    expose!(class => of(source, kernel));
    expose!(class, NativeStudy: unchecked(), locations(), bounded(), calls_other_parts(), mentions(word), twin(sites, form));
    Ok(())
}
