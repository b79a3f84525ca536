//! No crate of the workspace has a circle among its modules.
//!
//! A file depends on each module that its paths name, in macros too. Folders are compared with their siblings as
//! wholes, so two of them cannot lean on each other through different files.

use std::collections::BTreeMap;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

type ModulePath = Vec<String>;
type Sources = BTreeMap<ModulePath, String>;

fn read_folder(folder: &Path, module: &[String], sources: &mut Sources) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let child = [module, &[name.into()]].concat();
        if path.is_dir() {
            read_folder(&path, &child, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let owner = if matches!(name, "mod" | "lib") { module.to_vec() } else { child };
            sources.insert(owner, std::fs::read_to_string(&path).unwrap());
        }
    }
}

/// Every path in the tokens, with the braces of a `use` multiplied out. Test modules are left out.
fn collect_paths(tokens: TokenStream, prefix: &[String], paths: &mut Vec<ModulePath>) {
    let (mut path, mut is_continued) = (prefix.to_vec(), true);
    for token in tokens {
        match token {
            TokenTree::Ident(name) if name == "tests" && path == ["mod"] => break,
            // `pub(in path)` uses nothing.
            TokenTree::Ident(name) if name == "in" && path.is_empty() && is_continued => break,
            TokenTree::Ident(name) => {
                if !is_continued {
                    paths.push(std::mem::take(&mut path));
                }
                path.push(name.to_string());
                is_continued = false;
            }
            TokenTree::Punct(mark) if mark.as_char() == ':' => is_continued |= mark.spacing() == Spacing::Joint,
            TokenTree::Group(group) if is_continued && group.delimiter() == Delimiter::Brace => {
                collect_paths(group.stream(), &std::mem::take(&mut path), paths);
                is_continued = false;
            }
            other => {
                paths.push(std::mem::replace(&mut path, prefix.to_vec()));
                is_continued = !prefix.is_empty();
                if let TokenTree::Group(group) = other {
                    collect_paths(group.stream(), &[], paths);
                }
            }
        }
    }
    paths.push(path);
}

/// The module that a path names, if it is one of the crate's.
fn resolve<'a>(path: &[String], from: &[String], sources: &'a Sources) -> Option<&'a ModulePath> {
    let mut full = from.to_vec();
    for segment in path {
        match segment.as_str() {
            "crate" => full.clear(),
            "super" => _ = full.pop(),
            "self" => {}
            _ => full.push(segment.clone()),
        }
    }
    let named = (1..=full.len()).rev().find_map(|length| sources.get_key_value(&full[..length]));
    named.map(|(module, _)| module).filter(|_| path.len() > 1)
}

/// Each is the names of its modules.
fn circles(sources: &Sources) -> Vec<Vec<String>> {
    let mut graph = DiGraphMap::<&[String], ()>::new();
    for (module, text) in sources.iter().filter(|(module, _)| !module.is_empty()) {
        let mut paths = Vec::new();
        collect_paths(text.parse().unwrap(), &[], &mut paths);
        for used in paths.iter().filter_map(|path| resolve(path, module, sources)) {
            let shared = module.iter().zip(used).take_while(|(ours, theirs)| ours == theirs).count();
            graph.add_edge(&module[..module.len().min(shared + 1)], &used[..used.len().min(shared + 1)], ());
        }
    }
    let names = |circle: Vec<&[String]>| {
        let mut names: Vec<_> = circle.iter().map(|module| module.join("::")).collect();
        names.sort();
        names
    };
    tarjan_scc(&graph).into_iter().filter(|circle| circle.len() > 1).map(names).collect()
}

#[test]
fn no_crate_has_a_circle() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for folder in crates.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let mut sources = Sources::new();
        read_folder(&folder.join("src"), &[], &mut sources);
        assert_eq!(circles(&sources), Vec::<Vec<String>>::new(), "in {}", folder.display());
    }
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let circles_with = |last: &str| {
        let files =
            [("a", "use crate::{Error, b::{c::C, self}};"), ("b", ""), ("b/c", ""), ("b/d", "use super::c::C;")];
        let files = files.into_iter().chain([("b/e", last)]);
        circles(&files.map(|(name, text)| (name.split('/').map(Into::into).collect(), text.into())).collect())
    };
    for harmless in ["use super::d::D;", "// crate::a", "mod tests { use crate::a; }"] {
        assert!(circles_with(harmless).is_empty(), "{harmless}");
    }
    let guilty = [
        "use crate::a;",
        "use super::super::a::*;",
        "use crate::{b::d, a::A as B};",
        "fn f(x: crate::a::A) {}",
        "macro_rules! m { () => { $crate::a::f() } }",
    ];
    for text in guilty {
        assert_eq!(circles_with(text), [["a", "b"]], "{text}");
    }
}
