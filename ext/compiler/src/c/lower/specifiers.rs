//! The types that specifiers and declarators spell.

use lang_c::ast::{
    ArraySize, Declarator, DeclaratorKind, DerivedDeclarator, EnumType, SpecifierQualifier, StructDeclaration,
    StructKind, StructType, TypeName, TypeOf, TypeSpecifier,
};
use lang_c::span::Node;

use super::scopes::{Lowering, Meaning, Outcome, Qualified};
use crate::c::tokens::Span;
use crate::c::types::{Field, Integer, Length, Record, Space, Type};

/// A specifier's place, and itself if it names a type.
pub type Specifier<'a> = (Span, Option<&'a TypeSpecifier>);

impl Lowering<'_> {
    pub fn base_type(&mut self, specifiers: &[Specifier]) -> Outcome<Qualified> {
        let (mut named, mut space, mut integer) = (None, None, Integer::INT);
        for (span, specifier) in specifiers {
            let plain = |ty| Some((ty, Space::Unnamed));
            match specifier {
                None if &self.tokens[span.start] == "pipe" => return Ok((Type::Unknown, Space::Unnamed)),
                None => space = Space::named(&self.tokens[span.start]).or(space),
                Some(TypeSpecifier::Int | TypeSpecifier::Signed) => {}
                Some(TypeSpecifier::Unsigned) => integer.is_signed = false,
                Some(TypeSpecifier::Char) => integer.bits = 8,
                Some(TypeSpecifier::Short) => integer.bits = 16,
                // `long long` has 128 bits on some drivers.
                Some(TypeSpecifier::Long) if integer.bits == 64 => named = plain(Type::Scalar(None)),
                Some(TypeSpecifier::Long) => integer.bits = 64,
                Some(TypeSpecifier::Void) => named = plain(Type::Void),
                Some(TypeSpecifier::Float) => named = plain(Type::Scalar(Some(4))),
                Some(TypeSpecifier::Double) => named = plain(Type::Scalar(Some(8))),
                Some(TypeSpecifier::Struct(record)) => named = plain(self.record(record)?),
                Some(TypeSpecifier::Enum(list)) => named = plain(self.enumeration(&list.node)?),
                Some(TypeSpecifier::TypedefName(name)) => named = Some(self.type_named(&name.node.name)),
                Some(TypeSpecifier::TypeOf(operand)) => named = Some(self.type_of(&operand.node)?),
                Some(_) => named = plain(Type::Unknown),
            }
        }
        let (ty, own_space) = named.unwrap_or((Type::Integer(integer), Space::Unnamed));
        Ok((ty, space.unwrap_or(own_space)))
    }

    fn listed_type(&mut self, list: &[Node<SpecifierQualifier>]) -> Outcome<Qualified> {
        let specifiers = list.iter().map(|specifier| match &specifier.node {
            SpecifierQualifier::TypeSpecifier(ty) => (self.span(specifier), Some(&ty.node)),
            _ => (self.span(specifier), None),
        });
        self.base_type(&specifiers.collect::<Vec<_>>())
    }

    pub fn type_name(&mut self, name: &TypeName) -> Outcome<Qualified> {
        let base = self.listed_type(&name.specifiers)?;
        Ok(self.declared(base, name.declarator.as_ref())?.1)
    }

    fn type_named(&self, name: &str) -> Qualified {
        match self.meaning(name) {
            Some(Meaning::Type(qualified)) => qualified.clone(),
            _ => (Type::built_in(name, self.address_bits).unwrap_or(Type::Unknown), Space::Unnamed),
        }
    }

    fn type_of(&mut self, operand: &TypeOf) -> Outcome<Qualified> {
        match operand {
            TypeOf::Type(name) => self.type_name(&name.node),
            TypeOf::Expression(expression) => self.unevaluated_type(expression),
        }
    }

    /// The name that a declarator declares, and its type.
    pub fn declared<'d>(
        &mut self,
        (mut ty, mut space): Qualified,
        declarator: Option<&'d Node<Declarator>>,
    ) -> Outcome<(Option<&'d str>, Qualified)> {
        let Some(declarator) = declarator else { return Ok((None, (ty, space))) };
        let parts = declarator.node.derived.iter();
        let (pointers, endings): (Vec<_>, Vec<_>) =
            parts.partition(|it| matches!(it.node, DerivedDeclarator::Pointer(_)));
        for part in pointers.into_iter().chain(endings.into_iter().rev()) {
            ty = match &part.node {
                DerivedDeclarator::Pointer(_) => {
                    let own = self.span(part).find_map(|at| Space::named(&self.tokens[at])).unwrap_or_default();
                    Type::Pointer(std::mem::replace(&mut space, own), ty.into())
                }
                DerivedDeclarator::Array(array) => Type::Array(ty.into(), self.length(&array.node.size)?),
                DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_) => Type::Function(ty.into()),
                DerivedDeclarator::Block(_) => return self.refuse(part, "it has a block"),
            };
        }
        match &declarator.node.kind.node {
            DeclaratorKind::Abstract => Ok((None, (ty, space))),
            DeclaratorKind::Identifier(name) => Ok((Some(&name.node.name), (ty, space))),
            DeclaratorKind::Declarator(inner) => self.declared((ty, space), Some(inner)),
        }
    }

    fn length(&mut self, size: &ArraySize) -> Outcome<Length> {
        let (ArraySize::VariableExpression(size) | ArraySize::StaticExpression(size)) = size else {
            return Ok(Length::Missing);
        };
        let length = self.unevaluated(size)?.constant().and_then(|length| length.try_into().ok());
        Ok(length.map_or(Length::KnownToDriver, Length::Known))
    }

    fn enumeration(&mut self, list: &EnumType) -> Outcome<Type> {
        let mut next = Some(0);
        for enumerator in &list.enumerators {
            if let Some(value) = &enumerator.node.expression {
                next = self.unevaluated(value)?.constant();
            }
            let value = next.filter(|&value| Integer::INT.wrap(value) == value);
            self.scope().names.insert(enumerator.node.identifier.node.name.clone(), Meaning::Enumerator(value));
            next = value.map(|value| value + 1);
        }
        Ok(Type::Scalar(None))
    }

    fn record(&mut self, syntax: &Node<StructType>) -> Outcome<Type> {
        let StructType { kind, identifier, declarations } = &syntax.node;
        let (tag, is_union) = (identifier.as_ref().map(|it| it.node.name.clone()), kind.node == StructKind::Union);
        let reach = if declarations.is_some() { 1 } else { usize::MAX };
        let known = tag.as_ref().and_then(|tag| self.scopes().take(reach).find_map(|it| it.tags.get(tag).copied()));
        let record = known.unwrap_or(self.tree.records.0.len());
        if known.is_none() {
            self.scope().tags.extend(tag.clone().map(|tag| (tag, record)));
            self.tree.records.0.push(Record { name: tag, is_union, ..Record::default() });
        }
        if let Some(declarations) = declarations {
            let (mut fields, span) = (self.fields(declarations)?, self.span(syntax));
            let is_plain = !self.has_layout_directives
                && !self.tokens.has(span.start..span.end + 1, &["__attribute__", "__attribute", "_Alignas", ":"]);
            let layout = if is_plain { self.tree.records.lay_out(&mut fields, is_union) } else { None };
            let defined = &mut self.tree.records.0[record];
            (defined.fields, defined.layout) = (Some(fields), layout);
        }
        Ok(Type::Record(record))
    }

    fn fields(&mut self, declarations: &[Node<StructDeclaration>]) -> Outcome<Vec<Field>> {
        let mut fields = Vec::new();
        for declaration in declarations {
            let StructDeclaration::Field(field) = &declaration.node else { continue };
            let base = self.listed_type(&field.node.specifiers)?;
            if field.node.declarators.is_empty() && self.is_nameless_record(&base.0) {
                fields.push(Field { name: None, ty: base.0.clone(), offset: None });
            }
            for declarator in &field.node.declarators {
                let (name, (ty, _)) = self.declared(base.clone(), declarator.node.declarator.as_ref())?;
                fields.push(Field { name: name.map(String::from), ty, offset: None });
            }
        }
        Ok(fields)
    }

    fn is_nameless_record(&self, ty: &Type) -> bool {
        matches!(ty, Type::Record(record) if self.tree.records.0[*record].name.is_none())
    }
}
