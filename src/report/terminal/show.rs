//! One function in full: its source with what is missed, its test, its attempts and findings.

use super::page::{BAD, BOLD, DIM, GOOD, Line, MARGIN, PLAIN, Page, WARN, status_style};
use super::summary::{finding, headline};
use crate::report::text::fraction;
use crate::report::{FunctionOutcome, Outcome};

pub fn show(page: &mut Page, function: &FunctionOutcome, outcome: &Outcome) {
    let evidence = &function.evidence;
    headline(page, function);
    let shares =
        [(evidence.line_share(), "lines run"), (evidence.mutant_share(), "mutants caught")];
    let measured = shares.iter().filter(|(share, _)| share.total > 0);
    let measured = measured.map(|(share, what)| format!("{} {what}", fraction(*share)));
    for text in [function.explanation(outcome.bar), measured.collect::<Vec<_>>().join(", ")] {
        if !text.is_empty() {
            page.wrapped(Line::indent(MARGIN), &text);
        }
    }
    source(page, function);
    if let Some(failure) = &evidence.failure {
        heading(page, "Why its test is red");
        page.quote(2, failure, 40);
    }
    match &function.test {
        Some(test) => {
            heading(page, "Its generated test");
            page.quote(2, test, usize::MAX);
        }
        None => heading(page, "It has no generated test."),
    }
    attempts(page, function);
    for found in outcome.findings.iter().filter(|found| found.function == function.id) {
        finding(page, found, outcome);
    }
}

fn heading(page: &mut Page, text: &str) {
    page.gap();
    page.line(Line::new(BOLD, text));
}

/// The marks carry the meaning without colour: `+` ran, `!` never ran.
fn source(page: &mut Page, function: &FunctionOutcome) {
    let digits = function.source_lines().last().map_or(1, |line| line.number.to_string().len());
    page.gap();
    for line in function.source_lines() {
        let (mark, mark_style, text_style) = match line.ran {
            Some(true) => (" + ", GOOD, PLAIN),
            Some(false) => (" ! ", BAD, PLAIN.red()),
            None => ("   ", PLAIN, PLAIN),
        };
        let number = Line::new(DIM, &format!("{:>digits$}", line.number));
        page.line(number.push(mark_style, mark).push(DIM, "| ").push(text_style, line.text));
        for mutant in line.missed_mutants {
            page.wrapped(Line::indent(digits + 3).push(WARN, "= missed: "), &mutant.miss());
        }
    }
    if !function.evidence.lines.is_empty() {
        page.line(Line::indent(digits + 1).push(DIM, "+ ran, ! never ran"));
    }
}

fn attempts(page: &mut Page, function: &FunctionOutcome) {
    if !function.attempts.is_empty() {
        heading(page, "Attempts");
    }
    for (number, attempt) in (1..).zip(&function.attempts) {
        let line = Line::new(PLAIN, &format!("  {number}. {}: ", attempt.author));
        page.line(line.push(status_style(attempt.status), attempt.status.word()));
        attempt.problems.iter().for_each(|problem| page.quote(5, problem, 8));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Status;
    use crate::report::sample::{function, outcome};

    #[test]
    fn missed_lines_and_mutants_are_marked_in_the_source() {
        let outcome = outcome(vec![function("c::weak", Status::Partial)]);
        let mut page = Page::new(None, false);
        show(&mut page, &outcome.functions[0], &outcome);
        let expected = "     Partial c::weak  src/lib.rs:10
             2 of 3 lines run
             2/3 lines run, 1/2 mutants caught

10 + | fn f(a: u8) -> u8 {
11 + |     if a < 9 { return 0; }
12 ! |     a - 1
     = missed: replace `-` with `+` (no test reaches it)
13   | }
   + ran, ! never ran

Its generated test
  | #[test]
  | fn f_works() {
  |     assert_eq!(f(1), 0);
  | }
";
        assert_eq!(page.render(false), expected);
    }
}
