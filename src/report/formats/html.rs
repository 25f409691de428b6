//! One page that needs no other file. The template escapes every value that it is given.

use anyhow::{Context, Result};
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::Checked;
use crate::evidence::Share;
use crate::report::FunctionOutcome;
use crate::report::text::{fraction, inert, percent};

pub fn html(checked: &Checked) -> Result<String> {
    let Checked { outcome, ruling, root, .. } = checked;
    let totals = outcome.totals();
    let ranked = outcome.worst_first().into_iter();
    let finding =
        |finding: &crate::evidence::Finding| json!({"kind": finding.kind.words(), "of": finding});
    let mut page = json!({
        "name": root.file_name().unwrap_or_default().to_string_lossy(),
        "passed": ruling.passed(),
        "failures": ruling.failures,
        "warnings": ruling.warnings,
        "figures": [
            ["functions pass", share(totals.functions())],
            ["lines run", share(totals.lines)],
            ["mutants caught", share(totals.mutants)],
        ],
        "statuses": [
            ["failing", totals.failing],
            ["todo", totals.todo],
            ["partial", totals.partial],
            ["pass", totals.pass],
            ["skipped", totals.skipped],
        ],
        "findings": outcome.findings.iter().map(finding).collect::<Value>(),
        "red_tests": outcome.red_tests,
        "orphans": outcome.orphans,
        "functions": ranked.map(|it| function(it, checked)).collect::<Value>(),
    });
    make_inert(&mut page);
    page["style"] = include_str!("page.css").into();
    page["script"] = include_str!("page.js").into();
    Environment::new()
        .render_named_str("page.html", include_str!("page.html"), Serde(page))
        .context("could not render the HTML page")
}

fn function(function: &FunctionOutcome, checked: &Checked) -> Value {
    let source = function.source_lines().map(|line| {
        json!({
            "number": line.number,
            "text": line.text,
            "state": line.ran.map_or("", |ran| if ran { "ran" } else { "missed" }),
            "mutants": line.missed_mutants.iter().map(|it| it.miss()).collect::<Value>(),
        })
    });
    json!({
        "id": function.id,
        "location": function.location(),
        "status": function.status.word(),
        "why": function.explanation(checked.outcome.bar),
        "lines": share(function.evidence.line_share()),
        "mutants": share(function.evidence.mutant_share()),
        "source": source.collect::<Value>(),
        "failure": function.evidence.failure,
        "test": function.test,
    })
}

fn share(share: Share) -> Value {
    json!({"part": share.part, "total": share.total, "fraction": fraction(share), "percent": percent(share)})
}

fn make_inert(value: &mut Value) {
    match value {
        Value::String(text) => *text = inert(text),
        Value::Array(values) => values.iter_mut().for_each(make_inert),
        Value::Object(fields) => fields.values_mut().for_each(make_inert),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::formats::render;
    use crate::report::sample::{MARKUP, everything};

    #[test]
    fn the_page_shows_every_function_and_text_stays_text() {
        let page = render(|checked| html(checked).unwrap(), &everything(MARKUP));
        assert_eq!(page.matches("<details ").count(), 5);
        assert_eq!(page.matches("</script>").count(), 1);
        assert!(page.contains("&lt;b x=&quot;") && !page.contains(['\0', '\x1b']));
    }
}
