//! How a command left the tree.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::author::Usage;
use crate::evidence::{Evidence, Finding, Lines};
use crate::judge::{Bar, Status};

/// Line numbers and source text are those of the files as the command left them.
#[derive(Debug, Default)]
pub struct Outcome {
    pub bar: Bar,
    /// The selected functions, skipped ones too, in source order.
    pub functions: Vec<FunctionOutcome>,
    pub findings: Vec<Finding>,
    pub usage: Usage,
    /// By path, the lines outside test code and whether any test ran them. Only `check` fills it.
    pub coverage: BTreeMap<String, Lines>,
    /// Handwritten tests that fail, and generated ones that fail and have lost their function.
    pub red_tests: Vec<RedTest>,
    /// The ids that generated tests name, but no function has any more.
    pub orphans: Vec<String>,
    /// The files that were written, or would be under `--dry-run`.
    pub changes: Vec<Change>,
    /// Why the run ended before its list did.
    pub stop: Option<Stop>,
    pub elapsed: Duration,
}

#[derive(Clone, Debug)]
pub struct FunctionOutcome {
    pub id: String,
    pub file: String,
    pub line: u32,
    /// Its text, from the start of line `source_line`.
    pub source: String,
    pub source_line: u32,
    pub status: Status,
    /// Why it is skipped, or why the run stopped trying.
    pub reason: Option<String>,
    /// With what the user waived taken out.
    pub evidence: Evidence,
    /// Its generated test and companions.
    pub test: Option<String>,
    /// Whether this run wrote that test.
    pub written: bool,
    pub attempts: Vec<AttemptOutcome>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct AttemptOutcome {
    pub author: String,
    pub status: Status,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct RedTest {
    pub name: String,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Change {
    /// Relative to the workspace root.
    pub path: String,
    /// `None` for a new file.
    pub before: Option<String>,
    /// `None` for a removed file.
    pub after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    /// The flag whose cap was reached.
    Cap(&'static str),
    /// The provider or the machine failed, with the cause and the next step.
    Fault(String),
}
