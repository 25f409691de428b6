//! Outcomes for the tests of the reports and the gate.

use super::{AttemptOutcome, FunctionOutcome, Outcome, RedTest};
use crate::evidence::{Evidence, Fate, Finding, FindingKind, Mutant};
use crate::judge::Status;

/// Text that is markup or a command in one format or another.
pub const MARKUP: &str = "</script><b x=\"'\">&amp; ]]> | `*` 100%\x1b[2J\0\n::error::forged";

/// A function of three lines and two mutants, with evidence that fits `status`.
pub fn function(id: &str, status: Status) -> FunctionOutcome {
    let (reached, passes) =
        (matches!(status, Status::Pass | Status::Partial), status == Status::Pass);
    let mutant = |original: &str, replacement: &str, line, caught| Mutant {
        name: format!("replace `{original}` with `{replacement}`"),
        line,
        original: original.into(),
        replacement: replacement.into(),
        whole_body: false,
        fate: if caught { Fate::Checked } else { Fate::Unreached },
    };
    let evidence = Evidence {
        by_probes: false,
        lines: [(10, reached), (11, reached), (12, passes)].into(),
        mutants: vec![mutant("<", ">", 11, reached), mutant("-", "+", 12, passes)],
        reached,
        asserted: reached,
        failure: (status == Status::Failing).then(|| "assertion failed\n left: 1".into()),
    };
    let skipped = status == Status::Skipped;
    FunctionOutcome {
        id: id.into(),
        file: "src/lib.rs".into(),
        line: 10,
        source: "fn f(a: u8) -> u8 {\r\n\tif a < 9 { return 0; }\r\n\ta - 1\r\n}".into(),
        source_line: 10,
        status,
        reason: skipped.then(|| "it is `main`".into()),
        evidence: if skipped { Evidence::default() } else { evidence },
        test: reached.then(|| "#[test]\nfn f_works() {\n    assert_eq!(f(1), 0);\n}".into()),
        written: false,
        attempts: Vec::new(),
    }
}

/// With the functions' lines laid end to end as the file's coverage.
pub fn outcome(functions: Vec<FunctionOutcome>) -> Outcome {
    let ran = functions.iter().flat_map(|function| function.evidence.lines.values().copied());
    let coverage = [("src/lib.rs".to_owned(), (1..).zip(ran).collect())].into();
    Outcome { functions, coverage, ..Outcome::default() }
}

/// One function of each status, with `text` wherever a user's or a model's words go.
pub fn everything(text: &str) -> Outcome {
    let mut outcome = outcome(vec![
        function("c::good", Status::Pass),
        function("c::main", Status::Skipped),
        function("c::<T as From<(u8, u8)>>::from", Status::Partial),
        function("c::unseen", Status::Todo),
        function("c::broken", Status::Failing),
    ]);
    outcome.functions[1].reason = Some(text.into());
    outcome.functions[4].evidence.failure = Some(text.into());
    let weak = &mut outcome.functions[2];
    weak.source = weak.source.replace("a - 1", &format!("a - 1 // {text}"));
    weak.evidence.mutants[1].name = text.into();
    weak.test = Some(text.into());
    let (author, problems) = ("builtin".into(), vec![text.into()]);
    weak.attempts.push(AttemptOutcome { author, status: Status::Partial, problems });
    outcome.findings.push(Finding {
        kind: FindingKind::SuspectedBug,
        function: weak.id.clone(),
        input: text.into(),
        observed: text.into(),
        reproducer: Some(text.into()),
    });
    outcome.red_tests.push(RedTest { name: "tests::old".into(), message: text.into() });
    outcome.orphans.push("c::gone".into());
    outcome
}
