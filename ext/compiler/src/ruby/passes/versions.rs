//! Gives a short loop a quick copy, which runs first and hands over to the checked one if it meets a doubt. The copy has
//! no checks of its own counter, since the two ends tell whether any can fail, and no code for a stray index.

use indexmap::IndexMap;

use super::parts::{mentioned, statements};
use crate::ir::{Block, Expr, Statement, Variable};
use crate::operations::Op;
use crate::types::{Constant, Type};

/// A longer body gains little, and is not worth having twice.
const MOST_STATEMENTS: usize = 48;

/// The check of an index.
pub struct Check {
    pub index: Expr,
    /// The variable that the access itself uses.
    pub at: Expr,
    /// A constant or a parameter.
    pub size: Expr,
    /// Of its `If`.
    pub condition: Expr,
}

/// What is known of a `For` whose counter rises from a start that reads no memory.
pub struct Counting<'a> {
    /// The counter stays below it, or at it if it `is_reached`.
    pub end: Expr,
    pub is_reached: bool,
    pub checks: &'a [Check],
    /// A GPU loads ahead for later passes, unless a pass may leave the loop.
    pub loads_ahead: bool,
    /// Gives a new variable of another's type, unless that is a struct.
    pub spare: &'a mut dyn FnMut(&str, &Variable) -> Option<Variable>,
}

pub fn versioned(mut checked: Statement, mut counting: Counting) -> Block {
    let mut quick = checked.clone();
    let Statement::For { variable, first, next, body, .. } = &mut quick else { return vec![checked] };
    let is_simple = |(at, it): (usize, &Statement)| {
        at < MOST_STATEMENTS
            && !it.is_loop()
            && !matches!(it, Statement::Label(_) | Statement::Barrier(_) | Statement::Break)
    };
    let resume = statements(body).enumerate().all(is_simple).then(|| (counting.spare)("resume", variable));
    let Some(resume) = resume.flatten() else { return vec![checked] };
    let (own, others): (Vec<_>, Vec<_>) = counting.checks.iter().partition(|check| check.index == (&*variable).into());
    let start = Statement::Assign((&resume).into(), first.clone());
    let mut conditions = counting.all_within(first, &own);
    remove(body, &own);
    let mut around = [Block::new(), Block::new()];
    if let Some(undoing) = counting.note_doubts(body, &others, &resume) {
        conditions.extend(others.iter().map(|check| check.size.with(Op::Greater, &zero(&check.size))));
        around = undoing;
    } else if !leave_at_doubts(body, &others) && own.is_empty() {
        return vec![checked];
    }
    body.push(Statement::Assign((&resume).into(), next.clone()));
    if let Statement::For { first, .. } = &mut checked {
        *first = Expr::Variable(resume);
    }
    let [before, after] = around;
    let mut quick = [before, vec![quick], after].concat();
    conditions.dedup();
    if let Some(is_safe) = conditions.into_iter().reduce(|all, next| all.and(&next)) {
        quick = vec![Statement::when(is_safe, quick)];
    }
    [vec![start], quick, vec![checked]].concat()
}

impl Counting<'_> {
    fn all_within(&self, first: &Expr, checks: &[&Check]) -> Vec<Expr> {
        let is_within = |check: &&Check| {
            let ty = self.end.ty().scalar.promote(check.size.ty().scalar, Type::Long);
            self.end.cast(ty).with(if self.is_reached { Op::Less } else { Op::AtMost }, &check.size.cast(ty))
        };
        let is_natural = checks.first().map(|_| first.with(Op::AtLeast, &zero(first)));
        is_natural.into_iter().chain(checks.iter().map(is_within)).collect()
    }

    /// Where a loop changes only variables, has its checks note a doubt and go on at index 0. Gives what must come
    /// before and after it, so that a doubt undoes it all.
    fn note_doubts(&mut self, body: &mut Block, checks: &[&Check], resume: &Variable) -> Option<[Block; 2]> {
        if !self.loads_ahead || checks.is_empty() {
            return None;
        }
        let mut bare = body.clone();
        remove(&mut bare, checks);
        let strayed = Expr::Variable((self.spare)("strayed", resume)?);
        let mut saving = vec![Statement::Assign(strayed.clone(), zero(&strayed))];
        let mut restoring = Block::new();
        for variable in carried(&bare)?.into_iter().chain([resume]) {
            let saved = Expr::Variable((self.spare)(&format!("{}_before", variable.name), variable)?);
            saving.push(Statement::Assign(saved.clone(), variable.into()));
            restoring.push(Statement::Assign(variable.into(), saved));
        }
        let note = Statement::Assign(strayed.clone(), Expr::Constant(Constant::integer(resume.ty.scalar, 1)));
        replace(body, checks, &|check| vec![note.clone(), Statement::Assign(check.at.clone(), zero(&check.at))]);
        Some([saving, vec![Statement::when(strayed.with(Op::Unequal, &zero(&strayed)), restoring)]])
    }
}

fn zero(like: &Expr) -> Expr {
    Expr::Constant(Constant::integer(like.ty().scalar, 0))
}

fn check_in<'c>(statement: &Statement, checks: &[&'c Check]) -> Option<&'c Check> {
    let Statement::If { condition, .. } = statement else { return None };
    checks.iter().copied().find(|check| check.condition == *condition)
}

fn remove(block: &mut Block, checks: &[&Check]) {
    block.retain(|it| check_in(it, checks).is_none());
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| remove(inner, checks));
}

/// Two accesses may have the same condition, so each check is known by the `at` that is set just before it.
fn replace(block: &mut Block, checks: &[&Check], handling: &dyn Fn(&Check) -> Block) {
    for at in 0..block.len() {
        let (earlier, rest) = block.split_at_mut(at);
        let is_its_own = |check: &&&Check| matches!(earlier.last(), Some(Statement::Assign(it, _)) if *it == check.at);
        match (checks.iter().filter(is_its_own).find_map(|it| check_in(&rest[0], &[it])), &mut rest[0]) {
            (Some(check), Statement::If { then, .. }) => *then = handling(check),
            (_, other) => other.blocks_mut().into_iter().for_each(|inner| replace(inner, checks, handling)),
        }
    }
}

/// Whether it sets a variable afresh, so that doing it and all before it again changes nothing.
fn is_repeatable(statement: &Statement, earlier: &[Statement]) -> bool {
    matches!(statement, Statement::Assign(Expr::Variable(target), value) if !value.has_effects()
        && mentioned(earlier).chain(value.variables().map(|it| &it.name)).all(|it| *it != target.name))
}

/// The variables whose values may pass from one pass to the next. `None` if the body does more than set variables.
fn carried(body: &Block) -> Option<Vec<&Variable>> {
    let mut changed = IndexMap::new();
    for statement in statements(body) {
        match statement {
            _ if statement.expressions().iter().any(|it| it.has_effects()) => return None,
            Statement::Assign(Expr::Variable(variable), _) => _ = changed.insert(&variable.name, variable),
            Statement::If { .. } | Statement::Evaluate(_) => {}
            _ => return None,
        }
    }
    for (at, statement) in body.iter().enumerate() {
        if let Statement::Assign(Expr::Variable(fresh), _) = statement
            && is_repeatable(statement, &body[..at])
        {
            changed.shift_remove(&fresh.name);
        }
    }
    Some(changed.into_values().collect())
}

/// Turns checks into `break`s, as far into the pass as it could be begun again. Says whether it turned any.
fn leave_at_doubts(body: &mut Block, checks: &[&Check]) -> bool {
    let mut has_turned = false;
    for at in 0..body.len() {
        let (earlier, rest) = body.split_at_mut(at);
        match (check_in(&rest[0], checks), &mut rest[0]) {
            (Some(_), Statement::If { then, .. }) => (*then, has_turned) = (vec![Statement::Break], true),
            (_, other) if is_repeatable(other, earlier) => {}
            _ => break,
        }
    }
    has_turned
}
