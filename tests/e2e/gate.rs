//! `check` on a legacy crate: its bars, the baseline, waivers and the reports.

use crate::support::Project;

const LIB: &str = "\
pub fn sum(a: u8, b: u8) -> u8 {
    a + b
}

pub fn size(n: u8) -> &'static str {
    if n == 0 {
        return \"<none>\";
    }
    \"some\"
}

#[cfg(test)]
mod tests {
    #[test]
    fn sums() {
        assert_eq!(super::sum(2, 3), 5);
    }

    #[test]
    fn sizes() {
        assert_eq!(super::size(1), \"some\");
    }
}
";

/// Lines alone decide these verdicts, which saves a build.
fn legacy() -> Project {
    let config = (".cargo/agent-tests.toml", "min-mutation-score = 0\n");
    Project::with_files(&[("src/lib.rs", LIB), config])
}

#[test]
fn a_legacy_crate_gets_through_by_a_floor_or_a_baseline_until_it_regresses() {
    let project = legacy();
    project.run("check").exits(1).says("1 function does not pass");
    project.run("check --fail-under 50").exits(0);
    project.run("check --fail-under-lines 100").exits(1).says("below --fail-under-lines 100");
    project.run("check --fail-under-mutants 50").exits(2).says("needs mutants");

    project.run("check --write-baseline").exits(0).says("excusing 1 function");
    project.edit("src/lib.rs", "pub fn sum", "pub fn fresh() -> u8 {\n    7\n}\n\npub fn sum");
    let offenders = project.run("check --format json").exits(1).json()["gate"]["offenders"].take();
    assert_eq!(Vec::from_iter(offenders.as_object().unwrap().keys()), ["sample::fresh"]);

    project.write("src/lib.rs", LIB.replace("(2, 3), 5", "(2, 3), 6"));
    project.run("check --fail-under 0 --no-baseline").exits(1).says("1 test is red");
}

#[test]
fn a_waiver_excuses_its_line_and_a_stale_one_is_named() {
    let project = legacy();
    let waivers = "min-mutation-score = 0\n\
        [[waive]]\nfunction = 'sample::size'\nline = 'return \"<none>\";'\nreason = 'never 0'\n\
        [[waive]]\nfunction = 'sample::product'\nreason = 'renamed since'";
    project.write(".cargo/agent-tests.toml", waivers);
    project.run("check").exits(0).says("all of sample::product is stale: no function has that id");
}

#[test]
fn one_check_writes_every_report_and_changes_no_source() {
    let project = legacy();
    let summary = project.outside().join("summary.md");
    let project = project.env("GITHUB_STEP_SUMMARY", summary);
    let before = project.snapshot();
    let files = "--html ../out/html --json ../out/json --lcov ../out/lcov \
                 --cobertura ../out/cobertura --junit ../out/junit";
    let ran = project.run(&format!("check --github {files}")).exits(1);
    assert!(ran.stdout.contains("::error file=src/lib.rs,line=5,title=sample%3A%3Asize"));
    let expected = [
        ("out/html", "<tr class=\"missed\"><th>7<td>        return &quot;&lt;none&gt;&quot;;"),
        ("out/json", "\"passed\": false"),
        ("out/lcov", "DA:7,0\n"),
        ("out/cobertura", "<line number=\"7\" hits=\"0\""),
        ("out/junit", "line 7 never runs: return &quot;&lt;none&gt;&quot;;"),
        ("summary.md", "the gate fails"),
    ];
    for (path, text) in expected {
        let report = project.read(format!("../{path}"));
        assert!(report.contains(text), "no `{text}` in:\n{report}");
    }
    assert_eq!(project.snapshot(), before);
    let shown = project.run("show size").exits(0).stdout;
    assert!(shown.contains(" 7 ! |         return \"<none>\";"), "{shown}");
}
