//! All that is known of one kernel's accesses.

use std::sync::Arc;

use super::built_ins::is_exact;
use super::lower::lower;
use super::origins;
use super::proof;
use super::tokens::{Location, Obstacle};
use super::tree::{Callee, Function, Node, Tree};
use super::twin::{self, Form, Twin};
use super::unit::Unit;
use crate::proof::Proof;

pub struct Study {
    pub proof: Proof,
    /// The accesses that a twin may make without a check.
    pub unchecked: Vec<Obstacle>,
    /// Whether it calls a function that another part must define.
    pub calls_other_parts: bool,
    unit: Arc<Unit>,
    items: Vec<usize>,
    tree: Tree,
    kernel: usize,
    checkable: Vec<bool>,
}

impl Study {
    pub fn of(unit: &Arc<Unit>, name: &str) -> Result<Self, Obstacle> {
        let Unit { tokens, outline, address_bits, .. } = &**unit;
        let roots: Vec<_> = outline.definitions(name).collect();
        let items = outline.needed_by(tokens, &roots);
        let (tree, _) = lower(tokens, outline, &items, *address_bits)?;
        let Some(kernel) = tree.functions.iter().position(|function| roots.contains(&function.item)) else {
            return Err(Obstacle { location: None, reason: format!("no definition of {name} was found") });
        };
        let origins = origins::of_sites(&tree, &tree.functions[kernel]);
        let mut unchecked = Vec::new();
        for (site, origin) in tree.sites.iter().zip(&origins) {
            let lost = origin.may_be_lost.then_some("its pointer cannot be traced to an argument or an array");
            let obstacle = site.obstacle.as_deref().or(lost).map(|reason| tokens.obstacle(site.token, reason));
            unchecked.extend(obstacle.filter(|obstacle| !unchecked.contains(obstacle)));
        }
        let checkable: Vec<_> = origins.iter().map(|origin| origin.may_be_traced).collect();
        let (proof, calls_other_parts) =
            (proof::prepare(&tree, &tree.functions[kernel], &checkable), tree.calls_other_parts);
        Ok(Self { proof, unchecked, calls_other_parts, unit: unit.clone(), items, tree, kernel, checkable })
    }

    fn function(&self) -> &Function {
        &self.tree.functions[self.kernel]
    }

    /// Whether each parameter is a pointer, an image or a sampler, and so has a number among the twin's.
    pub fn bounded(&self) -> impl Iterator<Item = bool> {
        self.function().parameters.iter().map(|&parameter| self.tree.variables[parameter].ty.has_bounds())
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.items.iter().any(|&item| self.unit.tokens.has(self.unit.outline.items[item].span.clone(), &[word]))
    }

    pub fn locations(&self) -> impl Iterator<Item = Option<Location>> {
        self.tree.sites.iter().map(|site| self.unit.tokens.location(site.token))
    }

    /// A driver's vector forms of the inexact functions round otherwise than its scalar ones.
    fn is_the_same_unvectorized(&self) -> bool {
        let mut calls = self.tree.functions.iter().flat_map(|function| Node::Statement(&function.body).calls());
        !self.mentions("vec_type_hint")
            && calls.all(|call| match &call.callee {
                Callee::BuiltIn(name) => is_exact(name),
                Callee::Followed(_) => true,
                Callee::Unfollowed => false,
            })
    }

    /// One that checks these sites, or all.
    pub fn twin(&self, sites: Option<&[usize]>, form: Form) -> Twin {
        let form = Form { is_scalar: form.is_scalar && self.is_the_same_unvectorized(), ..form };
        let Unit { tokens, outline, assertions, .. } = &*self.unit;
        let is_wanted = |site| sites.is_none_or(|sites| sites.binary_search(&site).is_ok());
        let guarded: Vec<_> =
            self.checkable.iter().enumerate().map(|(site, &checkable)| checkable && is_wanted(site)).collect();
        let items = (0..outline.items.len()).filter(|item| form.is_part || self.items.binary_search(item).is_ok());
        let twin = twin::write((tokens, outline, &self.tree), self.function(), items, &guarded, form);
        Twin { source: format!("{assertions}{}", twin.source), ..twin }
    }
}
