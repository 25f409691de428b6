//! GitHub Actions: workflow commands that annotate a pull request, and the job's summary.

use super::Checked;
use crate::judge::Status;
use crate::report::FunctionOutcome;
use crate::report::text::{first_line, fraction, inert};

/// GitHub drops a summary over 1 MiB, so its lists and their cells are cut well short of that.
const MOST_ROWS: usize = 100;
const LONGEST_CELL: usize = 300;

const MOST_MISSES: usize = 20;

/// Worst first, since GitHub shows only the first few of each level.
pub fn annotations(checked: &Checked) -> String {
    let Checked { outcome, ruling, .. } = checked;
    let mut out = String::new();
    let mut annotate = |level, at: Option<&FunctionOutcome>, title: &str, message: &str| {
        let place = at.map(|function| {
            let file = property(&format!("{}{}", checked.git_prefix, function.file));
            format!("file={file},line={},", function.line)
        });
        let (place, title) = (place.unwrap_or_default(), property(title));
        out += &format!("::{level} {place}title={title}::{}\n", data(message));
    };
    for failure in &ruling.failures {
        annotate("error", None, "The gate fails", failure);
    }
    for test in &outcome.red_tests {
        annotate("error", None, &format!("{} is red", test.name), &test.message);
    }
    for function in outcome.worst_first() {
        let Some(offence) = ruling.offenders.get(&function.id) else { continue };
        let mut lines = vec![offence.clone()];
        lines.extend(function.misses().into_iter().take(MOST_MISSES));
        let title = format!("{} is {}", function.id, function.status.word());
        annotate("error", Some(function), &title, &lines.join("\n"));
    }
    for finding in &outcome.findings {
        let title = format!("{} in {}", finding.kind.words(), finding.function);
        let message = format!("{}\ngives: {}", finding.input, finding.observed);
        annotate("warning", outcome.function(&finding.function), &title, &message);
    }
    for warning in &ruling.warnings {
        annotate("warning", None, "cargo agent-tests", warning);
    }
    out
}

/// In GitHub's Markdown.
pub fn summary(checked: &Checked) -> String {
    let Checked { outcome, ruling, .. } = checked;
    let totals = outcome.totals();
    let verdict = if ruling.passed() { "passes" } else { "fails" };
    let mut out = format!("## cargo agent-tests: the gate {verdict}\n\n");
    out += &format!("{}.\n", [vec![totals.verdicts()], totals.measures()].concat().join("; "));
    out += &section("Why it fails", "", ruling.failures.iter().map(|it| bullet(it)));
    out += &section("For the reviewer", "", ruling.warnings.iter().map(|it| bullet(it)));
    let findings = outcome.findings.iter().map(|it| {
        let (kind, function) = (it.kind.words(), &it.function);
        bullet(&format!("{kind} in {function}: {} gives {}", it.input, it.observed))
    });
    out += &section("Findings", "", findings);
    let red = outcome.red_tests.iter();
    let red = red.map(|test| bullet(&format!("{}: {}", test.name, first_line(&test.message))));
    out += &section("Red tests", "", red);
    let mut short = outcome.worst_first();
    short.retain(|function| function.status < Status::Pass);
    short.sort_by_key(|function| !ruling.offenders.contains_key(&function.id));
    let heading = "| Status | Function | Lines | Mutants | Why |\n|---|---|--:|--:|---|\n";
    out + &section("Below the bar", heading, short.iter().map(|it| row(it, checked))) + "\n"
}

fn section(title: &str, heading: &str, rows: impl ExactSizeIterator<Item = String>) -> String {
    let more = match rows.len() {
        0 => return String::new(),
        1..=MOST_ROWS => String::new(),
        all => format!("\nAnd {} more.\n", all - MOST_ROWS),
    };
    format!("\n### {title}\n\n{heading}{}{more}", rows.take(MOST_ROWS).collect::<String>())
}

fn bullet(text: &str) -> String {
    format!("- {}\n", markdown(text))
}

fn row(function: &FunctionOutcome, checked: &Checked) -> String {
    let offence = checked.ruling.offenders.get(&function.id).map(|it| first_line(it).to_owned());
    format!(
        "| {} | {} | {} | {} | {} |\n",
        function.status.word(),
        markdown(&function.id),
        fraction(function.evidence.line_share()),
        fraction(function.evidence.mutant_share()),
        markdown(&offence.unwrap_or_else(|| function.explanation(checked.outcome.bar))),
    )
}

/// A backslash makes any ASCII punctuation plain text.
fn markdown(text: &str) -> String {
    let plain = |c: char| match c {
        '\n' | '\t' => " ".to_owned(),
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ => c.to_string(),
    };
    inert(text.trim()).chars().take(LONGEST_CELL).map(plain).collect()
}

fn data(text: &str) -> String {
    inert(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::formats::render;
    use crate::report::sample::{MARKUP, everything};

    #[test]
    fn an_annotation_is_one_line_with_a_path_from_the_git_root() {
        let text = render(annotations, &everything(MARKUP));
        assert_eq!(text.lines().count(), 7);
        assert!(text.contains(
            "::error file=sub/src/lib.rs,line=10,title=c%3A%3A<T as From<(u8%2C u8)>>%3A%3Afrom \
             is partial::2 of 3 lines run%0Aline 12 never runs: a - 1"
        ));
        assert!(text.contains(r"100%25\u{1b}[2J\u{0}%0A::error::forged"));
    }

    #[test]
    fn text_in_the_summary_makes_no_tag_cell_or_emphasis() {
        let text = render(summary, &everything(MARKUP));
        assert!(text.starts_with("## cargo agent-tests: the gate fails\n"));
        assert!(text.contains(r"| failing | c\:\:broken | 0/3 | 0/2 | \<\/script\>\<b x"));
        assert!(text.contains(r"\| \`\*\`"));
    }
}
