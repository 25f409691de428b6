//! The commands by which a coding agent is the author. `docs/agents.md` is their manual.

mod desk;
mod mcp;
mod submissions;
mod words;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use serde_json::json;

use self::desk::{Desk, LoopFlags};
pub use self::mcp::Mcp;
use super::exit::Exit;
use super::flags::{Common, Format};
use crate::error::UsageError;
use crate::judge;
use crate::run::agent::Answer;

const GUIDE: &str = include_str!("../../../docs/agents.md");

/// For a coding agent: print the page that says how to write the tests
#[derive(clap::Args)]
pub struct Guide {}

/// For a coding agent: get the next function's brief, or hear that the loop is over
#[derive(clap::Args)]
pub struct Next {
    /// Get this function's brief again
    #[arg(conflicts_with = "count")]
    function: Option<String>,
    /// How many briefs to get
    #[arg(long, value_name = "N", default_value = "1")]
    count: NonZeroUsize,
    /// Give new attempts where they were used up
    #[arg(long)]
    retry: bool,
    #[command(flatten)]
    flags: LoopFlags,
}

/// For a coding agent: have the test on stdin judged, and hear what is missing
#[derive(clap::Args)]
pub struct Submit {
    /// Its id. To send several tests, put a line `Function: ID` before each instead
    function: Option<String>,
    #[command(flatten)]
    flags: LoopFlags,
}

/// For a coding agent: print the definitions of types, traits, functions and constants
#[derive(clap::Args)]
pub struct Lookup {
    /// Such as Parser or Parser::new
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

/// For a coding agent: see how far the loop is, and who holds which function
#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    flags: LoopFlags,
}

impl Guide {
    pub fn run(self, common: &Common) -> Result<Exit> {
        common.shell().print(GUIDE)?;
        Ok(Exit::Passed)
    }
}

impl Next {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let desk = Desk::open(common, &self.flags)?.retrying(self.retry);
        let answer = desk.next(self.count.get(), self.function.as_deref())?;
        print(common, &answer, words::next, !answer.briefs.is_empty() || all_pass(&answer))
    }
}

impl Submit {
    pub fn run(self, common: &Common) -> Result<Exit> {
        if io::stdin().is_terminal() {
            bail!(UsageError("the test goes on stdin: pipe it in, or use a here-document".into()));
        }
        let text = io::read_to_string(io::stdin())
            .map_err(|error| UsageError(format!("could not read the test on stdin: {error}")))?;
        let submissions = submissions::split(self.function, &text)?;
        let answer = Desk::open(common, &self.flags)?.submit(submissions)?;
        let passed = answer.verdicts.iter().all(|verdict| verdict.status == judge::Status::Pass);
        print(common, &answer, words::submitted, passed)
    }
}

impl Lookup {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let found = desk::lookup(common, &self.names)?;
        common.shell().print(&match common.format() {
            Format::Human => words::definitions(&found),
            Format::Json => {
                let found = found.iter().map(|(name, text)| json!({"name": name, "text": text}));
                format!("{:#}\n", json!({"version": 1, "definitions": found.collect::<Vec<_>>()}))
            }
        })?;
        Ok(Exit::Passed)
    }
}

impl Status {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let answer = Desk::open(common, &self.flags)?.status()?;
        print(common, &answer, words::status, all_pass(&answer))
    }
}

fn all_pass(answer: &Answer) -> bool {
    answer.open == 0 && answer.totals.short() == 0 && answer.uncounted.is_empty()
}

fn print(
    common: &Common,
    answer: &Answer,
    text: fn(&Answer) -> String,
    passed: bool,
) -> Result<Exit> {
    common.shell().print(&match common.format() {
        Format::Human => text(answer),
        Format::Json => words::json(answer),
    })?;
    Ok(if passed { Exit::Passed } else { Exit::NotPassed })
}
