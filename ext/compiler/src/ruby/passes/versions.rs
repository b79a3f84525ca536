//! Gives a short loop a quick copy, which runs first and hands over to the checked one at the first doubt. The copy has
//! no checks of its own counter, since the two ends tell whether any can fail, and no code for a stray index.

use super::parts::{mentioned, statements};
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

/// For a `For` whose counter rises from a start that reads no memory, and stays below `end`, or at it if that
/// `is_reached`. `resume` is a spare variable of the counter's type.
pub fn versioned(mut checked: Statement, (end, is_reached): (&Expr, bool), checks: &[Check], resume: Expr) -> Block {
    let mut quick = checked.clone();
    let Statement::For { variable, first, next, body, .. } = &mut quick else { return vec![checked] };
    let is_simple = |(at, it): (usize, &Statement)| {
        at < MOST_STATEMENTS
            && !it.is_loop()
            && !matches!(it, Statement::Label(_) | Statement::Barrier(_) | Statement::Break)
    };
    if !statements(body).enumerate().all(is_simple) {
        return vec![checked];
    }
    let own: Vec<_> = checks.iter().filter(|check| check.index == (&*variable).into()).collect();
    remove(body, &own);
    if !leave_at_doubts(body, checks) && own.is_empty() {
        return vec![checked];
    }
    body.push(Statement::Assign(resume.clone(), next.clone()));
    let start = Statement::Assign(resume.clone(), first.clone());
    if !own.is_empty() {
        let is_safe = all_within(first, (end, is_reached), &own);
        quick = Statement::when(is_safe, vec![quick]);
    }
    if let Statement::For { first, .. } = &mut checked {
        *first = resume;
    }
    vec![start, quick, checked]
}

fn all_within(first: &Expr, (end, is_reached): (&Expr, bool), checks: &[&Check]) -> Expr {
    let mut is_safe = first.with(Op::AtLeast, &Expr::Constant(Constant::integer(first.ty().scalar, 0)));
    for (at, check) in checks.iter().enumerate() {
        let ty = end.ty().scalar.promote(check.size.ty().scalar, Type::Long);
        if checks[..at].iter().all(|earlier| earlier.size != check.size) {
            is_safe =
                is_safe.and(&end.cast(ty).with(if is_reached { Op::Less } else { Op::AtMost }, &check.size.cast(ty)));
        }
    }
    is_safe
}

fn remove(block: &mut Block, checks: &[&Check]) {
    block.retain(
        |it| !matches!(it, Statement::If { condition, .. } if checks.iter().any(|check| check.condition == *condition)),
    );
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| remove(inner, checks));
}

/// Turns checks into `break`s, as far into the pass as it could be begun again with the same outcome. Says whether it
/// turned any.
fn leave_at_doubts(body: &mut Block, checks: &[Check]) -> bool {
    let mut has_turned = false;
    for at in 0..body.len() {
        let (earlier, rest) = body.split_at_mut(at);
        match &mut rest[0] {
            Statement::If { condition, then, .. } if checks.iter().any(|check| check.condition == *condition) => {
                (*then, has_turned) = (vec![Statement::Break], true);
            }
            Statement::Assign(Expr::Variable(target), value)
                if !value.has_effects()
                    && mentioned(earlier).chain(value.variables().map(|it| &it.name)).all(|it| *it != target.name) => {}
            _ => break,
        }
    }
    has_turned
}
