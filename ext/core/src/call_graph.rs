//! Whether functions call each other in a circle, which OpenCL C forbids and compilers crash on.

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

/// Each call is the numbers of a caller and a callee, counted from 0.
pub fn has_circle(calls: &[(u32, u32)]) -> bool {
    toposort(&DiGraph::<(), ()>::from_edges(calls), None).is_err()
}

#[cfg(test)]
mod tests {
    use super::has_circle;

    #[test]
    fn a_long_chain_is_no_circle_until_it_is_closed() {
        let mut calls: Vec<_> = (0..200_000).map(|caller| (caller, caller + 1)).collect();
        assert!(!has_circle(&calls));
        calls.push((200_000, 7));
        assert!(has_circle(&calls) && has_circle(&[(0, 0)]));
    }
}
