//! Compares a struct's layout in Ruby with the device compiler's, field by field.

use opencl_rb_core::element::Record;
use opencl_rb_core::record::Leaf;
use opencl_rb_core::{Error, Result, refuse};

use super::probe::{Probe, classify, type_for};
use crate::failure::first_error;

/// `ty` is how C names the kernel's.
pub fn run(probe: Probe, ty: &str, record: &Record) -> Result<()> {
    let leaves = record.leaves();
    let questions = |Leaf { path, .. }: &Leaf| {
        let field = format!("(({ty} *)0)->{path}");
        [
            classify(&format!("__typeof__({field})")),
            format!("__builtin_offsetof({ty}, {path})"),
            format!("sizeof({field})"),
        ]
    };
    let all: Vec<_> = leaves.iter().flat_map(questions).chain([format!("sizeof({ty})")]).collect();
    let difference = match probe.ask(&all, ty) {
        Err(Error::Build(failure)) => Some(first_error(&failure).unwrap_or("its fields are not the same").into()),
        Err(error) => return Err(error),
        Ok(answers) => {
            let (fields, size) = (answers.as_chunks().0, answers[all.len() - 1] as usize);
            let whole = (size != record.size)
                .then(|| format!("it takes {} bytes in Ruby but {size} on the device", record.size));
            leaves.iter().zip(fields).find_map(|(leaf, answers)| difference(leaf, *answers)).or(whole)
        }
    };
    let Some(difference) = difference else { return Ok(()) };
    refuse!(
        Type,
        "got struct {}, which differs from the kernel's {ty}: {difference}; take it from the program's `struct`, or \
         declare it in the source with its to_source",
        record.name
    )
}

fn difference(
    Leaf { path, numeric, offset, size }: &Leaf,
    [kind, their_offset, their_size]: [u64; 3],
) -> Option<String> {
    let (ours, theirs) = match numeric {
        Some(numeric) if numeric != type_for(kind) => (format!("is {numeric}"), type_for(kind).into()),
        _ if *offset as u64 != their_offset => (format!("is at byte {offset}"), their_offset.to_string()),
        _ if *size as u64 != their_size => (format!("takes {size} bytes"), their_size.to_string()),
        _ => return None,
    };
    Some(format!("{path} {ours} in Ruby but {theirs} on the device"))
}
