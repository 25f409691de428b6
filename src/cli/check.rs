//! `check`: the CI gate, and its reports.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::exit::Exit;
use super::flags::{Common, Format, JudgeFlags};
use super::session::Session;
use crate::config::{self, Percent};
use crate::error::UsageError;
use crate::exec::write_atomically;
use crate::gate::{Baseline, Floors, Gate};
use crate::report::formats::{self, Checked, github, json};
use crate::report::terminal::{self, Shell};
use crate::report::text::count;
use crate::run;
use crate::select::{git, gone_from};

/// Judge the tests in the tree, for CI: no model, and no change to the source
///
/// Every selected function must pass, unless a --fail-under flag sets another bar or the baseline
/// excuses it. A red test always fails the gate.
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
struct GateFlags {
    /// Fail if a smaller share of the functions passes
    #[arg(long, value_name = "PERCENT")]
    fail_under: Option<Percent>,
    /// Fail if the tests run a smaller share of the lines
    #[arg(long, value_name = "PERCENT")]
    fail_under_lines: Option<Percent>,
    /// Fail if the tests catch a smaller share of the mutants
    #[arg(long, value_name = "PERCENT")]
    fail_under_mutants: Option<Percent>,
    /// Record today's shortfalls, so that from now on only regressions and new functions fail
    ///
    /// They go in .cargo/agent-tests-baseline.toml, which you commit.
    #[arg(long)]
    write_baseline: bool,
    /// Judge as if there were no baseline
    #[arg(long, conflicts_with = "write_baseline")]
    no_baseline: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
struct ReportFlags {
    /// Write one page with each function's source, misses and test
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the document of `--format json`
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write line coverage as LCOV
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write line coverage as Cobertura XML
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print GitHub annotations, and add to the job summary
    #[arg(long)]
    github: bool,
}

impl Check {
    pub fn run(self, common: &Common) -> Result<Exit> {
        let session = Session::open(common)?;
        let mut gate = self.gate.load(&session, &self.judge)?;
        let options = session.judging_options(&self.judge)?;
        let outcome = session.run(run::check, &options)?;
        let is_gone = gone_from(&session.project.catalog);
        if self.gate.write_baseline && outcome.stop.is_none() {
            let baseline = gate.baseline.get_or_insert_default();
            baseline.record(&outcome, &is_gone);
            save(&session.root().join(Baseline::PATH), &baseline.to_string())?;
            let excused = count(baseline.excused(), "function", "functions");
            session.shell.status("Wrote", &format!("{}, excusing {excused}", Baseline::PATH));
        }
        let mut ruling = gate.rule(&outcome);
        let stale = options.waivers.stale(options.bar, &is_gone);
        ruling.warnings.extend(stale.iter().map(ToString::to_string));
        ruling.warnings.extend(session.selected.concessions.iter().cloned());
        session.summarize(&outcome, ruling.passed() && ruling.warnings.is_empty(), |page| {
            terminal::checked(page, &outcome, &ruling);
        });
        let (root, git_prefix) = (session.root(), &git::prefix(session.root()));
        let checked = Checked { outcome: &outcome, ruling: &ruling, root, git_prefix };
        self.reports.write(&checked, session.shell, session.format)?;
        Ok(Exit::of(&outcome, ruling.passed()))
    }
}

impl GateFlags {
    fn load(&self, session: &Session, judge: &JudgeFlags) -> Result<Gate> {
        let configured = session.config.floors();
        let floors = Floors {
            functions: self.fail_under.map(f64::from).or(configured.functions),
            lines: self.fail_under_lines.map(f64::from).or(configured.lines),
            mutants: self.fail_under_mutants.map(f64::from).or(configured.mutants),
        };
        if floors.mutants.is_some_and(|floor| floor > 0.0) && !judge.bar(&session.config).mutates()
        {
            let advice = "set it to 0, or set --min-mutation-score above 0";
            bail!(UsageError(format!("--fail-under-mutants needs mutants: {advice}")));
        }
        let baseline = match self.no_baseline {
            true => None,
            false => config::load(session.root(), Baseline::PATH)?,
        };
        Ok(Gate { floors, baseline })
    }
}

impl ReportFlags {
    fn write(&self, checked: &Checked, shell: Shell, format: Format) -> Result<()> {
        let extras = || json::Extras { ruling: Some(checked.ruling), patch: None };
        let document = || json::outcome(checked.outcome, extras());
        if format == Format::Json {
            shell.print(&document())?;
        }
        let files: [(_, &dyn Fn() -> Result<String>); 5] = [
            (&self.html, &|| formats::html(checked)),
            (&self.json, &|| Ok(document())),
            (&self.lcov, &|| Ok(formats::lcov(checked))),
            (&self.cobertura, &|| Ok(formats::cobertura(checked))),
            (&self.junit, &|| Ok(formats::junit(checked))),
        ];
        for (path, render) in files {
            let Some(path) = path else { continue };
            // Not by a rename: the path may be a pipe or a device.
            fs_err::create_dir_all(path.parent().unwrap_or(path))?;
            fs_err::write(path, render()?)?;
            shell.status("Wrote", &path.to_string_lossy());
        }
        if self.github {
            tell_github(checked, shell, format)?;
        }
        Ok(())
    }
}

/// The runner reads commands from either stream, so they make way for a JSON document.
fn tell_github(checked: &Checked, shell: Shell, format: Format) -> Result<()> {
    let annotations = github::annotations(checked);
    match format {
        Format::Human => shell.print(&annotations)?,
        Format::Json => std::io::stderr().write_all(annotations.as_bytes())?,
    }
    if let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let mut summary = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
        summary.write_all(github::summary(checked).as_bytes())?;
    }
    Ok(())
}

fn save(path: &Path, text: &str) -> Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    write_atomically(path, text)
}
