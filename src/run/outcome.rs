//! Puts together what a command reports, in terms of the files as it left them.

use std::collections::HashMap;

use anyhow::Result;

use super::standing::Standing;
use super::{Job, Works};
use crate::catalog::{Catalog, FunctionIx};
use crate::judge::Status;
use crate::patch::Layout;
use crate::report::{Change, FunctionOutcome, Outcome, RedTest};

const WHAT_MENDS: &str =
    "`cargo agent-tests` mends a test's calls, and `cargo agent-tests review` shows changed values";

pub fn assemble(
    job: &Job,
    layout: &Layout,
    standing: &Standing,
    works: &Works,
    changes: Vec<Change>,
) -> Result<Outcome> {
    let catalog = &*job.project.catalog;
    // Tests that went into an inline module have moved the functions after it.
    let moves = catalog.modules.iter().any(|module| module.inline || module.agent_tests.is_some());
    let after = (moves && !changes.is_empty() && !job.options.dry_run)
        .then(|| job.project.read_again())
        .transpose()?;
    let lines_now: HashMap<&str, u32> = after
        .iter()
        .flat_map(|after| &after.functions)
        .map(|function| (&*function.id, function.line))
        .collect();
    let describe = |index: &FunctionIx| {
        let function = &catalog[*index];
        let line = lines_now.get(&*function.id).copied().unwrap_or(function.line);
        let (source, source_line) = source_lines(catalog, *index);
        let mut outcome = FunctionOutcome {
            id: function.id.clone(),
            file: catalog[function.file].path.clone(),
            line,
            source: source.into(),
            source_line: (source_line + line).saturating_sub(function.line),
            status: Status::Skipped,
            reason: job.selected.skips.get(index).cloned(),
            evidence: Default::default(),
            test: None,
            written: false,
            attempts: Vec::new(),
        };
        if let Some(work) = works.get(index) {
            let (status, evidence) = job.verdict(*index, &work.in_tree.evidence);
            let tests: Vec<&str> = work.in_tree.tests.iter().map(|test| &*test.text).collect();
            (outcome.status, outcome.evidence) = (status, evidence.moved(function.line, line));
            outcome.reason = work.reason.clone().filter(|_| status != Status::Pass);
            if status == Status::Failing {
                outcome.reason.get_or_insert_with(|| WHAT_MENDS.into());
            }
            if let (Some(failure), Some(former)) =
                (&mut outcome.evidence.failure, layout.inherited.get(index))
            {
                *failure = format!("it was {}, and {failure}", former.id);
            }
            outcome.test = (!tests.is_empty()).then(|| tests.join("\n\n"));
            (outcome.written, outcome.attempts) =
                (work.written, work.history.attempts.values().cloned().collect());
        }
        outcome
    };
    let unselected = standing.failing.iter().filter(|(function, _)| !works.contains_key(function));
    let red_elsewhere = unselected.map(|(function, why)| RedTest {
        name: catalog[*function].id.clone(),
        message: why.clone(),
    });
    Ok(Outcome {
        bar: job.options.bar,
        functions: job.selected.functions.iter().map(describe).collect(),
        findings: works
            .iter()
            .flat_map(|(function, work)| work.findings(&catalog[*function].id))
            .collect(),
        red_tests: standing
            .red_tests
            .iter()
            .chain(&standing.red_orphans)
            .cloned()
            .chain(red_elsewhere)
            .collect(),
        orphans: layout.orphans().into_iter().map(|orphan| orphan.id).collect(),
        changes,
        ..Outcome::default()
    })
}

/// A function's text from the start of its first line, and that line.
pub fn source_lines(catalog: &Catalog, function: FunctionIx) -> (&str, u32) {
    let (function, file) = (&catalog[function], &catalog[catalog[function].file]);
    let first = file.line_of(function.span.start);
    (&file.text[file.line_start(first)..function.span.end], first)
}
