//! Arrays from nothing.

use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use smallvec::SmallVec;

use crate::array::Array;
use crate::elementwise::Operand;
use crate::layout::check_shape;
use crate::number::Number;
use crate::runtime::Session;

impl Session<'_> {
    pub fn empty(&self, ty: Type, shape: Shape) -> Result<Array> {
        check_shape(&shape)?;
        Ok(Array::owning(self.allocate(self.runtime.supported(ty)?, shape::count(&shape))?, ty, shape, None))
    }

    pub(crate) fn zeros(&self, ty: Type, shape: Shape) -> Result<Array> {
        let array = self.empty(ty, shape)?;
        self.assign(
            &array,
            Operand::Number(if ty == Type::Bool { Number::Bool(false) } else { Number::Integer(0) }),
            None,
        )?;
        Ok(array)
    }

    /// `start + i * step`, whose ends the type must hold. Integers are computed modulo 2**64, and reals as precisely
    /// as the device can.
    pub fn sequence(&self, ty: Type, count: usize, start: Number, step: Number) -> Result<Array> {
        check_shape(&[count])?;
        let wide = if self.runtime.supported(ty)?.is_inexact() { self.runtime.real() } else { Type::Ulong };
        let modular = |number| match number {
            Number::Integer(value) if !ty.is_inexact() => Number::Integer((value as u64).into()),
            other => other,
        };
        let positions =
            Array::of(self.lazy_node(Operation::Position, SmallVec::new(), (wide, [count][..].into()), None)?);
        let steps = self.apply(Op::Multiply, &[Operand::Array(&positions), Operand::Number(modular(step))])?;
        let array = self.cast(&self.apply(Op::Add, &[Operand::Array(&steps), Operand::Number(modular(start))])?, ty)?;
        self.with_stored(&array, |stored| {
            if let (Number::Integer(start), Number::Integer(step), true) = (start, step, ty.is_integer()) {
                let last = start + step * count.saturating_sub(1) as i128;
                stored.bounds = Some((start.min(last), start.max(last)));
            }
            Ok(())
        })?;
        Ok(array)
    }
}
