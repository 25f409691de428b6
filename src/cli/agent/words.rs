//! The loop's answers, as text and as JSON. Each text ends with what to do next.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::evidence::FindingKind;
use crate::judge::Status;
use crate::report::Totals;
use crate::report::text::{count, duration, first_line, fraction, inert};
use crate::run::agent::{Answer, Brief, Verdict};
use crate::store::Lease;

/// A list of functions is cut after this many.
const LISTED: usize = 10;

pub fn next(answer: &Answer) -> String {
    if answer.briefs.is_empty() {
        return status(answer);
    }
    let briefs = answer.briefs.iter().map(|brief| brief.text.clone());
    let closing = format!("{} Now submit a test for each function above.", progress(answer));
    paragraphs(briefs.chain([changes(answer), closing]))
}

pub fn submitted(answer: &Answer) -> String {
    let verdicts = answer.verdicts.iter().map(verdict);
    let then = match answer.verdicts.iter().any(|verdict| verdict.attempts_left > 0) {
        _ if answer.open == 0 => return paragraphs(verdicts.chain([status(answer)])),
        true => "Submit only the new cases for each one with attempts left.",
        false => "Go on with `next`.",
    };
    paragraphs(verdicts.chain([changes(answer), format!("{} {then}", progress(answer))]))
}

pub fn status(answer: &Answer) -> String {
    let given_up = answer.given_up.iter().map(|(id, why)| format!("{id}: {}", first_line(why)));
    let held = answer.held.iter().map(|(id, lease)| {
        let agent = lease.agent.as_ref().map(|name| format!("by {name} ")).unwrap_or_default();
        format!("{id}, {agent}for {} more", duration(time_left(lease)))
    });
    let findings = answer.findings.iter().map(|finding| {
        let (input, observed) =
            (crate::syntax::on_one_line(&finding.input), first_line(&finding.observed));
        format!("{}, {}: `{input}` gave {observed}", finding.function, finding.kind.words())
    });
    let findings = if answer.open == 0 {
        list("Tell the user of these findings:", findings)
    } else {
        String::new()
    };
    let closing = match answer.open {
        0 => format!("The loop is over: {}.", tally(answer)),
        open if open <= answer.held.len() => format!(
            "{} The loop is not over, but every one is held. Submit those that are yours \
             (`next ID` repeats a brief), or call `next` again later.",
            progress(answer)
        ),
        _ => format!("{} Go on with `next`.", progress(answer)),
    };
    let given_up = list("These do not pass, and take no more tests:", given_up);
    paragraphs([given_up, list("Held:", held), changes(answer), findings, closing])
}

pub fn definitions(definitions: &[(String, String)]) -> String {
    paragraphs(definitions.iter().map(|(_, text)| text.clone()))
}

fn verdict(verdict: &Verdict) -> String {
    let Verdict { id, status, feedback, .. } = verdict;
    let (lines, mutants) = (feedback.evidence.line_share(), feedback.evidence.mutant_share());
    let mut text = format!("{id}: {}", json!(status).as_str().unwrap_or_default());
    for (share, what) in [(lines, "lines"), (mutants, "mutants")] {
        if share.total > 0 && feedback.evidence.reached {
            text += &format!(", {} {what}", fraction(share));
        }
    }
    text.push('.');
    text += &match (verdict.attempts_left, &verdict.reason) {
        _ if !verdict.tried => " It had left the loop, so this test was not tried.".into(),
        (0, None) => String::new(),
        (0, Some(reason)) => format!(" It takes no more tests: {reason}."),
        (left, _) => format!(" {} left.", count(left as usize, "attempt", "attempts")),
    };
    if let Some(test) = feedback.kept.as_ref().filter(|_| verdict.tried && verdict.recorded) {
        let lines: Vec<&str> = test.lines().map(str::trim).collect();
        text += &format!("\nAs written, with the values that the code gave:\n{}", lines.join("\n"));
    }
    let wants_more = verdict.attempts_left > 0 || *status != Status::Pass;
    // The others are among what is missing.
    let found =
        verdict.findings.iter().filter(|it| !wants_more || it.kind == FindingKind::SuspectedBug);
    for finding in found {
        let (kind, observed) = (finding.kind.words(), first_line(&finding.observed));
        text += &format!("\nReported, {kind}: {}\nThe code gave: {observed}", finding.input);
    }
    if verdict.tried && wants_more && !verdict.missing.is_empty() {
        text += &format!("\n{}", verdict.missing);
    }
    text
}

fn progress(answer: &Answer) -> String {
    format!("{}; {} still open.", tally(answer), answer.open)
}

fn tally(Answer { totals, uncounted, .. }: &Answer) -> String {
    let owed = totals.functions().total + uncounted.len();
    let others = [(uncounted.len(), "not counted"), (totals.skipped, "skipped")];
    let others = others.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!(", {n} {what}"));
    let all = count(owed, "function passes", "functions pass");
    format!("{} of {all}{}", totals.pass, others.collect::<String>())
}

fn changes(answer: &Answer) -> String {
    let uncounted = answer.uncounted.iter().map(|it| format!("{} {}", it.id, it.why));
    let warning = "Since this loop began (undo it if you did it, and tell the user):";
    let changes = list(warning, answer.changes.iter().cloned());
    format!("{changes}\n{}", list("Not counted as progress:", uncounted))
}

fn list(heading: &str, items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(LISTED + 1).map(|more| format!("and {} more", more + 1));
    let items: String = items.take(LISTED).chain(more).map(|item| format!("\n- {item}")).collect();
    if items.is_empty() { items } else { format!("{heading}{items}") }
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let parts = parts.into_iter().map(|part| inert(part.trim())).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn time_left(lease: &Lease) -> std::time::Duration {
    lease.until.duration_since(SystemTime::now()).unwrap_or_default()
}

/// The first brief's or verdict's fields are also the document's own, for a caller that has just one.
pub fn json(answer: &Answer) -> String {
    let brief = |it: &Brief| json!({"id": it.id, "attempt": it.attempt, "brief": it.text});
    let briefs: Vec<Value> = answer.briefs.iter().map(brief).collect();
    let verdicts: Vec<Value> = answer.verdicts.iter().map(verdict_json).collect();
    let first = briefs.iter().chain(&verdicts).next().and_then(Value::as_object).cloned();
    let held = answer.held.iter().filter(|_| first.is_none()).map(|(id, lease)| {
        json!({"id": id, "agent": lease.agent, "seconds": time_left(lease).as_secs()})
    });
    let Totals { pass, partial, todo, failing, skipped, .. } = answer.totals;
    let mut document = json!({
        "version": 1,
        "id": null,
        "brief": null,
        "briefs": briefs,
        "verdicts": verdicts,
        "over": answer.open == 0,
        "open": answer.open,
        "totals": {"pass": pass, "partial": partial, "todo": todo, "failing": failing, "skipped": skipped},
        "held": held.collect::<Value>(),
        "changes": answer.changes,
        "uncounted": answer.uncounted,
    });
    first.into_iter().flatten().for_each(|(name, value)| document[name] = value);
    format!("{document:#}\n")
}

fn verdict_json(verdict: &Verdict) -> Value {
    let evidence = &verdict.feedback.evidence;
    let (lines, mutants) = (evidence.line_share(), evidence.mutant_share());
    json!({
        "id": verdict.id,
        "status": verdict.status,
        "reason": verdict.reason,
        "tried": verdict.tried,
        "attempts_left": verdict.attempts_left,
        "lines": {"covered": lines.part, "total": lines.total},
        "mutants": {"caught": mutants.part, "total": mutants.total},
        "missed_lines": evidence.missed_lines().collect::<Value>(),
        "missed_mutants": evidence.missed_mutants().collect::<Vec<_>>(),
        "test": verdict.feedback.kept,
        "problems": verdict.feedback.problems,
        "claims": verdict.feedback.claims,
        "findings": verdict.findings,
        "missing": verdict.missing,
    })
}
