//! What a piece of a body amounts to, by its syntax alone.

use quote::ToTokens;
use syn::{Block, Expr, Stmt};

use crate::syntax::{last_segment, words_of};

pub const NEVER_RUN: [&str; 6] = [
    "unreachable",
    "unimplemented",
    "todo",
    "handle_alloc_error",
    "unreachable_unchecked",
    "abort",
];

/// The name of the function, method or macro that an expression calls.
pub fn callee(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Call(call) => match &*call.func {
            Expr::Path(function) => Some(last_segment(&function.path)),
            _ => Some(String::new()),
        },
        Expr::MethodCall(call) => Some(call.method.to_string()),
        Expr::Macro(call) => Some(last_segment(&call.mac.path)),
        Expr::Unsafe(block) if block.block.stmts.len() == 1 => {
            statement_callee(&block.block.stmts[0])
        }
        _ => None,
    }
}

pub fn statement_callee(statement: &Stmt) -> Option<String> {
    match statement {
        Stmt::Macro(call) => Some(last_segment(&call.mac.path)),
        Stmt::Expr(Expr::MethodCall(_), _) => None,
        Stmt::Expr(expr, _) => callee(expr),
        _ => None,
    }
}

/// Whether a block is never meant to run. One that can leave before its `unreachable!()` is.
pub fn never_runs(block: &Block) -> bool {
    let leaves = || {
        words_of(block).iter().any(|word| ["return", "break", "continue"].contains(&word.as_str()))
    };
    block
        .stmts
        .last()
        .and_then(statement_callee)
        .is_some_and(|name| NEVER_RUN.contains(&name.as_str()))
        && !leaves()
}

pub fn outer_attributes(statement: &Stmt) -> Vec<syn::Attribute> {
    let leading = |input: syn::parse::ParseStream| {
        let attributes = input.call(syn::Attribute::parse_outer)?;
        input.parse::<proc_macro2::TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(leading, statement.to_token_stream()).unwrap_or_default()
}

/// Whether a condition has a `let`, which neither parentheses nor `||` may hold.
pub fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(binary) => binds(&binary.left) || binds(&binary.right),
        _ => false,
    }
}

pub fn is_constant(expr: &Expr) -> bool {
    !words_of(expr).iter().any(|word| {
        word.starts_with(char::is_lowercase)
            && !word.ends_with(['"', '\''])
            && word != "true"
            && word != "false"
    })
}
