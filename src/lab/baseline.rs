//! Measures the tests that are already in the tree.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::bench::Scope;
use super::coverage::{Line, Owner};
use super::libtest::{self, Test, Trace};
use super::measure::{Covered, EvidenceByFunction, Mappings};
use super::specimen::{Body, NAME_PREFIX, Specimen};
use super::{Lab, parallel, support_crate};
use crate::candidate::{Subject, asserts_on_result};
use crate::catalog::{Catalog, FunctionIx};
use crate::evidence::{Evidence, Fate, Lines};
use crate::exec::{TestBinary, Trust};
use crate::patch::{Role, TestItem};
use crate::report::{Event, RedTest};

const HANDWRITTEN_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Baseline {
    /// What the handwritten tests prove.
    pub handwritten: EvidenceByFunction,
    /// What they prove together with each function's own generated test, where it has one.
    pub with_own: EvidenceByFunction,
    pub red_tests: Vec<RedTest>,
    /// Why each generated test that is red or does not compile is so, measured function or not.
    pub failing: BTreeMap<FunctionIx, String>,
    /// By path, the lines outside test code, and whether any green test ran them.
    pub coverage: BTreeMap<String, Lines>,
}

/// A green handwritten test that runs some of the measured functions.
struct Handwritten {
    /// Its binary's place among those of a build.
    binary: usize,
    filter: Vec<String>,
    asserts: bool,
}

impl Lab<'_> {
    /// Measures `functions`. All `generated` tests are run, whichever function they are for.
    pub fn baseline(
        &mut self,
        functions: &[FunctionIx],
        generated: &BTreeMap<FunctionIx, Vec<TestItem>>,
    ) -> Result<Baseline> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let numbered = generated.iter().flat_map(|(function, items)| {
            items.iter().enumerate().map(move |item| (*function, item))
        });
        let testable = numbered.filter(|(function, _)| catalog[*function].skip.is_none());
        let mut specimens: Vec<Specimen> = testable
            .map(|(function, (number, item))| {
                Specimen::new(function, number, Body::Finished(item.clone()))
                    .within(setting.layout.home_of(function))
            })
            .collect();
        let mutating = functions.iter().any(|function| self.mutants.of(*function).next().is_some());

        setting.step("Building", "the tests with coverage");
        let binaries = std::thread::scope(|scope| {
            // An error here comes up again when the mutants are built.
            scope.spawn(|| mutating.then(|| support_crate::link_arguments(setting).ok()));
            self.build_for_coverage(&mut specimens, Scope::Everything)
        })?;
        let mappings = self.mappings(&binaries)?;
        let mut baseline =
            Baseline { handwritten: self.unproven(functions, &mappings), ..Baseline::default() };
        mappings.all_lines().for_each(|line| baseline.note_line(catalog, line, false));
        let handwritten = self.run_handwritten(&binaries, &mappings, &mut baseline)?;
        let own_lines = self.run_generated(&mut specimens, &binaries, &mappings, &mut baseline)?;

        let by_probes = baseline.handwritten.values().any(|evidence| evidence.by_probes);
        let mut mutated = Vec::new();
        if mutating || by_probes {
            setting.step("Building", "every mutant at once");
            mutated = self.build_with_mutants(&mut specimens, Scope::Everything)?;
            let count: usize =
                functions.iter().map(|function| self.mutants.of(*function).count()).sum();
            setting.step("Judging", format!("{count} mutants"));
            self.mutate_handwritten(&handwritten, &binaries, &mutated, &mut baseline.handwritten)?;
        }

        let own = generated
            .keys()
            .filter_map(|function| Some((*function, baseline.handwritten.get(function)?.clone())));
        baseline.with_own = own.collect();
        for (function, covered) in
            own_lines.iter().filter(|(function, _)| !baseline.failing.contains_key(function))
        {
            self.credit_lines(covered, &mut baseline.with_own, |credited| credited == *function);
        }
        specimens.retain(|specimen| {
            baseline.with_own.contains_key(&specimen.function)
                && !baseline.failing.contains_key(&specimen.function)
        });
        if !mutated.is_empty() {
            self.mutate_specimens(&mut specimens, &mutated, &mut baseline.with_own)?;
        }
        for (function, evidence) in &mut baseline.with_own {
            evidence.failure = baseline.failing.get(function).cloned();
            evidence.asserted |= evidence.reached
                && asserts_on_result(&generated[function], Subject { catalog, index: *function });
        }
        Ok(baseline)
    }

    /// Each function with the lines that are demanded of it, none of which has run.
    fn unproven(&self, functions: &[FunctionIx], mappings: &Mappings) -> EvidenceByFunction {
        let mut mapped = HashMap::<Owner, HashSet<u32>>::new();
        for line in mappings.all_lines() {
            mapped.entry(line.owner).or_default().insert(line.number);
        }
        let unproven = |function: &FunctionIx| {
            let (survey, mut lines) = (
                self.mutants.survey(*function),
                mapped.remove(&Owner::Function(*function)).unwrap_or_default(),
            );
            let by_probes = self.is_unmapped(*function, &lines);
            if by_probes {
                lines = survey.probes().map(|(_, line)| line).collect();
            }
            let lines = lines
                .into_iter()
                .filter(|line| !survey.is_exempt(*line))
                .map(|line| (line, false))
                .collect();
            (*function, Evidence { lines, by_probes, ..Evidence::default() })
        };
        functions.iter().map(unproven).collect()
    }

    fn run_handwritten(
        &self,
        binaries: &[TestBinary],
        mappings: &Mappings,
        baseline: &mut Baseline,
    ) -> Result<Vec<Handwritten>> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let listed = parallel::map(binaries, |binary| {
            if !binary.harness {
                return Ok(vec![Vec::new()]);
            }
            let listing =
                handwritten_test(binary, vec!["--list".into()]).run(setting, &[], &[])?.output;
            let names = listing
                .lines()
                .filter_map(|line| line.strip_suffix(": test"))
                .filter(|name| !name.contains(NAME_PREFIX));
            Ok(names.map(|name| vec![name.to_owned(), "--exact".into()]).collect())
        })?;
        let tests: Vec<(usize, Vec<String>)> = listed
            .into_iter()
            .enumerate()
            .flat_map(|(binary, filters)| filters.into_iter().map(move |filter| (binary, filter)))
            .collect();
        if !tests.is_empty() {
            setting.step("Running", format!("{} handwritten tests", tests.len()));
        }
        let runs = parallel::map(&tests, |(binary, filter)| {
            mappings.run(setting, &handwritten_test(&binaries[*binary], filter.clone()))
        })?;
        let by_probes = baseline.handwritten.values().any(|evidence| evidence.by_probes);
        let mut handwritten = Vec::new();
        for ((binary, filter), run) in tests.into_iter().zip(runs) {
            match run {
                Ok(covered) => {
                    covered.lines.iter().for_each(|line| baseline.note_line(catalog, line, true));
                    let asserts = covered.lines.iter().any(|line| is_assertion(catalog, line));
                    let package = &binaries[binary].package;
                    let same_package =
                        |function| catalog[catalog.target_of(function).package].name == *package;
                    let reached =
                        self.credit_lines(&covered, &mut baseline.handwritten, same_package);
                    reached.iter().for_each(|function| {
                        baseline.handwritten.entry(*function).or_default().asserted |= asserts
                    });
                    handwritten.extend((by_probes || !reached.is_empty()).then_some(Handwritten {
                        binary,
                        filter,
                        asserts,
                    }));
                }
                Err(ran) if ran.exit.success() && ran.output.contains("; 1 ignored") => {}
                Err(ran) => {
                    let name = filter.first().unwrap_or(&binaries[binary].target).clone();
                    baseline.red_tests.push(RedTest { name, message: libtest::failure(&ran) });
                }
            }
        }
        Ok(handwritten)
    }

    fn run_generated(
        &self,
        specimens: &mut [Specimen],
        binaries: &[TestBinary],
        mappings: &Mappings,
        baseline: &mut Baseline,
    ) -> Result<Vec<(FunctionIx, Covered)>> {
        let setting = self.setting;
        let runs = parallel::map(specimens, |specimen| {
            match specimen.alive && specimen.role() != Role::Reproducer {
                true => mappings.run(setting, &specimen.test(setting, binaries)?).map(Some),
                false => Ok(None),
            }
        })?;
        let mut own_lines = Vec::new();
        for (specimen, run) in specimens.iter_mut().zip(runs) {
            let failure = match run {
                Some(Ok(covered)) => {
                    covered
                        .lines
                        .iter()
                        .for_each(|line| baseline.note_line(&setting.catalog, line, true));
                    own_lines.push((specimen.function, covered));
                    continue;
                }
                Some(Err(ran)) if libtest::ran_nothing(&ran) => {
                    specimen.alive = false;
                    continue;
                }
                Some(Err(ran)) => format!("its generated test fails: {}", libtest::failure(&ran)),
                None if specimen.alive => continue,
                None => {
                    format!("its generated test no longer compiles: {}", specimen.problems.concat())
                }
            };
            specimen.alive = false;
            baseline.failing.entry(specimen.function).or_insert(failure);
        }
        Ok(own_lines)
    }

    fn mutate_handwritten(
        &self,
        tests: &[Handwritten],
        plain: &[TestBinary],
        mutated: &[TestBinary],
        evidence: &mut EvidenceByFunction,
    ) -> Result<()> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let Some(control) = evidence.keys().next().map(|function| self.control(*function)) else {
            return Ok(());
        };
        let traced = parallel::map(tests, |test| {
            let own = &plain[test.binary];
            let twin = mutated.iter().find(|other| {
                (&other.package, &other.target, other.kind) == (&own.package, &own.target, own.kind)
            });
            let Some(binary) = twin else { return Ok(None) };
            let confined = handwritten_test(binary, test.filter.clone()).confined();
            Ok(confined
                .trace(setting, &control)?
                .ok()
                .map(|trace| ((confined, trace), test.asserts)))
        })?;
        let left_out = traced.iter().filter(|traced| traced.is_none()).count();
        if left_out > 0 {
            (setting.events)(Event::Warning(format!(
                "{left_out} handwritten tests do not pass in the sandbox, so they count for lines but catch no mutant"
            )));
        }
        let mut traced: Vec<((Test, Trace), bool)> = traced.into_iter().flatten().collect();
        traced.sort_by_key(|((_, trace), _)| trace.elapsed);
        let reaching = |function: FunctionIx| {
            let (entry, package) = (
                self.mutants.survey(function).entry(),
                &catalog[catalog.target_of(function).package].name,
            );
            traced.iter().filter(move |((test, trace), _)| {
                test.binary.package == *package && trace.sites.contains(&entry)
            })
        };
        self.credit_mutants(evidence, |function| {
            reaching(function).map(|(test, _)| test).collect()
        })?;
        for (function, evidence) in evidence {
            // A property test asserts by its return value.
            let checked = evidence
                .mutants
                .iter()
                .any(|mutant| mutant.fate == Fate::Checked && !mutant.whole_body);
            evidence.asserted |=
                checked || evidence.by_probes && reaching(*function).any(|(_, asserts)| *asserts);
        }
        Ok(())
    }

    /// Credits each function with the mutants that its own specimens catch. One that fails here is rejected.
    pub(super) fn mutate_specimens(
        &self,
        specimens: &mut [Specimen],
        binaries: &[TestBinary],
        evidence: &mut EvidenceByFunction,
    ) -> Result<()> {
        let setting = self.setting;
        let forbidden: BTreeSet<(u32, &str)> = setting
            .catalog
            .function_indexes()
            .flat_map(|f| self.mutants.survey(f).forbidden.clone())
            .collect();
        let traced = parallel::map(specimens, |specimen| {
            if !specimen.alive || specimen.role() == Role::Reproducer {
                return Ok(None);
            }
            let (test, control) =
                (specimen.test(setting, binaries)?.confined(), self.control(specimen.function));
            let trace = match test.trace(setting, &control)? {
                Ok(trace) => trace,
                Err(ran) => return Ok(Some(Err(libtest::failure(&ran)))),
            };
            Ok(Some(
                match forbidden
                    .iter()
                    .find(|(site, _)| specimen.is_new() && trace.sites.contains(site))
                {
                    Some((_, what)) => {
                        Err(format!("the test was refused: it runs code that {what}"))
                    }
                    None if test.fate_of(setting, &control, &trace)? != Fate::Survived => {
                        Err("it fails under a mutant that changes nothing".into())
                    }
                    None => Ok((test, trace)),
                },
            ))
        })?;
        let mut tests = BTreeMap::<FunctionIx, Vec<(Test, Trace)>>::new();
        for (specimen, traced) in specimens.iter_mut().zip(traced) {
            match traced {
                Some(Ok(traced)) => tests.entry(specimen.function).or_default().push(traced),
                Some(Err(why)) => specimen.reject(why),
                None => {}
            }
        }
        self.credit_mutants(evidence, |function| {
            tests.get(&function).into_iter().flatten().collect()
        })
    }
}

impl Baseline {
    fn note_line(&mut self, catalog: &Catalog, line: &Line, ran: bool) {
        if line.owner == Owner::Test {
            return;
        }
        let path = &catalog[line.file].path;
        let lines = match self.coverage.get_mut(path) {
            Some(lines) => lines,
            None => self.coverage.entry(path.clone()).or_default(),
        };
        *lines.entry(line.number).or_default() |= ran;
    }
}

fn handwritten_test(binary: &TestBinary, filter: Vec<String>) -> Test<'_> {
    Test { binary, filter, trust: Trust::User, timeout: HANDWRITTEN_TIMEOUT }
}

/// Whether a line of test code asserts more than that something succeeded.
fn is_assertion(catalog: &Catalog, line: &Line) -> bool {
    let file = &catalog[line.file];
    let text = &file.text[file.line_start(line.number)..file.line_start(line.number + 1)];
    let weak =
        [".is_ok())", ".is_some())", "assert!(true)"].iter().any(|ending| text.contains(ending));
    line.owner == Owner::Test && text.contains("assert") && !text.contains("fn ") && !weak
}
