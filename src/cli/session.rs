//! What every command starts from: the project, its settings and the selected functions.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};

use super::flags::{Common, Format, JudgeFlags};
use crate::catalog::Workspace;
use crate::config::{self, ProjectConfig};
use crate::exec;
use crate::gate::Waivers;
use crate::options::Options;
use crate::report::Outcome;
use crate::report::formats::{self, json};
use crate::report::terminal::{Page, Progress, Shell, Verbosity};
use crate::run::{self, Job, Project};
use crate::select::{Selected, git};

pub struct Session {
    pub shell: Shell,
    pub format: Format,
    pub project: Project,
    pub config: ProjectConfig,
    pub selected: Selected,
}

impl Session {
    pub fn open(common: &Common) -> Result<Self> {
        Self::of(Workspace::discover(&common.selection())?, common, common.shell())
    }

    pub fn of(workspace: Workspace, common: &Common, shell: Shell) -> Result<Self> {
        let config = config::load(workspace.root(), ProjectConfig::PATH)?.unwrap_or_default();
        let project = Project::load(workspace, &Progress::start(shell).events())?;
        let selected = Selected::of(&project.catalog, &common.filters, &config)?;
        Ok(Self { shell, format: common.format(), project, config, selected })
    }

    pub fn root(&self) -> &Path {
        self.project.workspace.root()
    }

    /// The project's settings, before any flag.
    pub fn options(&self) -> Options {
        Options {
            bar: self.config.bar(),
            placement: self.config.placement,
            waivers: Waivers::new(self.config.waive.clone()),
            conventions: self.config.conventions.clone(),
            ..Options::default()
        }
    }

    /// For a command that runs no candidate, and so confines only what it mutates.
    pub fn judging_options(&self, flags: &JudgeFlags) -> Result<Options> {
        let bar = flags.bar(&self.config);
        let sandbox = self.sandbox(flags, bar.mutates())?;
        Ok(Options { bar, sandbox, ..self.options() })
    }

    /// Whether to confine tests. Where that cannot be done, untrusted ones need the user's word.
    pub fn sandbox(&self, flags: &JudgeFlags, runs_untrusted_code: bool) -> Result<bool> {
        if flags.no_sandbox {
            return Ok(false);
        }
        let Err(cause) = exec::confinement() else { return Ok(true) };
        if !runs_untrusted_code || self.selected.judged() == 0 {
            return Ok(false);
        }
        let risk = format!(
            "tests cannot be confined here: {cause}\n\
             Generated tests and mutated code would run with all of your permissions."
        );
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            bail!("{risk}\nPass --no-sandbox to agree to that, best in a container or a CI job.");
        }
        if !self.shell.confirm(&risk, "Run them unconfined?")? {
            bail!("nothing was run, since tests cannot be confined here");
        }
        Ok(false)
    }

    /// Ctrl-C is only taken over from here on, so that it still ends a prompt.
    pub fn run<T>(&self, work: impl FnOnce(&Job) -> Result<T>, options: &Options) -> Result<T> {
        run::watch_interrupts();
        let progress = Progress::start(self.shell);
        let events = progress.events();
        work(&Job { project: &self.project, selected: &self.selected, options, events })
    }

    /// Under `--quiet`, a summary is only worth showing when something is wrong.
    pub fn summarize(&self, outcome: &Outcome, passed: bool, fill: impl FnOnce(&mut Page)) {
        let eventful = outcome.stop.is_some() || !outcome.findings.is_empty();
        if !passed || eventful || self.shell.verbosity != Verbosity::Quiet {
            self.shell.tell(fill);
        }
    }

    /// Stdout of a command that changes files: the JSON document, or the patch of a dry run.
    pub fn print_changes(&self, outcome: &Outcome, dry_run: bool) -> Result<()> {
        let patch = dry_run.then(|| formats::patch(&outcome.changes, &git::prefix(self.root())));
        match (self.format, patch.as_deref()) {
            (Format::Json, patch) => {
                self.shell.print(&json::outcome(outcome, json::Extras { patch, ruling: None }))
            }
            (Format::Human, Some(patch)) => self.shell.patch(patch),
            (Format::Human, None) => Ok(()),
        }
    }
}
