//! The part of Ruby that a kernel may hold. What it may not is kept as a node too, and refused only if it is reached.

use rustc_hash::FxHashMap;

use super::text::{Span, Text};

#[derive(Debug, Default)]
pub struct Code {
    pub text: Text,
    /// What it takes from around it, in the order of a signature.
    pub outside: Vec<Outside>,
    /// Where it says `it`, which Ruby knows only from 3.4.
    pub its: Vec<Span>,
    /// A user's code has one.
    pub(crate) blocks: Vec<Block>,
    pub(crate) names: FxHashMap<String, usize>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) mentions: Vec<Mention>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outside {
    Local(String),
    InstanceVariable(String),
    /// A path from the top starts with `Object`.
    Constant(Vec<String>),
}

impl Outside {
    pub fn name(&self) -> String {
        match self {
            Self::Local(name) | Self::InstanceVariable(name) => name.clone(),
            Self::Constant(path) => path.join("::"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Variable {
    pub name: String,
    /// The id of its block.
    pub scope: usize,
    pub assignments: usize,
}

/// A read or an assignment of a variable.
#[derive(Debug)]
pub(crate) struct Mention {
    pub variable: usize,
    /// Shared by the reads and assignments between which a value may flow.
    pub web: usize,
    pub may_be_assigned: bool,
    pub may_be_unassigned: bool,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub span: Span,
    pub id: usize,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Nil,
    Truth(bool),
    Integer(i128),
    Real(f64),
    Symbol(String),
    Characters(String),
    Interpolation(Vec<Node>),
    /// `self`, in the library.
    Receiver,
    /// A module that is known by its name, as a receiver.
    Module(&'static str),
    /// By its mention.
    Read(usize),
    Outside(usize),
    Assign(Box<Target>, Box<Node>),
    /// An operator's assignment to an element or a field, whose reader is the call.
    Update(Box<Call>, String, Box<Node>),
    List(Vec<Node>),
    Splat(Box<Node>),
    Range(Box<[Node; 2]>, bool),
    Sequence(Vec<Node>),
    If(Box<[Node; 3]>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    While {
        parts: Box<[Node; 2]>,
        tests_first: bool,
    },
    Call(Box<Call>),
    Yield(Vec<Node>),
    Jump(Jump, Box<Node>),
    Refused(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Jump {
    Next,
    Break,
    Return,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub receiver: Option<Node>,
    pub name: String,
    pub arguments: Vec<Node>,
    pub block: Option<Passed>,
}

#[derive(Debug)]
pub(crate) enum Passed {
    Block(Block),
    /// With `&`.
    Value(Node),
}

#[derive(Debug)]
pub(crate) enum Target {
    /// By its mention.
    Variable(usize),
    /// An element or a field, whose reader is the call.
    Part(Box<Call>),
    Many(Targets),
    Ignored,
    Refused(Node),
}

#[derive(Debug, Default)]
pub(crate) struct Targets {
    pub list: Vec<Target>,
    /// The one that takes what the others leave.
    pub rest: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub id: usize,
    pub parameters: Targets,
    /// Of its last parameters.
    pub defaults: Vec<Node>,
    pub body: Node,
    pub assigns_outside: bool,
}

impl Code {
    /// Unless its block takes so many arguments.
    pub fn complaint_about(&self, count: usize) -> Option<String> {
        self.blocks[0].complaint_about(count)
    }

    /// The block's parameters, with `None` for one that has no name of its own.
    pub fn parameter_names(&self) -> impl Iterator<Item = Option<&str>> {
        self.blocks[0].parameters.list.iter().map(|target| self.name_of(target))
    }

    pub(crate) fn is_assigned_once(&self, target: &Target) -> bool {
        matches!(target, Target::Variable(it) if self.variables[self.mentions[*it].variable].assignments == 1)
    }

    pub(crate) fn name_of(&self, target: &Target) -> Option<&str> {
        let Target::Variable(mention) = target else { return None };
        Some(&self.variables[self.mentions[*mention].variable].name)
    }
}

impl Node {
    /// Whether evaluating it could assign to a variable. A false alarm only costs a temporary.
    pub fn may_assign(&self) -> bool {
        match &self.kind {
            Kind::Call(call) => {
                call.block.is_some() || call.receiver.iter().chain(&call.arguments).any(Self::may_assign)
            }
            Kind::List(nodes) | Kind::Sequence(nodes) => nodes.iter().any(Self::may_assign),
            Kind::If(nodes) => nodes.iter().any(Self::may_assign),
            Kind::And(nodes) | Kind::Or(nodes) => nodes.iter().any(Self::may_assign),
            other => !matches!(
                other,
                Kind::Truth(_) | Kind::Integer(_) | Kind::Real(_) | Kind::Module(_) | Kind::Read(_) | Kind::Outside(_)
            ),
        }
    }
}

impl Block {
    pub fn complaint_about(&self, count: usize) -> Option<String> {
        let (most, has_rest) = (self.parameters.list.len(), self.parameters.rest.is_some());
        let expected = match most - self.defaults.len() - usize::from(has_rest) {
            least if count >= least && (has_rest || count <= most) => return None,
            least if has_rest => format!("{least}+"),
            least if least == most => least.to_string(),
            least => format!("{least}..{most}"),
        };
        Some(format!("wrong number of arguments (given {count}, expected {expected})"))
    }
}
