//! A finished test, statement by statement: blanking a check, and comparing two versions.

use std::collections::BTreeSet;
use std::ops::Range;

use similar::{Algorithm, DiffTag};
use syn::{BinOp, Expr};

use crate::candidate::Statement;
use crate::patch::{Role, TestItem};
use crate::report::Difference;
use crate::syntax::{self, last_segment, macro_arguments, range, without_parentheses};

/// Where the statements of a test's body are, without its imports and helpers.
pub fn statements(test: &str) -> Vec<Range<usize>> {
    let body = syn::parse_str::<syn::ItemFn>(test).map(|test| test.block.stmts).unwrap_or_default();
    body.iter().filter(|statement| !matches!(statement, syn::Stmt::Item(_))).map(range).collect()
}

/// Equal for two spellings of a statement that differ only as rustfmt makes them.
pub fn gist(statement: &str) -> Vec<String> {
    let mut words = syntax::words_in(statement);
    words.retain(|word| !["{", "}", ","].contains(&word.as_str()));
    words
}

/// A check with a blank for its expected value. With `panics`, also without its last `unwrap`.
pub fn blanked(check: &str, panics: bool) -> Option<String> {
    let parsed = Statement::parse(check).filter(Statement::checks)?;
    let subject = match parsed.subject() {
        Some(subject) => subject.to_owned(),
        None => {
            let syn::Stmt::Macro(call) = syn::parse_str(check).ok()? else { return None };
            check[range(&tested(macro_arguments(&call.mac).first()?, check)?)].to_owned()
        }
    };
    // These say how the value was, which is what has changed.
    let bare = [".is_none()", ".is_nan()"].iter().find_map(|form| subject.strip_suffix(form));
    let unwrapped = [".unwrap()", ".unwrap_err()"].iter().filter_map(|it| subject.rfind(it)).max();
    let subject = match unwrapped.filter(|_| panics) {
        Some(end) => {
            let value = subject[..end].trim_start_matches("format!(").trim_start();
            let value = value.trim_start_matches("\"{:?}\",").trim();
            value.trim_end_matches(".ok()").trim_end_matches(".err()")
        }
        None => bare.unwrap_or(&subject),
    };
    Some(Statement::blank(subject)?.text)
}

/// The value that a condition is about: `x` in `matches!(x, ..)`, `x == 3` or `(x - 1.5).abs() < 1e-9`.
fn tested(condition: &Expr, text: &str) -> Option<Expr> {
    match without_parentheses(condition) {
        Expr::Macro(call) if last_segment(&call.mac.path) == "matches" => {
            let first = |input: syn::parse::ParseStream| {
                let value: Expr = input.parse()?;
                input.parse::<proc_macro2::TokenStream>().map(|_| value)
            };
            call.mac.parse_body_with(first).ok()
        }
        Expr::Binary(test) if matches!(test.op, BinOp::Eq(_)) => Some((*test.left).clone()),
        Expr::Binary(test) if matches!(test.op, BinOp::Lt(_)) => {
            let Expr::MethodCall(abs) = &*test.left else { return None };
            let Expr::Binary(distance) = without_parentheses(&abs.receiver) else { return None };
            match &*distance.left {
                Expr::Binary(ratio) if &text[range(&distance.right)] == "1.0" => {
                    Some((*ratio.left).clone())
                }
                value => Some(value.clone()),
            }
        }
        Expr::Unary(not) => Some((*not.expr).clone()),
        value @ (Expr::Path(_) | Expr::Field(_)) => Some(value.clone()),
        _ => None,
    }
}

/// What differs between the running tests of a function, before and after.
pub fn differences(old: &[TestItem], new: &[TestItem]) -> Vec<Difference> {
    let [old, new] = [old, new].map(lines);
    let gists = [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|line| gist(line))));
    let (mut differences, mut shown) = (Vec::new(), BTreeSet::new());
    for step in similar::capture_diff_slices(Algorithm::Myers, &gists[0], &gists[1]) {
        let (tag, before, after) = step.as_tag_tuple();
        for offset in (0..before.len().max(after.len())).filter(|_| tag != DiffTag::Equal) {
            let (before, after) = (before.clone().nth(offset), after.clone().nth(offset));
            let lead = before.map(|at| lead_up(&old[..=at])).unwrap_or_default();
            let given = lead.into_iter().filter(|at| shown.insert(*at)).map(|at| old[at].clone());
            differences.push(Difference {
                given: given.collect(),
                old: before.map(|at| old[at].clone()),
                new: after.map(|at| new[at].clone()),
            });
            shown.extend(before);
        }
    }
    differences
}

/// The statements that bind the variables of the last one, or call their methods.
fn lead_up(lines: &[String]) -> Vec<usize> {
    let mut parsed = lines.iter().map(|line| Statement::parse(line)).enumerate().rev();
    let mut needed = parsed.next().and_then(|(_, last)| last).map(|it| it.uses).unwrap_or_default();
    let mut lead = Vec::new();
    for (index, statement) in parsed.filter_map(|(index, it)| Some((index, it?))) {
        let binds = statement.binds.iter().filter(|name| needed.remove(*name)).count() > 0;
        let receiver = statement.words().first().is_some_and(|first| needed.contains(first));
        if binds || receiver && !statement.checks() {
            lead.insert(0, index);
            needed.extend(statement.uses);
        }
    }
    lead
}

/// Each statement, and each `should_panic` attribute.
fn lines(tests: &[TestItem]) -> Vec<String> {
    let mut lines = Vec::new();
    for test in tests.iter().filter(|test| test.role != Role::Reproducer) {
        for range in statements(&test.text) {
            let indentation = test.text[..range.start].rsplit('\n').next().unwrap_or_default();
            lines.push(test.text[range].replace(&format!("\n{indentation}"), "\n"));
        }
        let expects = test.text.lines().map(str::trim).find(|it| it.starts_with("#[should_panic"));
        lines.extend(expects.map(String::from));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::Values;

    #[test]
    fn every_form_of_check_is_blanked_down_to_the_value_that_it_is_about() {
        for (check, panics) in [
            ("assert_eq!(f(1), 3, \"why\");", false),
            ("assert_eq!(3, f(1));", false),
            ("assert!(!f(1));", false),
            ("assert!(f(1).is_none());", false),
            ("assert!(f(1).is_err());", false),
            ("assert!(matches!(f(1), Err(E::A { .. })));", false),
            ("assert!((f(1) + 1.5).abs() < 1e-9);", false),
            ("assert!((f(1) / 15.5 - 1.0).abs() < 1e-9);", false),
            ("assert_eq!(f(1).unwrap().to_string(), \"a\");", true),
            ("assert_eq!(format!(\"{:?}\", f(1).err().unwrap()), \"a\");", true),
        ] {
            assert_eq!(blanked(check, panics).as_deref(), Some("assert_eq!(f(1), _);"), "{check}");
        }
        assert_eq!(blanked("let a = f(1).unwrap();", true), None);
    }

    #[test]
    fn a_difference_comes_with_what_leads_up_to_it_and_layout_is_none() {
        let test = |body: &str| {
            let text = format!("#[test]\nfn t() {{\n{body}\n}}");
            [TestItem { name: "t".into(), role: Role::Main, values: Values::Stated, text }]
        };
        let old = test("let a = 1;\nassert_eq!(\n a,\n 1,\n);\n\nlet b = 2;\nassert_eq!(f(b), 2);");
        let new = test("let a = 1;\nassert_eq!(a, 1);\n\nlet b = 2;\nassert_eq!(f(b), 3);");
        let (was, is) = (Some("assert_eq!(f(b), 2);".into()), Some("assert_eq!(f(b), 3);".into()));
        let expected = Difference { given: vec!["let b = 2;".into()], old: was, new: is };
        assert_eq!(differences(&old, &new), [expected]);
    }
}
