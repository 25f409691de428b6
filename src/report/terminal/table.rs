//! Functions in rows: the result of `check`, and `list`.

use console::measure_text_width;

use super::page::{BAD, BOLD, BUSY, DIM, GOOD, Line, MARGIN, PLAIN, Page, WARN, status_style};
use super::summary::{closing, loose_ends, show_hint};
use crate::gate::Ruling;
use crate::judge::Status;
use crate::report::text::fraction;
use crate::report::{FunctionOutcome, Outcome};

/// Functions that pass or are skipped only fill the table up to this many rows.
const COMFORTABLE_ROWS: usize = 30;

/// Longer ids stick out of their column instead of widening it.
const WIDEST_ID: usize = 56;

/// A function that has not been judged.
pub struct Listed<'a> {
    pub id: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub skip: Option<&'a str>,
}

pub fn checked(page: &mut Page, outcome: &Outcome, ruling: &Ruling) {
    // What fails the gate goes above the shortfalls that it tolerates.
    let mut functions = outcome.worst_first();
    functions.sort_by_key(|function| !ruling.offenders.contains_key(&function.id));
    let rows = match page.verbose {
        true => functions.len(),
        false => outcome.totals().short().max(COMFORTABLE_ROWS).min(functions.len()),
    };
    table(page, &functions[..rows], outcome, ruling);
    if let hidden @ 1.. = functions.len() - rows {
        let more = format!("and {hidden} more that pass or are skipped (--verbose lists them)");
        page.wrapped(Line::default(), &more);
    }
    for function in functions.iter().filter(|function| function.status == Status::Failing) {
        page.gap();
        page.status(BAD, "Red test", &format!("of {}", function.id));
        page.quote(MARGIN, function.evidence.failure.as_deref().unwrap_or_default(), 6);
    }
    loose_ends(page, outcome);
    page.gap();
    closing(page, outcome, ruling.passed());
    ruling.warnings.iter().for_each(|warning| page.labelled(WARN, "warning", warning));
    if ruling.passed() {
        return page.status(GOOD, "Passed", "the gate");
    }
    page.status(BAD, "Failed", &format!("the gate: {}", ruling.failures.join("; ")));
    if let Some(worst) = functions.first().filter(|worst| worst.status < Status::Pass) {
        page.labelled(BUSY, "help", &show_hint(worst));
        page.labelled(BUSY, "help", "`cargo agent-tests` writes the missing tests");
    }
}

fn table(page: &mut Page, functions: &[&FunctionOutcome], outcome: &Outcome, ruling: &Ruling) {
    if functions.is_empty() {
        return;
    }
    let figures = |lines: &str, mutants: &str| format!("{lines:>7} {mutants:>7}  ");
    let heading = Line::new(BOLD, "status").pad(8).push(BOLD, &figures("lines", "mutants"));
    let id_column = heading.width();
    let why_column = id_column + id_width(functions.iter().map(|it| it.id.as_str())).max(10);
    // The reasons get a column where there is room for one, and otherwise a line each.
    let beside = page.width.is_none_or(|width| width >= why_column + 32);
    let heading = heading.push(BOLD, "function");
    page.gap();
    page.line(if beside { heading.pad(why_column).push(BOLD, "why") } else { heading });
    for function in functions {
        let evidence = &function.evidence;
        let shares = figures(&fraction(evidence.line_share()), &fraction(evidence.mutant_share()));
        let row = Line::new(status_style(function.status), function.status.word()).pad(8);
        let row = row.push(PLAIN, &shares).push(BOLD, &function.id);
        let why = match ruling.offenders.get(&function.id) {
            Some(offence) if function.status != Status::Failing => offence.clone(),
            _ => function.explanation(outcome.bar),
        };
        if why.is_empty() {
            page.line(row);
        } else if beside && (page.width.is_none() || row.width() < why_column) {
            page.wrapped(row.push(PLAIN, "  ").pad(why_column), &why);
        } else {
            page.line(row);
            let narrow = page.width.is_some_and(|width| width < 70);
            page.wrapped(Line::indent(if narrow { 8 } else { id_column + 2 }), &why);
        }
    }
}

/// One function to a line, so that it can be searched and counted.
pub fn list(page: &mut Page, functions: &[Listed]) {
    let column = id_width(functions.iter().map(|function| function.id));
    for function in functions {
        let style = if function.skip.is_some() { DIM } else { PLAIN };
        let line = Line::new(style, function.id).push(PLAIN, "  ").pad(column);
        let line = line.push(DIM, &format!("{}:{}", function.file, function.line));
        page.line(match function.skip {
            Some(reason) => line.push(WARN, "  skipped: ").push(PLAIN, reason),
            None => line,
        });
    }
}

/// With the gap after it.
fn id_width<'a>(ids: impl Iterator<Item = &'a str>) -> usize {
    ids.map(measure_text_width).filter(|width| *width <= WIDEST_ID).max().unwrap_or(0) + 2
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Gate;
    use crate::report::sample::{everything, function, outcome};

    fn render(outcome: &Outcome, width: Option<usize>) -> String {
        let mut page = Page::new(width, false);
        checked(&mut page, outcome, &Gate::default().rule(outcome));
        page.render(false)
    }

    #[test]
    fn the_worst_come_first() {
        let expected = "
status    lines mutants  function                        why
failing     0/3     0/2  c::broken                       because
todo        0/3     0/2  c::unseen                       no test runs it
partial     2/3     1/2  c::<T as From<(u8, u8)>>::from  2 of 3 lines run
pass        3/3     2/2  c::good
skipped       -       -  c::main                         because
";
        let text = render(&everything("because"), None);
        assert!(text.starts_with(expected), "{text}");
        assert!(text.contains("Failed the gate: 2 tests are red; 2 functions do not pass\n"));
    }

    #[test]
    fn a_narrow_terminal_gets_no_line_that_it_would_break() {
        let text = render(&everything("because"), Some(60));
        assert!(text.lines().all(|line| line.len() <= 60), "{text}");
    }

    #[test]
    fn a_pass_without_a_viable_mutant_says_so() {
        let mut outcome = outcome(vec![function("c::good", Status::Pass)]);
        outcome.functions[0].evidence.mutants.clear();
        assert!(render(&outcome, None).contains("c::good   no viable mutant"));
        outcome.bar.min_mutation_score = 0.0;
        assert!(!render(&outcome, None).contains("viable"));
    }
}
