//! The screens of `review`.

use super::page::{BAD, BOLD, BUSY, DIM, FOUND, GOOD, Line, MARGIN, PLAIN, Page, WARN};
use crate::evidence::FindingKind;
use crate::report::text::count;
use crate::report::{Difference, Matter, Question, Review};

/// One matter, under the heading of its cause if it is the first with that.
pub fn matter(page: &mut Page, review: &Review, index: usize) {
    let matter = &review.matters[index];
    let previous = index.checked_sub(1).and_then(|previous| review.matters[previous].cause());
    if let Some(cause) = matter.cause().filter(|cause| Some(*cause) != previous)
        && (review.sharing(cause) > 1 || cause != matter.function)
    {
        page.gap();
        let tests = count(review.sharing(cause), "red test runs", "red tests run");
        page.status(BUSY, "Cause", &format!("likely {cause}, which {tests}"));
    }
    page.gap();
    let indented = |page: &mut Page, text: &str| page.wrapped(Line::indent(MARGIN), text);
    match &matter.question {
        Question::Changed { changes, .. } => {
            headline(page, Line::verb(BAD, "Changed"), matter);
            changes.iter().for_each(|change| difference(page, change));
        }
        Question::Broken { why } => {
            headline(page, Line::verb(BAD, "Broken"), matter);
            indented(page, why);
        }
        Question::Gone => {
            headline(page, Line::verb(WARN, "Gone"), matter);
            indented(page, "its generated test is still there");
        }
        Question::Fixed { finding } => {
            headline(page, Line::verb(GOOD, "Fixed"), matter);
            page.quote(MARGIN, &finding.input, usize::MAX);
            indented(page, &format!("holds now; the code used to give: {}", finding.observed));
        }
        Question::Finding { finding } => {
            headline(page, Line::verb(FOUND, "Finding"), matter);
            page.quote(MARGIN, &finding.input, usize::MAX);
            let panics = finding.kind == FindingKind::UndocumentedPanic;
            let gave = if panics { "it panics with" } else { "the code gives" };
            indented(page, &format!("{}: {gave}: {}", finding.kind.words(), finding.observed));
        }
    }
}

/// What accepting would do, as a question.
pub fn question(matter: &Matter) -> &'static str {
    match matter.question {
        Question::Changed { .. } => "Accept the new values?",
        Question::Broken { .. } => "Remove the test, so that a new one can be written?",
        Question::Gone => "Remove the test?",
        Question::Fixed { .. } => "Make it an ordinary case?",
        Question::Finding { .. } => "Dismiss it, as the code is right?",
    }
}

pub fn reviewed(page: &mut Page, review: &Review) {
    page.gap();
    let (all, open) = (review.matters.len(), review.open().count());
    let text = match all {
        0 => "with nothing to decide".to_owned(),
        _ => format!("with {} accepted and {open} left", all - open),
    };
    page.status(if open == 0 { GOOD } else { WARN }, "Finished", &text);
    let step = |matter: &Matter| match matter.question {
        Question::Changed { .. } => "mend the code, or take the new values with --accept",
        Question::Gone | Question::Fixed { .. } => {
            "--accept removes tests whose function is gone, and keeps fixed bugs as cases"
        }
        Question::Broken { .. } => "edit a broken test, or take it out with --remove",
        Question::Finding { .. } => "mend the code, or dismiss its findings with --dismiss",
    };
    let mut steps: Vec<&str> = review.open().map(step).collect();
    steps.dedup();
    steps.iter().for_each(|step| page.labelled(BUSY, "help", step));
    if !review.mendable.is_empty() {
        let tests = count(review.mendable.len(), "more test", "more tests");
        page.labelled(BUSY, "help", &format!("`cargo agent-tests` mends the calls in {tests}"));
    }
}

fn headline(page: &mut Page, verb: Line, matter: &Matter) {
    let line = matter.line.map(|line| format!(":{line}")).unwrap_or_default();
    page.line(verb.push(BOLD, &matter.function).push(DIM, &format!("  {}{line}", matter.file)));
}

fn difference(page: &mut Page, Difference { given, old, new }: &Difference) {
    let given = given.iter().map(|text| (DIM, ' ', text));
    let old = old.iter().map(|text| (PLAIN.red(), '-', text));
    for (style, sign, text) in given.chain(old).chain(new.iter().map(|it| (PLAIN.green(), '+', it)))
    {
        for line in text.lines() {
            page.line(Line::indent(MARGIN).push(style.clone(), &format!("{sign} {line}")));
        }
    }
}
