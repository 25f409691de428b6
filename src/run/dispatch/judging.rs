//! From what the lab found to a function's next turn, or to its place in the user's files.

use std::time::Instant;

use anyhow::Result;

use super::Dispatcher;
use crate::catalog::FunctionIx;
use crate::evidence::Finding;
use crate::lab::{Confirmed, Tried, Verdicts};
use crate::plan::{Progress, Turn};
use crate::report::{Activity, AttemptOutcome, Event};
use crate::run::standing::digest_of;
use crate::run::work::Work;
use crate::store::{Settled, Step};

impl Dispatcher<'_> {
    pub(super) fn work(&mut self, function: FunctionIx) -> &mut Work {
        self.works.get_mut(&function).expect("every function in the plan has its work")
    }

    pub(super) fn tried(&mut self, function: FunctionIx, tried: Tried) -> Result<()> {
        let Some(turn) = self.turns.remove(&function) else { return Ok(()) };
        let (job, id) = (self.job, &self.job.project.catalog[function].id);
        // A contradicted value may be the code's fault, so it counts against its author only once withdrawn.
        if tried.claims.is_empty() {
            self.plan.note_stated(turn, !tried.tests.is_empty());
        }
        let findings = self.work(function).take(tried, id, job.options.all);
        self.found(function, findings)?;
        let work = &self.works[&function];
        let (_, evidence) = job.verdict(function, &work.best.evidence);
        (job.events)(Event::Measured {
            id: id.clone(),
            lines: evidence.line_share(),
            mutants: evidence.mutant_share(),
        });
        let progress = if work.is_done(job, function) { Progress::Done } else { Progress::Short };
        self.note_attempt(turn, work.problems.clone())?;
        if progress == Progress::Done {
            // Confirming waits for a lull, and the prompts that are written meanwhile should not.
            self.set_example(function);
        }
        self.advance(function, progress)
    }

    /// Offers its best test, and no earlier one, as an example for other functions.
    fn set_example(&mut self, function: FunctionIx) {
        self.accepted.retain(|(other, _)| *other != function);
        self.accepted.extend(self.works[&function].best.text().map(|text| (function, text)));
    }

    /// The turn gave nothing that the lab could try.
    pub(super) fn fell_short(&mut self, turn: Turn, problem: String) -> Result<()> {
        self.work(turn.function).problems = vec![problem.clone()];
        self.note_attempt(turn, vec![problem])?;
        self.advance(turn.function, Progress::Short)
    }

    pub(super) fn note_attempt(&mut self, turn: Turn, problems: Vec<String>) -> Result<()> {
        let (status, _) =
            self.job.verdict(turn.function, &self.works[&turn.function].best.evidence);
        let outcome =
            AttemptOutcome { author: self.authors[turn.author].name.clone(), status, problems };
        self.work(turn.function).history.add_attempt(turn.attempt, outcome.clone());
        self.record(turn.function, Step::Judged { attempt: turn.attempt, outcome })
    }

    pub(super) fn found(&mut self, function: FunctionIx, findings: Vec<Finding>) -> Result<()> {
        for finding in findings {
            self.work(function).history.add_finding(finding.clone());
            (self.job.events)(Event::Found(finding.clone()));
            self.record(function, Step::Found { finding })?;
        }
        Ok(())
    }

    pub(super) fn advance(&mut self, function: FunctionIx, progress: Progress) -> Result<()> {
        let id = self.job.project.catalog[function].id.clone();
        (self.job.events)(Event::Working { id, activity: Activity::Waiting });
        if self.defers(function, progress) {
            self.await_confirming(function);
            return Ok(());
        }
        let Some(reason) = self.plan.advance(function, progress) else { return Ok(()) };
        let work = self.work(function);
        work.reason = reason;
        if work.best == work.in_tree {
            return self.finish(function, true);
        }
        self.await_confirming(function);
        Ok(())
    }

    fn await_confirming(&mut self, function: FunctionIx) {
        if self.unconfirmed.is_empty() {
            self.unconfirmed_since = Instant::now();
        }
        self.unconfirmed.push(function);
    }

    pub(super) fn confirmed(&mut self, confirmed: &Confirmed, each: Verdicts) -> Result<()> {
        let (catalog, dry_run) = (&self.job.project.catalog, self.job.options.dry_run);
        for path in self.files.write(confirmed.files())?.into_iter().filter(|_| !dry_run) {
            self.journal.record("", "", Step::Wrote { path })?;
        }
        for (function, tests) in each {
            let module = catalog[function].module;
            let edited = self.files.was_edited(&self.layout.test_file(module))
                || self.files.was_edited(&catalog[catalog[module].file].path)
                    && catalog[module].agent_tests.is_none();
            // After a stop, a function comes here with attempts left.
            let cut_short = self.stop.is_some() && self.works[&function].reason.is_none();
            let deferred = self.calls.deferred.remove(&function);
            let work = self.work(function);
            match tests {
                Ok(tests) if !edited => {
                    work.best.tests = tests;
                    (work.in_tree, work.written) = (work.best.clone(), true);
                    if cut_short {
                        work.reason = Some(super::CUT_SHORT.into());
                    }
                    self.set_example(function);
                    match deferred {
                        Some(progress) => self.advance(function, progress)?,
                        None => self.finish(function, !cut_short && !dry_run)?,
                    }
                }
                Ok(_) => {
                    work.best = work.in_tree.clone();
                    work.reason = Some(
                        "its file was edited during the run; run again to write its test".into(),
                    );
                    self.finish(function, false)?;
                }
                Err(why) => {
                    (work.best, work.problems) = (work.in_tree.clone(), vec![why.clone()]);
                    work.history
                        .attempts
                        .values_mut()
                        .last()
                        .into_iter()
                        .for_each(|last| last.problems.push(why.clone()));
                    let outcome = work
                        .history
                        .attempts
                        .iter()
                        .last()
                        .map(|((_, number), outcome)| (*number, outcome.clone()));
                    outcome.into_iter().try_for_each(|(attempt, outcome)| {
                        self.record(function, Step::Judged { attempt, outcome })
                    })?;
                    self.set_example(function);
                    self.advance(function, deferred.unwrap_or(Progress::Short))?;
                }
            }
        }
        Ok(())
    }

    /// A function that is `settled` is not tried again by these authors, until it or the bar changes.
    fn finish(&mut self, function: FunctionIx, settled: bool) -> Result<()> {
        self.open.remove(&function);
        let work = &self.works[&function];
        let (status, _) = self.job.verdict(function, &work.in_tree.evidence);
        let id = self.job.project.catalog[function].id.clone();
        (self.job.events)(Event::Finished { id, status, reason: work.reason.clone() });
        if settled && work.reason.is_none() && self.calls.heard.contains(&function) {
            return self.record(function, Step::Passed);
        }
        let Some(reason) = work.reason.clone().filter(|_| settled) else { return Ok(()) };
        let earlier = work.history.settled.iter().flat_map(|earlier| earlier.authors.clone());
        let authors =
            self.authors.iter().map(|author| author.name.clone()).chain(earlier).collect();
        self.record(
            function,
            Step::Settled(Settled { authors, tests: digest_of(&work.in_tree.tests), reason }),
        )
    }
}
