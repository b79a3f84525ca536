//! The parser's binary operators, as the tree's.

use lang_c::ast::BinaryOperator as Binary;

use crate::proof::operators::{Operator, Relation};

pub fn operator_of(syntax: &Binary) -> Option<Operator> {
    Some(match syntax {
        Binary::Plus | Binary::AssignPlus => Operator::Add,
        Binary::Minus | Binary::AssignMinus => Operator::Subtract,
        Binary::Multiply | Binary::AssignMultiply => Operator::Multiply,
        Binary::Divide | Binary::AssignDivide => Operator::Divide,
        Binary::Modulo | Binary::AssignModulo => Operator::Remainder,
        Binary::ShiftLeft | Binary::AssignShiftLeft => Operator::ShiftLeft,
        Binary::ShiftRight | Binary::AssignShiftRight => Operator::ShiftRight,
        Binary::BitwiseAnd | Binary::AssignBitwiseAnd => Operator::And,
        Binary::BitwiseOr | Binary::AssignBitwiseOr => Operator::Or,
        Binary::BitwiseXor | Binary::AssignBitwiseXor => Operator::Xor,
        _ => return None,
    })
}

pub fn relation_of(syntax: &Binary) -> Option<Relation> {
    Some(match syntax {
        Binary::Less => Relation::Less,
        Binary::LessOrEqual => Relation::AtMost,
        Binary::Equals => Relation::Equal,
        Binary::NotEquals => Relation::Unequal,
        Binary::GreaterOrEqual => Relation::AtLeast,
        Binary::Greater => Relation::Greater,
        _ => return None,
    })
}

pub fn assignment_spelled(syntax: &Binary) -> Option<&'static str> {
    Some(match syntax {
        Binary::Assign => "=",
        Binary::AssignPlus => "+=",
        Binary::AssignMinus => "-=",
        Binary::AssignMultiply => "*=",
        Binary::AssignDivide => "/=",
        Binary::AssignModulo => "%=",
        Binary::AssignShiftLeft => "<<=",
        Binary::AssignShiftRight => ">>=",
        Binary::AssignBitwiseAnd => "&=",
        Binary::AssignBitwiseOr => "|=",
        Binary::AssignBitwiseXor => "^=",
        _ => return None,
    })
}
