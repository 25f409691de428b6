//! One top-level statement of a test, and what it binds, uses and checks.

use std::collections::BTreeSet;
use std::ops::Range;

use syn::visit::Visit;
use syn::{Expr, Stmt, UnOp};

use super::extract;
use crate::syntax::{self, last_segment, macro_arguments, range, without_parentheses};

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub text: String,
    /// The comment lines above it.
    pub comment: String,
    pub kind: Kind,
    pub binds: Vec<String>,
    /// Those of `binds` that are `mut`, or hold a `&mut`.
    pub mutable: Vec<String>,
    /// Every name in it that could be a variable.
    pub uses: BTreeSet<String>,
    /// Whether its expected value is what the code gave.
    pub recorded: bool,
    /// Other ways to write it, for when this one does not compile or hold.
    pub fallbacks: Vec<String>,
    /// Its literals are not varied, as that did not compile or would aim it elsewhere.
    pub rigid: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Also `drop(x)`: what follows compiles only if it always runs.
    Let,
    /// The lab can observe `actual`.
    Check {
        actual: Range<usize>,
        expected: Expected,
    },
    /// Holds assertions that the lab can only run.
    Assertion,
    /// An expression whose value is unused.
    Call(Range<usize>),
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    Blank,
    Value(Range<usize>),
    Bool(bool),
    /// Only `is_ok`, `is_err` or `is_some`, which says too little.
    Variant(String),
}

impl Statement {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let parsed = extract::parse(text).ok()?;
        let [statement] = parsed.as_slice() else { return None };
        let unterminated = match statement {
            Stmt::Expr(_, None) => !text.ends_with('}'),
            Stmt::Macro(call) => call.semi_token.is_none(),
            _ => false,
        };
        if unterminated {
            return Self::parse(&format!("{};", &text[range(statement)]));
        }
        let mut bindings = Bindings::default();
        let mut words = syntax::words_of(statement);
        if let Stmt::Local(local) = statement {
            bindings.visit_pat(&local.pat);
            let after_pattern = 1 + syntax::words_of(&local.pat).len();
            words.drain(..after_pattern.min(words.len()));
            if words.windows(2).any(|pair| pair == ["&", "mut"]) {
                bindings.mutable = bindings.names.clone();
            }
        }
        Some(Self {
            text: text.into(),
            comment: String::new(),
            kind: kind_of(statement, &words),
            binds: bindings.names,
            mutable: bindings.mutable,
            uses: variables_in(&words),
            recorded: false,
            fallbacks: Vec::new(),
            rigid: names_a_place_or_a_wait(&words),
        })
    }

    pub fn blank(expr: &str) -> Option<Self> {
        Self::parse(&format!("assert_eq!({expr}, _);"))
    }

    /// The same statement in other words.
    pub fn rewritten(&self, text: &str) -> Option<Self> {
        let Self { comment, recorded, fallbacks, rigid, .. } = self.clone();
        Some(Self { comment, recorded, fallbacks, rigid, ..Self::parse(text)? })
    }

    pub fn checks(&self) -> bool {
        matches!(self.kind, Kind::Check { .. } | Kind::Assertion)
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.kind, Kind::Check { expected: Expected::Blank, .. })
    }

    /// The expression that it checks or calls.
    pub fn subject(&self) -> Option<&str> {
        match &self.kind {
            Kind::Check { actual, .. } | Kind::Call(actual) => Some(&self.text[actual.clone()]),
            _ => None,
        }
    }

    /// Its tokens, less an assertion's message.
    pub fn claim(&self) -> Vec<String> {
        let words = |range: &Range<usize>| syntax::words_in(&self.text[range.clone()]);
        match &self.kind {
            Kind::Check { actual, expected: Expected::Value(expected) } => {
                [words(actual), words(expected)].concat()
            }
            Kind::Check { actual, expected: Expected::Blank } | Kind::Call(actual) => words(actual),
            Kind::Check { actual, expected } => {
                [words(actual), vec![format!("{expected:?}")]].concat()
            }
            // The machine may have added it.
            _ => self.words().into_iter().filter(|word| word != "mut").collect(),
        }
    }

    pub fn words(&self) -> Vec<String> {
        syntax::words_in(&self.text)
    }
}

#[derive(Default)]
struct Bindings {
    names: Vec<String>,
    mutable: Vec<String>,
}

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.names.push(pattern.ident.to_string());
        self.mutable.extend(pattern.mutability.map(|_| pattern.ident.to_string()));
        syn::visit::visit_pat_ident(self, pattern);
    }
}

/// Another address or path would be outside the test, and another wait only wastes time.
fn names_a_place_or_a_wait(words: &[String]) -> bool {
    const CALLS: [&str; 6] = ["bind", "connect", "temp_dir", "join", "sleep", "timeout"];
    words.iter().any(|word| word.ends_with(":0\""))
        || words.windows(2).any(|pair| CALLS.contains(&pair[0].as_str()) && pair[1] == "(")
}

fn variables_in(words: &[String]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (index, word) in words.iter().enumerate() {
        let before = |back: usize| index.checked_sub(back).map_or("", |at| words[at].as_str());
        let member = before(1) == "." && before(2) != "." || before(1) == "::";
        if word.ends_with('"') {
            // A format string may capture variables.
            let captured = word.split('{').skip(1).filter_map(|rest| rest.split(['}', ':']).next());
            names.extend(captured.map(str::to_owned));
        } else if !member && word.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            names.insert(word.clone());
        }
    }
    names
}

fn kind_of(statement: &Stmt, words: &[String]) -> Kind {
    let asserts = words
        .windows(2)
        .any(|pair| pair[1] == "!" && (pair[0].starts_with("assert") || pair[0] == "panic"))
        || words.first().is_some_and(|word| word.starts_with("assert"));
    let call = match statement {
        Stmt::Local(_) => return Kind::Let,
        // It may be compiled out, so it counts for nothing.
        _ if words.starts_with(&["#".into(), "[".into(), "cfg".into()]) => return Kind::Other,
        _ if words.starts_with(&["drop".into(), "(".into()]) => return Kind::Let,
        Stmt::Macro(statement) => Some(&statement.mac),
        Stmt::Expr(Expr::Macro(expr), _) => Some(&expr.mac),
        _ => None,
    };
    match (call.and_then(check_in), statement) {
        (Some(check), _) => check,
        _ if asserts => Kind::Assertion,
        // Its handle is no result.
        _ if spawns(words) => Kind::Other,
        (_, Stmt::Expr(expr @ (Expr::Call(_) | Expr::MethodCall(_) | Expr::Await(_)), _)) => {
            Kind::Call(range(expr))
        }
        _ => Kind::Other,
    }
}

fn check_in(call: &syn::Macro) -> Option<Kind> {
    let check = |actual: &Expr, expected| Some(Kind::Check { actual: range(actual), expected });
    match (last_segment(&call.path).as_str(), macro_arguments(call).as_slice()) {
        ("assert_eq", [actual, Expr::Infer(_), ..] | [Expr::Infer(_), actual, ..]) => {
            check(actual, Expected::Blank)
        }
        ("assert_eq", [left, right, ..]) => {
            let (actual, expected) =
                if computation(right) > computation(left) { (right, left) } else { (left, right) };
            check(actual, Expected::Value(range(expected)))
        }
        ("assert_ne", [actual, none, ..]) if syntax::words_of(none) == ["None"] => {
            check(actual, Expected::Variant("is_some".into()))
        }
        ("assert", [condition, ..]) => match without_parentheses(condition) {
            condition if let Some((actual, test)) = variant_in_other_words(condition) => {
                check(&actual, Expected::Variant(test.into()))
            }
            Expr::MethodCall(call)
                if ["is_ok", "is_err", "is_some"].iter().any(|name| call.method == name) =>
            {
                check(&call.receiver, Expected::Variant(call.method.to_string()))
            }
            Expr::Unary(not) if matches!(not.op, UnOp::Not(_)) && is_call(&not.expr) => {
                check(&not.expr, Expected::Bool(false))
            }
            condition if is_call(condition) => check(condition, Expected::Bool(true)),
            _ => None,
        },
        _ => None,
    }
}

/// `!x.is_none()` and `matches!(x, Some(_))` both say only `is_some`.
fn variant_in_other_words(condition: &Expr) -> Option<(Expr, &'static str)> {
    match condition {
        Expr::Unary(syn::ExprUnary { op: UnOp::Not(_), expr, .. }) => {
            let Expr::MethodCall(call) = &**expr else { return None };
            let opposites = [("is_none", "is_some"), ("is_err", "is_ok"), ("is_ok", "is_err")];
            let (_, test) = opposites.into_iter().find(|(denied, _)| call.method == denied)?;
            Some(((*call.receiver).clone(), test))
        }
        Expr::Macro(call) if last_segment(&call.mac.path) == "matches" => {
            let [actual, pattern] = macro_arguments(&call.mac).try_into().ok()?;
            let test = match &*syntax::words_of(&pattern).concat().replace("..", "_") {
                "Some(_)" => "is_some",
                "Ok(_)" => "is_ok",
                "Err(_)" => "is_err",
                _ => return None,
            };
            Some((actual, test))
        }
        _ => None,
    }
}

fn is_call(expr: &Expr) -> bool {
    matches!(expr, Expr::Call(_) | Expr::MethodCall(_) | Expr::Await(_))
}

/// 0 for a plain value such as `Some(3)` or `"a".to_string()`, and 1 for anything else.
fn computation(expr: &Expr) -> u8 {
    const PLAIN: [&str; 9] =
        ["vec", "to_string", "to_owned", "into", "from", "new", "true", "false", "expected"];
    let computes = |word: &String| {
        word.starts_with(char::is_lowercase)
            && !word.ends_with(['"', '\''])
            && !PLAIN.contains(&word.as_str())
    };
    syntax::words_of(expr).iter().any(computes).into()
}

/// For each statement, the earlier ones that bind the variables which it uses.
pub fn binders(statements: &[Statement]) -> Vec<Vec<usize>> {
    let mut latest = std::collections::HashMap::new();
    let of = |(index, statement): (usize, &Statement)| {
        let found = statement.uses.iter().filter_map(|name| latest.get(name).copied()).collect();
        latest.extend(statement.binds.iter().map(|name| (name.clone(), index)));
        found
    };
    statements.iter().enumerate().map(of).collect()
}

/// Takes out each `let` that nothing uses, except guards such as `_lock`. In a `written` case, one
/// that spawns, or acts on a variable that is used later, is there for its effect.
pub fn drop_unused_lets(statements: &mut Vec<Statement>, written: bool) {
    let binders = binders(statements);
    let mut needed = vec![false; statements.len()];
    for (index, statement) in statements.iter().enumerate().rev() {
        let guards = statement.binds.iter().all(|name| name.starts_with('_'));
        let acts = || spawns(&statement.words()) || binders[index].iter().any(|it| needed[*it]);
        needed[index] |= statement.kind != Kind::Let || guards || written && acts();
        if needed[index] {
            binders[index].iter().for_each(|binder| needed[*binder] = true);
        }
    }
    let mut needed = needed.into_iter();
    statements.retain(|_| needed.next() == Some(true));
}

/// Whether its value is the handle of a thread or a task.
fn spawns(words: &[String]) -> bool {
    words.iter().any(|word| word == "spawn") && words.iter().all(|word| word != "join")
}
