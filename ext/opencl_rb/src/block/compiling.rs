//! Runs the compiler of blocks, and turns its refusals into exceptions.

use magnus::value::ReprValue;
use magnus::{Exception, RModule, Ruby};
use opencl_rb_compiler::ruby::Refusal;
use opencl_rb_core::runtime::job;

use crate::fault::{Fault, Outcome};
use crate::values;
use crate::vm::Vm;

/// The module of the gem's Ruby that answers what is asked here.
pub fn blocks(ruby: &Ruby) -> Outcome<RModule> {
    Ok(values::constant(ruby, "Blocks")?)
}

/// Runs a part of the compiler where there is stack enough, and raises its refusal.
pub fn compiling<T: Send + 'static>(
    vm: &Vm,
    work: impl FnOnce() -> Result<T, Box<Refusal>> + Send + 'static,
) -> Outcome<T> {
    job::run(vm, move || Ok(work()))?.or_else(|refusal| {
        let Refusal { message, file, line, source_line, columns, misspelling, callers } = *refusal;
        let place = (file, line, source_line, columns.start, columns.len());
        Err(Fault::Ruby(
            blocks(vm.ruby)?.funcall::<_, _, Exception>("refusal", (message, place, misspelling, callers))?.into(),
        ))
    })
}
