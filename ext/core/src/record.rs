//! A struct's layout, as a compiler has said or else by OpenCL C's rules, and its declaration.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::element::{Element, Field, Record};
use crate::{Result, refuse};

const LARGEST: usize = 1 << 30;
const MOST_FIELDS: usize = 1 << 16;
/// Of structs and arrays within each other. Each level takes a little of a stack, which in a fiber is small.
const DEEPEST: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub struct Placement {
    pub size: usize,
    pub alignment: usize,
}

/// A field, or the first number or vector in one.
pub struct Leaf {
    /// As C spells it.
    pub path: String,
    /// Its type, unless it is a whole field.
    pub numeric: Option<String>,
    pub offset: usize,
    pub size: usize,
}

impl Field {
    pub fn size(&self) -> usize {
        self.lengths.iter().fold(self.element.size(), |size, &length| size.saturating_mul(length))
    }

    pub fn record(&self) -> Option<&Record> {
        if let Element::Record(record) = &self.element { Some(record) } else { None }
    }
}

/// Each field on a multiple of its own alignment.
fn natural(fields: &[Field]) -> (Vec<usize>, Placement) {
    let align = |offset: usize, alignment| offset.checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
    let (mut offsets, mut end) = (Vec::new(), 0);
    for field in fields {
        offsets.push(align(end, field.element.alignment()));
        end = offsets[offsets.len() - 1].saturating_add(field.size());
    }
    let alignment = fields.iter().map(|field| field.element.alignment()).fold(1, usize::max);
    (offsets, Placement { size: align(end, alignment), alignment })
}

impl Record {
    /// Without a placement, the fields' offsets are worked out.
    pub fn new(name: String, mut fields: Vec<Field>, placement: Option<Placement>) -> Result<Arc<Self>> {
        if fields.is_empty() {
            refuse!(Argument, "struct {name} needs at least one field");
        }
        if let Some(field) = fields.iter().find(|field| field.size() == 0) {
            refuse!(Argument, "the length of {} must be positive", field.name);
        }
        let field_count = fields.iter().map(|field| 1 + field.record().map_or(0, |it| it.field_count)).sum();
        let depth = fields
            .iter()
            .map(|field| 1 + field.lengths.len() + field.record().map_or(0, |it| it.depth))
            .fold(0, usize::max);
        let Placement { size, alignment } = placement.unwrap_or_else(|| {
            let (offsets, placement) = natural(&fields);
            fields.iter_mut().zip(offsets).for_each(|(field, offset)| field.offset = offset);
            placement
        });
        let limits = [
            ("count of fields in", ", with nested ones,", field_count, MOST_FIELDS),
            ("depth of", "", depth, DEEPEST),
            ("size of", "", size, LARGEST),
        ];
        if let Some((what, aside, count, most)) = limits.into_iter().find(|(_, _, count, most)| count > most) {
            refuse!(Range, "the {what} struct {name}{aside} is at most {most}, not {count}");
        }
        if alignment == 0 || fields.iter().any(|field| field.offset.saturating_add(field.size()) > size) {
            refuse!(Unsupported, "the fields of struct {name} do not lie within it");
        }
        let mut hasher = DefaultHasher::new();
        (&name, size, alignment).hash(&mut hasher);
        for field in &fields {
            (&field.name, &field.lengths, field.offset, field.element.to_string(), field.record().map(|it| it.id))
                .hash(&mut hasher);
        }
        Ok(Arc::new(Self { name, fields, size, alignment, id: hasher.finish(), field_count, depth }))
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        for field @ Field { name, element, lengths, offset } in &self.fields {
            let first = format!("{name}{}", "[0]".repeat(lengths.len()));
            leaves.push(Leaf { path: name.clone(), numeric: None, offset: *offset, size: field.size() });
            let within =
                |leaf: Leaf| Leaf { path: format!("{first}.{}", leaf.path), offset: offset + leaf.offset, ..leaf };
            match field.record() {
                Some(inner) => leaves.extend(inner.leaves().into_iter().map(within)),
                None => leaves.push(Leaf {
                    path: first,
                    numeric: Some(element.to_string()),
                    offset: *offset,
                    size: element.size(),
                }),
            }
        }
        leaves
    }

    /// The path of a number that does not lie on a multiple of its size.
    pub fn unaligned_path(&self, start: usize) -> Option<String> {
        self.fields.iter().find_map(|field| {
            let (first, step) = (start + field.offset, field.element.size());
            let at = |offset: usize| match (field.record(), field.element.scalar()) {
                (Some(inner), _) => inner.unaligned_path(offset).map(|path| format!("{}.{path}", field.name)),
                (_, scalar) => scalar.filter(|it| !offset.is_multiple_of(it.size())).map(|_| field.name.clone()),
            };
            // If an array's first two elements are aligned, all are; and no number is wider than eight bytes.
            at(first).or_else(|| (field.size() > step && !step.is_multiple_of(8)).then(|| at(first + step))?)
        })
    }

    /// In OpenCL C, after those of the structs within it.
    pub fn declaration(&self) -> String {
        let mut all = Vec::new();
        self.gather(&mut all);
        all.into_iter().map(Self::typedef).collect()
    }

    fn gather<'a>(&'a self, all: &mut Vec<&'a Self>) {
        if !all.contains(&self) {
            self.fields.iter().filter_map(Field::record).for_each(|inner| inner.gather(all));
            all.push(self);
        }
    }

    fn typedef(&self) -> String {
        let Self { name, fields, size, alignment, .. } = self;
        let is_natural = natural(fields)
            == (fields.iter().map(|it| it.offset).collect(), Placement { size: *size, alignment: *alignment });
        let gap = |from, to| {
            if is_natural || to <= from {
                String::new()
            } else {
                format!("  uchar opencl_rb_gap_{from}[{}];\n", to - from)
            }
        };
        let (mut members, mut end) = (String::new(), 0);
        for field in fields {
            let lengths: String = field.lengths.iter().map(|length| format!("[{length}]")).collect();
            members += &format!("{}  {} {}{lengths};\n", gap(end, field.offset), field.element, field.name);
            end = field.offset + field.size();
        }
        let attributes =
            if is_natural { String::new() } else { format!("__attribute__((packed, aligned({alignment}))) ") };
        let (guard, tail) = (format!("OPENCL_RB_STRUCT_{name}"), gap(end, *size));
        format!(
            "#ifndef {guard}\n#define {guard}\ntypedef struct {attributes}{name} {{\n{members}{tail}}} {name};\n#endif\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(name: &str, element: &str, offset: usize) -> Field {
        Field { name: name.into(), element: Element::parse(element).unwrap(), lengths: Vec::new(), offset }
    }

    #[test]
    fn three_lanes_are_aligned_as_four() {
        let record = Record::new("Body".into(), vec![field("tag", "char", 0), field("at", "float3", 0)], None).unwrap();
        assert_eq!((record.fields[1].offset, record.size, record.unaligned_path(0)), (16, 32, None));
    }

    #[test]
    fn a_packed_struct_is_declared_with_its_gaps() {
        let fields = vec![field("tag", "char", 0), field("count", "int", 2)];
        let record = Record::new("Odd".into(), fields, Some(Placement { size: 6, alignment: 2 })).unwrap();
        assert!(
            record
                .declaration()
                .contains("aligned(2))) Odd {\n  char tag;\n  uchar opencl_rb_gap_1[1];\n  int count;\n}")
        );
        assert_eq!(record.unaligned_path(0).as_deref(), Some("count"));
    }
}
