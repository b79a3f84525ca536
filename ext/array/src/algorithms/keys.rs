//! What the sorts share: keys as ordered bits, and rows along the last axis.

use std::fmt::Display;

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;

use super::written::source;
use crate::array::Array;
use crate::casts::refuse_type;
use crate::elementwise::Operand;
use crate::folds::check_axes;
use crate::launch::Value;
use crate::number::Number;
use crate::runtime::Session;

pub fn keyed_source(
    label: &'static str,
    ty: Type,
    macros: &[(&str, &dyn Display)],
    file: &str,
    values: &[Value],
) -> Source {
    let infinite = match ty {
        Type::Float => "0x7F800000U",
        Type::Double => "0x7FF0000000000000UL",
        _ => "0",
    };
    let common: [(_, &dyn Display); 3] =
        [("KEY", &ty.unsigned()), ("SIGNED", &u8::from(ty.is_signed())), ("INFINITE", &infinite)];
    source(label, &[&common, macros].concat(), &[include_str!("keys.cl"), file], values)
}

impl Session<'_> {
    /// Gives `work` the array with that axis last, and puts the axes of its results back.
    pub(crate) fn by_rows<const N: usize>(
        &self,
        array: &Array,
        axis: usize,
        work: impl FnOnce(&Array) -> Result<[Array; N]>,
    ) -> Result<[Array; N]> {
        check_axes(array, &[axis])?;
        let rank = array.shape().len();
        // A kernel may have left any byte for true.
        let keys = match array.ty {
            Type::Bool => self.apply(Op::Unequal, &[Operand::Array(array), Operand::Number(Number::Bool(false))])?,
            ty if ty.is_complex() => return refuse_type("sorting", ty),
            ty => self.cast(array, ty.computed())?,
        };
        let there: Vec<_> = (0..rank).filter(|&other| other != axis).chain([axis]).collect();
        let back: Vec<_> = (0..axis).chain([rank - 1]).chain(axis..rank - 1).collect();
        let mut results = work(&keys.view(keys.layout.permuted(&there)))?;
        for result in &mut results {
            *result = self.cast_back(result.clone(), array.ty)?;
            if axis < rank - 1 {
                *result = self.copy(&result.view(result.layout.permuted(&back)))?;
            }
        }
        Ok(results)
    }
}
