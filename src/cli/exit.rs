//! Exit codes. Where several apply, the first here wins.

use std::process::ExitCode;

use crate::error::UsageError;
use crate::exec;
use crate::report::{Outcome, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Interrupted = 130,
    Usage = 2,
    CouldNotRun = 3,
    Capped = 4,
    NotPassed = 1,
    Passed = 0,
}

impl Exit {
    pub fn of(outcome: &Outcome, passed: bool) -> Self {
        match outcome.stop {
            _ if exec::interrupted() => Self::Interrupted,
            Some(Stop::Interrupted) => Self::Interrupted,
            Some(Stop::Fault(_)) => Self::CouldNotRun,
            Some(Stop::Cap(_)) => Self::Capped,
            None if passed => Self::Passed,
            None => Self::NotPassed,
        }
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        if exec::interrupted() || error.is::<exec::Interrupted>() {
            Self::Interrupted
        } else if error.is::<UsageError>() {
            Self::Usage
        } else {
            Self::CouldNotRun
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
