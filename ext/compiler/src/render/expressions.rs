//! An expression's text, with no more brackets than a person would write.

use super::helpers::{Helpers, literal, spelled, unbracketed};
use crate::function::Function;
use crate::ir::{Callee, Expr, Operator, WorkItem};
use crate::operations::Op;
use crate::types::Type;

// How tightly operators bind.
const BITS: u8 = 1;
const EITHER: u8 = 2;
const BOTH: u8 = 3;
const TEST: u8 = 4;
const SUM: u8 = 5;
const PRODUCT: u8 = 6;
const PREFIX: u8 = 7;

impl Helpers<'_> {
    /// Without brackets around the whole.
    pub fn bare(&mut self, expression: &Expr) -> String {
        unbracketed(&self.expression(expression)).into()
    }

    fn operand(&mut self, expression: &Expr, needed: u8) -> String {
        let binding = match expression {
            Expr::Constant(_) | Expr::Pointee(_) => PREFIX,
            Expr::Apply(Function::Cast { from, to }, _) if to.is_real() || (!from.is_real() && to.is_integer()) => {
                if expression.ty().lanes == 1 {
                    PREFIX
                } else {
                    0
                }
            }
            Expr::Apply(Function::Row(Op::Negate, _), _) => PREFIX,
            _ => self.infix(expression).map_or(0, |infix| infix.1),
        };
        if binding >= needed { self.bare(expression) } else { self.expression(expression) }
    }

    /// The operator, how tightly it binds, and the operands of what is one plain operator in C.
    pub fn infix<'e>(&self, expression: &'e Expr) -> Option<(&'static str, u8, [&'e Expr; 2])> {
        let ((symbol, binding), operands) = match expression {
            Expr::Scalar(operator, both) => (symbol(*operator)?, &both[..]),
            Expr::Apply(Function::Row(op, ty), both) if both.len() == 2 && both[0].ty().lanes == 1 => {
                (row_symbol(*op, *ty).filter(|_| self.special_form(*op, *ty, 1).is_none())?, &both[..])
            }
            _ => return None,
        };
        Some((symbol, binding, [&operands[0], &operands[1]]))
    }

    /// With brackets around it, unless it binds as tightly as a name.
    pub fn expression(&mut self, expression: &Expr) -> String {
        if let Some((symbol, binding, [left, right])) = self.infix(expression) {
            if symbol == "-"
                && left.ty().scalar.is_signed()
                && matches!(left, Expr::Constant(zero) if zero.bits == 0)
                && left.ty() == right.ty()
            {
                return format!("(-{})", self.expression(right));
            }
            // Few remember how bitwise operators bind, so only their own kind goes without brackets.
            let is_chain = self.infix(left).is_some_and(|inner| inner.0 == symbol);
            let (first, second) = match binding {
                BITS => (if is_chain { BITS } else { PREFIX }, PREFIX),
                EITHER => (if is_chain { EITHER } else { TEST }, TEST),
                TEST => (SUM, SUM),
                _ => (binding, binding + 1),
            };
            return format!("({} {symbol} {})", self.operand(left, first), self.operand(right, second));
        }
        let ty = expression.ty();
        match expression {
            Expr::Variable(variable) => variable.name.to_string(),
            Expr::Constant(constant) => literal(*constant),
            Expr::WorkItem(which, axis, to) => format!("({to})get_{}({axis})", query(*which)),
            Expr::Scalar(_, both) => {
                format!("min(({0}){1}, ({0}){2})", ty.scalar, self.expression(&both[0]), self.expression(&both[1]))
            }
            Expr::Not(operand) => format!("!{}", self.expression(operand)),
            Expr::Choice(parts) => {
                let [condition, yes, no] = parts.each_ref().map(|part| self.operand(part, EITHER));
                format!("({condition} ? {yes} : {no})")
            }
            Expr::Field(record, name, _) => format!("{}.{name}", self.expression(record)),
            Expr::Item(both) => format!("{}[{}]", self.expression(&both[0]), self.bare(&both[1])),
            Expr::AddressOf(place) => format!("&{}", self.expression(place)),
            Expr::Pointee(pointer) => format!("(*{})", pointer.name),
            Expr::Call(callee, operands, _) => {
                let name = match callee {
                    Callee::BuiltIn(name) | Callee::Procedure(name) => name.to_string(),
                    Callee::Routine(routine) => self.block_function(routine),
                    Callee::Failure => self.failure(),
                    Callee::Atomic(atomic, space) => self.atomic(*atomic, *space, ty.scalar),
                };
                format!("{name}({})", operands.iter().map(|it| self.bare(it)).collect::<Vec<_>>().join(", "))
            }
            Expr::Claimed(.., value) => self.expression(value),
            Expr::Apply(function, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.expression(operand)).collect();
                self.call(function, ty.lanes, &operands)
            }
            Expr::Splat(value, _) if ty.scalar == Type::Bool => {
                format!("(({})(-(int){}))", spelled(ty), self.expression(value))
            }
            Expr::Splat(value, _) => format!("(({})({}))", spelled(ty), self.bare(value)),
            Expr::Half(value, is_upper) => {
                let half = format!("{}.{}", self.expression(value), if *is_upper { "hi" } else { "lo" });
                if ty == Type::Bool.into() { format!("({half} != 0)") } else { half }
            }
            Expr::Lane(vector, lane) if ty.scalar == Type::Bool => {
                format!("({}.s{lane:x} != 0)", self.expression(vector))
            }
            Expr::Lane(vector, lane) => format!("{}.s{lane:x}", self.expression(vector)),
            Expr::Lanes(scalars) => {
                let lane =
                    |it| if ty.scalar == Type::Bool { format!("-(int){}", self.expression(it)) } else { self.bare(it) };
                let scalars: Vec<_> = scalars.iter().map(lane).collect();
                format!("(({})({}))", spelled(ty), scalars.join(", "))
            }
            Expr::Any(value) if value.ty().lanes > 1 => format!("any({})", self.bare(value)),
            Expr::Any(value) => self.expression(value),
            Expr::LaneNumbers(_) => {
                format!(
                    "(({})({}))",
                    spelled(ty),
                    (0..ty.lanes).map(|lane| lane.to_string()).collect::<Vec<_>>().join(", ")
                )
            }
            Expr::Element(array, at) => format!("{}[{}]", array.name, self.bare(at)),
            Expr::Load(address, _) => self.load(address, ty),
            Expr::Shuffle(both) => {
                format!("{}({}, {})", self.shuffle(ty.scalar), self.bare(&both[0]), self.bare(&both[1]))
            }
        }
    }
}

fn query(which: WorkItem) -> &'static str {
    ["global_id", "local_id", "group_id", "global_size", "local_size", "num_groups"][which as usize]
}

/// `None` for the one that is a call.
fn symbol(operator: Operator) -> Option<(&'static str, u8)> {
    Some(match operator {
        Operator::Add => ("+", SUM),
        Operator::Subtract => ("-", SUM),
        Operator::Multiply => ("*", PRODUCT),
        Operator::Divide => ("/", PRODUCT),
        Operator::Remainder => ("%", PRODUCT),
        Operator::Mask => ("&", BITS),
        Operator::Flip => ("^", BITS),
        Operator::ShiftUp => ("<<", BITS),
        Operator::ShiftDown => (">>", BITS),
        Operator::Less => ("<", TEST),
        Operator::Equal => ("==", TEST),
        Operator::Both => ("&&", BOTH),
        Operator::Either => ("||", EITHER),
        Operator::Least => return None,
    })
}

/// Where C neither promotes the type nor leaves its overflow undefined.
fn row_symbol(op: Op, ty: Type) -> Option<(&'static str, u8)> {
    let (name, is_plain) = (op.row().name, ty.size() >= 4);
    Some(match op {
        _ if ty.is_complex() => return None,
        Op::Add | Op::Subtract if is_plain && !ty.is_signed() => (name, SUM),
        Op::Multiply if is_plain && !ty.is_signed() => (name, PRODUCT),
        Op::Divide if ty.is_real() => (name, PRODUCT),
        Op::And | Op::Or | Op::Xor if is_plain => (name, BITS),
        Op::Less | Op::AtMost | Op::Greater | Op::AtLeast => (name, TEST),
        Op::Equal => ("==", TEST),
        Op::Unequal => ("!=", TEST),
        _ => return None,
    })
}
