//! A block without loops or memory, as operations of the arrays' own table. Those fuse, share work and run in
//! vectors. Both arms of each branch are computed, and one is picked.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::function::Function;
use crate::ir::{Callee, Expr, Operator, Procedure, Statement};
use crate::operations::Op;
use crate::types::{Constant, Type};

/// A longer one would be cut into several kernels.
const LONGEST: usize = 64;
const RETURN: &str = "return";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// By its place among the entry's parameters.
    Parameter(usize),
    Constant(Constant),
    /// To earlier steps.
    Apply(Function, Vec<usize>),
    /// Gives the second step, of this type, and has the fault of this number where the first is true.
    Guard(u32, Type, Vec<usize>),
}

/// Each step comes after those that it needs, and the last is the result.
pub type Formula = Vec<Step>;

impl Step {
    fn operands(&mut self) -> &mut [usize] {
        if let Self::Apply(_, operands) | Self::Guard(.., operands) = self { operands } else { &mut [] }
    }
}

#[derive(Clone)]
struct Path {
    /// The step that is true where it is taken. `None` for everywhere.
    condition: Option<usize>,
    variables: IndexMap<Rc<str>, usize>,
}

struct Tracer<'a> {
    procedures: &'a [Procedure],
    steps: IndexSet<Step>,
    types: Vec<Type>,
    faults: Vec<(usize, u32)>,
    path: Option<Path>,
    jumps: FxHashMap<Rc<str>, Path>,
}

/// The last procedure calls the others.
pub fn of(procedures: &[Procedure]) -> Option<Formula> {
    let mut tracer = Tracer {
        procedures,
        steps: IndexSet::new(),
        types: Vec::new(),
        faults: Vec::new(),
        path: None,
        jumps: FxHashMap::default(),
    };
    let entry = procedures.last()?;
    let given =
        entry.parameters.iter().enumerate().map(|(at, it)| tracer.add(Step::Parameter(at), it.variable.ty.scalar));
    let given: Vec<_> = given.collect::<Option<_>>()?;
    let mut result = tracer.procedure(entry, &given, None)?;
    for (is_bad, number) in std::mem::take(&mut tracer.faults) {
        let ty = tracer.types[result];
        result = tracer.add(Step::Guard(number, ty, vec![is_bad, result]), ty)?;
    }
    let (mut steps, mut needed) = (Vec::from_iter(tracer.steps), BTreeSet::from([result]));
    for at in (0..=result).rev() {
        if needed.contains(&at) {
            needed.extend(steps[at].operands().iter());
        }
    }
    steps.iter_mut().flat_map(Step::operands).for_each(|operand| *operand = needed.range(..*operand).count());
    Some(needed.iter().map(|&at| steps[at].clone()).collect())
}

impl Tracer<'_> {
    fn add(&mut self, step: Step, ty: Type) -> Option<usize> {
        let (at, is_new) = self.steps.insert_full(step);
        self.types.extend(is_new.then_some(ty));
        (at < LONGEST).then_some(at)
    }

    fn cast(&mut self, step: usize, to: Type) -> Option<usize> {
        match (self.types[step], &self.steps[step]) {
            (from, _) if from == to => Some(step),
            (_, Step::Apply(Function::Cast { from: Type::Bool, .. }, truth)) if to == Type::Bool => Some(truth[0]),
            (from, _) => self.add(Step::Apply(Function::Cast { from, to }, vec![step]), to),
        }
    }

    fn apply(&mut self, function: Function, operands: &[usize]) -> Option<usize> {
        if let (Function::Cast { to, .. }, [only]) = (&function, operands) {
            return self.cast(*only, *to);
        }
        let operands =
            operands.iter().zip(function.parameters()).map(|(&step, ty)| self.cast(step, ty)).collect::<Option<_>>()?;
        let ty = function.result();
        self.add(Step::Apply(function, operands), ty)
    }

    fn logic(&mut self, op: Op, operands: &[usize]) -> Option<usize> {
        self.apply(Function::Row(op, Type::Bool), operands)
    }

    fn procedure(&mut self, procedure: &Procedure, arguments: &[usize], condition: Option<usize>) -> Option<usize> {
        let variables =
            procedure.parameters.iter().map(|it| it.variable.name.clone()).zip(arguments.iter().copied()).collect();
        let around = (self.path.replace(Path { condition, variables }), std::mem::take(&mut self.jumps));
        self.block(&procedure.body)?;
        self.arrive(&RETURN.into())?;
        let result = *self.path.as_ref()?.variables.get(RETURN)?;
        (self.path, self.jumps) = around;
        Some(result)
    }

    fn arrive(&mut self, label: &Rc<str>) -> Option<()> {
        let other = self.jumps.remove(label);
        self.merge(other, None)
    }

    /// `is_other` tells the two apart, if the other's own condition is not to.
    fn merge(&mut self, other: Option<Path>, is_other: Option<usize>) -> Option<()> {
        let (Some(mut own), Some(other)) = (self.path.clone(), other.as_ref()) else {
            self.path = self.path.take().or(other);
            return Some(());
        };
        for (name, &step) in &other.variables {
            let mine = *own.variables.entry(name.clone()).or_insert(step);
            if mine != step {
                own.variables[name] =
                    self.apply(Function::Select(self.types[step]), &[is_other.or(other.condition)?, step, mine])?;
            }
        }
        own.condition = Some(self.logic(Op::Or, &[own.condition?, other.condition?])?);
        self.path = Some(own);
        Some(())
    }

    fn narrow(&mut self, mut path: Path, condition: usize) -> Option<Path> {
        path.condition =
            Some(path.condition.map_or(Some(condition), |known| self.logic(Op::And, &[known, condition]))?);
        Some(path)
    }

    fn go_to(&mut self, label: &Rc<str>) -> Option<()> {
        self.arrive(label)?;
        self.jumps.extend(self.path.take().map(|path| (label.clone(), path)));
        Some(())
    }

    fn set(&mut self, name: &Rc<str>, step: usize) -> Option<()> {
        self.path.as_mut().map(|path| _ = path.variables.insert(name.clone(), step))
    }

    fn block(&mut self, block: &[Statement]) -> Option<()> {
        for statement in block {
            match statement {
                Statement::Label(label) => self.arrive(label)?,
                _ if self.path.is_none() => {}
                Statement::Let(variable, value) | Statement::Assign(Expr::Variable(variable), value) => {
                    let step = self.step(value)?;
                    self.set(&variable.name, step)?;
                }
                // A fault, if it has no details. What follows it makes no difference.
                Statement::Assign(Expr::Pointee(_), Expr::Lanes(lanes))
                    if lanes[1..].iter().all(|it| *it == 0.into()) =>
                {
                    let Expr::Constant(number) = lanes[0] else { return None };
                    self.faults.push((self.path.take()?.condition?, number.bits as u32));
                }
                Statement::If { condition: Expr::Lane(..), .. } => {}
                Statement::If { condition, then, otherwise } => self.branch(condition, then, otherwise)?,
                Statement::Goto(label) => self.go_to(label)?,
                Statement::Return(Some(value)) => {
                    let step = self.step(value)?;
                    self.path.as_mut()?.variables = IndexMap::from([(RETURN.into(), step)]);
                    self.go_to(&RETURN.into())?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn branch(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) -> Option<()> {
        let (holds, before) = (self.step(condition)?, self.path.clone()?);
        let (fails, jumps) = (self.logic(Op::Not, &[holds])?, self.jumps.len());
        self.path = self.narrow(before.clone(), holds);
        self.block(then)?;
        let other = self.narrow(before.clone(), fails)?;
        let taken = self.path.replace(other);
        self.block(otherwise)?;
        self.merge(taken, Some(holds))?;
        if let (Some(path), 0, 0, []) = (&mut self.path, jumps, self.jumps.len(), &self.faults[..]) {
            path.condition = before.condition;
        }
        Some(())
    }

    fn step(&mut self, expression: &Expr) -> Option<usize> {
        let ty = expression.ty().scalar;
        if let Expr::Call(Callee::Procedure(name), arguments, _) = expression {
            let callee = self.procedures.iter().find(|procedure| procedure.name == *name)?;
            let arguments: Vec<_> = arguments.iter().map(|argument| self.step(argument)).collect::<Option<_>>()?;
            return self.procedure(callee, &arguments, self.path.as_ref()?.condition);
        }
        let operands: Vec<_> = expression.operands().into_iter().map(|it| self.step(it)).collect::<Option<_>>()?;
        match expression {
            Expr::Variable(variable) => self.path.as_ref()?.variables.get(&variable.name).copied(),
            Expr::Constant(constant) => self.add(Step::Constant(*constant), ty),
            Expr::Apply(function, _) => self.apply(function.clone(), &operands),
            Expr::Choice(_) => self.apply(Function::Select(ty), &operands),
            Expr::Not(_) => self.logic(Op::Not, &operands),
            Expr::Scalar(operator, _) => self.apply(Function::Row(row(*operator)?, ty), &operands),
            Expr::Call(Callee::BuiltIn(name), ..) if &**name == "__builtin_expect" => operands.first().copied(),
            _ => None,
        }
    }
}

fn row(operator: Operator) -> Option<Op> {
    Some(match operator {
        Operator::Add => Op::Add,
        Operator::Subtract => Op::Subtract,
        Operator::Multiply => Op::Multiply,
        Operator::Mask | Operator::Both => Op::And,
        Operator::Either => Op::Or,
        // A division or a shift by a constant is far quicker in a function, where the driver's compiler sees that.
        _ => return None,
    })
}
