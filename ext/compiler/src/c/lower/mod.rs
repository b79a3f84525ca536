//! From the parser's syntax to the tree.

mod calls;
mod declarations;
mod expressions;
mod images;
mod literals;
mod operators;
mod places;
mod scopes;
mod specifiers;
mod statements;

use lang_c::ast::ExternalDeclaration;

pub(super) use self::scopes::Meaning;
use self::scopes::{Lowering, Outcome, Scope};
use super::outline::Outline;
use super::parse::parse;
use super::tokens::Tokens;
use super::tree::Tree;

/// The tree of these items, and the names that they declare.
pub(super) fn lower(tokens: &Tokens, outline: &Outline, items: &[usize], address_bits: u8) -> Outcome<(Tree, Scope)> {
    let (syntax, positions) = parse(tokens, items.iter().map(|&item| outline.items[item].span.clone()))?;
    let mut lowering = Lowering::new(tokens, outline, positions, address_bits);
    for declaration in &syntax {
        match &declaration.node {
            ExternalDeclaration::Declaration(declaration) => _ = lowering.declaration(declaration)?,
            ExternalDeclaration::FunctionDefinition(definition) => lowering.function(definition)?,
            ExternalDeclaration::StaticAssert(_) => {}
        }
    }
    Ok(lowering.finish())
}
