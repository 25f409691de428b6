//! What happens during a run. One type feeds every reporter.

use std::sync::Arc;

use crate::author::Usage;
use crate::evidence::{Finding, Share};
use crate::judge::Status;

/// Where events go. It is called from several threads.
pub type Events = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone, Debug)]
pub enum Event {
    /// A step of the whole run, worded as cargo's status lines are: "Building", "semver with coverage".
    Step {
        verb: &'static str,
        what: String,
    },
    /// For `--verbose`: a command that ran, a wave's timing.
    Detail(String),
    Warning(String),
    /// The loop begins, with this many functions to work on.
    Started {
        functions: usize,
    },
    Working {
        id: String,
        activity: Activity,
    },
    /// A function's attempt begins.
    Attempt {
        id: String,
        number: u32,
        of: u32,
    },
    /// A function's best test so far was measured.
    Measured {
        id: String,
        lines: Share,
        mutants: Share,
    },
    /// A function leaves the loop.
    Finished {
        id: String,
        status: Status,
        reason: Option<String>,
    },
    /// The run's total so far.
    Spent(Usage),
    Found(Finding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Asking,
    /// For the lab's next wave.
    Waiting,
    Compiling,
    Searching,
    Running,
    Mutating,
    Confirming,
}
