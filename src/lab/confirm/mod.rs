//! The last gate: the very text that would be written, under plain `cargo test` and the user's lints.

mod batch;
mod lints;
mod suite;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::Diagnostic;

use self::batch::Batch;
use self::suite::Suite;
use super::libtest::{self, Test};
use super::specimen::NEW_TEST_TIMEOUT;
use super::{Setting, bisect, diagnostics, parallel};
use crate::catalog::{FunctionIx, ModuleIx, TEST_MODULE, TargetIx};
use crate::exec::{self, BuildCommand, Built, Interrupted, Tree, Trust};
use crate::patch::{Role, TestItem, TestsById};
use crate::report::{Activity, Event};

/// After this many rounds a lint is allowed rather than fixed.
const FIXING_ROUNDS: usize = 3;

pub type Verdicts = BTreeMap<FunctionIx, Result<Vec<TestItem>, String>>;

/// The only thing that may be written to the user's files.
pub struct Confirmed {
    files: BTreeMap<String, Option<String>>,
}

impl Confirmed {
    /// By path, the text of every file that differs from how the run found it. A file to remove has none.
    pub fn files(&self) -> &BTreeMap<String, Option<String>> {
        &self.files
    }
}

pub struct Confirmer<'a> {
    setting: &'a Setting<'a>,
    tree: Option<Tree>,
    /// The files of the tree that differ from the user's.
    changed: BTreeSet<String>,
    /// What has been confirmed so far.
    accepted: TestsById,
    /// The ids of generated tests that were broken already. They stay in the user's files, and out of the builds.
    broken: BTreeSet<String>,
    red: BTreeSet<String>,
    unused_headers: BTreeSet<ModuleIx>,
    /// The feature flags under which the tests must also build, as far as they did before.
    other_features: Vec<&'static str>,
}

impl<'a> Confirmer<'a> {
    /// `red` names the handwritten tests that fail already.
    pub fn new(setting: &'a Setting<'a>, broken: BTreeSet<String>, red: BTreeSet<String>) -> Self {
        let packages = &setting.catalog.packages;
        let some_on = packages
            .iter()
            .any(|package| package.enabled_features.iter().any(|feature| feature != "default"));
        let some_off =
            packages.iter().any(|package| package.features.len() > package.enabled_features.len());
        let flags = [("--no-default-features", some_on), ("--all-features", some_off)];
        let other_features =
            flags.into_iter().filter(|(_, differs)| *differs).map(|(flag, _)| flag).collect();
        let (changed, accepted, unused_headers) = Default::default();
        Self { setting, tree: None, changed, accepted, broken, red, unused_headers, other_features }
    }

    /// Takes the generated tests with these ids out of the files that are confirmed next.
    pub fn remove(&mut self, ids: impl Iterator<Item = String>) {
        self.accepted.extend(ids.map(|id| (id, Vec::new())));
    }

    /// The lab's other builds pass over lints, so one that the crate denies would show only once tests were paid for.
    pub fn ensure_crate_builds(
        &mut self,
        functions: impl Iterator<Item = FunctionIx>,
    ) -> Result<()> {
        let tests = functions.map(|function| (function, Vec::new())).collect();
        self.build_plainly(&mut Batch { tests, ..Batch::default() }).map(drop)
    }

    /// Adds `tests` to what is confirmed. Also returns each function's as they were confirmed, or why they were not.
    pub fn confirm(
        &mut self,
        tests: BTreeMap<FunctionIx, Vec<TestItem>>,
    ) -> Result<(Confirmed, Verdicts)> {
        let catalog = &*self.setting.catalog;
        self.setting.working(tests.keys().copied(), Activity::Confirming);
        self.unused_headers
            .retain(|module| tests.keys().all(|function| catalog[*function].module != *module));
        let mut batch = Batch { tests, ..Batch::default() };
        self.satisfy_lints(&mut batch)?;
        for flag in self.other_features.clone() {
            self.satisfy_features(&mut batch, flag)?;
        }
        self.satisfy_suite(&mut batch)?;
        self.accepted.extend(
            batch
                .tests
                .iter()
                .map(|(function, tests)| (catalog[*function].id.clone(), tests.clone())),
        );
        let rejected = batch.rejected.into_iter().map(|(function, why)| (function, Err(why)));
        let each = batch
            .tests
            .into_iter()
            .map(|(function, tests)| (function, Ok(tests)))
            .chain(rejected)
            .collect();
        Ok((
            Confirmed { files: self.setting.layout.patch(&self.accepted, &self.unused_headers) },
            each,
        ))
    }

    fn satisfy_lints(&mut self, batch: &mut Batch) -> Result<()> {
        let command = if exec::clippy_available(&self.place(batch)?) {
            BuildCommand::Clippy
        } else {
            BuildCommand::Check
        };
        for round in 0.. {
            let built = self.lint(batch, command)?;
            let headers = self.note_unused_headers(batch, built.diagnostics.iter());
            let blamed = batch.blamed(
                built
                    .diagnostics
                    .iter()
                    .filter(|found| diagnostics::is_error(found) || found.code.is_some()),
            );
            if blamed.is_empty() && !headers {
                if !self.reject_one_that_disappoints(batch, command, &built)? {
                    break;
                }
                continue;
            }
            batch.mend(blamed, |_, test, first_line, found| {
                lints::quieten(test, first_line, found, round < FIXING_ROUNDS)
            });
        }
        Ok(())
    }

    fn lint(&mut self, batch: &mut Batch, command: BuildCommand) -> Result<Built> {
        // As warnings, the crate's own denied lints cannot hide those of the tests.
        let features = self.setting.workspace.feature_flags();
        self.build(batch, command, &features, &["--cap-lints=warn".into()])
    }

    /// A test that uses what is under `#[expect(dead_code)]` causes a warning there, which does not name it.
    fn reject_one_that_disappoints(
        &mut self,
        batch: &mut Batch,
        command: BuildCommand,
        built: &Built,
    ) -> Result<bool> {
        let unfulfilled = |built: &Built| {
            let codes = built.diagnostics.iter().map(diagnostics::code);
            codes.filter(|code| *code == "unfulfilled_lint_expectations").count()
        };
        if unfulfilled(built) == 0 {
            return Ok(false);
        }
        let mut with_first = |count: usize| {
            let tests = batch.tests.iter().enumerate().map(|(at, (function, tests))| {
                (*function, if at < count { tests.clone() } else { Vec::new() })
            });
            self.lint(&mut Batch { tests: tests.collect(), ..Batch::default() }, command)
        };
        let before = unfulfilled(&with_first(0)?);
        if unfulfilled(built) <= before {
            return Ok(false);
        }
        let is_louder = |count| Ok(unfulfilled(&with_first(count)?) > before);
        let culprit = bisect::culprit(batch.tests.len(), is_louder)?;
        let why =
            "it uses code that the crate marks as unused with `#[expect]`, which would then warn";
        let culprit = batch.tests.keys().nth(culprit).copied();
        culprit.into_iter().for_each(|function| batch.reject(function, why.into()));
        Ok(true)
    }

    fn satisfy_features(&mut self, batch: &mut Batch, flag: &'static str) -> Result<()> {
        let catalog = &*self.setting.catalog;
        loop {
            let built = match self.build(batch, BuildCommand::Check, &[flag.into()], &[]) {
                Err(error) if error.is::<Interrupted>() => return Err(error),
                // Optional dependencies may need what this machine lacks. A full disk fails the next build too.
                built => built.unwrap_or_default(),
            };
            let headers = self.note_unused_headers(batch, diagnostics::errors(&built));
            let blamed = batch.blamed(diagnostics::errors(&built));
            if blamed.is_empty() && !headers {
                if !built.success {
                    (self.setting.events)(Event::Detail(format!(
                        "the tests did not build with {flag} before, so that is not checked"
                    )));
                    self.other_features.retain(|other| *other != flag);
                }
                return Ok(());
            }
            batch.mend(blamed, |function, test, _, errors| {
                let gate =
                    feature_gate(&catalog[catalog.target_of(function).package].enabled_features);
                let gated = lints::add_attribute(test, &gate)
                    .ok()
                    .filter(|()| flag == "--no-default-features");
                gated.ok_or_else(|| {
                    format!("it does not build with {flag}: {}", diagnostics::summary(errors[0]))
                })
            });
        }
    }

    fn build_plainly(&mut self, batch: &mut Batch) -> Result<Built> {
        let features = self.setting.workspace.feature_flags();
        loop {
            let built = self.build(batch, BuildCommand::Test, &features, &[])?;
            if built.success {
                return Ok(built);
            }
            let headers = self.note_unused_headers(batch, diagnostics::errors(&built));
            let blamed = batch.blamed(diagnostics::errors(&built));
            if blamed.is_empty() && !headers {
                let errors = diagnostics::rendered(diagnostics::errors(&built));
                bail!(
                    "the crate does not build under its own lints:\n\n{errors}Mend it so that `cargo test --no-run` succeeds, then run this again."
                );
            }
            batch.mend(blamed, |_, _, _, errors| Err(diagnostics::summary(errors[0])));
        }
    }

    fn satisfy_suite(&mut self, batch: &mut Batch) -> Result<()> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        let built = self.build_plainly(batch)?;
        let mut new = BTreeMap::<TargetIx, BTreeMap<String, FunctionIx>>::new();
        for (function, tests) in &batch.tests {
            let module = &catalog[catalog[*function].module];
            let path = |test: &TestItem| {
                [&module.path[..], &[TEST_MODULE.into(), test.name.clone()]].concat().join("::")
            };
            new.entry(module.target).or_default().extend(
                tests
                    .iter()
                    .filter(|test| test.role != Role::Reproducer)
                    .map(|test| (path(test), *function)),
            );
        }
        for (target, mut tests) in new {
            let Some(binary) = setting.binary_of(target, &built.binaries) else { continue };
            // The suite runs unconfined, and this text, under this name, has not yet run at all.
            let alone = parallel::map(&Vec::from_iter(&tests), |(name, function)| {
                let filter = vec!["--exact".into(), name.to_string()];
                let test =
                    Test { binary, filter, trust: Trust::Candidate, timeout: NEW_TEST_TIMEOUT };
                let ran = test.run(setting, &[], &[])?;
                Ok((!test.passed(&ran)).then(|| (**function, libtest::failure(&ran))))
            })?;
            alone.into_iter().flatten().for_each(|(function, why)| batch.reject(function, why));
            let refused = tests.extract_if(.., |_, function| !batch.tests.contains_key(function));
            let refused = refused.map(|(name, _)| name).collect();
            for (culprit, victim) in (Suite { setting, binary, red: &mut self.red })
                .culprits(tests.keys().cloned().collect(), refused)?
            {
                let why = if culprit == victim {
                    "it fails when run with the other tests".into()
                } else {
                    format!("it makes `{victim}` fail when they run together")
                };
                batch.reject(tests[&culprit], why);
            }
        }
        Ok(())
    }

    /// Whether any diagnostic is about the `use super::*` of a module that was not yet known not to need it.
    fn note_unused_headers<'d>(
        &mut self,
        batch: &Batch,
        found: impl Iterator<Item = &'d Diagnostic>,
    ) -> bool {
        let spans = found
            .filter(|found| diagnostics::code(found) == "unused_imports")
            .flat_map(|found| &found.spans);
        let known = self.unused_headers.len();
        for span in
            spans.filter(|span| span.text.iter().any(|line| line.text.trim() == "use super::*;"))
        {
            // The first test of a new module is three lines below its header, after a blank line and its marker.
            let first = batch.places.get(&(span.file_name.clone(), span.line_start + 3));
            self.unused_headers
                .extend(first.map(|(function, ..)| self.setting.catalog[*function].module));
        }
        self.unused_headers.len() > known
    }

    fn build(
        &mut self,
        batch: &mut Batch,
        command: BuildCommand,
        features: &[String],
        rustc_args: &[String],
    ) -> Result<Built> {
        if batch.tests.is_empty() {
            return Ok(Built { success: true, ..Built::default() });
        }
        let (tree, catalog) = (self.place(batch)?, &self.setting.catalog);
        let targets =
            batch.tests.keys().map(|function| catalog[catalog[*function].module].target).collect();
        self.setting.build(&tree, command, &targets, features, rustc_args)
    }

    /// Formats the batch, and writes it into the tree with all that was confirmed before.
    fn place(&mut self, batch: &mut Batch) -> Result<Tree> {
        let (setting, catalog) = (self.setting, &*self.setting.catalog);
        if batch.places.is_empty() {
            lints::format(
                setting,
                batch
                    .tests
                    .iter_mut()
                    .flat_map(|(function, tests)| tests.iter_mut().map(|test| (*function, test))),
            )?;
        }
        let mut tests: TestsById = self.broken.iter().map(|id| (id.clone(), Vec::new())).collect();
        tests.extend(self.accepted.clone());
        tests.extend(
            batch
                .tests
                .iter()
                .map(|(function, tests)| (catalog[*function].id.clone(), tests.clone())),
        );
        let files: BTreeMap<String, String> = setting
            .layout
            .patch(&tests, &self.unused_headers)
            .into_iter()
            .map(|(path, text)| (path, text.unwrap_or_default()))
            .collect();
        let tree = match &self.tree {
            Some(tree) => tree,
            None => {
                // The text that the catalog read counts, even if the user has edited a file since.
                let read = catalog
                    .files
                    .iter()
                    .filter(|file| !file.is_outside())
                    .map(|file| (file.path.clone(), file.text.clone()));
                self.tree
                    .insert(setting.scratch.tree("plain", &read.chain(files.clone()).collect())?)
            }
        };
        for file in catalog
            .files
            .iter()
            .filter(|file| self.changed.contains(&file.path) && !files.contains_key(&file.path))
        {
            tree.write(&file.path, &file.text)?;
        }
        files.iter().try_for_each(|(path, text)| tree.write(path, text))?;

        let mut markers = HashMap::new();
        for (function, tests) in &tests {
            let Some(index) = setting.layout.function(function) else { continue };
            for (number, test) in tests.iter().enumerate() {
                markers.insert(test.marker(function), (index, number, test.text.lines().count()));
            }
        }
        let lines = files.iter().flat_map(|(path, text)| {
            text.lines().zip(2..).map(move |(line, next)| (path, line, next))
        });
        batch.places = lines
            .filter_map(|(path, line, next)| Some(((path.clone(), next), *markers.get(line)?)))
            .collect();
        self.changed = files.into_keys().collect();
        Ok(tree.clone())
    }
}

fn feature_gate(enabled: &[String]) -> String {
    let named = enabled.iter().filter(|feature| *feature != "default");
    match named.map(|feature| format!("feature = {feature:?}")).collect::<Vec<_>>().as_slice() {
        [only] => format!("#[cfg({only})]"),
        all => format!("#[cfg(all({}))]", all.join(", ")),
    }
}
