//! Tells checks that say something about a result from those that only look as if they did.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use syn::visit::Visit;

use super::statement::{Expected, Kind, binders};
use super::{Origin, Screened, Statement, Subject, extract};
use crate::patch::{Role, TestItem};
use crate::syntax;

/// Whether a finished test has a telling check that rests on the function.
pub fn asserts_on_result(tests: &[TestItem], subject: Subject) -> bool {
    // For a function that always panics, the message is the result.
    let Some(main) = tests.iter().find(|test| test.role == Role::Main) else {
        return tests.iter().any(|test| test.role == Role::Companion);
    };
    let Ok(screened) = Screened::from_reply(&main.text, Origin::Written, subject) else {
        return false;
    };
    let name = &subject.function().name;
    // A function that is not named is reached through a caller, an operator or a macro.
    let named = screened.candidate().statements().any(|statement| calls(statement, name));
    screened.candidate().cases.iter().any(|case| {
        let mut tainted = BTreeSet::new();
        case.statements.iter().any(|statement| {
            let touched = !named || calls(statement, name) || !statement.uses.is_disjoint(&tainted);
            if touched {
                tainted.extend(statement.uses.iter().chain(&statement.binds).cloned());
            }
            touched && pins_a_value(statement, subject)
        })
    })
}

/// Whether it would fail for most other results. A table in a loop does, and a closure may never run.
fn pins_a_value(statement: &Statement, subject: Subject) -> bool {
    #[derive(Default)]
    struct Inner(Vec<Range<usize>>);
    impl Visit<'_> for Inner {
        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
        fn visit_macro(&mut self, call: &syn::Macro) {
            self.0.push(syntax::range(call));
        }
    }
    let calls_it = |range: &Range<usize>| {
        names_a_call(&syntax::words_in(&statement.text[range.clone()]), &subject.function().name)
    };
    match &statement.kind {
        Kind::Check { expected: Expected::Variant(test), .. } => test == "is_err",
        Kind::Check { actual, expected: Expected::Value(expected) } => {
            compares(subject) || !(calls_it(actual) && calls_it(expected))
        }
        Kind::Check { expected, .. } => *expected != Expected::Blank,
        Kind::Assertion if is_conditional(statement) => {
            let mut inner = Inner::default();
            extract::parse(&statement.text).iter().flatten().for_each(|it| inner.visit_stmt(it));
            let inner = inner.0.into_iter().filter(|range| range.start > 0);
            let mut inner = inner.filter_map(|range| Statement::parse(&statement.text[range]));
            inner.any(|inner| pins_a_value(&inner, subject))
        }
        Kind::Assertion => {
            let words = statement.words();
            let in_pattern = words.iter().any(|word| word == "matches");
            let loose = |pair: &[String]| pair == ["!", "="] || pair == ["|", "|"] && !in_pattern;
            compares(subject) || words[0] != "assert_ne" && !words.windows(2).any(loose)
        }
        _ => false,
    }
}

/// Whether its assertions are inside something else, and so may never run.
fn is_conditional(statement: &Statement) -> bool {
    statement.kind == Kind::Assertion && !statement.text.starts_with("assert")
}

/// For these, a value equal to one built in the same way is the very thing to test.
fn compares(subject: Subject) -> bool {
    matches!(subject.function().trait_name.as_deref(), Some("PartialEq" | "Hash" | "Clone"))
}

fn calls(statement: &Statement, name: &str) -> bool {
    names_a_call(&statement.words(), name)
}

fn names_a_call(words: &[String], name: &str) -> bool {
    words.windows(2).any(|pair| pair[0] == name && (pair[1] == "(" || pair[1] == "::"))
}

/// Drops checks of constants, and leaves a blank wherever a result goes unchecked.
pub fn strengthened(mut statements: Vec<Statement>, subject: Subject) -> Vec<Statement> {
    let mut values = Values::default();
    statements = statements
        .into_iter()
        .filter_map(|statement| values.telling(statement, compares(subject)))
        .collect();

    let binders = binders(&statements);
    let mut needed = vec![false; statements.len()];
    let mut observed = vec![false; statements.len()];
    // Whether a check that surely runs pins its value, or will once that is recorded.
    let mut pinned = vec![false; statements.len()];
    let mut blanks = Vec::new();
    for (index, statement) in statements.iter_mut().enumerate().rev() {
        let effect_observed = binders[index].iter().any(|binder| observed[*binder]);
        let unchecked = match (&statement.kind, statement.binds.as_slice()) {
            (Kind::Call(_), _) if !effect_observed => {
                statement.subject().and_then(Statement::blank)
            }
            (Kind::Let, [name])
                if (!needed[index] && !effect_observed || observed[index] && !pinned[index])
                    && calls(statement, &subject.function().name) =>
            {
                blanks.extend(Statement::blank(name).map(|blank| (index + 1, blank)));
                None
            }
            _ => None,
        };
        let checked = statement.checks() || observed[index];
        if let Some(blank) = unchecked {
            *statement = Statement { comment: std::mem::take(&mut statement.comment), ..blank };
        }
        let recorded = matches!(
            statement.kind,
            Kind::Check { expected: Expected::Blank | Expected::Variant(_), .. }
        );
        let pins = pinned[index]
            || recorded
            || !is_conditional(statement) && pins_a_value(statement, subject);
        for binder in &binders[index] {
            pinned[*binder] |= pins;
            needed[*binder] = true;
            observed[*binder] |= checked;
        }
    }
    // What a call did to its receiver is a result too.
    let changed = |index: &usize| needed[*index] && !observed[*index];
    for binder in (0..statements.len()).filter(changed) {
        let last_use = (0..statements.len())
            .rfind(|index| binders[*index].contains(&binder))
            .unwrap_or(binder);
        let words = statements[last_use].words();
        let is_given_away = |name: &String| {
            words.windows(3).any(|around| {
                around[1] == *name
                    && ["(", ","].contains(&&*around[0])
                    && [")", ","].contains(&&*around[2])
            })
        };
        // A reference that is passed on is only lent.
        let is_owner = statements[binder].text.starts_with("let mut ");
        blanks.extend(
            statements[binder]
                .mutable
                .iter()
                .filter(|name| !(is_owner && is_given_away(name)))
                .filter_map(|name| Some((last_use + 1, Statement::blank(name)?))),
        );
    }
    blanks.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    blanks.into_iter().for_each(|(at, blank)| statements.insert(at, blank));
    statements
}

/// The `a` and `b` of `assert!(a == b, …)`.
fn sides_of_equality(assertion: &str) -> Option<(&str, &str)> {
    let [syn::Stmt::Macro(call)] = &extract::parse(assertion).ok()?[..] else { return None };
    match syntax::macro_arguments(&call.mac).first()? {
        syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Eq(_), right, .. }) => {
            Some((&assertion[syntax::range(left)], &assertion[syntax::range(right)]))
        }
        _ => None,
    }
}

/// What each variable that cannot change was made from.
#[derive(Default)]
struct Values {
    made_from: HashMap<String, Vec<String>>,
    changing: BTreeSet<String>,
}

impl Values {
    fn telling(&mut self, statement: Statement, compares: bool) -> Option<Statement> {
        self.changing.extend(statement.mutable.iter().cloned());
        let steady = statement.uses.is_disjoint(&self.changing) && statement.mutable.is_empty();
        let words = self.expand(&statement.text);
        if statement.kind == Kind::Let {
            let value = words
                .iter()
                .skip_while(|word| *word != "=")
                .skip(1)
                .take_while(|word| *word != ";");
            let value: Vec<String> = value.cloned().collect();
            statement.binds.iter().for_each(|name| drop(self.made_from.remove(name)));
            if let ([name], true) = (statement.binds.as_slice(), steady && value.len() < 200) {
                self.made_from.insert(name.clone(), value);
            }
            return Some(statement);
        }
        let is_name = |word: &String| {
            word.starts_with(char::is_alphabetic)
                && !word.ends_with(['"', '\''])
                && word != "true"
                && word != "false"
        };
        let is_macro = words.get(1).is_some_and(|word| word == "!");
        if statement.checks() && is_macro && !words.iter().skip(1).any(is_name) {
            return None;
        }
        let sides = match &statement.kind {
            Kind::Check { actual, expected: Expected::Value(expected) } => {
                Some((&statement.text[actual.clone()], &statement.text[expected.clone()]))
            }
            Kind::Assertion => sides_of_equality(&statement.text),
            _ => None,
        };
        match sides {
            Some((left, right))
                if steady && !compares && self.expand(left) == self.expand(right) =>
            {
                Statement::blank(left)
            }
            _ => Some(statement),
        }
    }

    fn expand(&self, text: &str) -> Vec<String> {
        let words = syntax::words_in(&text.replace(".clone()", ""));
        let value = |word: String| self.made_from.get(&word).cloned().unwrap_or_else(|| vec![word]);
        words.into_iter().filter(|word| word != "&").flat_map(value).collect()
    }
}
