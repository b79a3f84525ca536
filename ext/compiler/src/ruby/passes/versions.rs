//! Takes the checks of a loop's own counter out of the loop. Its two ends tell whether any can fail, and if none can,
//! a copy without them runs.

use super::parts::statements;
use crate::ir::{Block, Expr, Statement};
use crate::operations::Op;
use crate::types::{Constant, Type};

/// A longer body gains little, and is not worth having twice.
const MOST_STATEMENTS: usize = 48;

/// The check of an index that is a variable.
pub struct Check {
    pub index: Expr,
    pub size: Expr,
    /// Of its `If`.
    pub condition: Expr,
}

/// For a `For` whose counter rises from a start that reads no memory, and stays below `end`, or at it if that `is_reached`.
pub fn versioned(repeated: Statement, (end, is_reached): (&Expr, bool), checks: &[Check]) -> Statement {
    let Statement::For { variable, first, body, .. } = &repeated else { return repeated };
    let own: Vec<_> = checks.iter().filter(|check| check.index == variable.into()).collect();
    let is_simple = |(at, it): (usize, &Statement)| {
        at < MOST_STATEMENTS && !it.is_loop() && !matches!(it, Statement::Label(_) | Statement::Barrier(_))
    };
    if own.is_empty() || !statements(body).enumerate().all(is_simple) {
        return repeated;
    }
    let mut is_safe = first.with(Op::AtLeast, &Expr::Constant(Constant::integer(first.ty().scalar, 0)));
    for (at, check) in own.iter().enumerate() {
        let ty = end.ty().scalar.promote(check.size.ty().scalar, Type::Long);
        if own[..at].iter().all(|earlier| earlier.size != check.size) {
            is_safe =
                is_safe.and(&end.cast(ty).with(if is_reached { Op::Less } else { Op::AtMost }, &check.size.cast(ty)));
        }
    }
    let mut quick = repeated.clone();
    quick.blocks_mut().into_iter().for_each(|body| remove(body, &own));
    Statement::If { condition: is_safe, then: vec![quick], otherwise: vec![repeated] }
}

fn remove(block: &mut Block, checks: &[&Check]) {
    block.retain(
        |it| !matches!(it, Statement::If { condition, .. } if checks.iter().any(|check| check.condition == *condition)),
    );
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| remove(inner, checks));
}
