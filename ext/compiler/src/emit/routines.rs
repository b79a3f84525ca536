//! The call of an array's block, lane by lane, and what becomes of its faults.

use std::sync::Arc;

use super::writer::Writer;
use crate::function::Routine;
use crate::ir::{Callee, Expr, Statement, Ty, Unroll};
use crate::plan::Place;
use crate::types::{Constant, Type};

impl Writer<'_> {
    pub fn call_routine(&mut self, routine: &Arc<Routine>, operands: &[Expr]) -> Expr {
        let (scalar, lanes) = (routine.result.storage(), operands.iter().map(|it| it.ty().lanes).max().unwrap_or(1));
        if lanes == 1 {
            return self.call_once(routine, operands.to_vec());
        }
        let (results, lane) = (self.variable("results", Ty { scalar, lanes }), self.variable("lane", Type::Int));
        let (at, mut picks) = (Expr::from(&lane), Vec::new());
        self.block.push(Statement::Declare((&results).into()));
        for operand in operands {
            picks.push(match operand.ty().lanes {
                1 => operand.clone(),
                _ => Expr::Item([self.name("lanes", operand.clone()), at.clone()].into()),
            });
        }
        let body = self.nested(|writer| {
            let result = writer.call_once(routine, picks);
            writer.block.push(Statement::Assign(Expr::Element(results.clone(), at.clone().into()), result));
        });
        let (condition, next) = (at.is_below(lanes), at + 1);
        self.block.push(Statement::For {
            variable: lane,
            first: 0.into(),
            condition,
            next,
            unroll: Unroll::By(1),
            body,
        });
        Expr::Variable(results)
    }

    fn call_once(&mut self, routine: &Arc<Routine>, mut operands: Vec<Expr>) -> Expr {
        let call = |operands: Vec<_>| {
            Expr::Call(Callee::Routine(routine.clone()), operands.into(), routine.result.storage().into())
        };
        if routine.faults.is_empty() {
            return call(operands);
        }
        let fault = self.name("fault", fault_numbered(0));
        operands.push(Expr::AddressOf(fault.clone().into()));
        let result = self.name("result", call(operands));
        self.fail_if(Expr::Lane(fault.clone().into(), 0), routine, fault);
        result
    }

    pub fn guard(&mut self, routine: &Routine, number: u32, operands: &[Expr]) -> Expr {
        self.fail_if(Expr::Any(operands[0].clone().into()), routine, fault_numbered(number));
        operands[1].widened(operands[0].ty().lanes.max(operands[1].ty().lanes))
    }

    fn fail_if(&mut self, condition: Expr, routine: &Routine, fault: Expr) {
        let (flag, id) = (self.buffer(Place::Fault, Type::Int, true), Constant::integer(Type::Uint, routine.id.into()));
        let call = Expr::Call(Callee::Failure, [(&flag).into(), Expr::Constant(id), fault].into(), Type::Int.into());
        self.block.push(Statement::when(condition, vec![Statement::Evaluate(call)]));
    }
}

fn fault_numbered(number: u32) -> Expr {
    Expr::Lanes([number, 0, 0, 0].map(|word| Expr::Constant(Constant::integer(Type::Ulong, word.into()))).into())
}
