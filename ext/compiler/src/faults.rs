//! What a translated block may raise or print, and the words for it.

use std::path::Path;

use crate::types::{Constant, Type};

/// For Ruby's own `format`, with the types of the values that the device supplies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    pub format: String,
    pub types: Vec<Type>,
}

impl Template {
    pub(crate) fn plain(text: &str) -> Self {
        Self { format: text.replace('%', "%%"), types: Vec::new() }
    }

    pub fn values(&self, words: &[u64]) -> Vec<Constant> {
        self.types.iter().zip(words).map(|(&ty, &bits)| Constant { ty, bits }).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Complaint {
    /// Its two details are the index and the size. `axis` is the one that it lies along, of so many.
    Index {
        name: String,
        axis: (usize, usize),
        writes: bool,
    },
    Raise {
        class: String,
        message: Template,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub complaint: Complaint,
    pub file: String,
    pub line: i64,
}

/// A printing kernel's page has a log after its one report: a count of the words that are taken, a count of the lines
/// that found no room, and then entries of a work-item, a template's number and its values.
pub const LOG_WORDS: usize = 1 << 18;

/// The log's entries, each work-item's together, and the count of those that were lost.
pub fn read_log<'a>(log: &[u8], templates: &'a [Template]) -> (Vec<(&'a Template, Vec<Constant>)>, u32) {
    let Some((heading, words)) = log.as_chunks::<8>().0.split_first() else { return Default::default() };
    let [taken, lost] = [0, 1].map(|at| u32::from_ne_bytes(heading.as_chunks::<4>().0[at]));
    let words: Vec<_> = words.iter().take(taken as usize).map(|word| u64::from_ne_bytes(*word)).collect();
    let (mut entries, mut rest) = (Vec::new(), &words[..]);
    while let [item, number, values @ ..] = rest
        && let Some(template) = templates.get((*number as usize).wrapping_sub(1))
    {
        entries.push((*item, template, template.values(values)));
        rest = values.get(template.types.len()..).unwrap_or_default();
    }
    entries.sort_by_key(|entry| entry.0);
    (entries.into_iter().map(|(_, template, values)| (template, values)).collect(), lost)
}

impl Fault {
    /// `subject` ran into it, and `item` says where among its work-items.
    pub fn message(&self, [index, size]: [u64; 2], subject: &str, item: &str) -> Template {
        let file = Path::new(&self.file).file_name().unwrap_or_default().to_string_lossy();
        let place = Template::plain(&format!("({file}:{}{item})", self.line));
        let (name, (axis, rank), writes) = match &self.complaint {
            Complaint::Raise { message, .. } => {
                return Template {
                    format: format!("{} {}", message.format, place.format),
                    types: message.types.clone(),
                };
            }
            Complaint::Index { name, axis, writes } => (name, *axis, *writes),
        };
        let indices: Vec<_> =
            (0..rank).map(|at| if at == axis { (index as i64).to_string() } else { "_".into() }).collect();
        let (verb, plural) = (if writes { "wrote" } else { "read" }, if size == 1 { "" } else { "s" });
        let extent = if rank == 1 { format!("element{plural}") } else { "along that axis".into() };
        let start = Template::plain(&format!(
            "{subject} {verb} {name}[{}], and {name} has {size} {extent}",
            indices.join(", ")
        ));
        Template { format: format!("{} {}.", start.format, place.format), ..start }
    }
}
