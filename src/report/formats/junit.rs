//! JUnit XML: a suite for each file and a case for each function. It has a failure
//! exactly when the gate fails, so a shortfall that the gate tolerates is a skipped case.

use std::collections::BTreeMap;

use super::{Checked, xml};
use crate::judge::Status;
use crate::report::FunctionOutcome;
use crate::report::text::first_line;

struct Case<'a> {
    name: &'a str,
    place: Option<(&'a str, u32)>,
    result: CaseResult,
}

enum CaseResult {
    Passed,
    Skipped(String),
    Failed { kind: &'static str, text: String },
}

pub fn junit(checked: &Checked) -> String {
    let mut suites: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
    for function in &checked.outcome.functions {
        suites.entry(&function.file).or_default().push(Case::of(function, checked));
    }
    for test in &checked.outcome.red_tests {
        let result = CaseResult::Failed { kind: "red", text: test.message.clone() };
        suites.entry("red tests").or_default().push(Case { name: &test.name, place: None, result });
    }
    if !checked.ruling.passed() {
        let result = CaseResult::Failed { kind: "gate", text: checked.ruling.failures.join("; ") };
        suites.insert("gate", vec![Case { name: "the gate", place: None, result }]);
    }
    let suite = |(name, cases): (&&str, &Vec<Case>)| {
        let body: String = cases.iter().map(|case| case.element(name)).collect();
        let (name, counts) = (xml(name), counts(cases.iter()));
        let skipped = cases.iter().filter(|it| matches!(it.result, CaseResult::Skipped(_))).count();
        format!("<testsuite name=\"{name}\" {counts} skipped=\"{skipped}\">\n{body}</testsuite>\n")
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites name=\"cargo agent-tests check\" {} time=\"{:.3}\">\n{}</testsuites>\n",
        counts(suites.values().flatten()),
        checked.outcome.elapsed.as_secs_f64(),
        suites.iter().map(suite).collect::<String>(),
    )
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case<'a>> + Clone) -> String {
    let failures = cases.clone().filter(|it| matches!(it.result, CaseResult::Failed { .. }));
    format!("tests=\"{}\" failures=\"{}\" errors=\"0\"", cases.count(), failures.count())
}

impl<'a> Case<'a> {
    fn of(function: &'a FunctionOutcome, checked: &Checked) -> Self {
        let result = match checked.ruling.offenders.get(&function.id) {
            Some(offence) => CaseResult::Failed {
                kind: function.status.word(),
                text: [vec![offence.clone()], function.misses()].concat().join("\n"),
            },
            None if function.status == Status::Pass => CaseResult::Passed,
            None => CaseResult::Skipped(function.explanation(checked.outcome.bar)),
        };
        Self { name: &function.id, place: Some((&function.file, function.line)), result }
    }

    fn element(&self, suite: &str) -> String {
        let place =
            self.place.map(|(file, line)| format!(" file=\"{}\" line=\"{line}\"", xml(file)));
        let body = match &self.result {
            CaseResult::Passed => String::new(),
            CaseResult::Skipped(why) => format!("<skipped message=\"{}\"/>", xml(why)),
            CaseResult::Failed { kind, text } => format!(
                "<failure type=\"{kind}\" message=\"{}\">{}</failure>",
                xml(first_line(text)),
                xml(text)
            ),
        };
        let (name, suite, place) = (xml(self.name), xml(suite), place.unwrap_or_default());
        format!("<testcase name=\"{name}\" classname=\"{suite}\"{place}>{body}</testcase>\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::formats::render;
    use crate::report::sample::{MARKUP, everything};

    #[test]
    fn each_function_is_a_case_and_its_text_stays_text() {
        let text = render(junit, &everything(MARKUP));
        assert!(
            text.contains(r#"name="src/lib.rs" tests="5" failures="3" errors="0" skipped="1""#)
        );
        assert!(text.contains(r#"<testcase name="c::&lt;T as From&lt;(u8, u8)&gt;&gt;::from""#));
        assert!(!text.contains("<b ") && !text.contains("]]>") && !text.contains(['\0', '\x1b']));
    }
}
