//! A scratch tree in which many tests are compiled at once, and those at fault are mended or withdrawn.
//!
//! The user's files are written into it once. Each module's tests are in a file of their own that
//! its `mod agent_tests` includes, so a wave changes nothing else, and an error's file says whose it is.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::Diagnostic;

use super::mutants::Mutants;
use super::protocol::TRIAL_FOLDER;
use super::specimen::Specimen;
use super::{Lab, Setting, bisect, diagnostics, support_crate};
use crate::candidate::Fault;
use crate::catalog::{Catalog, FileIx, ModuleIx, TargetIx};
use crate::exec::{BuildCommand, Built, TestBinary, Tree};
use crate::patch::{Edit, splice};

/// Repair drops something in every round, and whole cases after a few, so this is never reached by a sound candidate.
const MAX_ROUNDS: usize = 10;

pub struct Bench {
    pub tree: Tree,
    rustc_args: Vec<String>,
    hooks: Vec<(FileIx, Edit)>,
    /// The modules whose trial file may hold tests.
    occupied: BTreeSet<ModuleIx>,
}

/// Which tests a build is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Everything,
    Specimens,
}

/// By trial file, where each specimen's text is.
type Placements = HashMap<String, Vec<(Range<usize>, usize)>>;

impl Lab<'_> {
    /// Builds the user's code as it is, counting lines.
    pub(super) fn build_for_coverage(
        &mut self,
        specimens: &mut [Specimen],
        scope: Scope,
    ) -> Result<Vec<TestBinary>> {
        let setting = self.setting;
        let bench = match &mut self.coverage_bench {
            Some(bench) => bench,
            none => none.insert(Bench::new(
                setting,
                "cover",
                vec!["-Cinstrument-coverage".into()],
                None,
            )?),
        };
        bench.build(setting, specimens, scope, None)
    }

    pub(super) fn build_with_mutants(
        &mut self,
        specimens: &mut [Specimen],
        scope: Scope,
    ) -> Result<Vec<TestBinary>> {
        let setting = self.setting;
        let bench = match &mut self.mutant_bench {
            Some(bench) => bench,
            none => none.insert(Bench::new(
                setting,
                "lab",
                support_crate::link_arguments(setting)?,
                Some(&mut self.mutants),
            )?),
        };
        bench.build(setting, specimens, scope, Some(&mut self.mutants))
    }
}

impl Bench {
    fn new(
        setting: &Setting,
        name: &str,
        mut rustc_args: Vec<String>,
        mutants: Option<&mut Mutants>,
    ) -> Result<Self> {
        let catalog = &*setting.catalog;
        let testable = catalog.functions.iter().filter(|function| function.skip.is_none());
        let modules: BTreeSet<ModuleIx> = testable
            .map(|function| function.module)
            .chain(setting.layout.generated.iter().map(|test| test.module))
            .collect();
        let hook = |module: ModuleIx| {
            format!(
                "include!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{TRIAL_FOLDER}/{}.rs\"));",
                module.0
            )
        };
        let hooks = setting.layout.scratch_edits(&modules, hook);
        let mut files = match mutants {
            Some(mutants) if !mutants.fit_the_switch() => {
                bail!("these packages have too many places to mutate; select fewer with -p")
            }
            Some(mutants) => mutants.instrument(&hooks),
            None => hooked_files(catalog, &hooks),
        };
        files.extend(modules.iter().map(|module| (trial_path(catalog, *module), String::new())));
        // Lints are judged in the plain tree, on what would really be written.
        rustc_args.push("--cap-lints=allow".into());
        Ok(Self {
            tree: setting.scratch.tree(name, &files)?,
            rustc_args,
            hooks,
            occupied: BTreeSet::new(),
        })
    }

    fn build(
        &mut self,
        setting: &Setting,
        specimens: &mut [Specimen],
        scope: Scope,
        mut mutants: Option<&mut Mutants>,
    ) -> Result<Vec<TestBinary>> {
        let catalog = &*setting.catalog;
        for round in 0.. {
            let alive: Vec<usize> =
                (0..specimens.len()).filter(|index| specimens[*index].alive).collect();
            if alive.is_empty() && scope == Scope::Specimens {
                break;
            }
            let (built, placements) = self.compile(setting, specimens, &alive, scope)?;
            if built.success {
                return Ok(built.binaries);
            }
            let mut faults = BTreeMap::<usize, Vec<Fault>>::new();
            let mut unplaced = Vec::new();
            for error in diagnostics::errors(&built) {
                match fault_in(error, &placements) {
                    Some((specimen, fault)) => faults.entry(specimen).or_default().push(fault),
                    None => unplaced.push(error),
                }
            }
            let withdrew = match &mut mutants {
                Some(mutants) => self.withdraw_mutants(catalog, mutants, &unplaced)?,
                None => false,
            };
            if faults.is_empty() && !withdrew {
                let culprit = self.bisect(setting, specimens, &alive, scope)?;
                let why = unplaced.first().map_or("it does not finish compiling".into(), |error| {
                    diagnostics::summary(error)
                });
                specimens[culprit].reject(why);
            }
            for (specimen, faults) in faults {
                match round < MAX_ROUNDS {
                    true => specimens[specimen].blame(&faults, round, catalog),
                    false => specimens[specimen].reject(faults[0].message.clone()),
                }
            }
        }
        Ok(Vec::new())
    }

    fn compile(
        &mut self,
        setting: &Setting,
        specimens: &mut [Specimen],
        chosen: &[usize],
        scope: Scope,
    ) -> Result<(Built, Placements)> {
        let catalog = &*setting.catalog;
        let mut files: BTreeMap<ModuleIx, (String, u32)> =
            self.occupied.iter().map(|module| (*module, Default::default())).collect();
        let mut placements = Placements::new();
        for index in chosen {
            let specimen = &mut specimens[*index];
            let module = specimen.module(catalog);
            let (text, lines) = files.entry(module).or_default();
            if text.is_empty() {
                (*text, *lines) = ("use super::*;\n".into(), 1);
            }
            specimen.first_line = *lines + 1;
            let own = specimen.text(catalog);
            placements
                .entry(format!("{}.rs", module.0))
                .or_default()
                .push((text.len()..text.len() + own.len(), *index));
            *lines += own.lines().count() as u32;
            text.extend([own, "\n"]);
        }
        for (module, (text, _)) in &files {
            self.tree.write(&trial_path(catalog, *module), text)?;
        }
        self.occupied = files
            .into_iter()
            .filter(|(_, (text, _))| !text.is_empty())
            .map(|(module, _)| module)
            .collect();
        let targets = specimens.iter().filter(|_| scope == Scope::Specimens);
        let targets: BTreeSet<TargetIx> =
            targets.map(|specimen| catalog[specimen.module(catalog)].target).collect();
        let features = setting.workspace.feature_flags();
        Ok((
            setting.build(&self.tree, BuildCommand::Test, &targets, &features, &self.rustc_args)?,
            placements,
        ))
    }

    fn withdraw_mutants(
        &self,
        catalog: &Catalog,
        mutants: &mut Mutants,
        errors: &[&Diagnostic],
    ) -> Result<bool> {
        let files: HashMap<&str, FileIx> = catalog
            .files
            .iter()
            .enumerate()
            .map(|(index, file)| (&*file.path, FileIx(index)))
            .collect();
        let blamed = |error: &&Diagnostic| {
            let places = diagnostics::places(error).into_iter();
            let spans = places.filter_map(|span| {
                Some((
                    *files.get(&*span.file_name)?,
                    span.byte_start as usize..span.byte_end as usize,
                ))
            });
            mutants.blame(&spans.collect::<Vec<_>>())
        };
        let blamed: Vec<(u32, u32)> = errors.iter().flat_map(blamed).collect();
        let before = mutants.withdrawn.len();
        mutants.withdrawn.extend(blamed);
        if mutants.withdrawn.len() == before {
            return Ok(false);
        }
        mutants
            .instrument(&self.hooks)
            .iter()
            .try_for_each(|(path, text)| self.tree.write(path, text))?;
        Ok(true)
    }

    /// The specimen that breaks a build whose errors name none, such as one that fails to link.
    fn bisect(
        &mut self,
        setting: &Setting,
        specimens: &mut [Specimen],
        alive: &[usize],
        scope: Scope,
    ) -> Result<usize> {
        let (built, _) = self.compile(setting, specimens, &[], scope)?;
        if built.timed_out {
            bail!("the build did not end; see whether `cargo test --no-run` does");
        }
        if !built.success {
            let errors = diagnostics::rendered(diagnostics::errors(&built));
            bail!(
                "the crate does not build:\n\n{errors}Mend it so that `cargo test --no-run` succeeds, then run this again."
            );
        }
        let culprit = bisect::culprit(alive.len(), |count| {
            Ok(!self.compile(setting, specimens, &alive[..count], scope)?.0.success)
        })?;
        alive
            .get(culprit)
            .copied()
            .ok_or_else(|| anyhow::anyhow!("the same source failed to build, and then built"))
    }
}

fn hooked_files(catalog: &Catalog, hooks: &[(FileIx, Edit)]) -> BTreeMap<String, String> {
    let mut edits = BTreeMap::<FileIx, Vec<Edit>>::new();
    hooks.iter().for_each(|(file, edit)| edits.entry(*file).or_default().push(edit.clone()));
    edits
        .into_iter()
        .map(|(file, edits)| (catalog[file].path.clone(), splice(&catalog[file].text, edits).text))
        .collect()
}

fn trial_path(catalog: &Catalog, module: ModuleIx) -> String {
    let folder = &catalog[catalog[catalog[module].target].package].folder;
    folder.join(TRIAL_FOLDER).join(format!("{}.rs", module.0)).to_string_lossy().replace('\\', "/")
}

/// The specimen that an error points into, and the error in terms of its text.
fn fault_in(error: &Diagnostic, placements: &Placements) -> Option<(usize, Fault)> {
    let locate = |file: &str, offset: u32| {
        let (_, name) = file.split_once(TRIAL_FOLDER)?;
        placements
            .get(&name[1..])?
            .iter()
            .find(|(range, _)| (range.start..=range.end).contains(&(offset as usize)))
    };
    let places = diagnostics::places(error);
    let (span, (range, specimen)) =
        places.iter().find_map(|span| Some((span, locate(&span.file_name, span.byte_start)?)))?;
    let code = diagnostics::code(error);
    let edit = |(span, text): (&cargo_metadata::diagnostic::DiagnosticSpan, &str)| {
        locate(&span.file_name, span.byte_start).filter(|(_, other)| other == specimen)?;
        Some(Edit::replace(
            span.byte_start as usize - range.start..span.byte_end as usize - range.start,
            text,
        ))
    };
    // For these, what rustc only thinks likely is a borrow or a conversion, which leaves the claim as it was.
    let fix = diagnostics::fix(error, ["E0308", "E0277", "E0382", "E0596"].contains(&code));
    let fault = Fault {
        offset: span.byte_start as usize - range.start,
        length: (span.byte_end - span.byte_start) as usize,
        code: code.into(),
        message: diagnostics::summary(error),
        fix: fix.into_iter().map(edit).collect::<Option<_>>().unwrap_or_default(),
        imports: diagnostics::imports(error),
    };
    Some((*specimen, fault))
}
