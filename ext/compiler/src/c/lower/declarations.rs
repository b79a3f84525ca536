//! Variables, types and functions.

use lang_c::ast::{
    Declaration, DeclarationSpecifier, DeclaratorKind, DerivedDeclarator, FunctionDefinition, InitDeclarator,
    Initializer, InitializerListItem, ParameterDeclaration,
};
use lang_c::span::Node;

use super::scopes::{Lowering, Meaning, Outcome, Qualified};
use crate::c::tree::{Expression, Function, Kind, Statement};
use crate::c::types::{Length, Space, Type};

/// Attributes that make a typedef another type than it spells.
const RETYPING: [&str; 5] = ["ext_vector_type", "vector_size", "mode", "address_space", "__vector_size__"];

impl Lowering<'_> {
    fn specified_type(&mut self, list: &[Node<DeclarationSpecifier>]) -> Outcome<Qualified> {
        let specifiers = list.iter().map(|specifier| match &specifier.node {
            DeclarationSpecifier::TypeSpecifier(ty) => (self.span(specifier), Some(&ty.node)),
            _ => (self.span(specifier), None),
        });
        self.base_type(&specifiers.collect::<Vec<_>>())
    }

    pub fn declaration(&mut self, syntax: &Node<Declaration>) -> Outcome<Statement> {
        let Declaration { specifiers, declarators } = &syntax.node;
        let tokens = self.tokens;
        let words: Vec<_> = specifiers.iter().map(|specifier| &tokens[self.span(specifier).start]).collect();
        let (base, mut statements) = (self.specified_type(specifiers)?, Vec::new());
        for declarator in declarators {
            let (Some(name), (ty, space)) = self.declared(base.clone(), Some(&declarator.node.declarator))? else {
                continue;
            };
            let meaning = match ty {
                _ if words.contains(&"typedef")
                    && tokens.has(self.span(syntax), &RETYPING)
                    && !matches!(ty, Type::Record(_)) =>
                {
                    Meaning::Type((Type::Unknown, space))
                }
                _ if words.contains(&"typedef") => {
                    if let Type::Record(record) = ty {
                        self.tree.records.0[record].name.get_or_insert_with(|| name.into());
                    }
                    Meaning::Type((ty, space))
                }
                Type::Function(returns) => Meaning::Function((*returns).clone()),
                _ => {
                    statements.push(self.variable(name, (ty, space), &words, declarator)?);
                    continue;
                }
            };
            self.scope().names.insert(name.into(), meaning);
        }
        Ok(Statement::Block(statements))
    }

    fn variable(
        &mut self,
        name: &str,
        (mut ty, space): Qualified,
        words: &[&str],
        declarator: &Node<InitDeclarator>,
    ) -> Outcome<Statement> {
        let is_fixed = space == Space::Constant || (words.contains(&"const") && !ty.is_pointer());
        let is_lasting =
            self.is_at_top() || space == Space::Constant || words.contains(&"static") || words.contains(&"extern");
        if is_lasting && !is_fixed && !words.contains(&"sampler_t") {
            return self
                .refuse(declarator, format!("{name} keeps its value between launches, which a twin cannot share"));
        }
        let initializer = declarator.node.initializer.as_ref();
        if let (Type::Array(element, length @ Length::Missing), Some(initializer)) = (&mut ty, initializer) {
            *length = length_given_by(&initializer.node, element);
        }
        let variable = self.add_variable(name, (ty, space));
        let sites = self.tree.sites.len();
        let ty = self.tree.variables[variable].ty.clone();
        let value = initializer.map(|initializer| self.initializer(initializer, &ty)).transpose()?;
        let declared = &mut self.tree.variables[variable];
        if let Type::Sampler(_) = ty {
            let known = value.as_ref().map(|value| value.ty.clone()).filter(|ty| matches!(ty, Type::Sampler(Some(_))));
            declared.ty = known.unwrap_or(Type::Unknown);
        }
        if let (true, Some(integer)) = (is_fixed, declared.ty.integer()) {
            declared.constant = value.as_ref().and_then(Expression::constant).map(|value| integer.wrap(value));
        }
        if is_lasting {
            // The compiler works its value out.
            declared.escapes = true;
            self.tree.sites.truncate(sites);
            return Ok(Statement::Block(Vec::new()));
        }
        Ok(Statement::Declare(variable, value))
    }

    fn initializer(&mut self, syntax: &Node<Initializer>, ty: &Type) -> Outcome<Expression> {
        let (kind, ty) = match (&syntax.node, ty) {
            (Initializer::Expression(value), _) => return self.expression(value),
            (Initializer::List(items), Type::Pointer(..)) => {
                let Some(first) = items.first() else { return self.refuse(syntax, "empty braces are not followed") };
                return self.initializer(&first.node.initializer, ty);
            }
            (Initializer::List(items), Type::Vector(..)) => (Kind::Vector(self.initializer_list(items)?), ty.clone()),
            (Initializer::List(items), _) => (Kind::Opaque(self.initializer_list(items)?), Type::Unknown),
        };
        Ok(Expression { kind, ty, span: self.span(syntax) })
    }

    pub fn initializer_list(&mut self, items: &[Node<InitializerListItem>]) -> Outcome<Vec<Expression>> {
        items.iter().map(|item| self.initializer(&item.node.initializer, &Type::Unknown)).collect()
    }

    pub fn function(&mut self, syntax: &Node<FunctionDefinition>) -> Outcome<()> {
        let FunctionDefinition { specifiers, declarator, statement, .. } = &syntax.node;
        let base = self.specified_type(specifiers)?;
        let (Some(name), (Type::Function(returns), _), DeclaratorKind::Identifier(_)) =
            self.declared(base, Some(declarator)).map(|(name, ty)| (name, ty, &declarator.node.kind.node))?
        else {
            return self.refuse(syntax, "a function's heading cannot be read");
        };
        self.scope().names.insert(name.into(), Meaning::Function((*returns).clone()));
        let Some(item) = self.followed_definition(name) else { return Ok(()) };
        let Some(heading) = self.outline.items[item].function.clone() else { return Ok(()) };
        let listed = declarator.node.derived.iter().flat_map(|part| match &part.node {
            DerivedDeclarator::Function(function) => function.node.parameters.as_slice(),
            _ => &[],
        });
        let function = self.in_new_scope(|this| -> Outcome<_> {
            let parameters = listed.filter_map(|it| this.parameter(&it.node).transpose()).collect::<Outcome<_>>()?;
            Ok(Function { item, heading, parameters, returns: (*returns).clone(), body: this.statement(statement)? })
        })?;
        self.tree.functions.push(function);
        Ok(())
    }

    /// Only the driver can choose among overloads.
    pub fn followed_definition(&self, name: &str) -> Option<usize> {
        let mut definitions = self.outline.definitions(name);
        let is_overloadable = |&item: &usize| {
            let item = &self.outline.items[item];
            let end = item.function.as_ref().map_or(item.span.end, |heading| heading.opening_brace);
            self.tokens.has(item.span.start..end, &["overloadable", "__overloadable__"])
        };
        definitions
            .next()
            .filter(|_| definitions.next().is_none() && !self.outline.providers(name).iter().any(is_overloadable))
    }

    fn parameter(&mut self, syntax: &ParameterDeclaration) -> Outcome<Option<usize>> {
        let base = self.specified_type(&syntax.specifiers)?;
        let (name, qualified) = match self.declared(base, syntax.declarator.as_ref())? {
            (_, (Type::Void, _)) => return Ok(None),
            (name, (Type::Array(element, _), space)) => (name, (Type::Pointer(space, element), Space::Unnamed)),
            other => other,
        };
        Ok(Some(self.add_variable(name.unwrap_or_default(), qualified)))
    }
}

/// Braces may be left out around an element's own values, and a designator may skip ahead.
fn length_given_by(initializer: &Initializer, element: &Type) -> Length {
    let is_whole = |item: &Node<InitializerListItem>| {
        let is_braced = matches!(item.node.initializer.node, Initializer::List(_));
        let is_real_or_wide = matches!(element, Type::Scalar(_)) || element.integer().is_some_and(|it| it.bits > 8);
        item.node.designation.is_empty() && (is_braced || is_real_or_wide)
    };
    match initializer {
        Initializer::List(items) if items.iter().all(is_whole) => Length::Known(items.len() as u64),
        _ => Length::KnownToDriver,
    }
}
