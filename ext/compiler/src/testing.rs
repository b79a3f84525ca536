//! Small programs of floats, for the passes' tests.

use crate::function::{Fold, Function};
use crate::graph::{Builder, Graph, Id, Operand, Operation, Placement};
use crate::operations::Op;
use crate::shape::{self, Shape};
use crate::types::{Constant, Type};

#[derive(Default)]
pub struct Program(Builder, usize);

impl Program {
    fn shape(&self, id: Id) -> Shape {
        self.0.graph.nodes[id].shape.clone()
    }

    fn add(&mut self, operation: Operation, operands: &[Id], ty: Type, shape: Shape) -> Id {
        self.0.add(operation, &operands.iter().map(|&id| Operand::Node(id)).collect::<Vec<_>>(), ty, shape)
    }

    pub fn input(&mut self, shape: &[usize]) -> Id {
        self.1 += 1;
        self.0.input(
            self.1 - 1,
            self.1 - 1,
            Placement { strides: shape::row_major(shape), is_aligned: true },
            Type::Float,
            shape.into(),
        )
    }

    pub fn map(&mut self, op: Op, operands: &[Id]) -> Id {
        let rank = operands.iter().map(|&id| self.shape(id).len()).max().unwrap();
        let side = |back| operands.iter().filter_map(|&id| self.shape(id).into_iter().nth_back(back)).max().unwrap();
        let shape = (0..rank).rev().map(side).collect();
        self.add(Operation::Map(Function::Row(op, Type::Float)), operands, Type::Float, shape)
    }

    pub fn with_number(&mut self, op: Op, id: Id, number: f64) -> Id {
        let operands = [Operand::Node(id), Operand::Number(Constant::real(Type::Float, number))];
        self.0.add(Operation::Map(Function::Row(op, Type::Float)), &operands, Type::Float, self.shape(id))
    }

    pub fn reduce(&mut self, op: Op, id: Id, axes: &[usize]) -> Id {
        let (fold, mut shape) = (Fold::of(op, Type::Float), self.shape(id));
        axes.iter().for_each(|&axis| shape[axis] = 1);
        let ty = if fold.finds_position { Type::Long } else { Type::Float };
        self.add(Operation::Reduce(fold), &[id], ty, shape)
    }

    pub fn scan(&mut self, id: Id, axis: usize) -> Id {
        let scan = Operation::Scan { fold: Fold::of(Op::Add, Type::Float), axis: Some(axis), is_exclusive: false };
        self.add(scan, &[id], Type::Float, self.shape(id))
    }

    pub fn transpose(&mut self, id: Id) -> Id {
        let strides = shape::row_major(&self.shape(id)).into_iter().rev().collect();
        self.add(Operation::View(strides, 0), &[id], Type::Float, self.shape(id).into_iter().rev().collect())
    }

    /// Of a vector.
    pub fn run_of(&mut self, id: Id, start: i64, length: usize) -> Id {
        self.add(Operation::View([1][..].into(), start), &[id], Type::Float, [length][..].into())
    }

    pub fn product(&mut self, left: Id, right: Id) -> Id {
        let mut shape = self.shape(left);
        *shape.last_mut().unwrap() = *self.shape(right).last().unwrap();
        self.add(Operation::Product, &[left, right], Type::Float, shape)
    }

    pub fn softmax(&mut self, shape: &[usize; 2]) -> Id {
        let x = self.input(shape);
        let most = self.reduce(Op::Maximum, x, &[1]);
        let shifted = self.map(Op::Subtract, &[x, most]);
        let powers = self.map(Op::Exp, &[shifted]);
        let total = self.reduce(Op::Add, powers, &[1]);
        self.map(Op::Divide, &[powers, total])
    }

    pub fn nearest_centres(&mut self, points: usize, centres: usize, depth: usize) -> Id {
        let operands = [self.input(&[points, 1, depth]), self.input(&[1, centres, depth])];
        let gaps = self.map(Op::Subtract, &operands);
        let squares = self.map(Op::Square, &[gaps]);
        let distances = self.reduce(Op::Add, squares, &[2]);
        self.reduce(Op::Undercuts, distances, &[1])
    }

    pub fn finish(mut self, outputs: &[Id]) -> Graph {
        outputs.iter().for_each(|&id| self.0.output(id));
        self.0.graph
    }
}
