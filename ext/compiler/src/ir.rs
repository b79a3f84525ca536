//! The typed IR of a kernel: expressions, statements, branches and loops. Only the renderer turns it into text.

use std::ops;
use std::rc::Rc;
use std::sync::Arc;

use crate::function::{self, Function};
use crate::operations::Op;
use crate::plan::Argument;
use crate::types::{Constant, Type};

/// A scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub scalar: Type,
    pub lanes: usize,
}

impl From<Type> for Ty {
    fn from(scalar: Type) -> Self {
        Self { scalar, lanes: 1 }
    }
}

/// An array or a pointer has its elements' type.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: Rc<str>,
    pub ty: Ty,
}

/// C's own operators on scalars, for indices and conditions, which never overflow and never divide by zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Least,
    Mask,
    Flip,
    ShiftUp,
    ShiftDown,
    Less,
    Equal,
    Both,
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkItem {
    GlobalId,
    LocalId,
    Group,
    GlobalSize,
    LocalSize,
    GroupCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Global,
    Local,
    Constant,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    One,
    Pointer { writes: bool },
    Array(usize),
    Table(Rc<[Constant]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub variable: Variable,
    /// Of a struct, an image or a sampler, whose variable's own type means nothing.
    pub type_name: Option<Rc<str>>,
    pub space: Space,
    pub extent: Extent,
}

impl From<&Variable> for Declaration {
    fn from(variable: &Variable) -> Self {
        Self { variable: variable.clone(), type_name: None, space: Space::Private, extent: Extent::One }
    }
}

/// What a site would like to take for granted of a value. A real counts as -1 if it is negative, and else as 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Within(i128, i128),
    /// From the size's negative up to, and without, the size.
    Indexes(Expr),
    Nonzero,
    /// The sum, difference or product does not wrap.
    Exact,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Callee {
    BuiltIn(Rc<str>),
    Procedure(Rc<str>),
    /// An array's block, and the noting of its fault in a plan's flag.
    Routine(Arc<function::Routine>),
    Failure,
    /// With the space of the memory that its first operand is the address of.
    Atomic(Atomic, Space),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atomic {
    Combine(Op),
    Exchange,
    CompareAndExchange,
}

/// Where the lanes of a load or a store lie, from its index on. Only the first `count` lanes touch memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Spread {
    One,
    /// Side by side, and aligned as a vector.
    Aligned,
    Adjacent {
        count: Expr,
    },
    Strided {
        stride: Expr,
        count: Expr,
    },
    /// Each lane has its own distance.
    Scattered {
        distances: Expr,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub buffer: Variable,
    pub index: Expr,
    pub spread: Spread,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Variable(Variable),
    Constant(Constant),
    /// Along an axis, and converted to the type.
    WorkItem(WorkItem, u8, Type),
    Scalar(Operator, Rc<[Expr; 2]>),
    /// Its operands have equal lanes.
    Apply(Function, Rc<[Expr]>),
    Splat(Rc<Expr>, usize),
    /// The lower half of a vector, or the upper.
    Half(Rc<Expr>, bool),
    Lane(Rc<Expr>, usize),
    /// A vector of these scalars.
    Lanes(Rc<[Expr]>),
    /// Whether any lane is true.
    Any(Rc<Expr>),
    /// 0, 1, 2 and so on.
    LaneNumbers(Ty),
    Element(Variable, Rc<Expr>),
    Load(Rc<Address>, Ty),
    /// The value of the work-item whose id differs from ours in the second's bits.
    Shuffle(Rc<[Expr; 2]>),
    Not(Rc<Expr>),
    /// Evaluates only the one that its condition picks.
    Choice(Rc<[Expr; 3]>),
    Field(Rc<Expr>, Rc<str>, Ty),
    /// Of an array that is a field.
    Item(Rc<[Expr; 2]>),
    AddressOf(Rc<Expr>),
    Pointee(Variable),
    Call(Callee, Rc<[Expr]>, Ty),
    /// The value itself, with a site's claim on it for a proof.
    Claimed(usize, Rc<Claim>, Rc<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unroll {
    By(usize),
    Fully,
    AsTheDriverLikes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Let(Variable, Expr),
    Declare(Declaration),
    /// To a variable, an element or a field.
    Assign(Expr, Expr),
    Evaluate(Expr),
    /// With a mask, only its true lanes.
    Store {
        address: Address,
        value: Expr,
        mask: Option<Expr>,
    },
    If {
        condition: Expr,
        then: Block,
        otherwise: Block,
    },
    /// `next` is the variable's next value.
    For {
        variable: Variable,
        first: Expr,
        condition: Expr,
        next: Expr,
        unroll: Unroll,
        body: Block,
    },
    While(Expr, Block),
    /// For the loop after it.
    Pragma(&'static str),
    Break,
    Continue,
    /// Only ever forwards.
    Goto(Rc<str>),
    Label(Rc<str>),
    /// With the widest memory whose accesses it orders.
    Barrier(Space),
    Return(Option<Expr>),
    /// A site's claim, for a proof, that no work-item gets here.
    Unreached(usize),
}

impl Statement {
    pub fn array(space: Space, variable: Variable, length: usize) -> Self {
        Self::Declare(Declaration { space, extent: Extent::Array(length), ..(&variable).into() })
    }

    pub fn when(condition: Expr, then: Block) -> Self {
        Self::If { condition, then, otherwise: Block::new() }
    }
}

pub type Block = Vec<Statement>;

/// A function that a hand-written kernel calls. It takes the kernel's parameters after its own.
#[derive(Debug)]
pub struct Routine {
    pub name: &'static str,
    pub parameters: Vec<Variable>,
    pub result: Option<Ty>,
    pub body: Block,
}

/// A function or a kernel that was a block of Ruby.
#[derive(Debug)]
pub struct Procedure {
    pub name: Rc<str>,
    pub parameters: Vec<Declaration>,
    pub result: Option<Ty>,
    pub body: Block,
}

#[derive(Debug)]
pub enum Entry {
    Generated(Block),
    /// Its text, which has `PARAMETERS` and `ARGUMENTS`, and what that calls.
    Written {
        text: String,
        routines: Vec<Routine>,
        combine: Option<Function>,
    },
}

#[derive(Debug)]
pub struct Kernel {
    pub label: &'static str,
    pub parameters: Vec<(Variable, Argument)>,
    pub entry: Entry,
}

impl Expr {
    pub fn ty(&self) -> Ty {
        match self {
            Self::Variable(variable) | Self::Element(variable, _) | Self::Pointee(variable) => variable.ty,
            Self::Constant(constant) => constant.ty.into(),
            Self::WorkItem(.., ty) => (*ty).into(),
            Self::Scalar(Operator::Less | Operator::Equal | Operator::Both | Operator::Either, _)
            | Self::Any(_)
            | Self::Not(_) => Type::Bool.into(),
            Self::Scalar(Operator::ShiftUp | Operator::ShiftDown, both) => both[0].ty(),
            Self::Scalar(_, both) => std::cmp::max_by_key(both[1].ty(), both[0].ty(), |ty| ty.scalar.size()),
            Self::Apply(function, operands) => Ty { scalar: function.result(), lanes: operands[0].ty().lanes },
            Self::Splat(value, lanes) => Ty { lanes: *lanes, ..value.ty() },
            Self::Half(value, _) => Ty { lanes: value.ty().lanes / 2, ..value.ty() },
            Self::LaneNumbers(ty) | Self::Load(_, ty) | Self::Field(.., ty) | Self::Call(.., ty) => *ty,
            Self::Lane(vector, _) => vector.ty().scalar.into(),
            Self::Lanes(scalars) => Ty { lanes: scalars.len(), ..scalars[0].ty() },
            Self::Shuffle(both) | Self::Item(both) => both[0].ty(),
            Self::Choice(parts) => parts[1].ty(),
            Self::AddressOf(value) | Self::Claimed(.., value) => value.ty(),
        }
    }

    /// Scalars among vectors go to every lane.
    pub fn apply(function: Function, operands: &[Self]) -> Self {
        let lanes = operands.iter().map(|operand| operand.ty().lanes).max().unwrap_or(1);
        debug_assert!(operands.iter().map(|operand| operand.ty().scalar).eq(function.parameters()), "{function:?}");
        Self::Apply(function, operands.iter().map(|operand| operand.widened(lanes)).collect())
    }

    /// An operation of the table, on this and `other`.
    pub fn with(&self, op: Op, other: &Self) -> Self {
        Self::apply(Function::Row(op, self.ty().scalar), &[self.clone(), other.clone()])
    }

    pub fn under(&self, op: Op) -> Self {
        Self::apply(Function::Row(op, self.ty().scalar), std::slice::from_ref(self))
    }

    pub fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        Self::apply(Function::Select(if_true.ty().scalar), &[self.clone(), if_true.clone(), if_false.clone()])
    }

    pub fn cast(&self, to: Type) -> Self {
        match self.ty().scalar {
            from if from == to => self.clone(),
            from => Self::apply(Function::Cast { from, to }, std::slice::from_ref(self)),
        }
    }

    pub fn widened(&self, lanes: usize) -> Self {
        if self.ty().lanes == lanes { self.clone() } else { Self::Splat(self.clone().into(), lanes) }
    }

    pub fn least(&self, other: impl Into<Self>) -> Self {
        self.scalar(Operator::Least, other.into())
    }

    pub fn is_below(&self, other: impl Into<Self>) -> Self {
        self.scalar(Operator::Less, other.into())
    }

    pub fn is(&self, other: impl Into<Self>) -> Self {
        self.scalar(Operator::Equal, other.into())
    }

    pub fn and(&self, other: &Self) -> Self {
        self.scalar(Operator::Both, other.clone())
    }

    pub fn or(&self, other: &Self) -> Self {
        self.scalar(Operator::Either, other.clone())
    }

    pub fn choose(&self, if_true: &Self, if_false: &Self) -> Self {
        Self::Choice([self.clone(), if_true.clone(), if_false.clone()].into())
    }

    pub fn built_in(name: &str, operands: &[Self], ty: impl Into<Ty>) -> Self {
        Self::Call(Callee::BuiltIn(name.into()), operands.into(), ty.into())
    }

    pub fn scalar(&self, operator: Operator, other: Self) -> Self {
        let (zero, one) = (Self::from(0), Self::from(1));
        match operator {
            Operator::Add | Operator::Subtract if other == zero => self.clone(),
            Operator::Multiply | Operator::Divide if other == one => self.clone(),
            Operator::Add if *self == zero => other,
            Operator::Multiply if *self == zero => zero,
            Operator::Multiply if *self == one => other,
            _ => Self::Scalar(operator, [self.clone(), other].into()),
        }
    }
}

impl From<usize> for Expr {
    fn from(value: usize) -> Self {
        Self::Constant(Constant::integer(Type::Int, value as i128))
    }
}

impl From<&Expr> for Expr {
    fn from(value: &Expr) -> Self {
        value.clone()
    }
}

impl From<&Variable> for Expr {
    fn from(variable: &Variable) -> Self {
        Self::Variable(variable.clone())
    }
}

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match &self {
            Self::Not(operand) => (**operand).clone(),
            _ => Self::Not(self.into()),
        }
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $operator:ident),+) => {$(
        impl<Other: Into<Expr>> ops::$trait<Other> for &Expr {
            type Output = Expr;

            fn $method(self, other: Other) -> Expr {
                self.scalar(Operator::$operator, other.into())
            }
        }

        impl<Other: Into<Expr>> ops::$trait<Other> for Expr {
            type Output = Expr;

            fn $method(self, other: Other) -> Expr {
                self.scalar(Operator::$operator, other.into())
            }
        }
    )+};
}
arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder);
arithmetic!(BitAnd bitand Mask, BitXor bitxor Flip, Shr shr ShiftDown);
