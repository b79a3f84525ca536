//! What the compiler gives back: kernels, and how to launch them.

use crate::graph::Id;
use crate::source::Source;
use crate::types::{Constant, Type};

pub const FAULT_BYTES: usize = 32;

/// One of a run's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Input(usize),
    Output(usize),
    Temporary(usize),
    /// `FAULT_BYTES` that start as zeros. A bad index sets the first `int`. A block's fault leaves its number in the
    /// second, and then three `ulong`s: the routine's id, and two details.
    Fault,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Buffer {
        place: Place,
        writes: bool,
    },
    /// Where a place's elements start in its buffer, plus this much.
    Start(Place, i64),
    Number(usize),
    Fixed(Constant),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Temporary {
    pub ty: Type,
    pub size: usize,
    /// The node whose row-major elements it gets, unless it holds partial results.
    pub node: Option<Id>,
}

/// One launch.
#[derive(Clone, Debug)]
pub struct Step {
    pub source: Source,
    pub arguments: Vec<Argument>,
    pub groups: usize,
    pub group_size: usize,
    /// An estimate.
    pub seconds: f64,
    /// The operations that it performs, for people.
    pub work: String,
    pub bytes_read: usize,
    pub bytes_written: usize,
    /// Outputs, each with an input that it may be written over.
    pub overwrites: Vec<(usize, usize)>,
}

impl Step {
    pub fn uses(&self, wanted: Place) -> bool {
        self.arguments.iter().any(|argument| matches!(*argument, Argument::Buffer { place, .. } if place == wanted))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub temporaries: Vec<Temporary>,
    pub steps: Vec<Step>,
}

impl Plan {
    pub fn explain(&self) -> String {
        let mut text = format!("{} kernel{}\n", self.steps.len(), if self.steps.len() == 1 { "" } else { "s" });
        for (number, step) in (1..).zip(&self.steps) {
            let Step { source, work, groups, group_size, bytes_read, bytes_written, .. } = step;
            text += &format!("{number}. {}: {work}\n", source.label);
            text +=
                &format!("   reads {bytes_read} bytes, writes {bytes_written}; {groups} x {group_size} work-items\n");
        }
        text
    }
}
