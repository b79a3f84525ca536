//! What a translation is asked for, what it keeps track of, and the statements that all its parts write.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kinds::Sort;
use super::names::in_c;
use super::value::{Fixed, Key, Owner, Scope, Shape, Value};
use crate::faults::{Fault, Template};
use crate::ir::{Block, Declaration, Expr, Procedure, Statement, Ty, Variable};
use crate::proof::steps::Input;
use crate::ruby::passes::versions::Check;
use crate::ruby::signature::{Element, Form, Image, Item};
use crate::ruby::syntax::{Code, Refusal, Span};
use crate::target::Target;
use crate::types::Type;

pub type Name = Rc<str>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Kernel,
    /// One element of an array, of this type if the user has said.
    Element(Option<Type>),
    /// The joining of two values of this type.
    Fold(Type),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub signature: Vec<Item>,
    pub purpose: Purpose,
    pub name: String,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    /// It is checked if a launch leaves it in doubt.
    Fault,
    /// Its C is cheaper if this launch allows.
    Fitting,
    /// Its C is cheaper if any launch of the usual sizes would allow, so that a new number builds nothing.
    Arithmetic,
}

/// The sites that a variant may not take for granted, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubts {
    pub sites: Vec<usize>,
    /// Whether its sizes are those that the arithmetic has been proved for.
    pub is_usual: bool,
    pub checks_indices: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Label {
    /// A frame, a node, and how many keys that has had before.
    Use(Key, usize, usize),
    Web(Key, usize),
    /// A frame, a variable, and which of its truths, integers and reals.
    Storage(Key, usize, u8),
    Function(usize, Vec<Shape>, Want),
    Leaf(usize),
}

/// What passes have found out. It only grows.
#[derive(Clone, Default)]
pub struct Findings {
    pub(super) keys: IndexSet<Label>,
    pub(super) shapes: FxHashMap<Key, Shape>,
    /// The variables whose Arrays are changed.
    pub(super) changed: FxHashSet<Owner>,
    /// The leaves whose Floats are used as doubles.
    pub(super) doubles: FxHashSet<usize>,
    pub(super) has_barrier: bool,
    pub(super) may_fail: bool,
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Want {
    Nothing,
    Truth,
    Value,
    /// It is a receiver, so memory need not be read yet, nor a sequence run.
    Place,
}

pub enum Stop {
    /// Control does not get past here.
    Left,
    Refused(Box<Refusal>),
}

pub type Flow<T> = Result<T, Stop>;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Argument,
    Local,
    /// With the count of the roots before it.
    Private(usize),
    /// It only stands in for an Array, so that an index can pick from that.
    Copy(Owner),
}

/// Memory or an image, whole.
pub struct Root<'a> {
    pub name: String,
    pub declaration: Declaration,
    pub origin: Origin,
    pub element: Element,
    /// Of its numbers, where that is more than their type says.
    pub sort: Option<Sort>,
    pub sides: Vec<Value<'a>>,
    /// The type of its offsets.
    pub index: Type,
    pub image: Option<Image>,
}

pub struct Function<'a> {
    pub code: &'a Code,
    pub name: String,
    pub real: Option<Type>,
    pub outside: Vec<Value<'a>>,
}

/// A function as it is written for some shapes.
pub struct Instance<'a> {
    pub name: Name,
    pub parameters: Vec<Value<'a>>,
    /// `None` if it never returns.
    pub result: Option<Value<'a>>,
    /// What it uses of its callers'.
    pub borrowed: Vec<Variable>,
    pub takes_fault: bool,
}

pub struct Exit {
    pub key: Key,
    pub want: Want,
    pub stem: &'static str,
    pub label: Option<Name>,
    pub is_return: bool,
}

/// The procedure that is being written.
#[derive(Default)]
pub struct Body {
    pub block: Block,
    pub names: FxHashSet<Name>,
    pub declarations: IndexMap<Name, Declaration>,
    /// The variables that are assigned more than once.
    pub changing: FxHashSet<Name>,
    pub checks: Vec<Check>,
    pub is_kernel: bool,
    pub may_fail: bool,
    /// The count of the roots that were there before it.
    pub first_root: usize,
    /// Its function, and the call that it is being written for.
    pub function: usize,
    pub caller: Option<(String, i64)>,
}

#[derive(Clone)]
pub struct Here<'a> {
    pub scope: Rc<Scope<'a>>,
    pub span: Span,
    pub node: usize,
}

#[derive(Default)]
pub struct Pass<'a> {
    pub body: Body,
    /// Those that wait for it.
    pub outer: Vec<Body>,
    pub procedures: Vec<Procedure>,
    pub tables: Vec<(Key, Declaration)>,
    /// The entry's, each with its leaf.
    pub parameters: Vec<(usize, Declaration)>,
    pub inputs: Vec<(Variable, Input)>,
    /// The leaves that are sides of memory.
    pub sides: Vec<usize>,
    /// The names that every procedure may use, and those that any has for itself.
    pub shared_names: FxHashSet<Name>,
    pub own_names: FxHashSet<Name>,
    /// The parameters that are Floats, with their leaves.
    pub floats: FxHashMap<Name, usize>,
    pub functions: Vec<Function<'a>>,
    pub instances: FxHashMap<Key, Rc<Instance<'a>>>,
    pub roots: IndexMap<Key, Rc<Root<'a>>>,
    pub written: FxHashSet<Key>,
    pub read_images: FxHashSet<Key>,
    /// The variables of each slot, and the shape that they were made for.
    pub slots: FxHashMap<Key, (Shape, Value<'a>)>,
    /// By frame and variable.
    pub bound: FxHashMap<(Key, usize), Value<'a>>,
    pub exits: Vec<Exit>,
    pub uses: FxHashMap<(Key, usize), usize>,
    pub sites: Vec<Site>,
    pub faults: Vec<Fault>,
    /// Of a check in a block that may have none.
    pub misplaced: Option<Refusal>,
    pub templates: Vec<Template>,
    pub barriers: FxHashMap<Name, Refusal>,
    /// A node, and the variable that its value is bound for.
    pub hint: Option<((Key, usize), String)>,
    /// Counts the writes to memory, and the like; and names the procedures that make any.
    pub changes: usize,
    pub changing_instances: FxHashSet<Name>,
    pub work: usize,
    pub depth: usize,
    pub has_widened: bool,
}

pub struct Translator<'a> {
    pub request: &'a Request,
    pub library: &'a Code,
    /// `None` in a study.
    pub doubts: Option<&'a Doubts>,
    pub findings: &'a mut Findings,
    pub pass: Pass<'a>,
    pub here: Here<'a>,
    /// The type of Floats that meet no array.
    pub real: Type,
}

impl<'a> Translator<'a> {
    pub fn is_study(&self) -> bool {
        self.doubts.is_none()
    }

    /// The user's own code that is being translated.
    pub fn blame(&self) -> (&'a Code, Span) {
        self.here.scope.blame.clone().unwrap_or((self.here.scope.code, self.here.span.clone()))
    }

    pub fn refusal(&self, message: impl Into<String>) -> Refusal {
        let ((code, span), bodies) = (self.blame(), self.pass.outer.iter().chain([&self.pass.body]));
        Refusal {
            callers: bodies.rev().filter_map(|it| it.caller.clone()).collect(),
            ..code.text.refusal(&span, message)
        }
    }

    pub fn refuse<T>(&self, message: impl Into<String>) -> Flow<T> {
        Err(Stop::Refused(self.refusal(message).into()))
    }

    pub fn require_kernel(&self, what: &str) -> Flow<()> {
        match self.request.purpose {
            Purpose::Kernel => Ok(()),
            _ => self.refuse(format!(
                "an array's block only computes a value, in no set order, so it cannot {what}. Use OpenCL.kernel."
            )),
        }
    }

    pub fn supported(&self, ty: Type) -> Flow<Type> {
        match ty == Type::Double && !self.request.target.has_doubles {
            true => self.refuse("this device has no doubles. Use :float."),
            false => Ok(ty),
        }
    }

    pub fn describe(&self, value: &Value) -> String {
        match value {
            Value::Fixed(Fixed::Nil | Fixed::Unset) => "nil".into(),
            Value::Fixed(Fixed::Symbol(name)) => format!(":{name}"),
            Value::Fixed(Fixed::Class(name)) => name.to_string(),
            Value::Fixed(Fixed::Module(name)) => (*name).into(),
            Value::Fixed(Fixed::Function(_)) => "a function".into(),
            Value::Fixed(Fixed::Image(_)) => "an image".into(),
            Value::Fixed(_) => "a sampler".into(),
            Value::Group(group) => match group.form {
                Form::Array => format!("an Array of {}", group.items.len()),
                Form::Vector => format!("a vector of {}", group.items.len()),
                Form::Complex => "a Complex".into(),
                Form::Range { .. } => "a Range".into(),
            },
            Value::Memory(memory) if memory.depth > 0 => format!("a row of {}", self.root(memory.root).name),
            Value::Memory(memory) => format!("the memory {}", self.root(memory.root).name),
            Value::Part(part) => match &part.element {
                Element::Record(record) => format!("a {}", record.name),
                _ => "an element".into(),
            },
            Value::Sequence(_) => "an Enumerator".into(),
            _ => value.sort().map(|sort| sort.kind.describe()).unwrap_or_default(),
        }
    }

    pub fn root(&self, key: Key) -> Rc<Root<'a>> {
        self.pass.roots[&key].clone()
    }

    pub fn key(&mut self, label: Label) -> Key {
        self.findings.keys.insert_full(label).0
    }

    /// For something that the current node makes.
    pub fn new_key(&mut self) -> Key {
        let (frame, node) = (self.here.scope.frame, self.here.node);
        let earlier = self.pass.uses.entry((frame, node)).or_default();
        *earlier += 1;
        let label = Label::Use(frame, node, *earlier);
        self.key(label)
    }

    pub fn emit(&mut self, statement: Statement) {
        self.pass.body.block.push(statement);
    }

    /// What `write` adds, as a block of its own, and what it gives unless control leaves it.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Block, Option<T>)> {
        let around = std::mem::take(&mut self.pass.body.block);
        let outcome = write(self);
        let block = std::mem::replace(&mut self.pass.body.block, around);
        Ok((block, unless_left(outcome)?))
    }

    pub fn within<T>(&mut self, scope: Scope<'a>, write: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let around = std::mem::replace(&mut self.here.scope, scope.into());
        let outcome = write(self);
        self.here.scope = around;
        outcome
    }

    pub fn own_name(&mut self, wanted: &str) -> Name {
        let Pass { body, shared_names, .. } = &self.pass;
        let name = in_c(wanted, |name| !body.names.contains(name) && !shared_names.contains(name));
        self.pass.body.names.insert(name.clone());
        self.pass.own_names.insert(name.clone());
        name
    }

    pub fn shared_name(&mut self, wanted: &str) -> Name {
        let Pass { own_names, shared_names, .. } = &self.pass;
        let name = in_c(wanted, |name| !own_names.contains(name) && !shared_names.contains(name));
        self.pass.shared_names.insert(name.clone());
        name
    }

    /// The name of the variable that the current node's value is bound for, or else the stem.
    pub fn hinted(&mut self, stem: &str) -> String {
        let place = (self.here.scope.frame, self.here.node);
        self.pass.hint.take_if(|hint| hint.0 == place).map_or_else(|| stem.into(), |hint| hint.1)
    }

    pub fn variable(&mut self, wanted: &str, ty: impl Into<Ty>) -> Variable {
        let variable = Variable { name: self.own_name(wanted), ty: ty.into() };
        self.pass.body.declarations.insert(variable.name.clone(), (&variable).into());
        variable
    }

    pub fn temporary(&mut self, wanted: &str, value: Expr) -> Expr {
        let variable = Expr::Variable(self.variable(wanted, value.ty()));
        self.emit(Statement::Assign(variable.clone(), value));
        variable
    }

    /// Whether it costs nothing to repeat, and never changes.
    pub fn is_steady(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Constant(_) => true,
            Expr::Variable(variable) => !self.pass.body.changing.contains(&variable.name),
            Expr::Lane(vector, _) => self.is_steady(vector),
            _ => false,
        }
    }

    /// For an expression that is to be used several times, with nothing assigned between.
    pub fn pinned(&mut self, wanted: &str, expression: Expr) -> Expr {
        if matches!(expression, Expr::Variable(_)) { expression } else { self.steadied(wanted, expression) }
    }

    pub fn steadied(&mut self, wanted: &str, expression: Expr) -> Expr {
        if self.is_steady(&expression) { expression } else { self.temporary(wanted, expression) }
    }
}

pub fn unless_left<T>(outcome: Flow<T>) -> Flow<Option<T>> {
    match outcome {
        Err(Stop::Left) => Ok(None),
        other => other.map(Some),
    }
}
