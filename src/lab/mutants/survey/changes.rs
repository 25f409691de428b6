//! The mutants of one expression or statement.

use quote::ToTokens;
use syn::visit::Visit;
use syn::{Expr, Lit, Stmt};

use super::{HINTS, Surveyor};
use crate::lab::mutants::shapes::{NEVER_RUN, binds, callee};
use crate::lab::mutants::{Form, operators};
use crate::syntax::{on_one_line, words_of};

/// A variant repeats its operands, so the text of a long chain would grow with its square.
const MAX_REPEATED_BYTES: usize = 1_200;

/// A variant's code, what it does in words, and the text to show in the original's place.
pub struct Change {
    pub code: String,
    pub action: String,
    pub shown: String,
}

impl Surveyor<'_> {
    pub(super) fn condition(&mut self, condition: &Expr, values: &[bool]) {
        if !binds(condition) {
            let shown = shortened(&self.text(condition));
            let forced = |value: &bool| Change {
                code: value.to_string(),
                action: format!("force `{shown}` to {value}"),
                shown: value.to_string(),
            };
            self.mutate(Form::Value, condition, values.iter().map(forced).collect());
        }
        self.visit_expr(condition);
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) {
        let (left, right, operator) =
            (self.text(&binary.left), self.text(&binary.right), self.text(&binary.op));
        let whole = shortened(&self.text(binary));
        let swapped = |new: &&str| Change {
            code: format!(
                "({}) {new} ({})",
                binary.left.to_token_stream(),
                binary.right.to_token_stream()
            ),
            action: format!("replace `{operator}` with `{new}` in `{whole}`"),
            shown: format!("{left} {new} {right}"),
        };
        if !binds(&binary.left)
            && !binds(&binary.right)
            && left.len() + right.len() < MAX_REPEATED_BYTES
        {
            let sites = self.survey.sites.len();
            self.mutate(
                Form::Value,
                binary,
                operators::swaps(binary).iter().map(swapped).collect(),
            );
            // A chain of conditions starts lines above most of its operators.
            let line = *self.lines(&binary.op).start();
            let variants =
                self.survey.sites[sites..].iter_mut().flat_map(|site| &mut site.variants);
            variants.for_each(|(_, mutant)| mutant.line = line);
        }
    }

    pub(super) fn literal(&mut self, literal: &Lit) {
        let Some(code) = operators::changed_literal(literal) else { return };
        if self.mutating
            && self.literals_left > 0
            && (self.texts_matter || !matches!(literal, Lit::Str(_)))
        {
            self.literals_left -= 1;
            let around = self
                .around
                .clone()
                .filter(|around| around.contains(&self.range(literal).start) && around.len() < 60);
            let place = around
                .map(|around| format!(" in `{}`", on_one_line(&self.file.text[around])))
                .unwrap_or_default();
            let action =
                format!("replace `{}` with `{code}`{place}", shortened(&self.text(literal)));
            self.mutate(Form::Value, literal, vec![Change { shown: code.clone(), code, action }]);
        }
    }

    pub(super) fn struct_with_base(&mut self, literal: &syn::ExprStruct) {
        let without = |(index, field): (usize, &syn::FieldValue)| {
            let mut rest = literal.clone();
            rest.fields = literal
                .fields
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != index)
                .map(|(_, field)| field.clone())
                .collect();
            if !rest.fields.empty_or_trailing() {
                rest.fields.push_punct(Default::default());
            }
            let code = rest.to_token_stream().to_string();
            Change {
                action: format!("delete the field `{}`", self.text(&field.member)),
                shown: code.clone(),
                code,
            }
        };
        self.mutate(Form::Value, literal, literal.fields.iter().enumerate().map(without).collect());
    }

    pub(super) fn is_deletable(&self, statement: &Stmt) -> bool {
        let Stmt::Expr(expr, Some(_)) = statement else { return false };
        let mut expr = expr;
        while let Expr::Try(syn::ExprTry { expr: inner, .. })
        | Expr::Await(syn::ExprAwait { base: inner, .. }) = expr
        {
            expr = inner;
        }
        match expr {
            Expr::Assign(assignment) => {
                !words_of(&assignment.left).iter().any(|word| self.unassigned.contains(word))
            }
            Expr::Binary(_) => true,
            _ => {
                callee(expr).is_some_and(|name| {
                    !HINTS.contains(&name.as_str()) && !NEVER_RUN.contains(&name.as_str())
                }) && !matches!(expr, Expr::Macro(_))
            }
        }
    }

    pub(super) fn mutate(&mut self, form: Form, node: &impl ToTokens, changes: Vec<Change>) {
        if self.mutating
            && !changes.is_empty()
            && changes.iter().all(|change| change.code.len() < MAX_REPEATED_BYTES)
        {
            self.site(form, self.range(node), &self.text(node), changes);
        }
    }
}

pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
