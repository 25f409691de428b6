//! Evidence and a bar in, a verdict out.

use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;

/// What a function's tests must reach, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub min_coverage: f64,
    /// 0 turns mutation off.
    pub min_mutation_score: f64,
}

impl Default for Bar {
    fn default() -> Self {
        Self { min_coverage: 100.0, min_mutation_score: 70.0 }
    }
}

impl Bar {
    pub fn mutates(self) -> bool {
        self.min_mutation_score > 0.0
    }
}

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Failing,
    Todo,
    Partial,
    Pass,
    Skipped,
}

pub fn judge(evidence: &Evidence, bar: Bar) -> Status {
    if evidence.failure.is_some() {
        Status::Failing
    } else if !evidence.reached {
        Status::Todo
    } else if shortfall(evidence, bar).is_some() {
        Status::Partial
    } else {
        Status::Pass
    }
}

/// The first thing that keeps a function from passing, in words.
pub fn shortfall(evidence: &Evidence, bar: Bar) -> Option<String> {
    let (lines, mutants) = (evidence.line_share(), evidence.mutant_share());
    if let Some(failure) = &evidence.failure {
        return Some(failure.clone());
    }
    if !evidence.reached {
        return Some("no test runs it".into());
    }
    if !lines.reaches(bar.min_coverage) {
        return Some(format!("{} of {} lines run", lines.part, lines.total));
    }
    if let Some(mutant) = evidence.missed_mutants().find(|mutant| mutant.whole_body) {
        return Some(format!("no check fails when its body is `{}`", mutant.replacement));
    }
    if !mutants.reaches(bar.min_mutation_score) {
        return Some(format!("{} of {} mutants caught", mutants.part, mutants.total));
    }
    (!evidence.asserted).then(|| "no test asserts on its result".into())
}
