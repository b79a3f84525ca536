//! Makes a procedure read as if a person had written it: `break` for `goto`, no needless variables, and each
//! declaration where it is first needed.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parts::{mentioned, statements};
use crate::ir::{Block, Declaration, Expr, Extent, Space, Statement};
use crate::types::Constant;

type Name = Rc<str>;
type Counts = FxHashMap<Name, usize>;

/// The labels that lie just ahead of a place, with nothing between.
#[derive(Clone, Default)]
struct Ahead {
    next: Vec<Name>,
    after_loop: Vec<Name>,
    after_pass: Vec<Name>,
}

/// `declarations` has the body's own variables, which it assigns to without declaring them.
pub fn tidy(body: &mut Block, mut declarations: IndexMap<Name, Declaration>) {
    let ending = match body.last() {
        Some(last @ Statement::Return(None | Some(Expr::Constant(_)))) => Some((body.len() - 1, last.clone())),
        Some(Statement::Label(_)) => Some((body.len(), Statement::Return(None))),
        _ => None,
    };
    let ending = ending.map(|(at, last)| (body[..at].iter().rev().map_while(label).collect(), last));
    structure(body, &Ahead::default(), ending.as_ref());
    let targets: FxHashSet<_> =
        statements(body).filter_map(|it| if let Statement::Goto(to) = it { Some(to.clone()) } else { None }).collect();
    each_block(body, &mut |block| {
        block.retain(|statement| label(statement).is_none_or(|name| targets.contains(&name)));
        block.dedup_by(|later, earlier| matches!((&*earlier, &*later), (Statement::Return(_), Statement::Return(_))));
    });
    body.pop_if(|last| *last == Statement::Return(None));
    while prune(body, &declarations) {}
    let totals = counted(mentioned(body));
    let shared = declarations.extract_if(.., |name, it| it.space == Space::Local && totals.contains_key(name));
    let shared: Vec<_> = shared.map(|(_, it)| Statement::Declare(it)).collect();
    declare(body, &totals, &mut declarations);
    body.splice(..0, shared);
}

fn label(statement: &Statement) -> Option<Name> {
    if let Statement::Label(name) = statement { Some(name.clone()) } else { None }
}

fn counted<'a>(names: impl Iterator<Item = &'a Name>) -> Counts {
    names.fold(Counts::default(), |mut counts, name| {
        *counts.entry(name.clone()).or_default() += 1;
        counts
    })
}

/// The innermost come first.
fn each_block(block: &mut Block, change: &mut impl FnMut(&mut Block)) {
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| each_block(inner, change));
    change(block);
}

/// `ending` has the labels that lead straight to a return, and that return.
fn structure(block: &mut Block, around: &Ahead, ending: Option<&(Vec<Name>, Statement)>) {
    let mut ahead = around.clone();
    for at in (0..block.len()).rev() {
        match &mut block[at] {
            Statement::Label(name) => {
                ahead.next.push(name.clone());
                continue;
            }
            Statement::Goto(to) if ahead.next.contains(to) => {
                block.remove(at);
                continue;
            }
            Statement::Goto(to) if ahead.after_loop.contains(to) => block[at] = Statement::Break,
            Statement::Goto(to) if ahead.after_pass.contains(to) => block[at] = Statement::Continue,
            Statement::Goto(to) => {
                if let Some((_, last)) = ending.filter(|(labels, _)| labels.contains(to)) {
                    block[at] = last.clone();
                }
            }
            Statement::For { body, .. } | Statement::While(_, body) => {
                let after_pass = body.iter().rev().map_while(label).collect();
                structure(body, &Ahead { next: Vec::new(), after_loop: ahead.next.clone(), after_pass }, ending);
            }
            other => other.blocks_mut().into_iter().for_each(|inner| structure(inner, &ahead, ending)),
        }
        ahead.next.clear();
    }
}

/// Drops what is never read, and a variable that only carries a value to the next line. Says whether it did.
fn prune(body: &mut Block, own: &IndexMap<Name, Declaration>) -> bool {
    let assigned = statements(body).filter_map(|statement| match statement {
        Statement::Assign(Expr::Variable(variable), _) if own.contains_key(&variable.name) => Some(&variable.name),
        _ => None,
    });
    let (assigned, totals, mut has_pruned) = (counted(assigned), counted(mentioned(body)), false);
    each_block(body, &mut |block| {
        for at in (0..block.len()).rev() {
            let (this, later) = block[at..].split_at_mut(1);
            match (&mut this[0], later.first_mut()) {
                (Statement::Assign(Expr::Variable(it), value), _) if assigned.get(&it.name) == totals.get(&it.name) => {
                    this[0] = Statement::Evaluate(value.clone());
                }
                (Statement::Evaluate(value), _) if !value.has_effects() => _ = block.remove(at),
                (
                    Statement::Assign(carrier @ Expr::Variable(_), value),
                    Some(Statement::Assign(Expr::Variable(_), next) | Statement::Return(Some(next))),
                ) if next == carrier
                    && carrier.variables().all(|it| totals[&it.name] == 2 && own.contains_key(&it.name)) =>
                {
                    *next = value.clone();
                    block.remove(at);
                }
                (Statement::If { then, otherwise, .. }, _) if then.is_empty() && otherwise.is_empty() => {
                    _ = block.remove(at)
                }
                (Statement::If { condition, then, otherwise }, _) if then.is_empty() => {
                    *condition = !condition.clone();
                    std::mem::swap(then, otherwise);
                }
                _ => continue,
            }
            has_pruned = true;
        }
    });
    has_pruned
}

/// Declares each variable in the innermost block that has all its mentions. Gives the counts of the others.
fn declare(block: &mut Block, totals: &Counts, open: &mut IndexMap<Name, Declaration>) -> Counts {
    let mut seen = FxHashMap::<Name, (usize, usize)>::default();
    for (at, statement) in block.iter_mut().enumerate() {
        let inner: Vec<_> = statement.blocks_mut().into_iter().flat_map(|it| declare(it, totals, open)).collect();
        let own = statement.expressions().into_iter().flat_map(Expr::variables).map(|it| (it.name.clone(), 1));
        own.chain(inner).for_each(|(name, count)| seen.entry(name).or_insert((at, 0)).1 += count);
    }
    let complete = seen.extract_if(|name, (_, count)| *count == totals[name]);
    let mut due: Vec<_> = complete.filter_map(|(name, (at, _))| Some((at, open.get_index_of(&name)?))).collect();
    due.sort_unstable();
    for same_place in due.chunk_by(|one, other| one.0 == other.0).rev() {
        let (at, mut before) = (same_place[0].0, Block::new());
        for declaration in same_place.iter().map(|&(_, which)| &open[which]) {
            let (variable, is_plain) = (&declaration.variable, declaration.type_name.is_none());
            match &block[at] {
                _ if !is_plain
                    || declaration.extent != Extent::One
                    || variable.ty.lanes > 1 && !assigns(&block[at], variable) =>
                {
                    before.push(Statement::Declare(declaration.clone()));
                }
                Statement::Assign(_, value) if assigns(&block[at], variable) => {
                    block[at] = Statement::Let(variable.clone(), value.clone());
                }
                // A work-item that has failed may go on to read it.
                _ => before
                    .push(Statement::Let(variable.clone(), Expr::Constant(Constant::integer(variable.ty.scalar, 0)))),
            }
        }
        block.splice(at..at, before);
    }
    seen.into_iter().map(|(name, (_, count))| (name, count)).collect()
}

fn assigns(statement: &Statement, variable: &crate::ir::Variable) -> bool {
    matches!(statement, Statement::Assign(Expr::Variable(target), value)
        if target == variable && value.variables().all(|other| other != variable))
}
