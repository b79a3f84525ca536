//! A rough look for functions that call themselves, which OpenCL C forbids and compilers crash on. A false alarm costs
//! only a longer trial.

use indexmap::IndexSet;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use crate::text::{is_in_word, logical_lines};

const NOT_FUNCTIONS: [&str; 8] = ["aligned", "defined", "if", "for", "while", "switch", "return", "sizeof"];

fn is_function(word: &str) -> bool {
    let is_attribute = word.starts_with("__attribute") || word.starts_with("reqd_") || word.ends_with("_hint");
    word.starts_with(|first: char| !first.is_ascii_digit()) && !is_attribute && !NOT_FUNCTIONS.contains(&word)
}

/// `code` has no comments.
pub fn is_suspected(code: &str) -> bool {
    let code: String = logical_lines(code).filter(|line| !line.trim_start().starts_with('#')).collect();
    let (mut names, mut calls, mut caller, mut depth) = (IndexSet::new(), Vec::new(), None, 0usize);
    for (at, mark) in code.match_indices(['{', '}', ';', '(']) {
        match mark {
            "{" => depth += 1,
            "(" => {
                let before = code[..at].trim_end();
                let word = &before[before.trim_end_matches(is_in_word).len()..];
                let Some(number) = is_function(word).then(|| names.insert_full(word).0 as u32) else { continue };
                if depth == 0 { caller = Some(number) } else { calls.extend(caller.map(|caller| (caller, number))) }
            }
            _ => {
                depth = depth.saturating_sub((mark == "}").into());
                caller = caller.filter(|_| depth > 0);
            }
        }
    }
    toposort(&DiGraph::<(), ()>::from_edges(calls), None).is_err()
}

#[cfg(test)]
mod tests {
    use super::is_suspected;

    #[test]
    fn a_long_chain_is_no_circle_until_it_is_closed() {
        let chain: String =
            (0..50_000).map(|n| format!("int f{n}(int a) {{ if (a) return f{} (a); }}\n", n + 1)).collect();
        assert!(!is_suspected(&chain) && !is_suspected("int f(int);\n#define G f() { f() }\nint g() { f(1); }"));
        assert!(is_suspected(&format!("{chain}int f50000() {{ f7(); }}")) && is_suspected("int f() { f(); }"));
    }
}
