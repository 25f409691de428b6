//! A brief in, a candidate out. Knows nothing of verdicts or of the user's files.

mod brief;
pub mod builtin;
pub mod consent;
pub mod provider;
mod spec;
mod user_config;

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub use self::brief::{BriefRequest, Briefer, lookups_in};
pub use self::provider::{AskError, Model, ModelSettings, Price, Prompt, Reply};
pub use self::spec::AuthorSpec;
pub use self::user_config::UserConfig;
use crate::evidence::Evidence;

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

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cached_tokens += other.cached_tokens;
        self.cost += other.cost;
    }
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
