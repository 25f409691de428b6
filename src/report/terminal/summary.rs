//! The last words of a run: what was written, what does not pass and why, and what to do next.

use std::collections::BTreeMap;

use super::page::{BAD, BOLD, BUSY, DIM, FOUND, GOOD, Line, MARGIN, Page, WARN, status_verb};
use crate::evidence::{Finding, FindingKind};
use crate::judge::Status;
use crate::report::text::{count, dollars, duration, grouped};
use crate::report::{Change, FunctionOutcome, Outcome, Stop};

/// How the run was set up, as far as that decides what to do next.
#[derive(Debug, Default)]
pub struct Advice {
    pub dry_run: bool,
    /// No model was chosen, so the built-in author worked alone.
    pub builtin_by_default: bool,
}

pub fn generated(page: &mut Page, outcome: &Outcome, advice: &Advice) {
    let short: Vec<_> =
        outcome.worst_first().into_iter().filter(|it| it.status < Status::Pass).collect();
    page.gap();
    page.some_of(&short, |page, function| {
        headline(page, function);
        page.wrapped(Line::indent(MARGIN), &function.explanation(outcome.bar));
    });
    loose_ends(page, outcome);
    page.gap();
    written(page, outcome, advice.dry_run);
    spent(page, outcome);
    closing(page, outcome, outcome.totals().short() == 0);
    if advice.builtin_by_default {
        page.labelled(BUSY, "note", "no model is chosen, so the built-in author was the default");
    }
    for step in next_steps(outcome, advice, &short) {
        page.labelled(BUSY, "help", &step);
    }
}

pub fn cleaned(page: &mut Page, outcome: &Outcome, dry_run: bool) {
    let verb = if dry_run { "Would clean" } else { "Cleaned" };
    match outcome.changes.as_slice() {
        [] => page.status(GOOD, "Finished", "with no unedited generated test to remove"),
        changes => {
            let files = count(changes.len(), "file", "files");
            page.status(GOOD, verb, &format!("{files} of their unedited generated tests"));
            paths(page, changes);
        }
    }
}

/// A function's status, id and place, on two lines if the terminal is too narrow for one.
pub(super) fn headline(page: &mut Page, function: &FunctionOutcome) {
    let line = status_verb(function.status).push(BOLD, &function.id);
    let whole = line.clone().push(DIM, &format!("  {}", function.location()));
    if page.width.is_none_or(|width| whole.width() <= width) {
        return page.line(whole);
    }
    page.line(line);
    page.line(Line::indent(MARGIN).push(DIM, &function.location()));
}

/// Red tests, tests without a function, and findings: those last, where the eye lands.
pub(super) fn loose_ends(page: &mut Page, outcome: &Outcome) {
    page.gap();
    page.some_of(&outcome.red_tests, |page, test| {
        page.status(BAD, "Red test", &test.name);
        page.quote(MARGIN, &test.message, 6);
    });
    page.some_of(&outcome.orphans, |page, id| {
        page.status(
            WARN,
            "Orphaned",
            &format!(
                "the generated test of {id}, which is gone; `cargo agent-tests review` removes it"
            ),
        );
    });
    let mut findings: Vec<_> = outcome.findings.iter().collect();
    findings.sort_by_key(|finding| finding.kind);
    page.some_of(&findings, |page, it| finding(page, it, outcome));
}

pub(super) fn finding(page: &mut Page, finding: &Finding, outcome: &Outcome) {
    let place = outcome.function(&finding.function).map(FunctionOutcome::location);
    let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
    page.gap();
    let head = Line::verb(FOUND, "Finding").push(FOUND, finding.kind.words());
    page.line(head);
    page.wrapped(Line::indent(MARGIN), &format!("in {}{place}", finding.function));
    page.quote(MARGIN, &finding.input, 10);
    let gave = match finding.kind {
        FindingKind::UndocumentedPanic => "panics with",
        FindingKind::SuspectedBug | FindingKind::ContradictedClaim => "but the code gives",
    };
    page.wrapped(Line::indent(MARGIN), &format!("{gave}: {}", finding.observed.trim()));
    if finding.reproducer.is_some() {
        page.wrapped(Line::indent(MARGIN), "an #[ignore]d test reproduces it");
    }
}

/// The totals, and why the run stopped if it stopped early.
pub(super) fn closing(page: &mut Page, outcome: &Outcome, good: bool) {
    let totals = outcome.totals();
    if let measures @ [_, ..] = totals.measures().as_slice() {
        page.status(GOOD, "Measured", &measures.join(", "));
    }
    let verb = if outcome.stop.is_some() { "Stopped" } else { "Finished" };
    let style = if good && outcome.stop.is_none() { GOOD } else { WARN };
    let verdicts = match outcome.functions.len() {
        0 => "no function is selected".to_owned(),
        _ => totals.verdicts(),
    };
    page.status(style, verb, &format!("in {}: {verdicts}", duration(outcome.elapsed)));
    found(page, &outcome.findings);
    let unmutated =
        |it: &&FunctionOutcome| it.status == Status::Pass && it.lacks_mutants(outcome.bar);
    if let number @ 1.. = outcome.functions.iter().filter(unmutated).count() {
        let subject = count(number, "function has", "functions have");
        let note = format!("{subject} no viable mutant, and passed on lines and an assertion");
        page.labelled(BUSY, "note", &note);
    }
    match &outcome.stop {
        Some(stop @ Stop::Fault(_)) => page.labelled(BAD, "error", &stop.words()),
        Some(stop) => page.labelled(WARN, "warning", &stop.words()),
        None => {}
    }
}

fn found(page: &mut Page, findings: &[Finding]) {
    let mut kinds = BTreeMap::new();
    findings.iter().for_each(|finding| *kinds.entry(finding.kind).or_insert(0) += 1);
    let counted = |(kind, number): (FindingKind, usize)| {
        count(number, kind.words(), &format!("{}s", kind.words()))
    };
    if !kinds.is_empty() {
        page.status(FOUND, "Found", &kinds.into_iter().map(counted).collect::<Vec<_>>().join(", "));
    }
}

fn written(page: &mut Page, outcome: &Outcome, dry_run: bool) {
    let verb = if dry_run { "Would write" } else { "Wrote" };
    if outcome.changes.is_empty() {
        return page.status(GOOD, verb, "no test");
    }
    let tests = count(outcome.functions.iter().filter(|it| it.written).count(), "test", "tests");
    let place = match outcome.changes.as_slice() {
        [only] => only.path.clone(),
        changes => count(changes.len(), "file", "files"),
    };
    page.status(GOOD, verb, &format!("{tests} in {place}"));
    if outcome.changes.len() > 1 {
        paths(page, &outcome.changes);
    }
}

fn paths(page: &mut Page, changes: &[Change]) {
    page.some_of(changes, |page, change| page.line(Line::indent(MARGIN).push(DIM, &change.path)));
}

fn spent(page: &mut Page, outcome: &Outcome) {
    let usage = outcome.usage;
    if usage.requests == 0 {
        return;
    }
    let requests = count(usage.requests as usize, "request", "requests");
    let mut text = format!("{requests}, {} tokens in", grouped(usage.input_tokens));
    if usage.cached_tokens > 0 {
        text += &format!(" ({} cached)", grouped(usage.cached_tokens));
    }
    text += &format!(", {} out", grouped(usage.output_tokens));
    if usage.cost > 0.0 {
        text += &format!(", {}", dollars(usage.cost));
    }
    page.status(GOOD, "Spent", &text);
}

fn next_steps(outcome: &Outcome, advice: &Advice, short: &[&FunctionOutcome]) -> Vec<String> {
    let mut steps = Vec::new();
    match (&outcome.stop, short.first()) {
        (Some(Stop::Cap(flag)), _) => steps.push(format!("run it again to go on, or raise {flag}")),
        (Some(_), _) => steps.push("run it again to go on from here".to_owned()),
        (None, Some(worst)) if worst.status == Status::Failing => {
            steps.push("decide on the failing tests with `cargo agent-tests review`".to_owned());
        }
        (None, Some(worst)) => {
            steps.push(show_hint(worst));
            steps.push(match advice.builtin_by_default {
                true => "for the rest, choose a model with --model openai:NAME, \
                         anthropic:NAME or ollama:NAME"
                    .to_owned(),
                false => "--retry or a stronger --model tries the rest again".to_owned(),
            });
        }
        (None, None) => {}
    }
    match (outcome.changes.is_empty(), advice.dry_run) {
        (true, _) => {}
        (false, true) => steps.push("run it without --dry-run, or `git apply` the patch".into()),
        (false, false) => steps.push("read the new tests, and commit them".into()),
    }
    steps
}

pub(super) fn show_hint(function: &FunctionOutcome) -> String {
    let plain = function.id.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ':'));
    let id = match plain {
        true => function.id.clone(),
        false => format!("'{}'", function.id.replace('\'', r"'\''")),
    };
    format!("see what is missing with `cargo agent-tests show {id}`")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::{everything, function, outcome};

    fn render(outcome: &Outcome, advice: &Advice) -> String {
        let mut page = Page::new(None, false);
        generated(&mut page, outcome, advice);
        page.render(false)
    }

    #[test]
    fn it_says_what_was_written_what_is_short_and_how_to_choose_a_model() {
        let mut outcome =
            outcome(vec![function("c::good", Status::Pass), function("c::weak", Status::Partial)]);
        outcome.coverage.clear();
        outcome.functions[0].written = true;
        outcome.functions[1].reason = Some("its attempts are used up".into());
        outcome.changes.push(Change { path: "src/lib.rs".into(), before: None, after: None });
        let expected = "
     Partial c::weak  src/lib.rs:10
             2 of 3 lines run; its attempts are used up

       Wrote 1 test in src/lib.rs
    Measured 75% of mutants caught (3/4)
    Finished in 0.0s: 1 of 2 functions pass (1 partial)
note: no model is chosen, so the built-in author was the default
help: see what is missing with `cargo agent-tests show c::weak`
help: for the rest, choose a model with --model openai:NAME, anthropic:NAME or ollama:NAME
help: read the new tests, and commit them
";
        assert_eq!(
            render(&outcome, &Advice { builtin_by_default: true, dry_run: false }),
            expected
        );
    }

    #[test]
    fn a_finding_shows_its_input_and_a_cap_names_its_flag() {
        let outcome = Outcome { stop: Some(Stop::Cap("--max-cost")), ..everything("f(0)") };
        let text = render(&outcome, &Advice::default());
        assert!(text.contains("Finding suspected bug\n"));
        assert!(text.contains("| f(0)\n             but the code gives: f(0)\n"));
        assert!(text.contains("help: run it again to go on, or raise --max-cost"));
    }
}
