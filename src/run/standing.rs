//! How the selected functions stand before any author is asked: measured, or recalled from an earlier run.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Job, Works};
use crate::catalog::FunctionIx;
use crate::evidence::{Evidence, Lines};
use crate::lab::{Baseline, Confirmer, Lab, Setting};
use crate::patch::{TestItem, TestsById};
use crate::report::{Event, RedTest};
use crate::store::{self, Measurement, Measurements};

#[derive(Default)]
pub struct Standing {
    /// By function: what the handwritten tests prove, and what they prove with its own.
    pub evidence: BTreeMap<FunctionIx, (Evidence, Option<Evidence>)>,
    pub red_tests: Vec<RedTest>,
    /// Why each function's generated tests fail, where they do.
    pub failing: BTreeMap<FunctionIx, String>,
    /// The generated tests that are red, and whose function is gone.
    pub red_orphans: Vec<RedTest>,
    pub coverage: BTreeMap<String, Lines>,
    measurements: Measurements,
}

/// Tells one function's generated tests from any others.
pub fn digest_of(tests: &[TestItem]) -> String {
    store::digest(tests.iter().map(TestItem::hash))
}

impl Standing {
    pub fn measure(job: &Job, setting: &Setting, lab: &mut Lab) -> Result<Self> {
        let functions: Vec<FunctionIx> = job.judged().collect();
        // With nothing selected there is nothing to build, as for a change that touches no function.
        let baseline = if functions.is_empty() && setting.layout.inherited.is_empty() {
            Baseline::default()
        } else {
            lab.baseline(&functions, &setting.layout.tests_by_function())?
        };
        let Baseline { handwritten, mut with_own, red_tests, failing, coverage } = baseline;
        let evidence = handwritten
            .into_iter()
            .map(|(function, handwritten)| (function, (handwritten, with_own.remove(&function))))
            .collect();
        let (red_orphans, measurements) = (red_orphans(setting, lab)?, Measurements::default());
        Ok(Self { evidence, red_tests, failing, red_orphans, coverage, measurements })
    }

    /// Measures only what earlier runs have not.
    pub fn recall<'a>(job: &Job, setting: &'a Setting<'a>) -> Result<(Lab<'a>, Self)> {
        let catalog = &*setting.catalog;
        let mut known = Measurements::load(setting.scratch.folder(), fingerprint(job, setting)?);
        let mut lab = Lab::new(setting, job.mutated(), known.withdrawn.clone());
        let tests = setting.layout.tests_by_function();
        // Under a former id, the same text may stand in another module and fare otherwise.
        let digest = |(function, tests): (&FunctionIx, &Vec<TestItem>)| {
            let former = setting.layout.inherited.get(function).map_or("", |orphan| &orphan.id);
            (*function, digest_of(tests) + former)
        };
        let digests: BTreeMap<FunctionIx, String> = tests.iter().map(digest).collect();
        let is_current = |function: &FunctionIx| {
            let measured = known.functions.get(&catalog[*function].id);
            let own = |digest| {
                measured
                    .and_then(|measured| measured.with_own.as_ref())
                    .is_some_and(|(measured, _)| measured == digest)
            };
            measured.is_some() && digests.get(function).is_none_or(own)
        };
        let stale: Vec<FunctionIx> =
            job.judged().filter(|function| !is_current(function)).collect();
        if !stale.is_empty()
            || job.judged().next().is_some()
                && digests.values().any(|digest| !known.failures.contains_key(digest))
        {
            let mut baseline = lab.baseline(&stale, &tests)?;
            for (function, handwritten) in baseline.handwritten {
                let with_own =
                    digests.get(&function).cloned().zip(baseline.with_own.remove(&function));
                known.functions.insert(
                    catalog[function].id.clone(),
                    Measurement { line: catalog[function].line, handwritten, with_own },
                );
            }
            known.failures = digests
                .iter()
                .map(|(function, digest)| (digest.clone(), baseline.failing.remove(function)))
                .collect();
            (known.red_tests, known.withdrawn) = (baseline.red_tests, lab.withdrawn().clone());
            known.save(setting.scratch.folder())?;
        }
        for red in &known.red_tests {
            (job.events)(Event::Warning(format!(
                "the handwritten test `{}` fails, so it proves nothing: {}",
                red.name, red.message
            )));
        }
        let recalled = |function: FunctionIx| {
            let Measurement { line, handwritten, with_own } =
                known.functions.get(&catalog[function].id)?.clone();
            let moved = |evidence: Evidence| evidence.moved(line, catalog[function].line);
            let with_own = with_own
                .filter(|_| digests.contains_key(&function))
                .map(|(_, evidence)| moved(evidence));
            Some((function, (moved(handwritten), with_own)))
        };
        let failure = |(function, digest): (&FunctionIx, &String)| {
            Some((*function, known.failures.get(digest)?.clone()?))
        };
        let (evidence, failing) = (
            job.judged().filter_map(recalled).collect(),
            digests.iter().filter_map(failure).collect(),
        );
        let red_orphans = red_orphans(setting, &mut lab)?;
        Ok((
            lab,
            Self {
                evidence,
                red_tests: known.red_tests.clone(),
                failing,
                red_orphans,
                coverage: BTreeMap::new(),
                measurements: known,
            },
        ))
    }

    /// Leaves out of its builds the tests that are broken or red already.
    pub fn confirmer<'a>(&self, setting: &'a Setting<'a>) -> Confirmer<'a> {
        let orphans = setting.layout.generated.iter().filter(|test| test.function.is_none());
        let failing = self.failing.keys().map(|function| &setting.catalog[*function].id);
        let broken = failing.chain(orphans.map(|test| &test.id)).cloned().collect();
        Confirmer::new(setting, broken, self.red_tests.iter().map(|red| red.name.clone()).collect())
    }

    /// Saves the evidence for the tests that were just written, so that the next run need not measure them.
    pub fn remember(
        &mut self,
        job: &Job,
        setting: &Setting,
        lab: &Lab,
        works: &Works,
    ) -> Result<()> {
        let written: Vec<_> =
            works.iter().filter(|(_, work)| work.written && !job.options.dry_run).collect();
        if written.is_empty() && *lab.withdrawn() == self.measurements.withdrawn {
            return Ok(());
        }
        for (function, work) in written {
            let (function, digest) = (&setting.catalog[*function], digest_of(&work.in_tree.tests));
            self.measurements.failures.insert(digest.clone(), None);
            let with_own = Some((digest, work.in_tree.evidence.clone()));
            self.measurements.functions.insert(
                function.id.clone(),
                Measurement {
                    line: function.line,
                    handwritten: work.handwritten.clone(),
                    with_own,
                },
            );
        }
        self.measurements.withdrawn = lab.withdrawn().clone();
        self.measurements.save(setting.scratch.folder())
    }
}

fn red_orphans(setting: &Setting, lab: &mut Lab) -> Result<Vec<RedTest>> {
    let orphans = setting.layout.orphans();
    let tests = orphans.iter().flat_map(|it| it.tests.iter().map(move |test| (it, test)));
    let placed: Vec<_> = tests.clone().map(|(orphan, test)| (orphan.module, test)).collect();
    let red = tests.zip(lab.rehearse(&placed)?).filter_map(|((orphan, test), rehearsed)| {
        let message =
            format!("{} is gone, and this test {}", orphan.id, rehearsed.failure(test.role)?);
        let name = format!("{} in {}", test.name, setting.layout.test_file(orphan.module));
        Some(RedTest { name, message })
    });
    Ok(red.collect())
}

/// Of the workspace as it would be with no generated test, since no function is credited with another's.
fn fingerprint(job: &Job, setting: &Setting) -> Result<String> {
    let removals: TestsById =
        setting.layout.generated.iter().map(|test| (test.id.clone(), Vec::new())).collect();
    let cleaned = setting.layout.patch(&removals, &Default::default());
    let files = &setting.catalog.files;
    let texts = files
        .iter()
        .filter_map(|file| cleaned.get(&file.path).map_or(Some(&file.text), Option::as_ref));
    let rest = [
        job.project.fingerprint(files.iter().map(|file| &*file.path))?,
        job.options.bar.mutates().to_string(),
    ];
    Ok(store::digest(texts.chain(&rest)))
}
