//! The names and nesting of a struct's fields. Their types and offsets are for the driver to tell.

use super::lower::{Meaning, lower};
use super::tokens::Obstacle;
use super::types::{Length, Records, Type};
use super::unit::Unit;

/// Nested structs can double the fields at each level.
const MOST_MEMBERS: usize = 1 << 16;

pub struct Member {
    pub name: String,
    /// How many subscripts it takes.
    pub rank: usize,
    /// Of a struct within: its name, if it has one, and its members.
    pub inner: Option<(Option<String>, Vec<Member>)>,
}

pub enum Lookup {
    /// How C names it, and its members.
    Found(String, Vec<Member>),
    /// Why Ruby cannot hold it.
    Unusable(String),
    /// With the names of the structs that there are.
    Missing(Vec<String>),
}

pub fn look_up(unit: &Unit, name: &str) -> Result<Lookup, Obstacle> {
    let Unit { tokens, outline, address_bits, .. } = unit;
    let is_type = |item: &usize| {
        let item = &outline.items[*item];
        item.function.is_none()
            && (tokens.has(item.span.clone(), &["typedef"]) || !tokens.has(item.span.clone(), &["("]))
            && tokens.has(item.span.clone(), &["typedef", "struct", "union"])
    };
    let types: Vec<_> =
        (0..outline.items.len()).filter(is_type).chain(outline.providers(name).iter().copied()).collect();
    let items = outline.needed_by(tokens, &types).into_iter().filter(|&item| outline.items[item].function.is_none());
    let (tree, scope) = lower(tokens, outline, &items.collect::<Vec<_>>(), *address_bits)?;
    let record_named =
        |meaning: &Meaning| if let Meaning::Type((Type::Record(it), _)) = meaning { Some(*it) } else { None };
    let (spelling, record) = match (scope.names.get(name).and_then(record_named), scope.tags.get(name)) {
        (Some(record), _) => (name.into(), record),
        (None, Some(&record)) => (format!("struct {name}"), record),
        (None, None) => {
            let typedefs =
                scope.names.iter().filter(|(_, meaning)| record_named(meaning).is_some()).map(|(name, _)| name);
            let names: std::collections::BTreeSet<_> = typedefs.chain(scope.tags.keys()).cloned().collect();
            return Ok(Lookup::Missing(names.into_iter().collect()));
        }
    };
    Ok(members(&tree.records, record, name, &mut 0)
        .map_or_else(Lookup::Unusable, |members| Lookup::Found(spelling, members)))
}

fn members(records: &Records, record: usize, path: &str, count: &mut usize) -> Result<Vec<Member>, String> {
    let record = &records.0[record];
    let fields = record.fields.as_ref().ok_or_else(|| format!("{path} is declared, but not defined"))?;
    if record.is_union {
        return Err(format!("{path} is or holds a union, whose fields overlap"));
    }
    let mut list = Vec::new();
    for field in fields {
        *count += 1;
        let path = field.name.as_ref().map_or_else(|| path.into(), |name| format!("{path}.{name}"));
        let (rank, element) = field.ty.innermost();
        let inner = match element {
            _ if *count > MOST_MEMBERS => {
                return Err(format!("it has more than {MOST_MEMBERS} fields, with nested ones"));
            }
            _ if matches!(field.ty, Type::Array(_, Length::Missing | Length::Known(0))) => {
                return Err(format!("{path} has no length"));
            }
            Type::Pointer(..) => return Err(format!("{path} is a pointer")),
            Type::Record(inner) => Some((records.0[*inner].name.clone(), members(records, *inner, &path, count)?)),
            _ => None,
        };
        match &field.name {
            Some(name) => list.push(Member { name: name.clone(), rank, inner }),
            None => list.extend(inner.into_iter().flat_map(|(_, members)| members)),
        }
    }
    Ok(list)
}
