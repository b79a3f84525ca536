//! The loops that a twin leaves once it has strayed too often, and whose end a proof therefore cannot rely on.

use super::built_ins::is_collective;
use super::tree::{Callee, Expression, Kind, Loop, Node, Tree};

/// Whether what it reads may decide its end, and a work-item may leave it alone.
pub(super) fn may_run_away(tree: &Tree, repeated: &Loop) -> bool {
    let callees = repeated.parts().flat_map(Node::calls).filter_map(|call| tree.callee(call));
    let bodies = callees.flat_map(|callee| tree.reached_from(callee)).map(|it| Node::Statement(&it.body));
    let all: Vec<_> = if is_counted(repeated) { Vec::new() } else { repeated.parts().chain(bodies).collect() };
    all.iter().flat_map(|node| node.expressions()).any(accesses_memory)
        && all.iter().flat_map(|node| node.calls()).all(|call| match &call.callee {
            Callee::BuiltIn(name) => !is_collective(name),
            Callee::Followed(_) => true,
            Callee::Unfollowed => false,
        })
}

fn accesses_memory(expression: &Expression) -> bool {
    matches!(&expression.kind, Kind::Call(call) if !call.touches.is_empty())
        || expression.place().is_some_and(|place| place.site.is_some())
}

/// Whether its own heading decides its end, from variables that its body leaves alone.
fn is_counted(repeated: &Loop) -> bool {
    let (Some(condition), Some(step)) = (&repeated.condition, &repeated.step) else { return false };
    let changed: Vec<_> = Node::Statement(&repeated.body).assignments().map(|(variable, _)| variable).collect();
    [condition, step].into_iter().flat_map(|part| Node::Expression(part).expressions()).all(|part| {
        match (&part.kind, part.place()) {
            (Kind::Call(call), _) => call.touches.is_empty() && matches!(call.callee, Callee::BuiltIn(_)),
            (_, Some(place)) => place.variable().is_some_and(|variable| !changed.contains(&variable)),
            _ => true,
        }
    })
}
