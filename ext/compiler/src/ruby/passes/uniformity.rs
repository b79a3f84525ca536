//! Finds a barrier that some of a group's work-items may reach and others not, which would hang or crash a device.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Callee, Expr, Procedure, Statement, WorkItem};

type Name = Rc<str>;

/// Stands for a procedure's end among its labels, and for its result among its variables.
const RETURN: &str = "return";

struct Analysis<'a> {
    procedures: &'a [Procedure],
    private_arrays: &'a FxHashSet<Name>,
    /// Whether the results differ, by the procedure, whether each argument does, and whether only some call it.
    known: FxHashMap<(Name, Vec<bool>, bool), bool>,
    culprit: Option<Name>,
}

#[derive(Default)]
struct Frame {
    /// The variables whose values may differ within a group.
    differing: FxHashSet<Name>,
    /// The labels that only some have jumped to.
    parted: FxHashSet<Name>,
}

/// Gives the label that stands before it. The last procedure is the kernel.
pub fn divided_barrier(procedures: &[Procedure], private_arrays: &FxHashSet<Name>) -> Option<Name> {
    let mut analysis = Analysis { procedures, private_arrays, known: FxHashMap::default(), culprit: None };
    analysis.procedure(procedures.last()?, Vec::new(), false);
    analysis.culprit
}

impl Analysis<'_> {
    fn procedure(&mut self, procedure: &Procedure, arguments: Vec<bool>, is_divided: bool) -> bool {
        let key = (procedure.name.clone(), arguments, is_divided);
        if let Some(&differs) = self.known.get(&key) {
            return differs;
        }
        let differing = procedure.parameters.iter().zip(&key.1).filter(|it| *it.1).map(|it| it.0.variable.name.clone());
        let mut frame = Frame { differing: differing.collect(), ..Frame::default() };
        self.block(&procedure.body, &mut frame, is_divided);
        *self.known.entry(key).or_insert(frame.differing.contains(RETURN))
    }

    fn block(&mut self, block: &[Statement], frame: &mut Frame, around: bool) {
        for (at, statement) in block.iter().enumerate() {
            let is_divided = around || !frame.parted.is_empty();
            match statement {
                Statement::Assign(target, value) => {
                    let differs = self.differs(value, frame, is_divided) || is_divided;
                    if differs {
                        frame.differing.extend(assigned(target));
                    }
                }
                Statement::Evaluate(value) => _ = self.differs(value, frame, is_divided),
                Statement::If { condition, then, otherwise } => {
                    let is_divided = self.differs(condition, frame, is_divided) || is_divided;
                    let before = frame.parted.clone();
                    self.block(then, frame, is_divided);
                    let parted = std::mem::replace(&mut frame.parted, before);
                    self.block(otherwise, frame, is_divided);
                    frame.parted.extend(parted);
                }
                Statement::For { body, .. } | Statement::While(_, body) => loop {
                    let before = (frame.differing.len(), frame.parted.len());
                    let differs = statement.expressions().into_iter().any(|it| self.differs(it, frame, is_divided));
                    if let (Statement::For { variable, .. }, true) = (statement, differs) {
                        frame.differing.insert(variable.name.clone());
                    }
                    self.block(body, frame, differs || is_divided);
                    if before == (frame.differing.len(), frame.parted.len()) {
                        break;
                    }
                },
                Statement::Goto(label) => frame.parted.extend(is_divided.then(|| label.clone())),
                Statement::Label(label) => _ = frame.parted.remove(label),
                Statement::Return(value) => {
                    if is_divided || value.as_ref().is_some_and(|value| self.differs(value, frame, false)) {
                        frame.differing.insert(RETURN.into());
                    }
                    frame.parted.extend(is_divided.then(|| RETURN.into()));
                }
                Statement::Barrier(_) if is_divided && self.culprit.is_none() => {
                    if let Some(Statement::Label(label)) = block[..at].last() {
                        self.culprit = Some(label.clone());
                    }
                }
                _ => {}
            }
        }
    }

    fn differs(&mut self, expression: &Expr, frame: &mut Frame, is_divided: bool) -> bool {
        let operands: Vec<_> =
            expression.operands().into_iter().map(|it| self.differs(it, frame, is_divided)).collect();
        match expression {
            Expr::WorkItem(WorkItem::GlobalId | WorkItem::LocalId, ..) | Expr::Call(Callee::Atomic(..), ..) => true,
            Expr::Variable(variable) => frame.differing.contains(&variable.name),
            Expr::Element(array, _) if self.private_arrays.contains(&array.name) => true,
            Expr::Call(Callee::Procedure(name), arguments, _) => {
                let callee = self.procedures.iter().find(|procedure| procedure.name == *name);
                let differs = callee.is_none_or(|callee| self.procedure(callee, operands, is_divided));
                let results = arguments.iter().filter(|it| differs && matches!(it, Expr::AddressOf(_)));
                frame.differing.extend(results.flat_map(Expr::variables).map(|it| it.name.clone()));
                differs
            }
            _ => operands.contains(&true),
        }
    }
}

fn assigned(target: &Expr) -> Option<Name> {
    match target {
        Expr::Variable(variable) => Some(variable.name.clone()),
        Expr::Pointee(_) => Some(RETURN.into()),
        Expr::Element(..) => None,
        part => assigned(part.operands().first()?),
    }
}
