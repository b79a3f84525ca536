//! Which pointers can be traced to the memory that they came from, and so which sites a twin can check.

use rustc_hash::FxHashMap;

use super::tree::{Callee, Expression, Function, Kind, Node, Place, Root, Statement, Tree};
use super::types::{Length, Type};

/// A pointer may be either, on different paths.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Origin {
    pub may_be_traced: bool,
    pub may_be_lost: bool,
}

const TRACED: Origin = Origin { may_be_traced: true, may_be_lost: false };
const LOST: Origin = Origin { may_be_traced: false, may_be_lost: true };

impl Origin {
    fn or(self, other: Self) -> Self {
        Self {
            may_be_traced: self.may_be_traced || other.may_be_traced,
            may_be_lost: self.may_be_lost || other.may_be_lost,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(usize),
    ResultOf(usize),
}

struct Origins<'a> {
    tree: &'a Tree,
    known: FxHashMap<Holder, Origin>,
}

/// The origin of each site's pointer. A site that the kernel cannot reach has neither.
pub(super) fn of_sites(tree: &Tree, kernel: &Function) -> Vec<Origin> {
    let functions = tree.reached_from(kernel);
    let known = kernel.parameters.iter().map(|&parameter| (Holder::Variable(parameter), TRACED)).collect();
    let nodes = || functions.iter().flat_map(|it| Node::Statement(&it.body).descendants().map(|node| (it.item, node)));
    let flows: Vec<_> = nodes().flat_map(|(function, node)| flows_of(tree, function, node)).collect();
    let (mut origins, mut has_changed) = (Origins { tree, known }, true);
    while std::mem::take(&mut has_changed) {
        for &(holder, value) in &flows {
            let origin = origins.of(value).or(origins.held_by(holder));
            has_changed |= origins.known.insert(holder, origin) != Some(origin);
        }
    }
    let mut sites = vec![Origin::default(); tree.sites.len()];
    for expression in functions.iter().flat_map(|function| Node::Statement(&function.body).expressions()) {
        if let Some((place, site)) = expression.place().and_then(|place| Some((place, place.site?))) {
            sites[site] = origins.of_root(place);
        }
        if let Kind::Call(call) = &expression.kind {
            call.touches.iter().for_each(|touch| sites[touch.site] = origins.of(&call.arguments[touch.argument]));
        }
    }
    sites
}

/// The pointers that a node hands on, and to whom.
fn flows_of<'a>(tree: &Tree, function: usize, node: Node<'a>) -> Vec<(Holder, &'a Expression)> {
    let to_variable = |variable: usize, value| {
        tree.variables[variable].ty.is_pointer().then_some((Holder::Variable(variable), value))
    };
    match node {
        Node::Statement(Statement::Declare(variable, Some(value))) => Vec::from_iter(to_variable(*variable, value)),
        Node::Statement(Statement::Return(Some(value))) => vec![(Holder::ResultOf(function), value)],
        Node::Expression(Expression { kind: Kind::Write(write), .. }) if write.operator.is_none() => {
            Vec::from_iter(write.place.variable().and_then(|variable| to_variable(variable, &write.value)))
        }
        Node::Expression(Expression { kind: Kind::Call(call), .. }) => {
            let parameters = tree.callee(call).map_or(&[][..], |callee| &callee.parameters);
            parameters
                .iter()
                .zip(&call.arguments)
                .filter_map(|(&parameter, value)| to_variable(parameter, value))
                .collect()
        }
        _ => Vec::new(),
    }
}

impl Origins<'_> {
    fn held_by(&self, holder: Holder) -> Origin {
        self.known.get(&holder).copied().unwrap_or_default()
    }

    fn of(&self, pointer: &Expression) -> Origin {
        if pointer.is_null() || matches!(pointer.ty, Type::Image(_)) {
            return TRACED;
        }
        match &pointer.kind {
            _ if !pointer.ty.is_pointer() => LOST,
            Kind::Address(place) => self.of_root(place),
            Kind::Write(write) if write.operator.is_none() => self.of(&write.value),
            Kind::Read(_) | Kind::Write(_) => {
                let variable = pointer.place().and_then(|place| self.tree.tracked_pointer(place));
                variable.map_or(LOST, |variable| self.held_by(Holder::Variable(variable)))
            }
            Kind::Arithmetic(_, pair) => self.of(&pair[usize::from(!pair[0].ty.is_pointer())]),
            Kind::Cast(operand) => self.of(operand),
            Kind::Sequence(list) => list.last().map_or(LOST, |last| self.of(last)),
            Kind::Choice(parts) => self.of(&parts[1]).or(self.of(&parts[2])),
            Kind::Call(call) => match call.callee {
                Callee::Followed(function) => self.held_by(Holder::ResultOf(function)),
                _ => LOST,
            },
            _ => LOST,
        }
    }

    fn of_root(&self, place: &Place) -> Origin {
        match &place.root {
            Root::Variable(variable)
                if !matches!(self.tree.variables[*variable].ty, Type::Array(_, Length::Missing)) =>
            {
                TRACED
            }
            Root::Pointer(pointer) => self.of(pointer),
            _ => LOST,
        }
    }
}
