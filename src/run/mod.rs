//! Carries out the commands: the plan's turns, the lab's waves and the writing of files.
//! Knows nothing of terminals or of cargo's flags.

pub mod agent;
mod authors;
mod dispatch;
mod files;
mod mending;
mod outcome;
mod project;
mod review;
mod signals;
mod standing;
mod work;
mod worker;

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

pub use project::Project;
pub use review::{review, settle};
pub use signals::watch_interrupts;

use crate::catalog::{FunctionIx, on_parser_stack};
use crate::evidence::Evidence;
use crate::exec::{Runner, Scratch};
use crate::judge::{Status, judge};
use crate::lab::{Lab, Setting};
use crate::options::Options;
use crate::patch::{Layout, TestsById};
use crate::report::{Events, Outcome};
use crate::select::Selected;
use crate::store::Journal;
use authors::Author;
use files::Files;
use standing::Standing;

pub struct Job<'a> {
    pub project: &'a Project,
    pub selected: &'a Selected,
    pub options: &'a Options,
    pub events: Events,
}

/// Gives each selected function a test, until it passes or has used its attempts.
pub fn generate(job: &Job) -> Result<Outcome> {
    let started = Instant::now();
    let authors = Author::line_up(job)?;
    job.in_lab(|setting| {
        let (mut lab, mut standing) = Standing::recall(job, setting)?;
        let (journal, histories) = Journal::open(setting.scratch.folder())?;
        let mut works = work::works(job, setting.layout, &mut standing, histories);
        let (files, confirmer) =
            mending::mend_tests(job, setting, &mut lab, &standing, &mut works)?;
        let start = dispatch::Start {
            job,
            authors: &authors,
            journal,
            works,
            files,
            calls: Default::default(),
            at: started,
        };
        let ended = dispatch::run(start, setting, &mut lab, confirmer)?;
        standing.remember(job, setting, &lab, &ended.works)?;
        let outcome =
            outcome::assemble(job, setting.layout, &standing, &ended.works, ended.changes)?;
        Ok(Outcome { usage: ended.usage, stop: ended.stop, ..outcome })
    })
}

/// Judges the tests in the tree, and trusts nothing that was stored.
pub fn check(job: &Job) -> Result<Outcome> {
    job.in_lab(|setting| {
        let mut standing = Standing::measure(
            job,
            setting,
            &mut Lab::new(setting, job.mutated(), Default::default()),
        )?;
        let works = work::works(job, setting.layout, &mut standing, Default::default());
        let outcome = outcome::assemble(job, setting.layout, &standing, &works, Vec::new())?;
        Ok(Outcome { coverage: standing.coverage, ..outcome })
    })
}

/// As [`check`], from earlier evidence where that still holds, and with each function's attempts.
pub fn inspect(job: &Job) -> Result<Outcome> {
    job.in_lab(|setting| {
        let (_, mut standing) = Standing::recall(job, setting)?;
        let works = work::works(
            job,
            setting.layout,
            &mut standing,
            Journal::open(setting.scratch.folder())?.1,
        );
        outcome::assemble(job, setting.layout, &standing, &works, Vec::new())
    })
}

/// Removes the generated tests that nobody has edited.
pub fn clean(job: &Job) -> Result<Outcome> {
    let (started, catalog) = (Instant::now(), &job.project.catalog);
    let _lock = job.project.lock(&job.events)?;
    let layout = on_parser_stack(|| Layout::read(catalog.clone(), job.options.placement));
    let everything = job.selects_everything();
    let chosen = layout.generated.iter().filter(|test| {
        test.function.map_or(everything, |function| job.selected.functions.contains(&function))
    });
    let removals: TestsById = chosen.map(|test| (test.id.clone(), Vec::new())).collect();
    let mut files = Files::new(job);
    files.write(&layout.patch(&removals, &Default::default()))?;
    Ok(Outcome { changes: files.changes(), elapsed: started.elapsed(), ..Outcome::default() })
}

impl Job<'_> {
    /// As [`Self::with_setting`], and timed.
    fn in_lab(&self, work: impl FnOnce(&Setting) -> Result<Outcome> + Send) -> Result<Outcome> {
        let started = Instant::now();
        let outcome = self.with_setting(work)?;
        Ok(Outcome { elapsed: started.elapsed(), ..outcome })
    }

    /// Takes the scratch folder for the length of `work`.
    fn with_setting<T: Send>(&self, work: impl FnOnce(&Setting) -> Result<T> + Send) -> Result<T> {
        let scratch = self.project.lock(&self.events)?;
        on_parser_stack(|| {
            let mut layout = Layout::read(self.project.catalog.clone(), self.options.placement);
            if !layout.orphans().is_empty() {
                for (orphan, heir) in mending::find_heirs(&self.setting(&layout, &scratch)?)? {
                    layout.bequeath(&orphan, heir);
                }
            }
            work(&self.setting(&layout, &scratch)?)
        })
    }

    fn setting<'s>(&'s self, layout: &'s Layout, scratch: &'s Scratch) -> Result<Setting<'s>> {
        let Project { workspace, catalog, .. } = self.project;
        let (runner, events) = (Runner::new(scratch, self.options.sandbox)?, self.events.clone());
        Ok(Setting { workspace, catalog: catalog.clone(), layout, scratch, runner, events })
    }

    /// A test that has lost its function matches no filter, so it is chosen only when nothing is filtered out.
    fn selects_everything(&self) -> bool {
        self.selected.functions.len() == self.project.catalog.functions.len()
    }

    /// The selected functions that are not skipped.
    fn judged(&self) -> impl Iterator<Item = FunctionIx> {
        self.selected
            .functions
            .iter()
            .copied()
            .filter(|function| !self.selected.skips.contains_key(function))
    }

    fn mutated(&self) -> std::collections::BTreeSet<FunctionIx> {
        self.judged().filter(|_| self.options.bar.mutates()).collect()
    }

    /// The evidence with what the user waived taken out, and the verdict on that.
    fn verdict(&self, function: FunctionIx, evidence: &Evidence) -> (Status, Evidence) {
        let mut evidence = evidence.clone();
        let (source, source_line) = outcome::source_lines(&self.project.catalog, function);
        self.options.waivers.apply(
            &self.project.catalog[function].id,
            source,
            source_line,
            &mut evidence,
        );
        (judge(&evidence, self.options.bar), evidence)
    }
}

type Works = BTreeMap<FunctionIx, work::Work>;
