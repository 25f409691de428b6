//! What the commands and the MCP server share: a call in, the loop's answer out.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::sync::Once;

use anyhow::{Result, bail};

use super::submissions::Submission;
use crate::author::Briefer;
use crate::catalog::{FunctionIx, Workspace, on_parser_stack};
use crate::cli::flags::{Common, JudgeFlags};
use crate::cli::session::Session;
use crate::error::UsageError;
use crate::options::{Caps, Options};
use crate::report::terminal::{Progress, Shell, Verbosity};
use crate::run::agent::{self, Answer, Call};
use crate::run::{self, Job};
use crate::select::Selected;
use crate::store::Ledger;

/// Every call of one loop is given the same.
#[derive(clap::Args)]
pub struct LoopFlags {
    /// Who holds the functions, where several agents work at once
    #[arg(long, value_name = "NAME", env = "AGENT_TESTS_AGENT")]
    pub agent: Option<String>,
    #[arg(long, value_name = "N")]
    #[arg(help = format!("Attempts for each function [default: {}]", Caps::DEFAULT.attempts))]
    attempts: Option<NonZeroU32>,
    /// Also give a test to the functions that handwritten tests already pass
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    judge: JudgeFlags,
}

/// One call's hold on the project. Other calls wait until it is dropped.
pub struct Desk {
    session: Session,
    options: Options,
    ledger: Ledger,
    agent: Option<String>,
}

impl Desk {
    pub fn open(common: &Common, flags: &LoopFlags) -> Result<Self> {
        let workspace = Workspace::discover(&common.selection())?;
        let ledger = Ledger::lock(workspace.target_dir())?;
        let session = Session::of(workspace, common, shell(common))?;
        let attempts = flags.attempts.or(session.config.attempts);
        let options = Options {
            bar: flags.judge.bar(&session.config),
            caps: Caps {
                attempts: attempts.map_or(Caps::DEFAULT.attempts, NonZeroU32::get),
                ..Caps::DEFAULT
            },
            all: flags.all,
            sandbox: session.sandbox(&flags.judge, true)?,
            ..session.options()
        };
        Ok(Self { session, options, ledger, agent: flags.agent.clone() })
    }

    pub fn for_agent(self, agent: Option<String>) -> Self {
        Self { agent: agent.or(self.agent), ..self }
    }

    pub fn retrying(mut self, retry: bool) -> Self {
        self.options.retry = retry;
        self
    }

    pub fn next(self, count: usize, function: Option<&str>) -> Result<Answer> {
        let named = function.map(|name| self.find(name)).transpose()?;
        let call = named.map_or(Call::Next(count), Call::Again);
        let conventions = self.options.conventions.clone();
        let mut answer = self.attend(&call)?;
        if let (Some(name), [], 1..) = (function, &*answer.briefs, answer.open) {
            bail!(UsageError(format!(
                "`{name}` takes no more tests; `cargo agent-tests show` says how it stands"
            )));
        }
        if let Some((last, conventions)) = answer.briefs.last_mut().zip(conventions) {
            last.text +=
                &format!("\n\nThe project's conventions for tests:\n{}", conventions.trim());
        }
        Ok(answer)
    }

    /// If one of them is wrongly addressed, none is tried.
    pub fn submit(self, submissions: Vec<Submission>) -> Result<Answer> {
        let mut tests = BTreeMap::new();
        for Submission { id, test } in submissions {
            if test.trim().is_empty() {
                bail!(UsageError(format!("the test for `{id}` is empty")));
            }
            if tests.insert(self.find(&id)?, test).is_some() {
                bail!(UsageError(format!("`{id}` is named twice: send its tests together")));
            }
        }
        self.attend(&Call::Submit(tests))
    }

    pub fn status(self) -> Result<Answer> {
        self.attend(&Call::Status)
    }

    fn find(&self, name: &str) -> Result<FunctionIx> {
        let Session { project, selected, .. } = &self.session;
        let mut named = Selected { functions: selected.functions.clone(), ..Selected::default() };
        named.narrow_to(&project.catalog, name)?;
        match selected.skips.get(&named.functions[0]) {
            Some(reason) => bail!(UsageError(format!("`{name}` is skipped: {reason}"))),
            None => Ok(named.functions[0]),
        }
    }

    fn attend(mut self, call: &Call) -> Result<Answer> {
        static WATCH: Once = Once::new();
        WATCH.call_once(run::watch_interrupts);
        let Session { project, selected, shell, .. } = &self.session;
        let progress = Progress::start(*shell);
        let job = Job { project, selected, options: &self.options, events: progress.events() };
        agent::attend(&job, &mut self.ledger, self.agent.as_deref(), call)
    }
}

/// Each name with its definition. It builds nothing, and waits for no other call.
pub fn lookup(common: &Common, names: &[String]) -> Result<Vec<(String, String)>> {
    let session = Session::of(Workspace::discover(&common.selection())?, common, shell(common))?;
    let Some(near) = session.selected.functions.first() else {
        bail!(UsageError("no function is selected, so there is nothing to look up for".into()));
    };
    on_parser_stack(|| {
        let briefer = Briefer::new(session.project.catalog.clone(), None)?;
        Ok(names.iter().map(|name| (name.clone(), briefer.lookup_in_crate(*near, name))).collect())
    })
}

/// An agent pays for every line that it is shown, and the answer holds all that it needs.
fn shell(common: &Common) -> Shell {
    match common.shell() {
        shell if shell.verbosity == Verbosity::Verbose || io::stderr().is_terminal() => shell,
        shell => Shell { verbosity: Verbosity::Quiet, ..shell },
    }
}
