//! A brief in, a candidate out. Knows nothing of verdicts or of the user's files.

use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;

/// An author as `--model` names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthorSpec {
    OpenAi(String),
    Anthropic(String),
    Ollama(String),
    /// A program and its arguments.
    Command(Vec<String>),
    Builtin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub requests: u64,
    /// Cached tokens included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    /// In US dollars.
    pub cost: f64,
}

/// What an author is asked to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A test with the values that the name and docs imply.
    Stated,
    /// Only calls, whose results the lab records.
    CallsOnly,
}

/// What the machine tells an author about a function's tests so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    /// The best test so far. The cases of the next reply are added to it.
    pub kept: Option<String>,
    /// What is proven with that test and the handwritten ones.
    pub evidence: Evidence,
    /// Why statements of the last reply were dropped, or all of it: rustc's errors, panics, refusals.
    pub problems: Vec<String>,
    /// Stated values that the code contradicts. To repeat one is to stand by it.
    pub claims: Vec<Claim>,
    /// The names whose definitions the author asked for.
    pub lookups: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The assertion, after the statements that it needs.
    pub statements: Vec<String>,
    pub observed: String,
}
