//! Builds and runs finished tests word for word, in any module, to learn how each fares.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::bench::Scope;
use super::coverage::{Line, Owner};
use super::libtest::{self, Test};
use super::measure::EvidenceByFunction;
use super::specimen::{Body, Specimen};
use super::{Lab, parallel};
use crate::candidate::{Fault, Subject, asserts_on_result};
use crate::catalog::{FunctionIx, ModuleIx};
use crate::patch::{Role, TestItem};

/// Twice what a test had when it was written.
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Rehearsed {
    pub fared: Fared,
    /// The functions that it ran, up to where it failed.
    pub ran: BTreeSet<FunctionIx>,
}

#[derive(Clone, Debug)]
pub enum Fared {
    Green,
    /// A `cfg` leaves it out.
    Absent,
    Red(String),
    /// Never without an error. The offsets are those of the test's own text.
    Broken(Vec<Fault>),
}

impl Rehearsed {
    /// Why `cargo test` fails over a test of this role, if it does.
    pub fn failure(&self, role: Role) -> Option<String> {
        match &self.fared {
            Fared::Broken(faults) => Some(format!("no longer compiles: {}", faults[0].message)),
            Fared::Red(why) if role != Role::Reproducer => Some(format!("fails: {why}")),
            _ => None,
        }
    }
}

impl Lab<'_> {
    /// One result for each test, in order. They run confined, and reproducers run too.
    pub fn rehearse(&mut self, tests: &[(ModuleIx, &TestItem)]) -> Result<Vec<Rehearsed>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let setting = self.setting;
        let visitor = |(number, (module, item)): (usize, &(ModuleIx, &TestItem))| {
            // Nothing here asks whose test it is.
            Specimen::new(FunctionIx(0), number, Body::Finished((*item).clone())).within(*module)
        };
        let mut specimens: Vec<Specimen> = tests.iter().enumerate().map(visitor).collect();
        let binaries = self.build_for_coverage(&mut specimens, Scope::Specimens)?;
        let mappings = self.mappings(&binaries)?;
        parallel::map(&specimens, |specimen| {
            if !specimen.alive {
                let faults = specimen.errors();
                return Ok(Rehearsed { fared: Fared::Broken(faults), ran: BTreeSet::new() });
            }
            let mut test =
                Test { timeout: TIMEOUT, ..specimen.test(setting, &binaries)?.confined() };
            test.filter.extend((specimen.role() == Role::Reproducer).then(|| "--ignored".into()));
            let (fared, lines) = match mappings.run(setting, &test)? {
                Ok(covered) => (Fared::Green, covered.lines),
                Err(ran) if libtest::ran_nothing(&ran) => (Fared::Absent, Vec::new()),
                // A test that was killed leaves no profile.
                Err(ran) => (
                    Fared::Red(libtest::failure(&ran)),
                    mappings.lines_run(&test, &ran).unwrap_or_default(),
                ),
            };
            Ok(Rehearsed { fared, ran: functions_of(&lines) })
        })
    }

    /// Adds to each function's `evidence` what its tests prove. One whose tests do not hold loses its entry.
    pub fn credit(
        &mut self,
        tests: &BTreeMap<FunctionIx, Vec<TestItem>>,
        evidence: &mut EvidenceByFunction,
    ) -> Result<()> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let mut specimens = Vec::new();
        for (function, items) in tests {
            let running = items.iter().filter(|item| item.role != Role::Reproducer).cloned();
            let specimen = |(number, item)| Specimen::new(*function, number, Body::Finished(item));
            specimens.extend(running.enumerate().map(specimen));
        }
        let binaries = self.build_for_coverage(&mut specimens, Scope::Specimens)?;
        let mappings = self.mappings(&binaries)?;
        let runs = parallel::map(&specimens, |specimen| match specimen.alive {
            true => Ok(mappings.run(setting, &specimen.test(setting, &binaries)?.confined())?.ok()),
            false => Ok(None),
        })?;
        for (specimen, covered) in specimens.iter_mut().zip(runs) {
            match covered {
                Some(covered) => {
                    self.credit_lines(&covered, evidence, |function| function == specimen.function);
                }
                None => specimen.alive = false,
            }
        }
        let binaries = self.build_with_mutants(&mut specimens, Scope::Specimens)?;
        self.mutate_specimens(&mut specimens, &binaries, evidence)?;
        evidence
            .retain(|function, _| specimens.iter().all(|it| it.alive || it.function != *function));
        for (function, evidence) in evidence {
            let subject = Subject { catalog, index: *function };
            evidence.asserted |= evidence.reached && asserts_on_result(&tests[function], subject);
        }
        Ok(())
    }
}

fn functions_of(lines: &[Line]) -> BTreeSet<FunctionIx> {
    let owner = |line: &Line| if let Owner::Function(it) = line.owner { Some(it) } else { None };
    lines.iter().filter_map(owner).collect()
}
