//! Takes many candidates through the lab together: experiment, record, verify, measure.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::bench::Scope;
use super::measure::{Covered, EvidenceByFunction};
use super::protocol::TRIAL_FOLDER;
use super::specimen::{Body, Specimen};
use super::{Lab, experiment, libtest, parallel};
use crate::author::Claim;
use crate::candidate::{Filled, Panic, Screened, Subject, asserts_on_result};
use crate::catalog::{Catalog, FunctionIx};
use crate::evidence::Evidence;
use crate::exec::TestBinary;
use crate::patch::{Role, TestItem};
use crate::report::Activity;

/// With the experiment's own repeats, a test that fails every other time gets through less than once in a million.
const FRESH_RUNS: usize = 8;
/// How often a test may lose a check that fails, and be built again.
const VERIFYING_ROUNDS: usize = 4;
/// In a larger wave, some test is sure to turn out otherwise than it was written.
const MOST_FORESEEN: usize = 8;

pub struct Entry {
    pub function: FunctionIx,
    pub candidate: Screened,
    /// The name of its test.
    pub name: String,
    pub handwritten: Evidence,
    /// Search for everything, not only for what the handwritten tests miss.
    pub stands_alone: bool,
    /// Its author stands by a value that the code contradicts.
    pub open_claim: bool,
    /// Literals for the search to try.
    pub seeds: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Tried {
    /// The main test and its companions. Empty when nothing was left of the candidate.
    pub tests: Vec<TestItem>,
    /// With the handwritten tests'.
    pub evidence: Evidence,
    /// Each with the test that would reproduce it.
    pub claims: Vec<(Claim, TestItem)>,
    pub panic: Option<Panic>,
    pub problems: Vec<String>,
}

/// The drafts that were built along with the experiments, which saves a build if they are all that come of them.
struct Foresight {
    texts: HashSet<String>,
    binaries: Vec<TestBinary>,
}

impl Lab<'_> {
    /// One result for each entry, in order. No two entries are for one function.
    pub fn wave(&mut self, entries: &[Entry]) -> Result<Vec<Tried>> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let (mut filled, foresight) = self.run_experiments(entries)?;
        let drafts = entries.iter().zip(&mut filled).flat_map(|(entry, filled)| {
            filled
                .tests
                .drain(..)
                .enumerate()
                .map(|(number, test)| Specimen::new(entry.function, number, Body::Draft(test)))
        });
        let mut specimens: Vec<Specimen> = drafts.collect();
        let covered = self.verify(&mut specimens)?;

        setting.working(alive(&specimens), Activity::Mutating);
        let mut evidence: EvidenceByFunction =
            entries.iter().map(|entry| (entry.function, entry.handwritten.clone())).collect();
        let mut drafts = specimens.iter_mut().filter(|specimen| specimen.alive);
        let binaries = match drafts.all(|draft| foresight.texts.contains(draft.text(catalog))) {
            true => foresight.binaries,
            false => self.build_with_mutants(&mut specimens, Scope::Specimens)?,
        };
        self.mutate_specimens(&mut specimens, &binaries, &mut evidence)?;

        let mut by_function = BTreeMap::<FunctionIx, Vec<(Specimen, Option<Covered>)>>::new();
        specimens
            .into_iter()
            .zip(covered)
            .for_each(|own| by_function.entry(own.0.function).or_default().push(own));
        let mut tried = Vec::new();
        for (entry, Filled { claims, panic, mut problems, .. }) in entries.iter().zip(filled) {
            let subject = Subject { catalog, index: entry.function };
            let mut tests = Vec::new();
            let mut reached = evidence[&entry.function].by_probes;
            for (mut specimen, covered) in by_function.remove(&entry.function).unwrap_or_default() {
                problems.append(&mut specimen.problems);
                let (Body::Draft(written), Some(covered), true) =
                    (specimen.body, covered, specimen.alive)
                else {
                    continue;
                };
                reached |= !self
                    .credit_lines(&covered, &mut evidence, |function| function == entry.function)
                    .is_empty();
                let companions =
                    tests.iter().filter(|test: &&TestItem| test.role == Role::Companion).count();
                tests.push(written.item(self.test_name(entry, written.role, companions), subject));
            }
            let mut evidence = evidence.remove(&entry.function).unwrap_or_default();
            evidence.asserted |= asserts_on_result(&tests, subject);
            reached &= evidence.reached;
            if !tests.is_empty() && !reached {
                problems.push(format!("the test never runs `{}`", subject.function().name));
                tests.clear();
            }
            let claims = claims.into_iter().enumerate().map(|(number, (claim, test))| {
                (claim, test.item(self.test_name(entry, Role::Reproducer, number), subject))
            });
            let evidence = if tests.is_empty() { entry.handwritten.clone() } else { evidence };
            tried.push(Tried { tests, evidence, claims: claims.collect(), panic, problems });
        }
        // Spans are never freed otherwise, and none outlives a wave.
        proc_macro2::extra::invalidate_current_thread_spans();
        Ok(tried)
    }

    /// The name of a function's test of this role, after `earlier` others of the same role.
    fn test_name(&self, entry: &Entry, role: Role, earlier: usize) -> String {
        let base = match role {
            Role::Main => return entry.name.clone(),
            Role::Companion => format!("{}_panics", entry.name),
            Role::Reproducer => format!("{}_suspected_bug", entry.name),
        };
        let names =
            std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
        let module = self.setting.catalog[entry.function].module;
        names
            .filter(|name| !self.setting.layout.is_owned(module, name))
            .nth(earlier)
            .unwrap_or_default()
    }

    fn run_experiments(&mut self, entries: &[Entry]) -> Result<(Vec<Filled>, Foresight)> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let specimen = |entry: &Entry| {
            let mut candidate = entry.candidate.candidate().clone();
            let problems =
                candidate.drop_invented_calls(Subject { catalog, index: entry.function });
            let alive = !candidate.cases.is_empty();
            let mut specimen = Specimen::new(entry.function, 1, Body::Experiment(candidate));
            (specimen.problems, specimen.alive) = (problems, alive);
            specimen
        };
        let mut specimens: Vec<Specimen> = entries.iter().map(specimen).collect();
        setting.working(alive(&specimens), Activity::Compiling);
        specimens.extend(foreseen_drafts(&specimens, catalog));
        let binaries = self.build_with_mutants(&mut specimens, Scope::Specimens)?;
        let foreseen = specimens.drain(entries.len()..).filter(|draft| draft.alive);
        let texts = foreseen.map(|mut draft| draft.text(catalog).to_owned()).collect();

        let ambient: Vec<u32> = catalog
            .function_indexes()
            .flat_map(|function| self.mutants.survey(function).ambient.clone())
            .collect();
        let jobs: Vec<(&Entry, &Specimen)> = entries.iter().zip(&specimens).collect();
        let results = parallel::map(&jobs, |(entry, specimen)| {
            let (Body::Experiment(candidate), true) = (&specimen.body, specimen.alive) else {
                return Ok(None);
            };
            setting.working([entry.function], Activity::Searching);
            let results = experiment::conduct(
                setting,
                specimen.test(setting, &binaries)?,
                self.experiment(entry, candidate, &ambient),
            );
            setting.working([entry.function], Activity::Waiting);
            Ok(Some((candidate, results?)))
        })?;
        let fill = |((entry, specimen), results): (
            &(&Entry, &Specimen),
            Option<(&crate::candidate::Candidate, _)>,
        )| {
            let mut filled = match results {
                Some((candidate, Ok(results))) => candidate.fill(
                    &results,
                    entry.open_claim,
                    Subject { catalog, index: entry.function },
                ),
                Some((_, Err(why))) => Filled { problems: vec![why], ..Filled::default() },
                None => Filled::default(),
            };
            filled.problems.splice(0..0, specimen.problems.iter().cloned());
            filled
        };
        Ok((jobs.iter().zip(results).map(fill).collect(), Foresight { texts, binaries }))
    }

    /// Builds the drafts against the unchanged crate and runs each several times, until all that
    /// remain are green every time. Returns their lines.
    fn verify(&mut self, specimens: &mut [Specimen]) -> Result<Vec<Option<Covered>>> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let mut covered: Vec<Option<Covered>> = specimens.iter().map(|_| None).collect();
        for round in 0..VERIFYING_ROUNDS {
            if !specimens.iter().any(Specimen::is_stale) {
                break;
            }
            let open = |specimens: &[Specimen]| {
                (0..specimens.len())
                    .filter(|index| specimens[*index].alive && covered[*index].is_none())
                    .collect::<Vec<_>>()
            };
            setting.working(
                open(specimens).iter().map(|index| specimens[*index].function),
                Activity::Compiling,
            );
            let binaries = self.build_for_coverage(specimens, Scope::Specimens)?;
            let (mappings, open) = (self.mappings(&binaries)?, open(specimens));
            let runs = parallel::map(&open, |index| {
                let test = specimens[*index].test(setting, &binaries)?;
                setting.working([specimens[*index].function], Activity::Running);
                for _ in 0..FRESH_RUNS {
                    let ran = test.run(setting, &[], &[])?;
                    if !test.passed(&ran) {
                        return Ok(Err(ran));
                    }
                }
                mappings.run(setting, &test)
            })?;
            for (index, run) in open.into_iter().zip(runs) {
                match run {
                    Ok(lines) => covered[index] = Some(lines),
                    Err(ran) => {
                        let place = libtest::panic_place(&ran.output)
                            .filter(|(file, _)| file.contains(TRIAL_FOLDER));
                        let mendable = ran.violation.is_none()
                            && round + 1 < VERIFYING_ROUNDS
                            && specimens[index].role() == Role::Main;
                        let message =
                            format!("it does not pass every time: {}", libtest::failure(&ran));
                        let message =
                            if ran.violation.is_some() { libtest::failure(&ran) } else { message };
                        specimens[index].blame_line(
                            place.filter(|_| mendable).map(|(_, line)| line),
                            message,
                            0,
                            catalog,
                        );
                    }
                }
            }
        }
        Ok(covered)
    }
}

/// A draft for every entry or for none, since one surprise means another build anyway.
fn foreseen_drafts(experiments: &[Specimen], catalog: &Catalog) -> Vec<Specimen> {
    let foreseen = |experiment: &Specimen| {
        let Body::Experiment(candidate) = &experiment.body else { return None };
        let draft = candidate.foreseen(Subject { catalog, index: experiment.function })?;
        Some(Specimen::new(experiment.function, 0, Body::Draft(draft)))
    };
    let is_small = experiments.len() <= MOST_FORESEEN;
    let drafts = is_small.then(|| experiments.iter().map(foreseen).collect());
    drafts.flatten().unwrap_or_default()
}

fn alive(specimens: &[Specimen]) -> impl Iterator<Item = FunctionIx> {
    specimens.iter().filter(|specimen| specimen.alive).map(|specimen| specimen.function)
}
