//! What an operator or a literal is changed into.

use syn::{BinOp, Expr, ExprBinary, Lit};

use crate::syntax::without_parentheses;

pub fn swaps(binary: &ExprBinary) -> &'static [&'static str] {
    let shifts = |side: &Expr| matches!(without_parentheses(side), Expr::Binary(inner) if matches!(inner.op, BinOp::Shl(_)));
    match binary.op {
        BinOp::Eq(_) => &["!="],
        BinOp::Ne(_) => &["=="],
        BinOp::And(_) => &["||"],
        BinOp::Or(_) => &["&&"],
        BinOp::Lt(_) => &["==", ">", "<="],
        BinOp::Gt(_) => &["==", "<", ">="],
        BinOp::Le(_) => &[">"],
        BinOp::Ge(_) => &["<"],
        BinOp::Add(_) => &["-", "*"],
        BinOp::Sub(_) | BinOp::Mul(_) => &["+", "/"],
        BinOp::Div(_) => &["%", "*"],
        BinOp::Rem(_) => &["/", "+"],
        BinOp::Shl(_) => &[">>"],
        BinOp::Shr(_) => &["<<"],
        BinOp::BitAnd(_) => &["|", "^"],
        // Shifted fields do not overlap, and then `^` is `|`.
        BinOp::BitOr(_) if shifts(&binary.left) || shifts(&binary.right) => &["&"],
        BinOp::BitOr(_) => &["&", "^"],
        BinOp::BitXor(_) => &["|", "&"],
        BinOp::AddAssign(_) => &["-=", "*="],
        BinOp::SubAssign(_) | BinOp::MulAssign(_) => &["+=", "/="],
        BinOp::DivAssign(_) => &["%=", "*="],
        BinOp::RemAssign(_) => &["/=", "+="],
        BinOp::ShlAssign(_) => &[">>="],
        BinOp::ShrAssign(_) => &["<<="],
        BinOp::BitAndAssign(_) => &["|="],
        BinOp::BitOrAssign(_) => &["&="],
        BinOp::BitXorAssign(_) => &["|=", "&="],
        _ => &[],
    }
}

pub fn changed_literal(literal: &Lit) -> Option<String> {
    let suffix = literal.suffix();
    match literal {
        Lit::Bool(flag) => Some((!flag.value).to_string()),
        Lit::Int(number) if !suffix.starts_with('f') => {
            Some(format!("{}{suffix}", number.base10_parse::<u128>().ok()?.checked_add(1)?))
        }
        Lit::Float(number) => {
            let number: f64 = number.base10_parse().ok()?;
            Some(format!("{:?}{suffix}", if number == 0.0 { 1.0 } else { number * 2.0 }))
        }
        Lit::Str(text) => Some(if text.value().is_empty() { "\"xyzzy\"" } else { "\"\"" }.into()),
        Lit::Char(character) => Some(if character.value() == 'x' { "'y'" } else { "'x'" }.into()),
        Lit::Byte(byte) => Some(if byte.value() == b'x' { "b'y'" } else { "b'x'" }.into()),
        _ => None,
    }
}
