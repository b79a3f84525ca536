//! Keeps loops from the parts of drivers' optimizers that get them wrong.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::parts::statements;
use crate::ir::{Block, Callee, Expr, Procedure, Statement, WorkItem};
use crate::operations::Op;
use crate::target::Target;
use crate::types::{Constant, Type};

type Names = FxHashSet<Rc<str>>;

/// Each procedure comes after those that it calls.
pub fn shield(procedures: &mut [Procedure], is_kernel: bool, target: &Target) {
    if target.mishandles_uniform_loops && !(is_kernel && is_plain(procedures)) {
        let mut waiting = Names::default();
        for procedure in procedures.iter_mut() {
            separate(&mut procedure.body, &waiting);
            if waits(&procedure.body, &waiting) {
                waiting.insert(procedure.name.clone());
            }
        }
    }
    if target.misvectorizes_loops {
        procedures.iter_mut().for_each(|procedure| keep_scalar(&mut procedure.body));
    }
}

/// With no jump, and no loop in a branch, the driver's way with uniform loops is sound, and faster.
fn is_plain(procedures: &[Procedure]) -> bool {
    let has_loop = |block: &[Statement]| statements(block).any(Statement::is_loop);
    let Some((entry, functions)) = procedures.split_last() else { return true };
    functions.iter().all(|function| !has_loop(&function.body))
        && statements(&entry.body).all(|statement| match statement {
            Statement::If { then, otherwise, .. } => !has_loop(then) && !has_loop(otherwise),
            other => {
                !matches!(other, Statement::Goto(_) | Statement::Return(_) | Statement::Break | Statement::Continue)
            }
        })
}

fn waits(block: &[Statement], waiting: &Names) -> bool {
    statements(block).any(|statement| {
        let mut parts = statement.expressions().into_iter().flat_map(Expr::descendants);
        matches!(statement, Statement::Barrier(_))
            || parts.any(|part| matches!(part, Expr::Call(Callee::Procedure(name), ..) if waiting.contains(name)))
    })
}

/// Puts each loop without a barrier under a condition that always holds, but that seems to differ among work-items.
fn separate(block: &mut Block, waiting: &Names) {
    for statement in block {
        if statement.is_loop() && !waits(std::slice::from_ref(statement), waiting) {
            let id = Expr::WorkItem(WorkItem::LocalId, 0, Type::Long);
            let condition = id.with(Op::AtLeast, &Expr::Constant(Constant::integer(Type::Long, 0)));
            *statement = Statement::when(condition, vec![statement.clone()]);
        } else {
            statement.blocks_mut().into_iter().for_each(|inner| separate(inner, waiting));
        }
    }
}

fn keep_scalar(block: &mut Block) {
    for at in (0..block.len()).rev() {
        block[at].blocks_mut().into_iter().for_each(keep_scalar);
        if block[at].is_loop() {
            block.insert(at, Statement::Pragma("clang loop vectorize(disable)"));
        }
    }
}
