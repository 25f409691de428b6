//! Runs green tests for their lines and against mutants, and credits what they prove to functions.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::coverage::{Line, Mapping, Owner};
use super::libtest::{self, Test, Trace};
use super::mutants::CONTROL_VARIANT;
use super::protocol::Goal;
use super::{Lab, parallel};
use crate::catalog::FunctionIx;
use crate::evidence::{Evidence, Fate};
use crate::exec::{PROFILE_VARIABLE, Ran, TestBinary};

pub type EvidenceByFunction = BTreeMap<FunctionIx, Evidence>;

/// The coverage maps of one build's binaries.
pub struct Mappings(HashMap<PathBuf, Mapping>);

/// A green test's lines.
pub struct Covered {
    pub lines: Vec<Line>,
    /// Whether it is meant to panic.
    pub panics: bool,
}

impl Mappings {
    pub fn all_lines(&self) -> impl Iterator<Item = &Line> {
        self.0.values().flat_map(|mapping| &mapping.lines)
    }

    pub fn lines_run(&self, test: &Test, ran: &Ran) -> Result<Vec<Line>> {
        let mut lines = BTreeSet::new();
        for mapping in executables(test.binary).filter_map(|path| self.0.get(path)) {
            for profile in &ran.outputs {
                lines.extend(mapping.lines_run(profile)?);
            }
        }
        Ok(Vec::from_iter(lines))
    }

    pub fn run(&self, lab: &super::Setting, test: &Test) -> Result<Result<Covered, Ran>> {
        let ran = test.run(lab, &[], &[PROFILE_VARIABLE])?;
        if !test.passed(&ran) {
            return Ok(Err(ran));
        }
        Ok(Ok(Covered {
            lines: self.lines_run(test, &ran)?,
            panics: ran.output.contains(" - should panic ..."),
        }))
    }
}

impl Lab<'_> {
    pub(super) fn mappings(&self, binaries: &[TestBinary]) -> Result<Mappings> {
        let Some(bench) = &self.coverage_bench else { return Ok(Mappings(HashMap::new())) };
        let (root, catalog) = (bench.tree.root(), &*self.setting.catalog);
        let paths = Vec::from_iter(binaries.iter().flat_map(executables).collect::<BTreeSet<_>>());
        let read = |path: &&PathBuf| Ok(((*path).clone(), Mapping::read(path, root, catalog)?));
        Ok(Mappings(parallel::map(&paths, read)?.into_iter().collect()))
    }

    /// Credits a test's lines to those of `evidence`'s functions that `credited` names. Returns them.
    pub(super) fn credit_lines(
        &self,
        covered: &Covered,
        evidence: &mut EvidenceByFunction,
        credited: impl Fn(FunctionIx) -> bool,
    ) -> Vec<FunctionIx> {
        let mut reached = Vec::new();
        for line in &covered.lines {
            let Owner::Function(function) = line.owner else { continue };
            let Some(evidence) = evidence.get_mut(&function).filter(|_| credited(function)) else {
                continue;
            };
            evidence.reached = true;
            reached.push(function);
            // The counters of a run that panics also claim lines that it never came to.
            let panicking = || {
                self.mutants
                    .survey(function)
                    .panicking
                    .iter()
                    .any(|lines| lines.contains(&line.number))
            };
            if !covered.panics || panicking() || line.number == self.setting.catalog[function].line
            {
                evidence.lines.entry(line.number).and_modify(|ran| *ran = true);
            }
        }
        reached.dedup();
        reached
    }

    /// Whether rustc mapped too little of the function to judge it by, as after some attribute macros.
    pub(super) fn is_unmapped(&self, function: FunctionIx, lines: &HashSet<u32>) -> bool {
        let body = &self.setting.catalog[function].body;
        let file = &self.setting.catalog[self.setting.catalog[function].file];
        let inside = file.line_of(body.start) + 1..file.line_of(body.end - 1);
        let probes: Vec<u32> = self
            .mutants
            .survey(function)
            .probes()
            .map(|(_, line)| line)
            .filter(|line| inside.contains(line))
            .collect();
        lines.is_empty()
            || !probes.is_empty() && !inside.into_iter().any(|line| lines.contains(&line))
    }

    /// A switch setting that changes nothing in the function.
    pub(super) fn control(&self, function: FunctionIx) -> Goal {
        Goal {
            site: self.mutants.survey(function).entry(),
            variant: CONTROL_VARIANT,
            whole_body: false,
        }
    }

    /// Runs each mutant that is still missed against the tests that reach it, until one catches it.
    /// `tests_of` gives a function's tests, the quickest first.
    pub(super) fn credit_mutants<'t>(
        &self,
        evidence: &mut EvidenceByFunction,
        tests_of: impl Fn(FunctionIx) -> Vec<&'t (Test<'t>, Trace)>,
    ) -> Result<()> {
        let mut jobs = Vec::new();
        for (function, evidence) in evidence.iter_mut() {
            let tests = tests_of(*function);
            let survey = self.mutants.survey(*function);
            if evidence.by_probes {
                for (_, line) in survey
                    .probes()
                    .filter(|(site, _)| tests.iter().any(|(_, trace)| trace.sites.contains(site)))
                {
                    evidence.lines.entry(line).and_modify(|ran| *ran = true);
                    evidence.reached = true;
                }
            }
            let earlier: HashMap<String, Fate> =
                evidence.mutants.drain(..).map(|mutant| (mutant.name, mutant.fate)).collect();
            for (goal, mutant) in self.mutants.of(*function) {
                let mut mutant = mutant.clone();
                mutant.fate = earlier.get(&mutant.name).copied().unwrap_or(Fate::Unreached);
                let reaching: Vec<_> = tests
                    .iter()
                    .copied()
                    .filter(|(_, trace)| trace.sites.contains(&goal.site))
                    .collect();
                jobs.push((*function, goal, mutant, reaching));
            }
        }
        let setting = self.setting;
        let judged = parallel::map(&jobs, |(_, goal, mutant, tests)| {
            let mut mutant = mutant.clone();
            for group in groups(tests) {
                // Most mutants that get this far survive, and one process shows that for a whole group.
                if group.len() > 2
                    && !mutant.caught()
                    && libtest::all_pass_under(setting, goal, &group)?
                {
                    mutant.fate = mutant.fate.max(Fate::Survived);
                    continue;
                }
                for (test, trace) in group {
                    if mutant.caught() {
                        return Ok(mutant);
                    }
                    mutant.fate = mutant.fate.max(test.fate_of(setting, goal, trace)?);
                }
            }
            Ok(mutant)
        })?;
        for ((function, ..), mutant) in jobs.iter().zip(judged) {
            evidence.entry(*function).or_default().mutants.push(mutant);
        }
        Ok(())
    }
}

fn executables(binary: &TestBinary) -> impl Iterator<Item = &PathBuf> {
    std::iter::once(&binary.path).chain(&binary.programs)
}

/// The tests in order, as groups that can share a process. The first few and the slow ones are alone.
fn groups<'t>(tests: &[&'t (Test<'t>, Trace)]) -> Vec<Vec<&'t (Test<'t>, Trace)>> {
    const ALONE: usize = 2;
    const GROUP_SIZE: usize = 32;
    const QUICK: Duration = Duration::from_millis(25);
    let mut groups: Vec<Vec<&(Test, Trace)>> = Vec::new();
    for own @ (test, trace) in tests.iter().copied() {
        let fits = |group: &&mut Vec<&(Test, Trace)>| {
            group.len() < GROUP_SIZE
                && group[0].0.binary.path == test.binary.path
                && trace.elapsed < QUICK
        };
        match groups.iter_mut().skip(ALONE).find(fits) {
            Some(group) => group.push(own),
            None => groups.push(vec![own]),
        }
    }
    groups
}
