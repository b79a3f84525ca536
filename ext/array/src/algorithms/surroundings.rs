//! Copies all of a buffer that lies outside a box.

use std::sync::Arc;

use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_core::memory::Memory;

use super::written::{independent, source};
use crate::launch::{Value, launch, provided};
use crate::layout::Layout;
use crate::runtime::Session;

/// The axes of a box, beside its innermost run.
const LEVELS: usize = 3;
/// What a CPU's work-item copies.
const CPU_RUN: usize = 16 << 10;

pub struct Surroundings {
    ty: Type,
    /// Of the elements outside.
    count: usize,
    start: usize,
    run: usize,
    /// Sides and strides, the longest stride first.
    levels: [(usize, usize); LEVELS],
}

impl Surroundings {
    /// `None` unless the layout is a box of runs, each level of which lies between the steps of the level above.
    pub fn of(layout: &Layout, room: usize, ty: Type) -> Option<Self> {
        let mut steps = layout.steps();
        let run = if steps.last().is_some_and(|step| step.1 == 1) { steps.pop()?.0 } else { 1 };
        let mut levels = [(1, 0); LEVELS];
        levels.get_mut(LEVELS.checked_sub(steps.len())?..)?.copy_from_slice(&steps);
        steps
            .iter()
            .rev()
            .try_fold(run, |inside, &(side, stride)| (inside <= stride).then(|| (side - 1) * stride + inside))?;
        Some(Self { ty: ty.bits(), count: room - layout.size(), start: layout.extent().start, run, levels })
    }

    fn values<'a>(&self, from: &'a Arc<Memory>, to: &'a Arc<Memory>) -> Vec<Value<'a>> {
        let numbers =
            [self.count, self.start, self.run].into_iter().chain(self.levels.into_iter().flat_map(<[usize; 2]>::from));
        [Value::Writes(to, self.ty), Value::Reads(from, self.ty)]
            .into_iter()
            .chain(numbers.map(|it| Value::integer(Type::Ulong, it)))
            .collect()
    }

    /// With its group's size. `None` if there is nothing to copy.
    pub fn kernel(&self, memory: &Arc<Memory>, target: &Target) -> Option<(Source, usize)> {
        let each = if target.is_cpu() { CPU_RUN } else { 1 };
        let macros: [(_, &dyn std::fmt::Display); 2] = [("T", &self.ty.spelling()), ("EACH", &each)];
        let group = if target.is_cpu() { 1 } else { independent(1, target).1 };
        (self.count > 0).then(|| {
            (source("surroundings", &macros, &[include_str!("surroundings.cl")], &self.values(memory, memory)), group)
        })
    }

    /// Says whether it was launched while `holds` did.
    pub fn copy(
        &self,
        session: &Session,
        from: &Arc<Memory>,
        to: &Arc<Memory>,
        holds: &dyn Fn() -> bool,
    ) -> Result<bool> {
        let (group, kernels) = session.fitting(|target| {
            let kernel = self.kernel(from, target);
            Ok((kernel.as_ref().map_or(1, |kernel| kernel.1), kernel.into_iter().collect()))
        })?;
        let (queue, each) = (session.queue()?, if session.target().is_cpu() { CPU_RUN } else { group });
        provided(session.host, holds, |host| {
            kernels.iter().try_for_each(|kernel| {
                launch(&queue, host, kernel, &self.values(from, to), (self.count.div_ceil(each), group))
            })
        })
    }
}
