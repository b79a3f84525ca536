//! The walk through a translated block that collects its sites' claims. A real is followed only by its sign.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::parts::statements;
use crate::function::Function;
use crate::ir::{self, Callee, Expr, Procedure, Statement, Variable, WorkItem};
use crate::operations::Op;
use crate::proof::Proof;
use crate::proof::integer::Integer;
use crate::proof::interval::Interval;
use crate::proof::operators::{Operator, Relation};
use crate::proof::steps::{Claim, Input, Step, StepId};
use crate::proof::values::{Term, TermId};
use crate::proof::walk::{self, CHOSEN, State, Value};
use crate::types::Type;

const SIGNS: Interval = Interval { least: -1, most: 0 };
/// Stands for a procedure's end among its labels, and for its result among its variables.
const RETURN: &str = "return";

struct Subject<'a> {
    procedures: &'a [Procedure],
    /// Whether a work-item goes on after a fault.
    outlives_faults: bool,
    names: IndexSet<Rc<str>>,
    is_visited: Vec<bool>,
}

/// For each procedure that is under way, the states that have jumped to its labels.
type Walk<'a> = walk::Walk<Subject<'a>, FxHashMap<Rc<str>, State>>;

pub fn integer(ty: Type) -> Integer {
    if ty.is_real() { Integer::INT } else { Integer { bits: 8 * ty.size() as u8, is_signed: ty.is_signed() } }
}

/// The last procedure calls the others, and `inputs` has its parameters. Gives the proofs of the sites that are false,
/// and of those that are true.
pub fn prepare(
    procedures: &[Procedure],
    inputs: &[(Variable, Input)],
    sites: &[bool],
    outlives_faults: bool,
) -> [Proof; 2] {
    let mut walk =
        Walk::of(Subject { procedures, outlives_faults, names: IndexSet::new(), is_visited: vec![false; sites.len()] });
    for (variable, input) in inputs {
        let term = walk.values.steady(Step::Input(*input));
        walk.set(&variable.name, term);
    }
    procedures.last().iter().for_each(|entry| walk.run(entry));
    walk.doubted.extend((0..sites.len()).filter(|&site| !walk.tree.is_visited[site]));
    [false, true].map(|wanted| walk.proof(&sites.iter().map(|&site| site == wanted).collect::<Vec<_>>()))
}

impl Walk<'_> {
    fn number_of(&mut self, name: &Rc<str>) -> usize {
        self.tree.names.insert_full(name.clone()).0
    }

    fn set(&mut self, name: &Rc<str>, term: TermId) {
        let number = self.number_of(name);
        self.state.variables.insert(number, Value::Integer(term));
    }

    fn get(&mut self, name: &Rc<str>, ty: Type) -> TermId {
        let number = self.number_of(name);
        let term = self.held(number, ty);
        self.set(name, term);
        term
    }

    fn held(&mut self, number: usize, ty: Type) -> TermId {
        match self.state.variables.get(&number) {
            Some(Value::Integer(term)) => *term,
            _ => self.unknown(ty),
        }
    }

    fn among(&mut self, interval: Interval) -> TermId {
        let step = self.values.steps.fixed(interval);
        self.values.some(step)
    }

    fn unknown(&mut self, ty: Type) -> TermId {
        self.among(if ty.is_real() { SIGNS } else { Interval::between(ty.range().0, ty.range().1) })
    }

    fn run(&mut self, procedure: &Procedure) {
        self.frames.push(FxHashMap::default());
        self.walk(&procedure.body);
        self.arrive(&RETURN.into());
        self.frames.pop();
    }

    fn go_to(&mut self, label: &Rc<str>) {
        self.arrive(label);
        let state = self.leave();
        self.frames.last_mut().map(|frame| frame.insert(label.clone(), state));
    }

    fn arrive(&mut self, label: &Rc<str>) {
        let earlier = self.frames.last_mut().and_then(|frame| frame.remove(label));
        self.join(earlier);
    }

    fn walk(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
                _ if self.has_given_up() => return,
                Statement::Assign(Expr::Variable(variable) | Expr::Pointee(variable), value) => {
                    let term = self.term(value);
                    self.set(&variable.name, term);
                }
                Statement::If { condition, then, otherwise } => {
                    let other = self.holds(condition);
                    self.walk(then);
                    let taken = std::mem::replace(&mut self.state, other);
                    self.walk(otherwise);
                    self.join(taken);
                }
                Statement::For { variable, first, condition, next, body, .. } => {
                    let start = self.term(first);
                    self.set(&variable.name, start);
                    self.go_round(condition, body, &[Statement::Assign(variable.into(), next.clone())]);
                }
                Statement::While(condition, body) => self.go_round(condition, body, &[]),
                Statement::Goto(label) => self.go_to(label),
                Statement::Label(label) => self.arrive(label),
                Statement::Return(value) => {
                    let term = value.as_ref().map(|value| self.term(value));
                    term.into_iter().for_each(|term| self.set(&RETURN.into(), term));
                    self.go_to(&RETURN.into());
                }
                Statement::Unreached(site) => {
                    let zero = self.values.steps.fixed(Interval::only(0));
                    self.within(*site, zero, 1, zero);
                    if !self.tree.outlives_faults {
                        self.leave();
                    }
                }
                other => other.expressions().into_iter().for_each(|part| _ = self.term(part)),
            }
        }
    }

    /// The body is walked once, for any pass.
    fn go_round(&mut self, condition: &Expr, body: &[Statement], step: &[Statement]) {
        let drifts = self.forget(statements(body).chain(step));
        let escape = (self.tree.outlives_faults && step.is_empty()).then(|| self.fork());
        let exit = self.holds(condition);
        self.walk(body);
        self.walk(step);
        for (variable, drift) in drifts {
            let term = self.get(&variable.name, variable.ty.scalar);
            let next = self.interval(term);
            let next = self.values.steps.add(Step::When([self.state.path, next]));
            self.values.steps.next_values.insert(drift, next);
        }
        self.state = exit;
        self.join(escape);
    }

    /// Forgets what a loop may change, but for the start of each variable that seems to move one way.
    fn forget<'s>(&mut self, parts: impl Iterator<Item = &'s Statement>) -> Vec<(&'s Variable, StepId)> {
        let mut directions = IndexMap::new();
        for statement in parts {
            if let Statement::Assign(Expr::Variable(variable), value) = statement {
                let (_, known) = directions.entry(&variable.name).or_insert((variable, rises(value)));
                *known = known.filter(|_| *known == rises(value));
            }
            let all = statement.expressions().into_iter().flat_map(Expr::descendants);
            let results = all.filter(|it| matches!(it, Expr::AddressOf(place) if matches!(**place, Expr::Variable(_))));
            directions.extend(results.flat_map(Expr::variables).map(|it| (&it.name, (it, None))));
        }
        let mut drifts = Vec::new();
        for (variable, rises) in directions.into_values() {
            let number = self.number_of(&variable.name);
            if let (Some(Value::Integer(start)), Some(rises)) = (self.state.variables.remove(&number), rises) {
                let (start, number) = ([self.interval(start)], self.values.steps.list.len() as u32);
                let drift =
                    self.values.steps.add(Step::Drift { ty: integer(variable.ty.scalar), rises, number, start });
                let term = self.values.some(drift);
                self.set(&variable.name, term);
                drifts.push((variable, drift));
            }
        }
        drifts
    }

    /// Goes on where the condition holds, and gives the state where it does not.
    fn holds(&mut self, condition: &Expr) -> State {
        match condition {
            Expr::Constant(truth) if truth.bits == 0 => self.leave(),
            Expr::Constant(_) => {
                let path = self.values.steps.fixed(Interval::EMPTY);
                State { path, ..self.fork() }
            }
            Expr::Not(operand) => {
                let otherwise = self.holds(operand);
                std::mem::replace(&mut self.state, otherwise)
            }
            Expr::Scalar(ir::Operator::Both, both) => self.chosen(&both[0], [Some(&both[1]), None]),
            Expr::Scalar(ir::Operator::Either, both) => self.chosen(&both[0], [None, Some(&both[1])]),
            Expr::Choice(parts) => self.chosen(&parts[0], [Some(&parts[1]), Some(&parts[2])]),
            Expr::Apply(Function::Row(op, ty), both) if relation(*op).is_some() => {
                let terms = [self.term(&both[0]), self.term(&both[1])];
                match relation(*op) {
                    Some(relation) if !ty.is_real() => self.compared(relation, terms),
                    relation => self.compared_by_sign(relation, both, terms),
                }
            }
            _ => {
                condition.operands().into_iter().for_each(|operand| _ = self.term(operand));
                self.fork()
            }
        }
    }

    /// As `holds`, for a choice between conditions. An arm without one gives what the first did.
    fn chosen(&mut self, first: &Expr, [yes, no]: [Option<&Expr>; 2]) -> State {
        let other = self.holds(first);
        let failed = yes.map(|condition| self.holds(condition));
        let held = std::mem::replace(&mut self.state, other);
        let also_failed = match no {
            Some(condition) => self.holds(condition),
            None => self.leave(),
        };
        self.join(held);
        let held = std::mem::replace(&mut self.state, also_failed);
        self.join(failed);
        std::mem::replace(&mut self.state, held)
    }

    /// An interval cannot leave out a zero in its middle, but that of the magnitude can.
    fn compared(&mut self, relation: Relation, mut terms: [TermId; 2]) -> State {
        let mut otherwise = self.split(relation, terms);
        if matches!(relation, Relation::Equal | Relation::Unequal) && terms[1] == self.values.constant(0) {
            terms[0] = self.magnitude(terms[0]);
            let positive = self.values.steps.fixed(Interval::between(1, Integer::EXACT.most()));
            let state = if relation == Relation::Equal { &mut otherwise } else { &mut self.state };
            state.facts.insert(terms[0], positive);
        }
        otherwise
    }

    fn compared_by_sign(&mut self, relation: Option<Relation>, both: &[Expr], signs: [TermId; 2]) -> State {
        let mut otherwise = self.fork();
        let bound = if let Expr::Constant(bound) = both[1] { bound.as_real() } else { None };
        if (relation, bound) == (Some(Relation::Less), Some(0.0)) {
            let signs = signs.map(|sign| self.interval(sign));
            let negative = self.values.steps.add(Step::Narrow(Relation::Less, signs));
            self.state.path = self.values.steps.add(Step::When([negative, self.state.path]));
        }
        if let (Expr::Variable(variable), Some(0.0..)) = (&both[0], bound) {
            let is_below = matches!(relation, Some(Relation::Less | Relation::AtMost | Relation::Unequal));
            let number = self.number_of(&variable.name);
            let state = if is_below { &mut otherwise } else { &mut self.state };
            state.variables.insert(number, Value::Integer(signs[1]));
        }
        otherwise
    }

    fn magnitude(&mut self, term: TermId) -> TermId {
        let zero = self.values.constant(0);
        let negated = self.arithmetic(Operator::Subtract, Integer::EXACT, [zero, term]);
        let larger = self.arithmetic(Operator::Most, Integer::EXACT, [term, negated]);
        self.arithmetic(Operator::Most, Integer::EXACT, [larger, zero])
    }

    /// Claims that `room` from any of the offsets lies within the size.
    fn within(&mut self, site: usize, offset: StepId, room: i128, size: StepId) {
        self.tree.is_visited[site] = true;
        if !self.is_unreachable() {
            let bytes = self.values.steps.fixed(Interval::only(room));
            self.claims.push(Claim { site, path: self.state.path, offset, bytes, size });
        }
    }

    fn claimed(&mut self, site: usize, claim: &ir::Claim, value: &Expr) -> TermId {
        let (term, (least, most)) = (self.term(value), value.ty().scalar.range());
        let (subject, least, most) = match (claim, self.values.term(term)) {
            (ir::Claim::Within(least, most), _) => (term, *least, *most),
            (ir::Claim::Nonzero, _) => (self.magnitude(term), 1, 1 << 64),
            (ir::Claim::Exact, Term::Arithmetic(operator, _, operands)) => {
                (self.arithmetic(operator, Integer::EXACT, operands), least, most)
            }
            (ir::Claim::Exact, _) => (term, 1, 0),
            (ir::Claim::Indexes(size), _) => {
                let size = self.term(size);
                let [offset, both_ways] =
                    [term, size].map(|it| self.arithmetic(Operator::Add, Integer::EXACT, [it, size]));
                let (offset, both_ways) = (self.interval(offset), self.interval(both_ways));
                self.within(site, offset, 1, both_ways);
                return term;
            }
        };
        let (subject, start) = (self.interval(subject), self.values.steps.fixed(Interval::only(-least)));
        let offset = self.values.steps.add(Step::Combine(Operator::Add, Integer::EXACT, [subject, start]));
        let size = self.values.steps.fixed(Interval::only(most - least + 1));
        self.within(site, offset, 1, size);
        term
    }

    fn term(&mut self, expression: &Expr) -> TermId {
        let ty = expression.ty().scalar;
        self.values.effort += 1;
        match expression {
            Expr::Variable(variable) => self.get(&variable.name, ty),
            Expr::Constant(constant) => self.values.constant(
                constant.as_real().map_or_else(|| ty.wrapped(constant.bits.into()), |it| -i128::from(it < 0.0)),
            ),
            Expr::WorkItem(which, axis, _) => {
                let term = self.values.steady(Step::Input(input(*which, *axis)));
                self.values.converted(term, integer(Type::Ulong), integer(ty), &self.state.facts)
            }
            Expr::Claimed(site, claim, value) => self.claimed(*site, claim, value),
            Expr::Call(Callee::Procedure(name), arguments, _) => self.enter(name, arguments, ty),
            Expr::Scalar(ir::Operator::Both | ir::Operator::Either, _) => {
                let otherwise = self.holds(expression);
                self.join(otherwise);
                self.unknown(ty)
            }
            Expr::Choice(parts) => {
                let mut other = self.holds(&parts[0]);
                for arm in &parts[1..] {
                    let term = self.term(arm);
                    self.state.variables.insert(CHOSEN, Value::Integer(term));
                    std::mem::swap(&mut self.state, &mut other);
                }
                self.join(other);
                self.held(CHOSEN, ty)
            }
            _ => {
                let terms: Vec<_> = expression.operands().into_iter().map(|operand| self.term(operand)).collect();
                self.computed(expression, ty, &terms).unwrap_or_else(|| self.unknown(ty))
            }
        }
    }

    fn enter(&mut self, name: &Rc<str>, arguments: &[Expr], ty: Type) -> TermId {
        let terms: Vec<_> = arguments.iter().map(|argument| self.term(argument)).collect();
        let Some(callee) = self.tree.procedures.iter().find(|it| it.name == *name).filter(|_| !self.has_given_up())
        else {
            return self.unknown(ty);
        };
        let outer = std::mem::take(&mut self.state.variables);
        callee.parameters.iter().zip(terms).for_each(|(parameter, term)| self.set(&parameter.variable.name, term));
        self.run(callee);
        let mut results = Vec::new();
        for (parameter, argument) in callee.parameters.iter().zip(arguments) {
            if let Expr::AddressOf(place) = argument {
                let term = self.get(&parameter.variable.name, place.ty().scalar);
                results.extend(place.variables().map(|variable| (&variable.name, term)));
            }
        }
        let result = self.get(&RETURN.into(), ty);
        self.state.variables = outer;
        results.into_iter().for_each(|(name, term)| self.set(name, term));
        result
    }

    fn computed(&mut self, expression: &Expr, ty: Type, terms: &[TermId]) -> Option<TermId> {
        Some(match (expression, terms) {
            _ if ty == Type::Bool || expression.ty().lanes > 1 => return None,
            (Expr::Scalar(ir::Operator::Add, _), &[a, b]) => self.arithmetic(Operator::Add, integer(ty), [a, b]),
            (Expr::Scalar(ir::Operator::Subtract, _), &[a, b]) => {
                self.arithmetic(Operator::Subtract, integer(ty), [a, b])
            }
            (Expr::Scalar(ir::Operator::Multiply, _), &[a, b]) => {
                self.arithmetic(Operator::Multiply, integer(ty), [a, b])
            }
            (Expr::Apply(Function::Cast { from, .. }, _), &[a]) => match (from.is_real(), ty.is_real()) {
                (true, true) => a,
                (true, false) => self.if_natural(&[a], Interval::between(0, ty.range().1), ty),
                (false, true) => self.if_natural(&[a], Interval::only(0), ty),
                (false, false) => self.values.converted(a, integer(from.storage()), integer(ty), &self.state.facts),
            },
            (Expr::Apply(Function::Row(op, _), operands), _) if ty.is_real() => match op {
                Op::Multiply if operands[0] == operands[1] => self.values.constant(0),
                Op::Abs | Op::Square | Op::Sqrt | Op::Exp | Op::Cosh | Op::Hypot => self.values.constant(0),
                Op::Add | Op::Multiply | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Fma => {
                    self.if_natural(terms, Interval::only(0), ty)
                }
                // Dividing by a negative zero would give a negative number.
                Op::Divide if matches!(operands[1], Expr::Constant(it) if it.as_real() != Some(0.0)) => {
                    self.if_natural(terms, Interval::only(0), ty)
                }
                _ => return None,
            },
            (Expr::Apply(Function::Row(op @ (Op::Divide | Op::Modulo), _), _), &[a, b]) => {
                self.floored(*op, ty, [a, b])
            }
            (Expr::Apply(Function::Row(op, _), _), &[a, b]) => self.arithmetic(operator(*op)?, integer(ty), [a, b]),
            _ => return None,
        })
    }

    /// Some value in the interval if no term is negative, and else any of the type.
    fn if_natural(&mut self, terms: &[TermId], interval: Interval, ty: Type) -> TermId {
        let (known, unknown) = (self.values.steps.fixed(interval), self.unknown(ty));
        let step = self.provided(terms, known, unknown);
        self.values.some(step)
    }

    fn provided(&mut self, naturals: &[TermId], known: StepId, otherwise: TermId) -> StepId {
        let otherwise = self.interval(otherwise);
        naturals.iter().fold(known, |known, &term| {
            let tested = self.interval(term);
            self.values.steps.add(Step::IfWithin(integer(Type::Ulong), [tested, known, otherwise]))
        })
    }

    /// Ruby's quotient or remainder, which are known only for a positive divisor.
    fn floored(&mut self, op: Op, ty: Type, [a, b]: [TermId; 2]) -> TermId {
        let (one, unknown) = (self.values.constant(1), self.unknown(ty));
        let most = self.arithmetic(Operator::Subtract, Integer::EXACT, [b, one]);
        let (truncated, ends) = match op {
            Op::Divide => {
                let quotient = self.arithmetic(Operator::Divide, integer(ty), [a, b]);
                (quotient, [quotient, self.arithmetic(Operator::Subtract, Integer::EXACT, [quotient, one])])
            }
            _ => (self.arithmetic(Operator::Remainder, integer(ty), [a, b]), [self.values.constant(0), most]),
        };
        let (ends, truncated) = (ends.map(|end| self.interval(end)), self.interval(truncated));
        let between = self.values.steps.add(Step::Join(ends));
        let between = self.values.some(between);
        let known = self.provided(&[a], truncated, between);
        let step = self.provided(&[most], known, unknown);
        self.values.some(step)
    }
}

fn input(which: WorkItem, axis: u8) -> Input {
    match which {
        WorkItem::GlobalId => Input::GlobalId(axis),
        WorkItem::LocalId => Input::LocalId(axis),
        WorkItem::Group => Input::GroupId(axis),
        WorkItem::GlobalSize => Input::GlobalSize(axis),
        WorkItem::LocalSize => Input::LocalSize(axis),
        WorkItem::GroupCount => Input::GroupCount(axis),
    }
}

fn relation(op: Op) -> Option<Relation> {
    Some(match op {
        Op::Less => Relation::Less,
        Op::AtMost => Relation::AtMost,
        Op::Equal => Relation::Equal,
        Op::Unequal => Relation::Unequal,
        Op::AtLeast => Relation::AtLeast,
        Op::Greater => Relation::Greater,
        _ => return None,
    })
}

fn operator(op: Op) -> Option<Operator> {
    Some(match op {
        Op::Add => Operator::Add,
        Op::Subtract => Operator::Subtract,
        Op::Multiply => Operator::Multiply,
        Op::And => Operator::And,
        Op::Or => Operator::Or,
        Op::Xor => Operator::Xor,
        Op::ShiftLeft => Operator::ShiftLeft,
        Op::ShiftRight => Operator::ShiftRight,
        Op::Minimum => Operator::Least,
        Op::Maximum => Operator::Most,
        _ => return None,
    })
}

/// A guess at whether a variable that is assigned this goes up or down.
fn rises(value: &Expr) -> Option<bool> {
    match value {
        Expr::Claimed(.., value) => rises(value),
        Expr::Choice(parts) => rises(&parts[1]).or(rises(&parts[2])),
        Expr::Scalar(operator, _) => Some(*operator != ir::Operator::Subtract),
        Expr::Apply(Function::Row(Op::Add | Op::Multiply | Op::ShiftLeft | Op::Maximum, _), _) => Some(true),
        Expr::Apply(Function::Row(Op::Subtract | Op::Divide | Op::ShiftRight | Op::Minimum, _), _) => Some(false),
        _ => None,
    }
}
