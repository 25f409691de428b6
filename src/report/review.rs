//! What `review` asks a person, and what they answered.

use serde::Serialize;

use crate::evidence::Finding;

#[derive(Debug, Default)]
pub struct Review {
    /// Changed values first, and those with one cause together.
    pub matters: Vec<Matter>,
    /// The ids of functions whose tests need no decision, only generation to mend their calls.
    pub mendable: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Matter {
    /// An id.
    pub function: String,
    pub file: String,
    /// A function that is gone has none.
    pub line: Option<u32>,
    #[serde(flatten)]
    pub question: Question,
    /// Whether it was carried out.
    pub accepted: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    /// Its test is red. Accepting records the new values. The cause is the id of the likeliest culprit.
    Changed { cause: String, changes: Vec<Difference> },
    /// Its test can be neither mended nor recorded again. Accepting removes it.
    Broken { why: String },
    /// Accepting removes its test.
    Gone,
    /// A reproducer passes. Accepting makes it an ordinary case.
    Fixed { finding: Finding },
    /// Accepting dismisses it for good.
    Finding { finding: Finding },
}

/// One statement of a test, before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The unchanged statements that lead up to it.
    pub given: Vec<String>,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Review {
    /// Those that nobody has accepted.
    pub fn open(&self) -> impl Iterator<Item = &Matter> {
        self.matters.iter().filter(|matter| !matter.accepted)
    }

    /// How many changed tests have this cause.
    pub fn sharing(&self, cause: &str) -> usize {
        self.matters.iter().filter(|matter| matter.cause() == Some(cause)).count()
    }
}

impl Matter {
    pub fn cause(&self) -> Option<&str> {
        if let Question::Changed { cause, .. } = &self.question { Some(cause) } else { None }
    }
}
