//! What each name means at a point in the source.

use lang_c::span::Node;
use rustc_hash::FxHashMap;

use crate::c::outline::Outline;
use crate::c::parse::Positions;
use crate::c::tokens::{Obstacle, Span, Tokens};
use crate::c::tree::{Site, Tree, Variable};
use crate::c::types::{Space, Type};

/// Every later pass recurses as deep as the tree is.
const DEEPEST: usize = 2000;

pub type Outcome<T> = Result<T, Obstacle>;

/// A type, and the address space of an object that has it.
pub type Qualified = (Type, Space);

#[derive(Clone)]
pub enum Meaning {
    Variable(usize),
    Type(Qualified),
    Enumerator(Option<i128>),
    /// With what it returns.
    Function(Type),
}

#[derive(Default)]
pub struct Scope {
    pub names: FxHashMap<String, Meaning>,
    /// The records, by their tags.
    pub tags: FxHashMap<String, usize>,
}

pub struct Lowering<'a> {
    pub tokens: &'a Tokens,
    pub outline: &'a Outline,
    pub address_bits: u8,
    pub tree: Tree,
    /// Whether something other than a struct's own fields may decide its layout.
    pub has_layout_directives: bool,
    positions: Positions,
    outermost: Scope,
    inner: Vec<Scope>,
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(tokens: &'a Tokens, outline: &'a Outline, positions: Positions, address_bits: u8) -> Self {
        let directs_layout = |text: &str| text.starts_with("# pragma pack") || text.trim_matches('_') == "aligned";
        let has_layout_directives = tokens.list.iter().any(|token| directs_layout(&token.text));
        let (tree, outermost, inner) = Default::default();
        Self { tokens, outline, address_bits, tree, has_layout_directives, positions, outermost, inner, depth: 0 }
    }

    pub fn finish(self) -> (Tree, Scope) {
        (self.tree, self.outermost)
    }

    pub fn span<T>(&self, node: &Node<T>) -> Span {
        self.positions.span(node)
    }

    pub fn refuse<T, U>(&self, node: &Node<T>, reason: impl Into<String>) -> Outcome<U> {
        Err(self.tokens.obstacle(self.span(node).start, reason))
    }

    pub fn is_at_top(&self) -> bool {
        self.inner.is_empty()
    }

    pub fn scope(&mut self) -> &mut Scope {
        self.inner.last_mut().unwrap_or(&mut self.outermost)
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.inner.iter().rev().chain([&self.outermost])
    }

    pub fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.scopes().find_map(|scope| scope.names.get(name))
    }

    pub fn in_new_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.inner.push(Scope::default());
        let lowered = lower(self);
        self.inner.pop();
        lowered
    }

    pub fn deeper<T, U>(&mut self, node: &Node<T>, lower: impl FnOnce(&mut Self) -> Outcome<U>) -> Outcome<U> {
        if self.depth == DEEPEST {
            return self.refuse(node, format!("it is nested more than {DEEPEST} deep"));
        }
        self.depth += 1;
        lower(self).inspect(|_| self.depth -= 1)
    }

    pub fn add_variable(&mut self, name: &str, (ty, space): Qualified) -> usize {
        let (number, escapes) = (self.tree.variables.len(), self.is_at_top() || space == Space::Local);
        self.tree.variables.push(Variable { name: name.into(), ty, space, escapes, constant: None });
        self.scope().names.insert(name.into(), Meaning::Variable(number));
        number
    }

    pub fn add_site(&mut self, span: &Span, obstacle: Option<String>) -> usize {
        self.tree.sites.push(Site { token: span.start, obstacle });
        self.tree.sites.len() - 1
    }
}
