//! Arrays and numbers as other types. Halves go by way of floats, and complex numbers are joined from their parts.

use std::sync::Arc;

use opencl_rb_compiler::function::Function;
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
use smallvec::smallvec;

use crate::array::Array;
use crate::node::{Input, Node};
use crate::number::Number;
use crate::runtime::Session;

pub(crate) fn refuse_type<T>(operation: &str, ty: Type) -> Result<T> {
    let advice = if ty.is_complex() { "take its real, imag or abs" } else { "cast the array" };
    refuse!(Type, "{operation} does not apply to {ty} arrays; {advice} first")
}

impl Session<'_> {
    pub fn cast(&self, array: &Array, to: Type) -> Result<Array> {
        match array.ty == to {
            true => Ok(array.clone()),
            false => self.cast_node(array.node()?, self.runtime.supported(to)?).map(Array::of),
        }
    }

    /// Floats that were computed in the place of `original`, if that is a half. Any other result stays as it is.
    pub fn cast_back(&self, result: Array, original: Type) -> Result<Array> {
        if (result.ty, original) == (Type::Float, Type::Half) { self.cast(&result, original) } else { Ok(result) }
    }

    /// As reals or complex numbers that C computes with.
    pub(crate) fn inexact(&self, array: &Array) -> Result<Array> {
        self.cast(array, if array.ty.is_inexact() { array.ty.computed() } else { self.runtime.real() })
    }

    pub(crate) fn cast_node(&self, node: Arc<Node>, to: Type) -> Result<Arc<Node>> {
        let (from, shape) = (node.ty, node.shape.clone());
        let zero = |ty| self.number_input(Number::Integer(0), ty);
        let (function, inputs) = match (from, to) {
            _ if from == to => return Ok(node),
            (_, Type::Bool) if from.is_complex() => {
                (Function::Row(Op::Unequal, from), smallvec![node.into(), zero(from)?])
            }
            _ if from.is_complex() && !to.is_complex() => return refuse_type(&format!("a cast to {to}"), from),
            _ if to.is_complex() && !from.is_complex() => {
                let parts = smallvec![self.cast_node(node, to.part())?.into(), zero(to.part())?];
                (Function::Row(Op::Complex, to.part()), parts)
            }
            (Type::Half, Type::Float) | (Type::Float | Type::Double, Type::Half) => {
                (Function::Cast { from, to }, smallvec![node.into()])
            }
            (Type::Half, _) | (_, Type::Half) => return self.cast_node(self.cast_node(node, Type::Float)?, to),
            _ => {
                let bounds = node.bounds.or(from.is_integer().then(|| from.range()));
                let (cast, bounds) =
                    (Function::Cast { from, to }, bounds.filter(|&it| to.is_integer() && to.holds(it)));
                return self.lazy_node(Operation::Map(cast), smallvec![node.into()], (to, shape), bounds);
            }
        };
        self.lazy_node(Operation::Map(function), inputs, (to, shape), None)
    }

    pub(crate) fn number_input(&self, number: Number, ty: Type) -> Result<Input> {
        let (function, inputs) = match ty {
            Type::Half => {
                (Function::Cast { from: Type::Float, to: ty }, smallvec![Input::Number(number.to_half().fit(ty)?)])
            }
            _ if ty.is_complex() => {
                (Function::Row(Op::Complex, ty.part()), number.parts(ty)?.into_iter().map(Input::Number).collect())
            }
            _ => return number.fit(ty).map(Input::Number),
        };
        Ok(Node::lazy(Operation::Map(function), inputs, ty, Shape::new(), None).into())
    }
}
