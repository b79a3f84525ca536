//! A kernel and the functions that it calls, with names resolved, types found, and every access made plain.

use super::built_ins::Extent;
use super::outline::Heading;
use super::tokens::Span;
use super::types::{Records, Space, Type};
use crate::proof::operators::{Operator, Relation};

#[derive(Default)]
pub(super) struct Tree {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub sites: Vec<Site>,
    pub records: Records,
    /// Whether it calls a function that the source only declares.
    pub calls_other_parts: bool,
}

pub(super) struct Function {
    /// Its number in the outline.
    pub item: usize,
    pub heading: Heading,
    pub parameters: Vec<usize>,
    pub returns: Type,
    pub body: Statement,
}

pub(super) struct Variable {
    pub name: String,
    pub ty: Type,
    pub space: Space,
    /// Whether it may change other than whole and by name: it is the whole program's, its address is taken, or it is
    /// a vector with a lane that is written.
    pub escapes: bool,
    pub constant: Option<i128>,
}

impl Variable {
    /// Whether the memory that it points into is known from its assignments.
    pub fn is_tracked_pointer(&self) -> bool {
        self.ty.is_pointer() && !self.escapes
    }
}

/// A place in the source that reads or writes memory through a pointer or an index.
pub(super) struct Site {
    pub token: usize,
    /// Why it cannot be checked, whatever the pointer.
    pub obstacle: Option<String>,
}

pub(super) struct Expression {
    pub kind: Kind,
    pub ty: Type,
    /// Empty for one that the source only implies.
    pub span: Span,
}

pub(super) enum Kind {
    Constant(i128),
    /// Evaluates its operands, for a value that nothing is known of.
    Opaque(Vec<Expression>),
    /// A vector, from its parts.
    Vector(Vec<Expression>),
    Read(Box<Place>),
    Address(Box<Place>),
    Write(Box<Write>),
    Arithmetic(Operator, Box<[Expression; 2]>),
    Comparison(Relation, Box<[Expression; 2]>),
    Not(Box<Expression>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
    Cast(Box<Expression>),
    Sequence(Vec<Expression>),
    Call(Box<Call>),
    Statement(Box<Statement>),
}

/// What C calls an lvalue.
pub(super) struct Place {
    pub root: Root,
    pub steps: Vec<Step>,
    /// A vector's components, such as `.xy`, which come last and have no address.
    pub components: String,
    /// Of what the steps lead to.
    pub ty: Type,
    pub space: Space,
    /// Set once it is read or written, if it has an index.
    pub site: Option<usize>,
}

pub(super) enum Root {
    Variable(usize),
    /// Its first step is an index.
    Pointer(Expression),
    /// A value that is no object of the user's.
    Temporary(Expression),
}

pub(super) enum Step {
    /// With an element's size.
    Index(Expression, Option<u64>),
    /// With its offset.
    Field(String, Option<u64>),
}

pub(super) struct Write {
    pub place: Place,
    pub operator: Option<Operator>,
    /// An implied 1 for `++` and `--`.
    pub value: Expression,
    pub gives_old_value: bool,
    /// The operator as it is written.
    pub spelling: &'static str,
}

pub(super) struct Call {
    pub callee: Callee,
    pub arguments: Vec<Expression>,
    pub touches: Vec<Touch>,
}

pub(super) enum Callee {
    /// By its number in the outline.
    Followed(usize),
    BuiltIn(String),
    /// One of the user's that is called as it is.
    Unfollowed,
}

/// A built-in function's access through one of its arguments.
pub(super) struct Touch {
    pub argument: usize,
    pub extent: Extent,
    pub writes: bool,
    pub site: usize,
}

pub(super) enum Statement {
    Evaluate(Expression),
    Declare(usize, Option<Expression>),
    Block(Vec<Statement>),
    If(Expression, Box<[Statement; 2]>),
    Loop(Box<Loop>),
    Switch(Expression, Box<Statement>),
    Case,
    Break,
    Continue,
    Return(Option<Expression>),
    Goto,
}

pub(super) struct Loop {
    pub condition: Option<Expression>,
    pub step: Option<Expression>,
    pub body: Statement,
    pub body_span: Span,
    pub tests_first: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Expression(&'a Expression),
    Statement(&'a Statement),
}

impl Tree {
    pub fn function(&self, item: usize) -> Option<&Function> {
        self.functions.iter().find(|function| function.item == item)
    }

    pub fn callee(&self, call: &Call) -> Option<&Function> {
        if let Callee::Followed(item) = call.callee { self.function(item) } else { None }
    }

    /// The function, and those that it may call.
    pub fn reached_from<'a>(&'a self, first: &'a Function) -> Vec<&'a Function> {
        let (mut reached, mut next) = (vec![first], 0);
        while let Some(&function) = reached.get(next) {
            for callee in Node::Statement(&function.body).calls().filter_map(|call| self.callee(call)) {
                if reached.iter().all(|known| known.item != callee.item) {
                    reached.push(callee);
                }
            }
            next += 1;
        }
        reached
    }

    pub fn tracked_pointer(&self, place: &Place) -> Option<usize> {
        place.variable().filter(|&variable| self.variables[variable].is_tracked_pointer())
    }
}

impl Expression {
    pub fn constant(&self) -> Option<i128> {
        if let Kind::Constant(value) = self.kind { Some(value) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Cast(operand) if operand.is_null()) || self.constant() == Some(0)
    }

    /// The place that it reads, writes or takes the address of.
    pub fn place(&self) -> Option<&Place> {
        match &self.kind {
            Kind::Read(place) | Kind::Address(place) => Some(place),
            Kind::Write(write) => Some(&write.place),
            _ => None,
        }
    }
}

impl Place {
    /// The variable that it is the whole of.
    pub fn variable(&self) -> Option<usize> {
        match self.root {
            Root::Variable(variable) if self.steps.is_empty() && self.components.is_empty() => Some(variable),
            _ => None,
        }
    }

    /// The lane of a vector that its components name, if they name just one of the first three.
    pub fn lane(&self) -> Option<usize> {
        [[".x", ".s0"], [".y", ".s1"], [".z", ".s2"]].iter().position(|names| names.contains(&self.components.as_str()))
    }

    pub fn indices(&self) -> impl Iterator<Item = &Expression> {
        self.steps.iter().filter_map(|step| if let Step::Index(index, _) = step { Some(index) } else { None })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Expression> {
        let root = if let Root::Pointer(root) | Root::Temporary(root) = &self.root { Some(root) } else { None };
        root.into_iter().chain(self.indices())
    }
}

impl Loop {
    pub fn parts(&self) -> impl Iterator<Item = Node<'_>> {
        self.condition.iter().chain(&self.step).map(Node::Expression).chain([Node::Statement(&self.body)])
    }
}

impl<'a> Node<'a> {
    pub fn children(self) -> Vec<Self> {
        let expressions = |list: &'a [Expression]| list.iter().map(Self::Expression).collect();
        match self {
            Self::Expression(expression) => match &expression.kind {
                Kind::Constant(_) => Vec::new(),
                Kind::Opaque(list) | Kind::Vector(list) | Kind::Sequence(list) => expressions(list),
                Kind::Read(place) | Kind::Address(place) => place.operands().map(Self::Expression).collect(),
                Kind::Write(write) => write.place.operands().chain([&write.value]).map(Self::Expression).collect(),
                Kind::Arithmetic(_, pair) | Kind::Comparison(_, pair) | Kind::And(pair) | Kind::Or(pair) => {
                    expressions(&**pair)
                }
                Kind::Not(operand) | Kind::Cast(operand) => vec![Self::Expression(operand)],
                Kind::Choice(parts) => expressions(&**parts),
                Kind::Call(call) => expressions(&call.arguments),
                Kind::Statement(statement) => vec![Self::Statement(statement)],
            },
            Self::Statement(statement) => match statement {
                Statement::Evaluate(value) => vec![Self::Expression(value)],
                Statement::Declare(_, value) | Statement::Return(value) => expressions(value.as_slice()),
                Statement::Block(list) => list.iter().map(Self::Statement).collect(),
                Statement::If(condition, branches) => {
                    [Self::Expression(condition)].into_iter().chain(branches.iter().map(Self::Statement)).collect()
                }
                Statement::Loop(repeated) => repeated.parts().collect(),
                Statement::Switch(value, body) => vec![Self::Expression(value), Self::Statement(body)],
                Statement::Case | Statement::Break | Statement::Continue | Statement::Goto => Vec::new(),
            },
        }
    }

    /// Itself and all within it, in no order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || open.pop().inspect(|node| open.extend(node.children())))
    }

    pub fn expressions(self) -> impl Iterator<Item = &'a Expression> {
        self.descendants().filter_map(|node| if let Self::Expression(it) = node { Some(it) } else { None })
    }

    pub fn calls(self) -> impl Iterator<Item = &'a Call> {
        self.expressions().filter_map(|it| if let Kind::Call(call) = &it.kind { Some(&**call) } else { None })
    }

    /// The assignments to whole variables.
    pub fn assignments(self) -> impl Iterator<Item = (usize, &'a Write)> {
        self.expressions().filter_map(|expression| match &expression.kind {
            Kind::Write(write) => Some((write.place.variable()?, &**write)),
            _ => None,
        })
    }
}
