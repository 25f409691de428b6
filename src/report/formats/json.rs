//! The versioned document of `--format json`. `docs/configuration.md` describes it.

use serde_json::{Value, json};

use crate::author::Usage;
use crate::evidence::{Evidence, Finding};
use crate::gate::Ruling;
use crate::judge::Status;
use crate::report::terminal::Listed;
use crate::report::{Change, FunctionOutcome, Outcome, Review, Stop};

/// Fields may be added within a version. None is removed or changes its meaning.
const VERSION: u32 = 1;

/// What a command adds to its outcome.
#[derive(Default)]
pub struct Extras<'a> {
    pub ruling: Option<&'a Ruling>,
    /// The changes that `--dry-run` did not make.
    pub patch: Option<&'a str>,
}

pub fn outcome(outcome: &Outcome, extras: Extras) -> String {
    let totals = outcome.totals();
    let written = outcome.changes.iter().filter(|_| extras.patch.is_none());
    let lines = json!({"covered": totals.lines.part, "total": totals.lines.total});
    document(json!({
        "version": VERSION,
        "functions": outcome.functions.iter().map(|it| function(it, outcome)).collect::<Value>(),
        "findings": outcome.findings.iter().map(|it| finding(it, outcome)).collect::<Value>(),
        "usage": outcome.usage,
        "bar": outcome.bar,
        "totals": {
            "pass": totals.pass,
            "partial": totals.partial,
            "todo": totals.todo,
            "failing": totals.failing,
            "skipped": totals.skipped,
            "lines": (!outcome.coverage.is_empty()).then_some(lines),
            "mutants": {"caught": totals.mutants.part, "total": totals.mutants.total},
        },
        "red_tests": outcome.red_tests,
        "orphans": outcome.orphans,
        "written": written.map(|change| change.path.as_str()).collect::<Value>(),
        "patch": extras.patch,
        "gate": extras.ruling.map(|ruling| json!({
            "passed": ruling.passed(),
            "failures": ruling.failures,
            "offenders": ruling.offenders,
            "warnings": ruling.warnings,
        })),
        "stop": outcome.stop.as_ref().map(stop),
        "seconds": outcome.elapsed.as_secs_f64(),
    }))
}

/// Nothing was measured, so a function that is not skipped has no status.
pub fn list(functions: &[Listed]) -> String {
    let function = |function: &Listed| {
        json!({
            "id": function.id,
            "file": function.file,
            "line": function.line,
            "status": function.skip.map(|_| Status::Skipped),
            "reason": function.skip,
            "lines": {"covered": 0, "total": 0},
            "mutants": {"caught": 0, "total": 0},
        })
    };
    document(json!({
        "version": VERSION,
        "functions": functions.iter().map(function).collect::<Value>(),
        "findings": [],
        "usage": Usage::default(),
    }))
}

pub fn review(review: &Review, changes: &[Change]) -> String {
    document(json!({
        "version": VERSION,
        "matters": review.matters,
        "mendable": review.mendable,
        "written": changes.iter().map(|change| change.path.as_str()).collect::<Value>(),
    }))
}

fn document(value: Value) -> String {
    format!("{value:#}\n")
}

fn function(function: &FunctionOutcome, outcome: &Outcome) -> Value {
    let evidence = &function.evidence;
    let (lines, mutants) = (evidence.line_share(), evidence.mutant_share());
    json!({
        "id": function.id,
        "file": function.file,
        "line": function.line,
        "status": function.status,
        "reason": function.reason,
        "shortfall": function.shortfall(outcome.bar),
        "note": function.note(outcome.bar),
        "lines": {"covered": lines.part, "total": lines.total},
        "mutants": {"caught": mutants.part, "total": mutants.total},
        "missed_lines": evidence.missed_lines().collect::<Value>(),
        "missed_mutants": mutants_that(evidence, false),
        "caught_mutants": mutants_that(evidence, true),
        "test": function.test,
        "written": function.written,
        "attempts": function.attempts,
    })
}

fn mutants_that(evidence: &Evidence, caught: bool) -> Value {
    evidence
        .mutants
        .iter()
        .filter(|mutant| mutant.caught() == caught)
        .map(|mutant| json!(mutant))
        .collect()
}

fn finding(finding: &Finding, outcome: &Outcome) -> Value {
    let function = outcome.function(&finding.function);
    let mut value = json!(finding);
    value["file"] = json!(function.map(|function| &function.file));
    value["line"] = json!(function.map(|function| function.line));
    value
}

fn stop(stop: &Stop) -> Value {
    let kind = match stop {
        Stop::Interrupted => "interrupted",
        Stop::Cap(_) => "cap",
        Stop::Fault(_) => "fault",
    };
    json!({"kind": kind, "message": stop.words()})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{MARKUP, everything};

    fn parsed(of: &Outcome, extras: Extras) -> Value {
        serde_json::from_str(&outcome(of, extras)).unwrap()
    }

    #[test]
    fn it_holds_the_contracts_fields_and_text_as_it_was() {
        let document = parsed(&everything(MARKUP), Extras::default());
        let weak = &document["functions"][2];
        assert_eq!(document["version"], 1);
        assert_eq!((&weak["status"], &weak["reason"]), (&json!("partial"), &Value::Null));
        assert_eq!(weak["lines"], json!({"covered": 2, "total": 3}));
        assert_eq!(weak["mutants"], json!({"caught": 1, "total": 2}));
        assert_eq!(weak["missed_lines"], json!([12]));
        assert_eq!(weak["missed_mutants"][0]["name"], MARKUP);
        assert_eq!(document["findings"][0]["kind"], "suspected_bug");
        assert_eq!(document["usage"]["input_tokens"], 0);
    }

    #[test]
    fn a_dry_run_has_a_patch_and_has_written_nothing() {
        let changes = vec![Change { path: "src/lib.rs".into(), before: None, after: None }];
        let outcome = Outcome { changes, ..Outcome::default() };
        assert_eq!(parsed(&outcome, Extras::default())["written"], json!(["src/lib.rs"]));
        let dry = parsed(&outcome, Extras { patch: Some("diff"), ruling: None });
        assert_eq!((&dry["written"], &dry["patch"]), (&json!([]), &json!("diff")));
    }
}
