//! A source's top-level items, found by their brackets, so that a kernel is parsed with only what it needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tokens::{Span, TokenKind, Tokens};
use super::types;

pub(super) struct Item {
    pub span: Span,
    /// If it defines a function.
    pub function: Option<Heading>,
}

/// Where a function's parts are.
#[derive(Clone)]
pub(super) struct Heading {
    pub name: usize,
    pub closing_parenthesis: usize,
    pub opening_brace: usize,
}

pub(super) struct Outline {
    pub items: Vec<Item>,
    /// The items that may declare each name.
    providers: FxHashMap<String, Vec<usize>>,
}

impl Outline {
    pub fn of(tokens: &Tokens) -> Self {
        let mut outline = Self { items: Vec::new(), providers: FxHashMap::default() };
        let mut start = 0;
        while start < tokens.list.len() {
            let item = item_at(tokens, start);
            let names = item.function.as_ref().map_or_else(|| declarable(tokens, &item.span), |it| vec![it.name]);
            for name in names {
                let providers = outline.providers.entry(tokens[name].into()).or_default();
                providers.extend(Some(outline.items.len()).filter(|item| providers.last() != Some(item)));
            }
            start = item.span.end;
            outline.items.push(item);
        }
        outline
    }

    pub fn providers(&self, name: &str) -> &[usize] {
        self.providers.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn definitions(&self, name: &str) -> impl Iterator<Item = usize> {
        self.providers(name).iter().copied().filter(|&item| self.items[item].function.is_some())
    }

    /// These items, those that they may refer to and the pragmas, in the source's order.
    pub fn needed_by(&self, tokens: &Tokens, roots: &[usize]) -> Vec<usize> {
        let (mut needed, mut names, mut open) = (FxHashSet::default(), FxHashSet::default(), roots.to_vec());
        while let Some(item) = open.pop() {
            if needed.insert(item) {
                let words = self.items[item].span.clone().filter(|&at| tokens.is_word(at) && names.insert(&tokens[at]));
                open.extend(words.flat_map(|at| self.providers(&tokens[at])));
            }
        }
        let is_pragma = |item: usize| tokens.list[self.items[item].span.start].kind == TokenKind::Pragma;
        (0..self.items.len()).filter(|item| needed.contains(item) || is_pragma(*item)).collect()
    }
}

fn item_at(tokens: &Tokens, start: usize) -> Item {
    if tokens.list[start].kind == TokenKind::Pragma {
        return Item { span: start..start + 1, function: None };
    }
    let (mut at, mut parameters, mut has_initializer) = (start, None, false);
    while at < tokens.list.len() && &tokens[at] != ";" {
        if let Some(next) = tokens.after_attribute(at) {
            at = next;
            continue;
        }
        let next = tokens.after_group(at);
        match (&tokens[at], parameters.take()) {
            ("=", _) => has_initializer = true,
            ("(", _) if at > start => parameters = Some(at..next),
            ("{", Some(Span { start: opening, end })) if !has_initializer => {
                let heading = Heading { name: opening - 1, closing_parenthesis: end - 1, opening_brace: at };
                return Item { span: start..next, function: Some(heading) };
            }
            _ => {}
        }
        at = next;
    }
    Item { span: start..tokens.list.len().min(at + 1), function: None }
}

/// A superset of the names that a declaration brings in.
fn declarable(tokens: &Tokens, span: &Span) -> Vec<usize> {
    let (mut names, mut at) = (Vec::new(), span.start);
    while at < span.end {
        if &tokens[at] == "=" && &tokens[at + 1] == "{" {
            at = tokens.after_group(at + 1);
            continue;
        }
        names.extend(Some(at).filter(|&at| tokens.is_word(at) && !types::is_reserved(&tokens[at])));
        at += 1;
    }
    names
}
