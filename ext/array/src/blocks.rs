//! A block of Ruby as lazy nodes: the operations of its formula, or else one call of its routine.

use std::sync::Arc;

use opencl_rb_compiler::function::{Function, Routine, Slot};
use opencl_rb_compiler::graph::Operation;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::ruby::{Calculation, Formula, Step};
use opencl_rb_compiler::shape::Shape;
use opencl_rb_core::Result;
use smallvec::{SmallVec, smallvec};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::layout::{broadcast, check_shape};
use crate::node::{Input, Node};
use crate::runtime::Session;

/// What a block is given for one of its slots.
pub enum Given<'a> {
    Operand(Operand<'a>),
    /// Each element's own, along this axis.
    Position(usize),
}

fn copy_of(input: &Input) -> Input {
    match input {
        Input::Node(node) => Arc::clone(node).into(),
        Input::Number(number) => Input::Number(*number),
    }
}

impl Session<'_> {
    pub fn call_block(&self, calculation: &Calculation, given: &[Given], shape: Shape) -> Result<Array> {
        check_shape(&shape)?;
        let (routine, mut inputs) = (&calculation.routine, Vec::new());
        for (given, slot) in given.iter().zip(&routine.slots) {
            inputs.push(match (given, *slot) {
                (Given::Operand(Operand::Array(array)), Slot::Memory(_)) => self.whole(array)?.into(),
                (Given::Operand(Operand::Array(array)), Slot::Value(ty)) => self.cast_node(array.node()?, ty)?.into(),
                (Given::Operand(Operand::Number(number)), Slot::Value(ty) | Slot::Memory(ty)) => {
                    Input::Number(number.fit(ty)?)
                }
                (Given::Position(axis), Slot::Value(ty) | Slot::Memory(ty)) => {
                    let sides = (*axis..shape.len()).map(|at| if at == *axis { shape[at] } else { 1 }).collect();
                    self.lazy_node(Operation::Position, SmallVec::new(), (ty, sides), None)?.into()
                }
            });
        }
        let result = match &calculation.formula {
            Some(formula) => self.follow(formula, routine, &inputs)?,
            None => self.map_node(Function::Routine(routine.clone()), inputs.into_iter().collect())?.into(),
        };
        // A copy has the whole shape, and storage that is not an operand's.
        let ty = match &result {
            Input::Node(node) => node.ty,
            Input::Number(number) => number.ty,
        };
        let whole =
            self.lazy_node(Operation::Map(Function::Row(Op::Copy, ty)), smallvec![result], (ty, shape), None)?;
        self.cast_node(whole, routine.result).map(Array::of)
    }

    /// Its elements, as a node that lies in row-major order once it is stored.
    fn whole(&self, array: &Array) -> Result<Arc<Node>> {
        if array.size() == 0 {
            return self.empty(array.ty, smallvec![1])?.node();
        }
        if array.layout.is_contiguous() { array.node() } else { self.lazy_copy(array)?.node() }
    }

    fn map_node(&self, function: Function, inputs: SmallVec<[Input; 3]>) -> Result<Arc<Node>> {
        let mut shape = Shape::new();
        for (at, input) in inputs.iter().enumerate() {
            if let (Input::Node(node), false) = (input, function.takes_whole(at)) {
                shape = broadcast(&shape, &node.shape)?;
            }
        }
        let ty = function.result();
        self.lazy_node(Operation::Map(function), inputs, (ty, shape), None)
    }

    fn follow(&self, formula: &Formula, routine: &Arc<Routine>, inputs: &[Input]) -> Result<Input> {
        let mut done = Vec::with_capacity(formula.len());
        for step in formula {
            let apply = |function, operands: &[usize]| {
                self.map_node(function, operands.iter().map(|&it| copy_of(&done[it])).collect())
            };
            done.push(match step {
                Step::Parameter(at) => copy_of(&inputs[*at]),
                Step::Constant(constant) => Input::Number(*constant),
                Step::Apply(function, operands) => apply(function.clone(), operands)?.into(),
                Step::Guard(number, ty, operands) => {
                    apply(Function::Guard(routine.clone(), *number, *ty), operands)?.into()
                }
            });
        }
        Ok(done.swap_remove(formula.len() - 1))
    }
}
