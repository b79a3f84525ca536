//! Where values belong among sorted ones.

use std::fmt::Display;

use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};

use super::written::{independent, index_type, source};
use crate::array::Array;
use crate::casts::refuse_type;
use crate::launch::Value;
use crate::runtime::Session;

/// What a GPU's group keeps at hand of the sorted elements.
const HEAP_BYTES: usize = 16 << 10;

impl Session<'_> {
    /// The first place at which each value could go, or with `is_right` the last.
    pub fn searchsorted(&self, sorted: &Array, values: &Array, is_right: bool) -> Result<Array> {
        let &[length] = &sorted.shape()[..] else {
            refuse!(Argument, "searchsorted needs one dimension, not shape {:?}", sorted.shape())
        };
        let real = self.runtime.real();
        let ty = match sorted.ty.promote(values.ty, real) {
            ty if ty.is_complex() => return refuse_type("searchsorted", ty),
            // A float would take neighbouring integers for one.
            Type::Float if sorted.ty.is_integer() || values.ty.is_integer() => real,
            ty => ty.computed().storage(),
        };
        if length == 0 || values.size() == 0 {
            return self.zeros(Type::Long, values.shape().clone());
        }
        let (places, index) = (self.allocate(Type::Long, values.size())?, index_type(length));
        let (elements, wanted) = (self.in_order(&self.cast(sorted, ty)?)?, self.in_order(&self.cast(values, ty)?)?);
        self.run_written(|target| {
            let arguments = vec![
                Value::Writes(&places, Type::Long),
                Value::Reads(&elements.0, ty),
                Value::integer(Type::Ulong, elements.1),
                Value::integer(index, length),
                Value::Reads(&wanted.0, ty),
                Value::integer(Type::Ulong, wanted.1),
                Value::integer(Type::Ulong, values.size()),
            ];
            let levels = (HEAP_BYTES.min(target.local_memory / 2) / ty.size()).ilog2();
            let has_heap = !target.is_cpu() && length >> levels > 0 && values.size() >> levels >= target.compute_units;
            let each = if target.is_cpu() { 8 } else { 4 };
            let macros: [(_, &dyn Display); 5] = [
                ("T", &ty),
                ("INDEX", &index),
                ("RIGHT", &u8::from(is_right)),
                ("EACH", &each),
                ("LEVELS", &if has_heap { levels } else { 0 }),
            ];
            let source = source("searchsorted", &macros, &[include_str!("search.cl")], &arguments);
            let (groups, size) = independent(values.size().div_ceil(each), target);
            (source, arguments, (if has_heap { groups.min(6 * target.compute_units) } else { groups }, size))
        })?;
        Ok(Array::owning(places, Type::Long, values.shape().clone(), Some((0, length as i128))))
    }
}
