//! A candidate as a program that the support crate can run case by case, vary and observe.

use syn::Expr;

use super::holes::{self, Hole};
use super::statement::{Expected, Kind};
use super::write::{Part, Source};
use super::{Candidate, Origin, Statement, Subject};
use crate::lab::SUPPORT_CRATE as SUPPORT;
use crate::lab::protocol::CaseRule;
use crate::patch::{Edit, splice};

impl Candidate {
    /// The test `name` runs the experiment. The body is a test too, as only an attribute gives it a runtime.
    pub fn harness(&self, name: &str, subject: Subject) -> Source {
        let mut source = Source::open(self, &format!("body_of_{name}"), None, subject);
        let mut statements = self.statements().zip(self.holes()).enumerate();
        for (index, case) in self.cases.iter().enumerate() {
            source.text += &format!("if {SUPPORT}::case({index}) {{ 'case: {{\n");
            for (number, (statement, (first, holes))) in
                statements.by_ref().take(case.statements.len())
            {
                let mut edits = step_edits(statement, number);
                // Its last edit closes what the holes open.
                let closing = edits.pop();
                edits.extend(holes::opening_edits(&holes, first).into_iter().chain(closing));
                source.push(Part::Statement(number), splice(&statement.text, edits));
            }
            source.text += "} }\n";
        }
        source.text += &format!("}}\n#[test] fn {name}() {{ {SUPPORT}::drive(body_of_{name}) }}");
        source
    }

    /// For each statement, the number of its first hole, and its holes.
    pub(super) fn holes(&self) -> Vec<(usize, Vec<Hole>)> {
        let numbered = |next: &mut usize, statement| {
            let holes = holes::holes(statement);
            Some((std::mem::replace(next, *next + holes.len()), holes))
        };
        self.statements().scan(0, numbered).collect()
    }

    /// Its first case in plain Rust, to show a model how the function is called.
    pub fn example(&self) -> String {
        let count = self.cases.first().map_or(0, |case| case.statements.len());
        let plain = |(statement, (first, holes)): (&Statement, (usize, Vec<Hole>))| {
            holes::filled(statement, &holes, first, &Default::default(), false)
        };
        self.statements()
            .zip(self.holes())
            .take(count.min(8))
            .map(plain)
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn case_rules(&self) -> Vec<CaseRule> {
        let rule = |end: &mut usize, case: &super::Case| {
            let numbered = (*end..).zip(&case.statements);
            *end += case.statements.len();
            Some(CaseRule {
                required: case.origin == Origin::Written,
                stateful: case.statements.iter().any(|statement| !statement.mutable.is_empty()),
                written: case.origin != Origin::Sketched,
                assertions: numbered
                    .filter(|(_, statement)| statement.kind == Kind::Assertion)
                    .map(|(number, _)| number)
                    .collect(),
                end: *end,
            })
        };
        self.cases.iter().scan(0, rule).collect()
    }
}

fn step_edits(statement: &Statement, number: usize) -> Vec<Edit> {
    let end = statement.text.len();
    let step = format!("if {SUPPORT}::step({number}, false) {{");
    let (actual, expected) = match &statement.kind {
        Kind::Check { actual, expected } => (actual, expected),
        Kind::Let => {
            let guard = format!("if !{SUPPORT}::step({number}, true) {{ break 'case; }} ");
            return vec![Edit::insert(0, guard, ()), Edit::insert(end, "", ())];
        }
        _ => return vec![Edit::insert(0, step, ()), Edit::insert(end, " }", ())],
    };
    let observe =
        |value: &str, held: &str| format!("{SUPPORT}::observe!({number}, {value}, {held})");
    let around = |borrow: &str, arm: String| {
        let opening = Edit::replace(0..actual.start, format!("{step} match {borrow}("));
        vec![opening, Edit::replace(actual.end..end, format!(") {{ {arm} }} }}"))]
    };
    match expected {
        Expected::Blank if is_place(&statement.text[actual.clone()]) => {
            around("&", format!("seen_ => {}", observe("seen_", "true")))
        }
        Expected::Blank => {
            around("", format!("mut seen_ => {SUPPORT}::observe_owned!({number}, seen_)"))
        }
        Expected::Bool(value) => {
            around("", format!("seen_ => {}", observe("&seen_", &format!("seen_ == {value}"))))
        }
        Expected::Variant(test) => {
            around("&", format!("seen_ => {}", observe("seen_", &format!("seen_.{test}()"))))
        }
        Expected::Value(expected) => {
            let (left, right, seen) = if actual.start < expected.start {
                (actual, expected, "left_")
            } else {
                (expected, actual, "right_")
            };
            let arm = format!("(left_, right_) => {}", observe(seen, "*left_ == *right_"));
            vec![
                Edit::replace(0..left.start, format!("{step} match (&(")),
                Edit::replace(left.end..right.start, "), &("),
                Edit::replace(right.end..end, format!(")) {{ {arm} }} }}")),
            ]
        }
    }
}

/// Whether it names a value that lives on, as a variable or a field does.
pub fn is_place(expr: &str) -> bool {
    let parsed = syn::parse_str::<Expr>(expr);
    matches!(
        parsed,
        Ok(Expr::Path(_)
            | Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. }))
    )
}
