//! Launches a hand-written kernel.

use std::fmt::Display;
use std::sync::Arc;

use opencl_rb_compiler::graph::NARROW;
use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::memory::Memory;

use crate::array::Array;
use crate::launch::{Range, Value, launch};
use crate::runtime::Session;

pub fn source(label: &'static str, macros: &[(&str, &dyn Display)], files: &[&str], values: &[Value]) -> Source {
    Source::written(label, macros, files, values.iter().map(Value::declaration).collect())
}

pub fn index_type(count: usize) -> Type {
    if count < NARROW { Type::Uint } else { Type::Ulong }
}

/// For work-items that need nothing of each other.
pub fn independent(items: usize, target: &Target) -> Range {
    let size = target.largest_group.min(256);
    (items.div_ceil(size), size)
}

impl Session<'_> {
    /// `design` gives the kernel, its arguments and its range for a target.
    pub(crate) fn run_written<'a>(&self, design: impl Fn(&Target) -> (Source, Vec<Value<'a>>, Range)) -> Result<()> {
        let queue = self.queue()?;
        let ((values, range), kernels) = self.fitting(|target| {
            let (source, values, range) = design(target);
            Ok(((values, range), vec![(source, range.1)]))
        })?;
        launch(&queue, self.host, &kernels[0], &values, range)
    }

    /// Builds the kernels that `design` gives for a target, and keeps each one's range.
    pub(crate) fn fitting_steps(
        &self,
        design: impl Fn(&Target) -> Vec<(Source, Range)>,
    ) -> Result<Vec<(Arc<Kernel>, Range)>> {
        let (ranges, kernels): (Vec<_>, _) = self.fitting(|target| {
            Ok(design(target).into_iter().map(|(source, range)| (range, (source, range.1))).unzip())
        })?;
        Ok(kernels.into_iter().zip(ranges).collect())
    }

    /// Tells the collector that the device has been given so many bytes to move.
    pub(crate) fn note_traffic(&self, bytes: usize) -> Result<()> {
        let each = if self.target().is_cpu() { 4e9 } else { 20e9 };
        self.context()?.collector.note_work(bytes as f64 / each / self.target().compute_units as f64);
        Ok(())
    }

    /// Memory with the elements in row-major order, and where they start there.
    pub(crate) fn in_order(&self, array: &Array) -> Result<(Arc<Memory>, usize)> {
        let array = if array.layout.is_contiguous() { array.clone() } else { self.copy(array)? };
        Ok((self.peek(&array)?.get()?, array.layout.offset))
    }
}
