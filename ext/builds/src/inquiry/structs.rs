//! Lays out a struct from a source's own declaration. Our compiler finds the fields' names, and the device's tells their
//! types and places.

use std::sync::Arc;

use opencl_rb_compiler::c::structs::Member;
use opencl_rb_core::element::{Element, Field, Record};
use opencl_rb_core::record::Placement;
use opencl_rb_core::{Error, Result, refuse};

use super::probe::{Probe, classify, type_for};
use crate::failure::first_error;

/// `spelling` is how C names it.
pub fn lay_out(probe: Probe, name: &str, spelling: &str, members: &[Member]) -> Result<Arc<Record>> {
    let (mut questions, mut names) = (Vec::new(), [spelling, name].join(" "));
    ask_about(spelling, ("", 0), &mut questions);
    visit(members, "", &mut |member, path| {
        ask_about(spelling, (path, member.rank), &mut questions);
        names.extend([" ", &member.name]);
    });
    let answers = match probe.ask(&questions, &names) {
        Err(Error::Build(failure)) => {
            refuse!(
                Unsupported,
                "the layout of {spelling} cannot be found: {}",
                first_error(&failure).unwrap_or(&failure.message)
            )
        }
        answers => answers?,
    };
    let mut reader = Reader { root: name, answers: &Vec::from_iter(answers.into_iter().map(|answer| answer as usize)) };
    let whole = reader.next(0);
    reader.record(name.into(), members, "", &whole)
}

/// The path to its first element.
fn path_to(member: &Member, outer: &str) -> String {
    format!("{outer}{}{}{}", if outer.is_empty() { "" } else { "." }, member.name, "[0]".repeat(member.rank))
}

fn visit(members: &[Member], outer: &str, visitor: &mut dyn FnMut(&Member, &str)) {
    for member in members {
        let path = path_to(member, outer);
        visitor(member, &path);
        member.inner.iter().for_each(|(_, inner)| visit(inner, &path, visitor));
    }
}

/// Adds the questions for an `Answer`.
fn ask_about(spelling: &str, (path, rank): (&str, usize), questions: &mut Vec<String>) {
    let (value, offset) = match path {
        "" => (format!("*({spelling} *)0"), "0".into()),
        _ => (format!("(({spelling} *)0)->{path}"), format!("__builtin_offsetof({spelling}, {path})")),
    };
    questions.extend([offset, classify(&format!("__typeof__({value})")), format!("__alignof__(__typeof__({value}))")]);
    questions.extend((0..=rank).map(|level| format!("sizeof({})", &value[..value.len() - "[0]".len() * level])));
}

struct Answer<'a> {
    offset: usize,
    kind: usize,
    alignment: usize,
    /// Of an element, and of each array around that.
    sizes: &'a [usize],
}

/// Takes the answers in the order of their questions.
struct Reader<'a> {
    root: &'a str,
    answers: &'a [usize],
}

impl<'a> Reader<'a> {
    fn next(&mut self, rank: usize) -> Answer<'a> {
        let own;
        (own, self.answers) = self.answers.split_at(4 + rank);
        Answer { offset: own[0], kind: own[1], alignment: own[2], sizes: &own[3..] }
    }

    fn record(&mut self, name: String, members: &[Member], path: &str, whole: &Answer) -> Result<Arc<Record>> {
        let fields =
            members.iter().map(|member| self.field(member, (&name, path), whole.offset)).collect::<Result<_>>()?;
        Record::new(name, fields, Some(Placement { size: whole.sizes[0], alignment: whole.alignment }))
    }

    fn field(&mut self, member: &Member, (outer_name, outer_path): (&str, &str), start: usize) -> Result<Field> {
        let (answer, path) = (self.next(member.rank), path_to(member, outer_path));
        let element = match (&member.inner, Element::parse(type_for(answer.kind as u64))) {
            (Some((name, members)), _) => {
                let name = name.clone().unwrap_or_else(|| format!("{outer_name}_{}", member.name));
                Element::Record(self.record(name, members, &path, &answer)?)
            }
            (None, Some(element @ Element::Numeric { .. })) if element.size() == answer.sizes[0] => element,
            _ => refuse!(Unsupported, "{}.{path} is no number, vector or struct that Ruby can hold", self.root),
        };
        let lengths = answer.sizes.windows(2).rev().map(|pair| pair[1].checked_div(pair[0]).unwrap_or(0)).collect();
        Ok(Field { name: member.name.clone(), element, lengths, offset: answer.offset - start })
    }
}
