//! Takes the repetition out of the cases that the machine made, as a person would on rereading them.

use std::collections::BTreeMap;
use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{Expr, Pat, Stmt};

use super::holes::is_operand;
use super::statement::Kind;
use super::{Case, Origin, Statement, Subject, extract};
use crate::catalog::Ty;
use crate::patch::{Edit, splice};
use crate::syntax::{self, range};

/// rustfmt breaks a longer chain of calls into a line for each.
const MAX_INLINED: usize = 60;

pub fn polished(cases: Vec<Vec<Statement>>, subject: Subject) -> Vec<Case> {
    let mut cases: Vec<_> = cases
        .into_iter()
        .map(|case| inlined(&case).unwrap_or_else(|| plainly_named(case)))
        .collect();
    let openings: Vec<String> = cases.iter().map(|case| case[0].text.clone()).collect();
    cases.sort_by_cached_key(|case| openings.iter().position(|text| *text == case[0].text));

    let may_share = !has_cells(subject);
    let mut polished: Vec<Case> = Vec::new();
    // By variable, the statements that made it, while it is as they left it.
    let mut intact = BTreeMap::<String, Vec<String>>::new();
    for mut statements in cases {
        let setups = if may_share { setups(&statements, subject) } else { Vec::new() };
        let texts = |setup: &Range<usize>| -> Vec<String> {
            statements[setup.clone()].iter().map(|statement| statement.text.clone()).collect()
        };
        let made: Vec<_> =
            setups.iter().map(|it| (statements[it.start].binds[0].clone(), texts(it))).collect();
        let is_there = |(name, texts): &(String, Vec<String>)| intact.get(name) == Some(texts);
        let repeated: Vec<_> = setups.into_iter().zip(&made).filter(|it| is_there(it.1)).collect();
        let continued = polished.last_mut().filter(|_| !repeated.is_empty());
        repeated.into_iter().rev().for_each(|(setup, _)| drop(statements.drain(setup)));
        intact.retain(|name, _| {
            continued.is_some() && statements.iter().all(|it| !it.binds.contains(name))
        });
        intact.extend(made);
        match continued {
            Some(case) => case.statements.extend(statements),
            None => polished.push(Case { statements, origin: Origin::Written }),
        }
    }
    polished
}

/// A case of `let`s and one check as that check alone, if it is still short.
fn inlined(case: &[Statement]) -> Option<Vec<Statement>> {
    let (check, lets) = case.split_last().filter(|(last, _)| last.checks())?;
    let mut check = check.clone();
    for statement in lets.iter().rev() {
        let (name, value) = plain_let(statement)?;
        check = in_every_form(&check, |form| substituted(form, name, value))?;
    }
    (check.subject()?.len() <= MAX_INLINED).then(|| vec![check])
}

/// With `item` for an `other_item` or an `item_2` whose namesake the search has left out.
fn plainly_named(mut case: Vec<Statement>) -> Vec<Statement> {
    for name in case.iter().flat_map(|it| it.binds.clone()).collect::<Vec<_>>() {
        let unnumbered =
            name.rsplit_once('_').filter(|it| it.1.parse::<u8>().is_ok()).map(|it| it.0);
        let plain = name.strip_prefix("other_").or(unnumbered).filter(|plain| {
            syn::parse_str::<syn::Ident>(plain).is_ok()
                && case.iter().all(|it| {
                    !it.uses.contains(*plain) && !it.binds.iter().any(|bound| bound == plain)
                })
        });
        let Some(plain) = plain else { continue };
        let rename = |text: &str| {
            let edits = places_in(text, &name)?.into_iter().map(|at| Edit::replace(at, plain));
            Some(splice::<()>(text, edits.collect()).text)
        };
        let renamed: Option<_> = case.iter().map(|it| in_every_form(it, rename)).collect();
        case = renamed.unwrap_or(case);
    }
    case
}

fn in_every_form(
    statement: &Statement,
    change: impl Fn(&str) -> Option<String>,
) -> Option<Statement> {
    let fallbacks = statement.fallbacks.iter().map(|form| change(form)).collect::<Option<_>>()?;
    Some(Statement { fallbacks, ..statement.rewritten(&change(&statement.text)?)? })
}

/// The two sides of `let name = value;`.
fn plain_let(statement: &Statement) -> Option<(&str, &str)> {
    let Stmt::Local(local) = extract::parse(&statement.text).ok()?.pop()? else { return None };
    let value = local.init.filter(|_| matches!(local.pat, Pat::Ident(_)))?.expr;
    Some((statement.binds.first()?, &statement.text[range(&value)]))
}

/// The text with the value for the one use of the name, if nothing could change its meaning.
fn substituted(text: &str, name: &str, value: &str) -> Option<String> {
    let is_simple = is_operand(&syn::parse_str::<Expr>(value).ok()?) && !value.contains('{');
    // Clippy takes `a() == a()` for a mistake.
    if !is_simple || text.contains(value) || syntax::words_in(text).iter().any(|it| it == "|") {
        return None;
    }
    let [place] = &places_in(text, name)?[..] else { return None };
    Some(format!("{}{value}{}", &text[..place.start], &text[place.end..]))
}

/// Where a variable is named. `None` if a format string captures it, or it is inside braces, where
/// it may be a field's name too.
fn places_in(text: &str, name: &str) -> Option<Vec<Range<usize>>> {
    places_of(name, text.parse().ok()?).filter(|_| !text.contains(&format!("{{{name}")))
}

fn places_of(name: &str, tokens: TokenStream) -> Option<Vec<Range<usize>>> {
    let mut places = Vec::new();
    let mut is_member = false;
    for token in tokens {
        match &token {
            TokenTree::Ident(word) if word == name && !is_member => {
                places.push(word.span().byte_range());
            }
            TokenTree::Group(group) => {
                let inside = places_of(name, group.stream())?;
                (inside.is_empty() || group.delimiter() != Delimiter::Brace).then_some(())?;
                places.extend(inside);
            }
            _ => {}
        }
        is_member = matches!(token, TokenTree::Punct(mark) if ".:".contains(mark.as_char()));
    }
    Some(places)
}

/// Each `let` before the first check, with the calls that follow it, if they need no other variable
/// and the rest of the case only looks at theirs.
fn setups(case: &[Statement], subject: Subject) -> Vec<Range<usize>> {
    let first_check = case.iter().position(Statement::checks).unwrap_or(0);
    let starts = (0..first_check).filter(|at| case[*at].kind == Kind::Let);
    let setup = |start: usize| {
        let (name, _) = plain_let(&case[start])?;
        let continues = |it: &&Statement| it.kind != Kind::Let && it.uses.contains(name);
        let end = start + 1 + case[start + 1..first_check].iter().take_while(continues).count();
        let others = case[..start].iter().chain(&case[start + 1..]).flat_map(|it| &it.binds);
        let is_tied = |other: &String| {
            other == name || case[start..end].iter().any(|it| it.uses.contains(other))
        };
        let is_free = !others.into_iter().any(is_tied);
        (is_free && case[end..].iter().all(|it| only_looks(it, name, subject)))
            .then_some(start..end)
    };
    starts.filter_map(setup).collect()
}

/// Whether it surely neither changes nor moves the variable.
pub fn only_looks(statement: &Statement, name: &str, subject: Subject) -> bool {
    let takes_shared_self = |method: &str| {
        let namesakes = subject.catalog.functions.iter().filter(|it| it.name == method);
        let mut receivers = namesakes.filter_map(|it| it.signature.receiver.as_ref()).peekable();
        receivers.peek().is_some()
            && receivers.all(|receiver| matches!(receiver, Ty::Ref { mutable: false, .. }))
    };
    let words = statement.words();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut uses = (1..words.len()).filter(|at| words[*at] == name);
    words[0] != name
        && uses.all(|at| match (&words[..at], &words[at + 1..]) {
            ([.., "mut"], _) => false,
            ([.., "." | "::"], _) | (_, ["(" | "==" | "!=", ..]) => true,
            (_, [".", method, ..]) => *method == "to_string" || takes_shared_self(method),
            ([.., "&" | "==" | "!="] | [.., "format", "!", "(", _, ","], _) => true,
            _ => false,
        })
}

/// Whether a call on `&self` may change a value of the function's types.
fn has_cells(subject: Subject) -> bool {
    let Subject { catalog, index } = subject;
    let files = catalog.types_of(index).into_iter().map(|ty| catalog[ty].file);
    files.chain([catalog[index].file]).any(|file| {
        ["Cell<", "Mutex<", "RwLock<", "Atomic"].iter().any(|it| catalog[file].text.contains(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::FunctionIx;
    use crate::catalog::tests::catalog_of;

    /// Cases are lines, and their statements end in `;`.
    #[track_caller]
    fn check(cases: &str, expected: &str) {
        let catalog = catalog_of(
            "pub struct Bag; impl Bag { pub fn has(&self, n: u8) {} pub fn take(&mut self, n: u8) {} }",
        );
        let case = |line: &str| line.split_inclusive(';').filter_map(Statement::parse).collect();
        let subject = Subject { catalog: &catalog, index: FunctionIx(0) };
        let line =
            |case: &Case| case.statements.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" ");
        let cases = polished(cases.lines().map(case).collect(), subject);
        assert_eq!(cases.iter().map(line).collect::<Vec<_>>().join("\n"), expected);
    }

    #[test]
    fn a_variable_that_is_used_once_is_inlined() {
        check("let has = Bag::of(1); assert!(has.has(1));", "assert!(Bag::of(1).has(1));");
    }

    #[test]
    fn a_variable_stays_where_its_value_could_not_stand() {
        for case in [
            "let n = -1; assert_eq!(n.abs(), 1);",
            "let n = f(); assert_eq!(g(Pair { n }), 1);",
            "let n = f(); assert_eq!(format!(\"{n:?}\"), \"1\");",
            "let n = f(); assert_eq!(g(n, n), 1);",
        ] {
            check(case, case);
        }
    }

    #[test]
    fn a_second_name_becomes_the_first_when_that_is_free() {
        check("let other_n = f(); assert!(g(other_n, other_n));", "let n = f(); assert!(g(n, n));");
    }

    #[test]
    fn cases_that_only_look_at_the_same_value_share_it() {
        check(
            "let mut b = Bag; b.take(1); assert!(b.has(1));\nassert!(f());\nlet mut b = Bag; b.take(1); assert!(b.has(2));",
            "let mut b = Bag; b.take(1); assert!(b.has(1)); assert!(b.has(2));\nassert!(f());",
        );
    }

    #[test]
    fn a_value_that_a_case_changes_or_moves_is_made_again() {
        for first in ["b.take(2)", "eat(b)"] {
            let cases = format!(
                "let mut b = Bag; b.take(1); assert!({first});\nlet mut b = Bag; b.take(1); assert!(b.has(2));"
            );
            check(&cases, &cases);
        }
    }
}
